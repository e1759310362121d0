"""Whether a table's rows could be real ones."""

from dataclasses import dataclass, replace

from sherwood.arrays import Floats
from sherwood.audit.prepare import Audit
from sherwood.audit.tables import Split, Table
from sherwood.metrics.categories import Categories
from sherwood.metrics.detection import Detection
from sherwood.metrics.impossible import Causes, ImpossibleRows, ImpossibleScore
from sherwood.metrics.numbers import Numbers, NumberScore
from sherwood.metrics.ranks import Auc

_ROWS_TO_DETECT = 5_000


@dataclass(frozen=True, kw_only=True)
class RowsSeen:
    impossible: ImpossibleScore
    categories: Floats
    """The share of each of `Categories.names`."""
    numbers: tuple[NumberScore, ...] = ()
    causes: Causes | None = None
    detection: Auc | None = None
    fresh: ImpossibleScore | None = None
    """In the real rows' outcome, how those that were held out fare."""


class RowsTask:
    def __init__(self, audit: Audit, split: Split) -> None:
        self._split, schema, real = split, audit.schema, split.train
        self._impossible = ImpossibleRows(schema, real.values)
        self._categories = Categories(schema, real.values, real.weights)
        self._numbers = Numbers(schema, real.values, real.weights)
        self._detection = Detection(schema, real.values, real.weights, most_rows=_ROWS_TO_DETECT)

    def real(self) -> RowsSeen:
        """A real row is impossible only where it breaks a declared rule."""
        real, unseen = self._split.train.values, self._split.unseen
        impossible = self._impossible.score(real)
        return RowsSeen(
            impossible=impossible,
            categories=self._categories.real,
            causes=self._impossible.causes(real) if impossible.impossible else None,
            fresh=None if unseen is None else self._impossible.score(unseen.values),
        )

    def measure(self, table: Table, seed: int, *, thorough: bool) -> RowsSeen:
        seen = RowsSeen(
            impossible=self._impossible.score(table.values),
            categories=self._categories.shares(table.values, table.weights),
            numbers=self._numbers.score(table.values, table.weights),
        )
        if not thorough:
            return seen
        return replace(
            seen,
            causes=self._impossible.causes(table.values),
            detection=self._detection.score(table.values, table.weights, seed=seed),
        )
