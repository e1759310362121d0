"""What a group loses when the classifier learns from a source and not from the real rows."""

from collections.abc import Sequence

import numpy as np

from sherwood.arrays import Floats, Ints
from sherwood.audit.evidence import EVERYONE, Evidence
from sherwood.audit.judge.changes import ACCURACY_DROP, RECALL_DROP, Changes, Estimate
from sherwood.audit.judge.intervals import margin_over_fits, paired_margins
from sherwood.audit.judge.trials import Trial


def score_drops(evidence: Evidence, trial: Trial, grouping: str) -> list[Changes]:
    """Accuracy in each group, and recall in each group and class. Both need a test row."""
    names, classes = evidence.groups[grouping], evidence.classes
    groups = trial.scene.test_groups[grouping].astype(np.int64)
    tested, by_group = np.unique(groups, return_inverse=True)
    pairs, by_pair = np.unique(
        groups * len(classes) + trial.scene.test_classes, return_inverse=True
    )

    def name(group: int) -> str | None:
        return None if grouping == EVERYONE else names[group]

    group_cells = [(name(group), None) for group in tested]
    pair_cells = [(name(pair // len(classes)), classes[pair % len(classes)]) for pair in pairs]
    real, correct = trial.real_correct, trial.correct
    return [
        drops(ACCURACY_DROP, grouping, group_cells, by_group, real, correct, trial.risk),
        drops(RECALL_DROP, grouping, pair_cells, by_pair, real, correct, trial.risk),
    ]


def drops(
    measure: str,
    grouping: str,
    cells: Sequence[tuple[str | None, str | None]],
    cell_of_row: Ints,
    real: Floats,
    correct: Floats,
    risk: float,
) -> Changes:
    """Compare classifiers row by row: only rows on which they disagree are evidence."""
    rows = np.bincount(cell_of_row).astype(np.float64)
    lost = np.array([np.bincount(cell_of_row, real * (1 - fit)) for fit in correct])
    won = np.array([np.bincount(cell_of_row, (1 - real) * fit) for fit in correct])
    by_fit = (lost - won) / rows
    value, risk = by_fit.mean(axis=0), risk / len(cells)
    below, above = paired_margins(lost.mean(axis=0), won.mean(axis=0), rows, risk)
    # Every fit is scored on the same test rows, so their spread says nothing of that sample's luck
    # and the two margins add.
    spread = margin_over_fits(by_fit, len(cells))
    real_scores = np.bincount(cell_of_row, real) / rows
    return Changes(
        measure=measure,
        grouping=grouping,
        cells=cells,
        rows=rows,
        real=real_scores,
        synthetic=np.clip(real_scores - value, 0, 1),
        overall=_around(value, np.hypot(below, spread), np.hypot(above, spread)),
        by_fit=_around(by_fit, *paired_margins(lost, won, rows, risk)),
    )


def _around(value: Floats, below: Floats, above: Floats) -> Estimate:
    return Estimate(value, np.maximum(value - below, -1), np.minimum(value + above, 1))
