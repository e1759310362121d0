"""A Bayesian network over integer codes."""

from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from sherwood.arrays import Codes, Floats, empty_codes
from sherwood.encoding.domain import Domain
from sherwood.generators.base import State
from sherwood.privacy.scores import Family


class BayesNet:
    """Each family's table has a row for each cell of its parents, which sums to 1."""

    def __init__(
        self, domain: Domain, families: Sequence[Family], tables: Sequence[Floats]
    ) -> None:
        self.domain, self.families, self.tables = domain, tuple(families), tuple(tables)
        self._ladders = [_ladder(table) for table in tables]

    def sample(self, rows: int, rng: np.random.Generator) -> Codes:
        codes = empty_codes(rows, len(self.domain))
        for family, ladder in zip(self.families, self._ladders, strict=True):
            parent_cell = self.domain.cell_of(codes, family.parents).astype(np.int64)
            # Kept clear of 1, so that rounding cannot carry a draw into the next parent cell.
            heights = parent_cell + rng.random(rows) * (1 - 1e-8)
            cells = np.searchsorted(ladder, heights, side="right")
            codes[:, family.child] = cells - parent_cell * self.domain.sizes[family.child]
        return codes

    def state(self) -> State:
        families = [list(family.marginal) for family in self.families]
        return {"families": families}, {f"table{i}": t for i, t in enumerate(self.tables)}

    @classmethod
    def from_state(
        cls, domain: Domain, settings: Mapping[str, Any], arrays: Mapping[str, NDArray[Any]]
    ) -> Self:
        families = [Family(child, tuple(parents)) for *parents, child in settings["families"]]
        tables = [arrays[f"table{index}"] for index in range(len(families))]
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
        return cls(domain, families, tables)


def _ladder(table: Floats) -> Floats:
    """Stack the rows' cumulative sums, so that one sorted search samples from all of them."""
    rungs = np.cumsum(table, axis=1)
    rungs /= rungs[:, -1:]
    rungs += np.arange(len(table))[:, None]
    return rungs.ravel()
