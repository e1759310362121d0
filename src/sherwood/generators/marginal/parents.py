"""The families from which PrivBayes chooses its next one. Only public shapes decide them."""

import itertools
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from sherwood.arrays import Floats
from sherwood.encoding.domain import Domain, Marginal
from sherwood.privacy.scores import Family

_MOST_FAMILIES_FOR_FULL_SEARCH = 1_500
_MOST_OPTIONS = 3_000


@dataclass(frozen=True, kw_only=True)
class ParentSearch:
    domain: Domain
    copies: Mapping[int, int]
    """For some columns, the position of a coarser copy, which may stand in as a parent."""
    degree: int
    most_cells: float
    largest_only: bool
    """Leave out a set of parents if it would still fit with one more."""
    required: Marginal
    """Columns that must be among the parents of any column that has parents."""
    _variants: dict[Marginal, dict[Marginal, int]] = field(default_factory=dict, init=False)
    """For each set met so far, the ways to swap copies in, with their numbers of cells."""

    def options(self, families: Sequence[Family], rng: np.random.Generator) -> list[Family]:
        """List each unplaced column with each set of placed parents that fits."""
        columns = range(len(self.domain) - len(self.copies))
        children = sorted(set(columns) - {family.child for family in families})
        sources = {copy: column for column, copy in self.copies.items()}
        wholes = set(self._whole_sets(families, len(children), sources))
        for whole in wholes - self._variants.keys():
            ways = itertools.product(*({c, self.copies.get(c, c)} for c in whole))
            self._variants[whole] = {tuple(sorted(way)): self.domain.cells(way) for way in ways}
        cells_of = {way: size for whole in wholes for way, size in self._variants[whole].items()}
        parent_sets = sorted(cells_of)
        cells = np.array([cells_of[parents] for parents in parent_sets], dtype=float)
        room = np.maximum(self.most_cells / np.array(self.domain.shape(children)), 1)[:, None]
        fits = cells <= room
        if self.largest_only:
            fits &= _cells_if_grown(parent_sets, cells) > room
        pairs = np.argwhere(fits)
        if len(pairs) > _MOST_OPTIONS:
            pairs = rng.choice(pairs, _MOST_OPTIONS, replace=False)
        return [Family(children[child], parent_sets[parents]) for child, parents in pairs.tolist()]

    def _whole_sets(
        self, families: Sequence[Family], children: int, sources: Mapping[int, int]
    ) -> Iterator[Marginal]:
        """Yield every set of placed columns or, where those are too many, those within a family."""
        yield ()
        free = self.degree - len(self.required)
        pools = [{family.child for family in families}]
        if math.comb(len(families), free) * children > _MOST_FAMILIES_FOR_FULL_SEARCH:
            pools = [{sources.get(c, c) for c in family.marginal} for family in families]
        for pool, size in itertools.product(pools, range(free + 1)):
            for parents in itertools.combinations(sorted(pool - set(self.required)), size):
                yield self.required + parents


def _cells_if_grown(parent_sets: Sequence[Marginal], cells: Floats) -> Floats:
    """Return, for each set, the fewest cells of any listed set with one more parent."""
    grown = dict.fromkeys(parent_sets, math.inf)
    for parents, count in zip(parent_sets, cells.tolist(), strict=True):
        for smaller in itertools.combinations(parents, max(len(parents) - 1, 0)):
            if parents and count < grown.get(smaller, 0):
                grown[smaller] = count
    return np.fromiter(grown.values(), float)
