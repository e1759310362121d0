"""What went wrong, for whom, in sentences."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from sherwood.arrays import Floats, Mask
from sherwood.audit.judge import wording
from sherwood.audit.judge.assessment import Assessment
from sherwood.audit.judge.changes import (
    ACCURACY_DROP,
    DEPENDENCE_CHANGE,
    DROPS,
    RECALL_DROP,
    SIZE_ERROR,
    Changes,
    worst_first,
)
from sherwood.audit.judge.verdicts import NOTABLE_SIZE_ERROR

RETRAINING_NOISE = {ACCURACY_DROP: 0.01, RECALL_DROP: 0.03}
"""A drop must clear this: a resample has fewer distinct rows, and so scores a little less."""

_NOTABLE_NATS = 0.001
_NOTABLE_SHARE_OF_DEPENDENCE = 0.25
_ERRATIC_SIZE_ERROR = 0.25
_MOST_WARNINGS = 3
_MOST_NAMED = 20


def findings(
    assessments: Sequence[Assessment], subgroups: Sequence[dict[str, Any]], target: str
) -> list[dict[str, Any]]:
    """Report the worst cell of each kind of harm in each grouping, worst first."""
    baselines = {
        (each.trial.epsilon, each.trial.scene.imbalance, changes.measure, changes.grouping): changes
        for each in assessments
        if not each.trial.synthetic
        for changes in each.changes
    }
    found = []
    for assessment in assessments:
        trial = assessment.trial
        if not trial.synthetic:
            continue
        for changes in assessment.changes:
            key = (trial.epsilon, trial.scene.imbalance, changes.measure, changes.grouping)
            for kind, chosen in _kinds(changes):
                if chosen.any():
                    finding = _finding(kind, changes, chosen, baselines.get(key), target)
                    found.append(trial.key | finding)
        found += [trial.key | {"kind": "note"} | note for note in _notes(assessment, target)]
        unnamed = [record for record in subgroups if trial.key.items() <= record.items()]
        found += [_subgroup_finding(record, target) for record in unnamed[:1]]
    for finding in found:
        finding["text"] = f"{wording.setting_name(finding)}: {finding['detail']}"
    return sorted(found, key=lambda finding: (-finding["severity"], -finding.get("rows", 0)))


def _notes(assessment: Assessment, target: str) -> Iterator[dict[str, Any]]:
    """Facts that need no interval: a blank column, a new category, a rare class that is missing."""
    trial = assessment.trial
    notes = list(dict.fromkeys(note for fit in trial.fits for note in fit.notes))
    # A generator's warnings come once from each fit, with small differences.
    for note in notes if trial.kind == "file" else notes[:_MOST_WARNINGS]:
        yield {"severity": 0.3 if trial.kind == "file" else 0.0, "detail": note}
    for classes in assessment.of(SIZE_ERROR)[:1]:
        missing = (classes.synthetic == 0) & ~classes.beyond_chance(NOTABLE_SIZE_ERROR)
        for cell in np.flatnonzero(missing).tolist():
            words = wording.statement(classes.record(cell), target)
            yield {"severity": 0.0, "detail": wording.sentence(f"{words}, as chance could explain")}


def _subgroup_finding(record: dict[str, Any], target: str) -> dict[str, Any]:
    # A search picks out the worst rows of all, so it would otherwise crowd out the named groups.
    severity = record["interval"][0] / 2
    detail = wording.sentence(wording.statement(record, target)) + " A search found this subgroup."
    return record | {"kind": "subgroup", "severity": severity, "detail": detail}


def _kinds(changes: Changes) -> Iterator[tuple[str, Mask]]:
    if changes.measure in DROPS:
        yield changes.measure, changes.overall.low > RETRAINING_NOISE[changes.measure]
    elif changes.measure == DEPENDENCE_CHANGE:
        word = wording.dependence_word(changes.real[0], changes.synthetic[0])
        least = np.maximum(_NOTABLE_NATS, _NOTABLE_SHARE_OF_DEPENDENCE * changes.real)
        yield f"dependence-{word}", changes.beyond_chance(least)
    else:
        shifted, error = changes.beyond_chance(NOTABLE_SIZE_ERROR), changes.overall.value
        yield "lost", shifted & (error == -1)
        yield "invented", shifted & np.isinf(error)
        yield "shrunk", shifted & (error > -1) & (error < 0)
        yield "inflated", shifted & (error > 0) & np.isfinite(error)
        yield "erratic", ~shifted & (changes.fits_over(_ERRATIC_SIZE_ERROR) >= 0.5)


def _finding(
    kind: str, changes: Changes, chosen: Mask, baseline: Changes | None, target: str
) -> dict[str, Any]:
    severity = _severity(changes)
    cell, *others = worst_first(chosen, severity, changes.rows)
    record = changes.record(cell)
    sentences = [
        _erratic(changes, cell, target) if kind == "erratic" else wording.statement(record, target)
    ]
    if baseline is not None:
        record["dp_classifier"] = baseline.synthetic[cell]
        score = wording.percent(baseline.synthetic[cell])
        sentences.append(f"the DP classifier on the real rows reaches {score}")
    if others:
        how = kind if changes.measure == SIZE_ERROR else "worse off"
        verb = "is" if len(others) == 1 else "are"
        sentences.append(f"{wording.counted(len(others), 'other group')} {verb} {how} too")
    return {
        "kind": kind,
        "severity": severity[cell],
        **record,
        "others": [
            wording.subject(changes.record(other), target) for other in others[:_MOST_NAMED]
        ],
        "detail": " ".join(map(wording.sentence, sentences)),
    }


def _erratic(changes: Changes, cell: int, target: str) -> str:
    who, real = wording.subject(changes.record(cell), target), changes.real[cell]
    if real == 0:
        return f"the group {who} has no real rows, but some fits invent it"
    shares = real * (1 + changes.by_fit.value[:, cell])
    return (
        f"the group {who} is {wording.percent(real)} of the real rows, but anywhere from "
        f"{wording.percent(shares.min())} to {wording.percent(shares.max())} from fit to fit"
    )


def _severity(changes: Changes) -> Floats:
    """Put every measure on one scale, from 0 to 1: how much of the larger figure is wrong.

    Half comes from the estimate and half from what is proven, so that a sure harm outranks a
    doubtful one. Losing a group counts as worse than any inflation.
    """
    proven = np.maximum(changes.proven_harm(changes.overall), 0)
    estimate = np.maximum(changes.harm(changes.overall), 0)
    harm = np.where(np.isinf(estimate), proven, (estimate + proven) / 2)
    if changes.measure == SIZE_ERROR:
        shrunk = np.where(changes.synthetic == 0, 1.0, harm)
        return np.where(changes.overall.value < 0, shrunk, 0.9 - 0.9 / (1 + harm))
    if changes.measure == DEPENDENCE_CHANGE:
        # Without the constant, wholly erasing a faint link would outrank everything else.
        return harm / (np.maximum(changes.real, changes.synthetic) + 0.05)
    return harm / np.maximum(changes.real, 0.5)
