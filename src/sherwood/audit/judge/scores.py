"""What a group loses when the classifier learns from a source and not from the real rows."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sherwood.arrays import Floats, Ints
from sherwood.audit.evidence import EVERYONE, Evidence
from sherwood.audit.judge.changes import ACCURACY_DROP, RECALL_DROP, Changes, Estimate
from sherwood.audit.judge.intervals import margin_over_fits, normal_margin, paired_margins
from sherwood.audit.judge.trials import Trial


class Cells(NamedTuple):
    """A division of the test rows, with no empty cell."""

    grouping: str
    names: Sequence[tuple[str | None, str | None]]
    of_row: Ints
    training_rows: Ints


def score_drops(evidence: Evidence, trial: Trial, grouping: str) -> list[Changes]:
    """Accuracy in each group, and recall in each group and class. Both need a test row."""
    names, classes = evidence.groups[grouping], evidence.classes
    groups = trial.scene.test_groups[grouping].astype(np.int64)
    sizes = trial.scene.test_sizes[grouping]
    tested, by_group = _occupied(sizes.sum(axis=1), groups)
    pairs, by_pair = _occupied(sizes.ravel(), groups * len(classes) + trial.scene.test_classes)

    def name(group: int) -> str | None:
        return None if grouping == EVERYONE else names[group]

    group_cells = [(name(group), None) for group in tested]
    pair_cells = [(name(pair // len(classes)), classes[pair % len(classes)]) for pair in pairs]
    trained = trial.scene.train_sizes[grouping]
    by_groups = Cells(grouping, group_cells, by_group, trained.sum(axis=1)[tested])
    by_pairs = Cells(grouping, pair_cells, by_pair, trained.ravel()[pairs])
    return [
        drops(ACCURACY_DROP, by_groups, trial.real_correct, trial.correct, trial.risk),
        drops(RECALL_DROP, by_pairs, trial.real_correct, trial.correct, trial.risk),
    ]


def _occupied(sizes: Ints, cell_of_row: Ints) -> tuple[Ints, Ints]:
    """List the cells that have rows, and give each row its cell's place in that list."""
    return np.flatnonzero(sizes), (np.cumsum(sizes > 0) - 1)[cell_of_row]


def drops(measure: str, cells: Cells, real: Floats, correct: Floats, risk: float) -> Changes:
    """Compare classifiers row by row: only rows on which they disagree are evidence."""

    def total(weights: Floats | None = None) -> Floats:
        return np.bincount(cells.of_row, weights).astype(np.float64)

    rows, right = total(), total(real)
    lost = np.array([total(real * (1 - fit)) for fit in correct])
    won = np.array([total((1 - real) * fit) for fit in correct])
    by_fit = (lost - won) / rows
    value, risk = by_fit.mean(axis=0), risk / len(rows)
    retraining = _retraining_margin(right, right - value * rows, rows, cells.training_rows, risk)
    spread = np.maximum(margin_over_fits(by_fit, len(rows)), retraining / np.sqrt(len(correct)))
    tested = paired_margins(lost.mean(axis=0), won.mean(axis=0), rows, risk)
    return Changes(
        measure=measure,
        grouping=cells.grouping,
        cells=cells.names,
        rows=rows,
        real=right / rows,
        synthetic=np.clip(right / rows - value, 0, 1),
        overall=_around(value, tested, spread),
        by_fit=_around(by_fit, paired_margins(lost, won, rows, risk), retraining),
    )


def _retraining_margin(
    right: Floats, now_right: Floats, rows: Floats, training_rows: Ints, risk: float
) -> Floats:
    """How far training on other rows of the same population can move a score.

    One table has no spread over fits to show it. Each classifier is taken to vary as a share of
    the cell's training rows would, at the most uncertain point between the two scores.
    """
    scores = np.sort([right + 1, now_right + 1], axis=0) / (rows + 2)
    score = np.clip(0.5, scores[0], scores[1])
    return normal_margin(2 * score * (1 - score) / np.maximum(training_rows, 1), risk)


def _around(value: Floats, testing: tuple[Floats, Floats], training: Floats) -> Estimate:
    """Every fit meets the same test rows, so their luck is a separate error, and the two add."""
    below, above = np.hypot(testing, training)
    return Estimate(value, np.maximum(value - below, -1), np.minimum(value + above, 1))
