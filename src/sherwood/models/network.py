"""A Bayesian network over integer codes."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from sherwood.arrays import Codes, Floats, Ints, State, empty_codes
from sherwood.encoding.domain import Domain
from sherwood.privacy.scores import Family


class RowSampler:
    """Draws from many rows of probabilities at once, by a binary search within each row."""

    def __init__(self, table: Floats) -> None:
        totals = np.cumsum(table, axis=1)
        # Each row then ends in exactly 1, which no height reaches.
        totals /= totals[:, -1:].copy()
        self._totals, self._width = totals.ravel(), table.shape[1]

    def draw(self, rows: Ints, rng: np.random.Generator) -> Ints:
        """Return a position in each of these rows of the table."""
        return self.at(rows, rng.random(len(rows)))

    def at(self, rows: Ints, heights: Floats) -> Ints:
        """Return where each row's running total passes its height, which is below 1."""
        starts = rows.astype(np.intp) * self._width
        cells, span = starts.copy(), self._width
        while span > 1:
            half = span // 2
            # No cell is out of range, and "wrap" skips the slow check.
            cells += half * (self._totals[half - 1 :].take(cells, mode="wrap") <= heights)
            span -= half
        return cells - starts


Ladder = RowSampler


class BayesNet:
    """Each family's table has a row for each cell of its parents, which sums to 1.

    Only the first `width` columns are output. Any others are coarser copies of them.
    """

    def __init__(
        self, domain: Domain, families: Sequence[Family], tables: Sequence[Floats], width: int
    ) -> None:
        self.domain, self.width = domain, width
        self.families, self.tables = tuple(families), tuple(tables)

    @cached_property
    def samplers(self) -> list[RowSampler]:
        return [RowSampler(table) for table in self.tables]

    def sample(self, rows: int, rng: np.random.Generator) -> Codes:
        codes = empty_codes(rows, len(self.domain))
        for family, sampler in zip(self.families, self.samplers, strict=True):
            codes[:, family.child] = sampler.draw(self.domain.cell_of(codes, family.parents), rng)
        return codes[:, : self.width]

    def state(self) -> State:
        settings = {
            "families": [list(family.marginal) for family in self.families],
            "hidden": list(self.domain.sizes[self.width :]),
        }
        return settings, {f"table{index}": table for index, table in enumerate(self.tables)}

    @classmethod
    def from_state(
        cls, domain: Domain, settings: Mapping[str, Any], arrays: Mapping[str, NDArray[Any]]
    ) -> Self:
        width, hidden = len(domain), tuple(settings["hidden"])
        domain = Domain(domain.sizes + hidden, domain.ordered + (0,) * len(hidden))
        families = [Family(child, tuple(parents)) for *parents, child in settings["families"]]
        tables = [arrays[f"table{index}"].astype(np.float64) for index in range(len(families))]
        order = [family.child for family in families]
        if sorted(order) != list(range(len(domain))):
            raise ValueError("the network does not cover each column once")
        for index, (family, table) in enumerate(zip(families, tables, strict=True)):
            if not set(family.parents) <= set(order[:index]):
                raise ValueError("a column comes before its parents")
            if table.shape != (domain.cells(family.parents), domain.sizes[family.child]):
                raise ValueError("a table does not match its columns")
            if not ((table >= 0).all() and np.allclose(table.sum(axis=1), 1)):
                raise ValueError("a table does not hold probabilities")
        return cls(domain, families, tables, width)
