"""Work out each analysis on a table, as a researcher would."""

from dataclasses import dataclass

import numpy as np

from sherwood.analyses import Figures, Rows
from sherwood.arrays import Floats, Ints
from sherwood.audit.prepare import Audit
from sherwood.audit.tables import Split, Table


@dataclass(frozen=True, kw_only=True)
class Estimates:
    """The terms of all the audit's analyses, end to end."""

    values: Floats
    errors: Floats
    """Ordinary standard errors."""
    rows: Ints
    scales: Floats
    references: list[int | None]
    """For each analysis, the group that its gaps are measured from."""


class EstimatesTask:
    def __init__(self, audit: Audit, split: Split) -> None:
        self._analyses, self._real_rows = audit.analyses, len(split.train)
        self.real = self._estimates(split.train, [None] * len(audit.analyses))

    def measure(self, table: Table) -> Estimates:
        return self._estimates(table, self.real.references)

    def _estimates(self, table: Table, references: list[int | None]) -> Estimates:
        rows = Rows(table.values, table.weights, table.people)
        found: list[Figures] = [
            analysis.on(rows, reference)
            for analysis, reference in zip(self._analyses, references, strict=True)
        ]
        # Anyone may draw more rows or fewer, so plain counts are put on the real table's scale.
        factor = self._real_rows / len(table) if table.weights is None else 1.0
        factors = np.repeat(
            [factor if analysis.kind == "count" else 1.0 for analysis in self._analyses],
            np.array([len(figures.terms) for figures in found], dtype=np.int64),
        )
        return Estimates(
            values=np.concatenate([[], *(each.estimate for each in found)]) * factors,
            errors=np.concatenate([[], *(each.error for each in found)]) * factors,
            rows=np.concatenate([[], *(each.rows for each in found)]).astype(np.int64),
            scales=np.concatenate([[], *(each.scale for each in found)]) * factors,
            references=[each.reference for each in found],
        )
