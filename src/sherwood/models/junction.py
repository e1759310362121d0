"""Exact inference in a product of tables, by passing messages along a junction tree."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from sherwood.arrays import Floats, Ints
from sherwood.encoding.domain import Marginal, Recoding
from sherwood.models.elimination import Elimination
from sherwood.models.tables import Axes, columns_of, whole
from sherwood.privacy.scores import Family

LOG_OF_ZERO = -1000.0
"""The weight of a cell that no row may fall in. Unlike -inf, it can be subtracted from itself."""


@dataclass(frozen=True)
class _Clique:
    family: Family
    cells: slice
    """Where its table lies among all the tree's cells, with the child as the slowest axis."""
    above: slice | None
    """The cells of the clique that its message goes to."""
    links: Ints
    """For each cell above, the cell of this clique's parents that it agrees with."""


class JunctionTree:
    """A distribution proportional to exp(sum of one weight from each marginal's table).

    Weights and shares are flat: each marginal's cells in turn.
    """

    def __init__(self, elimination: Elimination, marginals: Sequence[Marginal | Axes]) -> None:
        self._sizes = elimination.sizes
        self._axes = {c: (c, *sorted(others)) for c, others in elimination.separators.items()}
        self._spans, self._cells = {}, 0
        for column, axes in self._axes.items():
            self._spans[column] = slice(self._cells, self._cells + self._count(axes))
            self._cells += self._count(axes)
        self._cliques = [self._clique(column, elimination) for column in self._axes]

        rows, columns, start = [], [], 0
        smallest_first = sorted(self._axes, key=lambda column: self._count(self._axes[column]))
        for table in map(self._as_axes, marginals):
            needed = set(columns_of(table))
            host = next(c for c in smallest_first if needed.issubset(self._axes[c]))
            rows.append(start + self._cell_within(host, table))
            columns.append(np.arange(self._spans[host].start, self._spans[host].stop))
            start += math.prod(axis.size for axis in table)
        entries = np.concatenate(rows, dtype=np.int32), np.concatenate(columns, dtype=np.int32)
        self._sums = sparse.csr_array((np.ones(len(entries[0])), entries), (start, self._cells))
        self._spread, self.parameters = self._sums.T, start

    def shares(self, weights: Floats) -> Floats:
        """Return the probability of each cell of each marginal."""
        cells, _ = self._collect(weights)
        for clique in reversed(self._cliques):
            if clique.above is not None:
                table = self._table(clique, cells)
                table *= np.bincount(clique.links, cells[clique.above], table.shape[1])
        return self._sums @ cells

    def network(self, weights: Floats) -> tuple[list[Family], list[Floats], float]:
        """Return the distribution as families and tables, and the log of what it was divided by."""
        cells, log_total = self._collect(weights)
        cliques = self._cliques[::-1]
        tables = [np.ascontiguousarray(self._table(clique, cells).T) for clique in cliques]
        return [clique.family for clique in cliques], tables, log_total

    def _collect(self, weights: Floats) -> tuple[Floats, float]:
        """Sum out each column in turn, which leaves its probabilities given its parents."""
        cells, log_total = self._spread @ weights, 0.0
        for clique in self._cliques:
            table = self._table(clique, cells)
            peaks = table.max(axis=0)
            table -= peaks
            np.exp(table, out=table)
            totals = table.sum(axis=0)
            table /= totals
            message = peaks + np.log(totals)
            if clique.above is None:
                log_total += message.item()
            else:
                cells[clique.above] += message.take(clique.links)
        return cells, log_total

    def _table(self, clique: _Clique, cells: Floats) -> Floats:
        return cells[clique.cells].reshape(self._sizes[clique.family.child], -1)

    def _clique(self, column: int, elimination: Elimination) -> _Clique:
        family = Family(column, self._axes[column][1:])
        if not family.parents:
            return _Clique(family, self._spans[column], None, np.empty(0, dtype=np.int64))
        host = elimination.first(family.parents)
        links = self._cell_within(host, self._as_axes(family.parents))
        return _Clique(family, self._spans[column], self._spans[host], links)

    def _as_axes(self, marginal: Marginal | Axes) -> Axes:
        return tuple(c if isinstance(c, Recoding) else whole(c, self._sizes[c]) for c in marginal)

    def _cell_within(self, host: int, table: Axes) -> Ints:
        """Return the table's cell for each cell of the host column's clique."""
        axes = self._axes[host]
        shape = [self._sizes[column] for column in axes]
        codes = dict(zip(axes, np.indices(shape, sparse=True), strict=True))
        cell = np.zeros((), dtype=np.int64)
        for axis in table:
            cell = cell * axis.size + np.array(axis.lookup)[codes[axis.column]]
        return np.broadcast_to(cell, shape).ravel()

    def _count(self, marginal: Marginal) -> int:
        return math.prod(self._sizes[column] for column in marginal)
