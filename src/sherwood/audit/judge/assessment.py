"""Measure a trial every way, once."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from sherwood.arrays import Ints
from sherwood.audit.evidence import EVERYONE, Evidence
from sherwood.audit.judge.changes import Changes
from sherwood.audit.judge.dependence import dependence_change
from sherwood.audit.judge.scores import score_drops
from sherwood.audit.judge.sizes import size_errors
from sherwood.audit.judge.trials import Trial
from sherwood.audit.judge.verdicts import size_verdict


@dataclass(frozen=True, eq=False)
class Assessment:
    trial: Trial
    changes: list[Changes] = field(default_factory=list)
    """Empty where every fit failed."""
    verdicts: list[dict[str, Any]] = field(default_factory=list)

    def of(self, measure: str) -> list[Changes]:
        return [changes for changes in self.changes if changes.measure == measure]


def assess(evidence: Evidence, trial: Trial) -> Assessment:
    assessment = Assessment(trial)
    if trial.synthetic:
        for grouping, names, real, fits in _size_counts(evidence, trial):
            verdict: dict[str, Any] = {"verdict": "inconclusive", "effect": None, "interval": None}
            if fits:
                counts = np.array([fit.mean(axis=0) for fit in fits])
                present = (real > 0) | counts.any(axis=0)
                kept = [name for name, keep in zip(names, present, strict=True) if keep]
                real_counts, counts = real[present].astype(np.float64), counts[:, present]
                sizes = size_errors(grouping, kept, real_counts, counts, trial.risk)
                assessment.changes.append(sizes)
                verdict = size_verdict(sizes, counts, trial.risk)
            assessment.verdicts.append(
                {**trial.key, "grouping": grouping, **verdict, "models": len(fits)}
            )
    if not trial.fits:
        return assessment
    for grouping in evidence.groups:
        assessment.changes.extend(score_drops(evidence, trial, grouping))
        if trial.synthetic and grouping != EVERYONE:
            real = trial.scene.train_sizes[grouping]
            assessment.changes.append(
                dependence_change(grouping, real, trial.sizes(grouping), trial.risk)
            )
    return assessment


def _size_counts(
    evidence: Evidence, trial: Trial
) -> Iterator[tuple[str, Sequence[str], Ints, list[Ints]]]:
    """Yield each grouping with its groups' real counts and each fit's, the classes first."""
    real = trial.scene.train_sizes
    by_class = [fit[:, 0] for fit in trial.sizes(EVERYONE)]
    yield evidence.target, evidence.classes, real[EVERYONE][0], by_class
    for grouping, names in evidence.groups.items():
        if grouping != EVERYONE:
            by_group = [fit.sum(axis=2) for fit in trial.sizes(grouping)]
            yield grouping, names, real[grouping].sum(axis=1), by_group
