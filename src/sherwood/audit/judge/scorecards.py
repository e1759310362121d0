"""Each trial in a line: its worst figures, and whether they are within the tolerances."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from sherwood.arrays import Floats, Mask
from sherwood.audit.evidence import EVERYONE
from sherwood.audit.judge.assessment import Assessment
from sherwood.audit.judge.changes import ACCURACY_DROP, MEASURES, Changes, worst_first
from sherwood.audit.judge.criteria import Rule

_FITS_NEEDED = 0.8
_ROWS_OF_A_SOLID_GROUP = 200
_ROWS_OF_A_MAIN_CLASS = 20


def scorecard(assessment: Assessment, tolerances: Sequence[Rule], target: str) -> dict[str, Any]:
    """A release is one fit, so most single fits must be within the tolerances, as well as the mean.

    A figure over a tolerance is excused only if it rests on few rows and chance could explain it.
    """
    trial = assessment.trial
    worst = {measure: _worst(assessment.of(measure), target) for measure in MEASURES}
    too_small = bool(trial.fits) and worst[ACCURACY_DROP] is None
    within = np.ones(len(trial.fits), dtype=bool)
    broken, excused = [], []
    for rule in tolerances:
        fit_breaks = np.zeros_like(within)
        mean_breaks = False
        for changes in assessment.of(rule.measure):
            fits, harm = changes.by_fit, _typical_harm(changes)
            clear = (changes.harm(fits) > rule.threshold) & (changes.proven_harm(fits) > 0)
            fit_breaks |= clear.any(axis=1)
            over, credible = harm > rule.threshold, _credible(changes, target)
            mean_breaks |= bool((over & credible).any())
            excused += [
                (changes, cell, harm[cell]) for cell in np.flatnonzero(over & ~credible).tolist()
            ]
        within &= ~fit_breaks
        if (
            (too_small and worst[rule.measure] is None)
            or mean_breaks
            or (~fit_breaks).sum() < _FITS_NEEDED * len(within)
        ):
            broken.append(rule.measure)
    excused.sort(key=lambda each: -each[0].rows[each[1]])
    enough = within.sum() >= _FITS_NEEDED * (len(trial.fits) + trial.failed)
    return trial.key | {
        "kind": trial.kind,
        "models": len(trial.fits),
        "failed": trial.failed,
        "rows": trial.sizes(EVERYONE)[0][0].sum() if trial.synthetic and trial.fits else None,
        "accuracy": trial.correct.mean() if trial.fits else None,
        "real_accuracy": trial.real_correct.mean(),
        "worst": worst,
        "meets_tolerances": bool(enough and not broken),
        "models_within": within.sum(),
        "broken": broken,
        "excused": len(excused),
        "largest_excused": next((each.record(c) | {"harm": h} for each, c, h in excused), None),
    }


def _typical_harm(changes: Changes) -> Floats:
    """What one fit does on average, so that errors in opposite directions do not cancel.

    In a small group they are let cancel, since drawing the rows would make them even so.
    """
    each = changes.harm(changes.by_fit).mean(axis=0)
    return np.where(changes.rows >= _ROWS_OF_A_SOLID_GROUP, each, changes.harm(changes.overall))


def _credible(changes: Changes, target: str) -> Mask:
    """Cells whose estimate is taken at its word.

    The whole table and its main classes need few rows. Otherwise a table too small to prove
    anything would meet every tolerance at the smallest epsilon.
    """
    whole_table = changes.grouping in (EVERYONE, target)
    main_class = changes.rows >= max(_ROWS_OF_A_MAIN_CLASS, changes.rows.sum() / 10)
    solid = (changes.rows >= _ROWS_OF_A_SOLID_GROUP) | (main_class & whole_table)
    proven = changes.proven_harm(changes.overall) > 0
    return solid | proven | (changes.fits_over(0) > 0.5)


def _worst(candidates: Sequence[Changes], target: str) -> dict[str, Any] | None:
    worst = []
    for changes in candidates:
        harm = _typical_harm(changes)
        for cell in worst_first(_credible(changes, target), harm, changes.rows)[:1]:
            worst.append(changes.record(cell) | {"harm": harm[cell]})
    return max(worst, key=lambda record: record["harm"], default=None)
