"""The fits of one source at one epsilon and imbalance, which are judged together."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Any

import numpy as np

from sherwood.arrays import Floats, Ints
from sherwood.audit.evidence import Evidence, Outcome, Scene, SourceKind
from sherwood.audit.judge.intervals import FALSE_ALARM_RATE

_FAMILIES = 6
"""Gaps, sizes, accuracy, recall, dependence and unnamed subgroups share the risk equally."""


@dataclass(frozen=True, kw_only=True, eq=False)
class Trial:
    kind: SourceKind
    source: str
    epsilon: float | None
    scene: Scene
    real: Outcome
    fits: tuple[Outcome, ...]
    """Those that did not fail."""
    failed: int
    risk: float
    """The chance of a false alarm allowed to one family of figures in one grouping."""

    @property
    def key(self) -> dict[str, Any]:
        return {"source": self.source, "epsilon": self.epsilon, "imbalance": self.scene.imbalance}

    @property
    def synthetic(self) -> bool:
        return self.kind != "dp-classifier"

    @property
    def real_correct(self) -> Floats:
        return np.asarray(self.real.correct, dtype=np.float64)

    @property
    def correct(self) -> Floats:
        """Fits by test rows: the share of each fit's classifiers that got the row right."""
        return np.array([fit.correct for fit in self.fits], dtype=np.float64)

    def sizes(self, grouping: str) -> list[Ints]:
        """Each fit's counts, shaped (samples, groups, classes)."""
        return [np.asarray(fit.tallies[grouping].sizes) for fit in self.fits]


def gather(evidence: Evidence) -> list[Trial]:
    """Group the outcomes: by scene, then by source as first seen, then by rising epsilon."""
    real = {}
    outcomes = defaultdict(list)
    for outcome in evidence.outcomes:
        run = outcome.run
        if run.kind == "real":
            real[run.imbalance] = outcome
        else:
            outcomes[run.imbalance, run.source, run.epsilon].append(outcome)
    scenes = {scene.imbalance: scene for scene in evidence.scenes}
    sources = list(dict.fromkeys(source for _, source, _ in outcomes))
    risk = FALSE_ALARM_RATE / (_FAMILIES * len(evidence.groups) * max(len(outcomes), 1))
    trials = [
        Trial(
            kind=runs[0].run.kind,
            source=source,
            epsilon=epsilon,
            scene=scenes[imbalance],
            real=real[imbalance],
            fits=tuple(run for run in runs if run.error is None),
            failed=sum(run.error is not None for run in runs),
            risk=risk,
        )
        for (imbalance, source, epsilon), runs in outcomes.items()
    ]
    imbalances = list(scenes)
    return sorted(
        trials,
        key=lambda trial: (
            imbalances.index(trial.scene.imbalance),
            sources.index(trial.source),
            trial.epsilon or 0,
        ),
    )
