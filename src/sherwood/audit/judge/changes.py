"""How far a trial's figures lie from the real ones. Findings, rules and advice all read these."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from sherwood.arrays import Floats, Mask

SIZE_ERROR = "size-error"
ACCURACY_DROP = "accuracy-drop"
RECALL_DROP = "recall-drop"
DEPENDENCE_CHANGE = "dependence-change"
MEASURES = (SIZE_ERROR, ACCURACY_DROP, RECALL_DROP, DEPENDENCE_CHANGE)
DROPS = (ACCURACY_DROP, RECALL_DROP)


class Estimate(NamedTuple):
    value: Floats
    low: Floats
    high: Floats


@dataclass(frozen=True, kw_only=True, eq=False)
class Changes:
    """One measure over the cells of one grouping."""

    measure: str
    grouping: str
    cells: Sequence[tuple[str | None, str | None]]
    """Each cell's group and class, or None where it spans them all."""
    rows: Floats
    """The real rows behind each cell: training rows for sizes, test rows for scores."""
    real: Floats
    synthetic: Floats
    overall: Estimate
    """The change over all fits, one entry for each cell."""
    by_fit: Estimate
    """Fits by cells, with intervals from each fit's rows alone."""

    def harm(self, estimate: Estimate) -> Floats:
        """A gain in a score is no harm, while a size or a dependence can be wrong either way."""
        return estimate.value if self.measure in DROPS else np.abs(estimate.value)

    def proven_harm(self, estimate: Estimate) -> Floats:
        """The least harm that the interval allows: above 0 only where chance is ruled out."""
        return estimate.low if self.measure in DROPS else np.maximum(estimate.low, -estimate.high)

    def beyond_chance(self, threshold: float | Floats) -> Mask:
        """Cells that are estimated to be over the threshold, and surely not at zero."""
        return (self.harm(self.overall) > threshold) & (self.proven_harm(self.overall) > 0)

    def fits_over(self, threshold: float) -> Floats:
        """For each cell, the share of fits whose own interval clears the threshold."""
        return (self.proven_harm(self.by_fit) > threshold).mean(axis=0)

    def record(self, cell: int) -> dict[str, Any]:
        group, label = self.cells[cell]
        return {
            "measure": self.measure,
            "grouping": self.grouping,
            "group": group,
            "class": label,
            "rows": int(self.rows[cell]),
            "real": self.real[cell],
            "synthetic": self.synthetic[cell],
            "effect": self.overall.value[cell],
            "interval": [self.overall.low[cell], self.overall.high[cell]],
        }


def worst_first(chosen: Mask, harm: Floats, rows: Floats) -> list[int]:
    """Order the chosen cells by harm, and the equally harmed by size."""
    cells = np.flatnonzero(chosen)
    return cells[np.lexsort((-rows[cells], -harm[cells]))].tolist()
