"""A network whose columns may each be adjusted by tables over earlier ones, and its rows."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TypeAlias

import numpy as np

from sherwood.arrays import Codes, Floats, Ints, Mask, empty_codes
from sherwood.encoding.domain import Marginal
from sherwood.models.conditioning import conditioned
from sherwood.models.network import BayesNet, RowSampler
from sherwood.models.tables import Factor, cell_of, columns_of
from sherwood.privacy.scores import Family

Sampler: TypeAlias = Callable[[int, np.random.Generator], Codes]

_GOLDEN = (math.sqrt(5) - 1) / 2
_KEY_CELLS, _TIE_CELLS = 2**38, 2**24
_CELLS_IN_BATCH = 250_000
_FEWEST_PROPOSALS, _PROPOSALS_PER_ROW = 50_000, 4


@dataclass(frozen=True, eq=False)
class AdjustedNetwork:
    network: BayesNet
    factors: tuple[Factor, ...] = ()
    """Each multiplies the chances of its last axis, which is drawn after its others."""
    leading: Marginal = ()
    """Columns that the network draws first, whose combinations get their share to a row or two."""

    def sample(self, rows: int, rng: np.random.Generator) -> Codes:
        """Spread the rows evenly over the distribution, so that they add little error to it."""
        return self._completed(self._empty(rows), (), rng, evenly=True)

    def draw(self, rows: int, rng: np.random.Generator) -> Codes:
        """Draw each row independently."""
        return self._completed(self._empty(rows), (), rng, evenly=False)

    def given(self, allowed: Mapping[int, Mask]) -> Sampler | None:
        """Condition on some columns' codes, unless that takes too many cells."""
        ancestors = set(allowed)
        for family in reversed(self.network.families):
            if family.child in ancestors:
                ancestors.update(self.context(family))
        if (proposals := conditioned(self.network, allowed, ancestors)) is None:
            return None
        adjusted = [column for column in sorted(ancestors) if column in self._factors_of]

        def sample(rows: int, rng: np.random.Generator) -> Codes:
            wanted = max(_PROPOSALS_PER_ROW * rows, _FEWEST_PROPOSALS) if adjusted else rows
            codes = self._empty(wanted)
            for family, sampler in zip(proposals.families, proposals.samplers, strict=True):
                if family.child in ancestors:
                    cells = proposals.domain.cell_of(codes, family.parents)
                    codes[:, family.child] = sampler.draw(cells, rng)
            if adjusted:
                odds = np.prod([self._odds(codes, column) for column in adjusted], axis=0)
                evenly = (rng.permutation(rows) + rng.random()) / max(rows, 1)
                chosen = RowSampler(odds[None] + 1e-300).at(np.zeros(rows, dtype=int), evenly)
                codes = np.asfortranarray(codes[chosen])
            return self._completed(codes, sorted(ancestors), rng, evenly=False)

        return sample

    def context(self, family: Family) -> Marginal:
        """Return the columns on which a column's chances depend."""
        factors = self._factors_of.get(family.child, ())
        others = (column for factor in factors for column in columns_of(factor.axes[:-1]))
        return tuple(dict.fromkeys((*family.parents, *others)))

    def chances(self, codes: Codes, column: int) -> Floats:
        """Return the chance of each of a column's codes for each row, up to a factor."""
        family, table, _ = self._parts[column]
        cells = self.network.domain.cell_of(codes, family.parents)
        chances = table.take(cells, axis=0)
        for factor in self._factors_of.get(column, ()):
            values = factor.values.reshape(-1, factor.axes[-1].size)[:, factor.axes[-1].lookup]
            chances *= values.take(cell_of(codes, factor.axes[:-1]), axis=0)
        stuck = np.einsum("ij->i", chances) <= 0
        chances[stuck] = table[cells[stuck]]
        return chances

    def fill(
        self, codes: Codes, column: int, drawn: Sequence[int], rng: np.random.Generator
    ) -> None:
        """Draw one column evenly, given those already drawn."""
        family, *_ = self._parts[column]
        leading = [other for other in self.leading if other in drawn]
        if column in self.leading:
            heights = _strata(self._keys(codes, leading), rng)
        else:
            # Like rows lie together, and any run of the golden sequence covers (0, 1) evenly.
            keys = self._keys(codes, (*leading, *self.context(family), *drawn[::-1]))
            order = np.argsort(keys * _TIE_CELLS + rng.integers(_TIE_CELLS, size=len(keys)))
            heights = np.empty(len(keys))
            steps = rng.random() + _GOLDEN * np.arange(len(keys))
            heights[order] = steps - np.floor(steps)
        self._set(codes, column, heights)

    def moved(self, network: BayesNet, place: Sequence[int]) -> "AdjustedNetwork":
        """Carry the factors over to a network that holds the columns at other places."""
        factors = tuple(
            Factor(tuple(replace(axis, column=place[axis.column]) for axis in axes), values)
            for axes, values in self.factors
        )
        return AdjustedNetwork(network, factors, tuple(place[c] for c in self.leading))

    @cached_property
    def _parts(self) -> dict[int, tuple[Family, Floats, int]]:
        pairs = zip(self.network.families, self.network.tables, strict=True)
        return {family.child: (family, table, at) for at, (family, table) in enumerate(pairs)}

    @cached_property
    def _factors_of(self) -> dict[int, list[Factor]]:
        factors: dict[int, list[Factor]] = {}
        for factor in self.factors:
            factors.setdefault(factor.axes[-1].column, []).append(factor)
        return factors

    def _empty(self, rows: int) -> Codes:
        return empty_codes(rows, len(self.network.domain))

    def _completed(
        self, codes: Codes, drawn: Sequence[int], rng: np.random.Generator, *, evenly: bool
    ) -> Codes:
        drawn = list(drawn)
        for column in [column for column in self._parts if column not in drawn]:
            if evenly:
                self.fill(codes, column, drawn, rng)
            else:
                self._set(codes, column, rng.random(len(codes)))
            drawn.append(column)
        return codes[:, : self.network.width]

    def _set(self, codes: Codes, column: int, heights: Floats) -> None:
        family, _, at = self._parts[column]
        if column not in self._factors_of:
            cells = self.network.domain.cell_of(codes, family.parents)
            codes[:, column] = self.network.samplers[at].at(cells, heights)
            return
        for batch in self._batches(len(codes), column):
            sampler = RowSampler(self.chances(codes[batch], column))
            codes[batch, column] = sampler.at(np.arange(len(heights[batch])), heights[batch])

    def _odds(self, codes: Codes, column: int) -> Floats:
        """Return how much likelier each row's code is than the network alone makes it."""
        family, table, _ = self._parts[column]
        plain = table[self.network.domain.cell_of(codes, family.parents), codes[:, column]]
        odds = np.empty(len(codes))
        for batch in self._batches(len(codes), column):
            chances = self.chances(codes[batch], column)
            odds[batch] = chances[np.arange(len(chances)), codes[batch, column]] / chances.sum(1)
        return odds / np.maximum(plain, 1e-300)

    def _batches(self, rows: int, column: int) -> list[slice]:
        step = max(_CELLS_IN_BATCH // self.network.domain.sizes[column], 1)
        return [slice(start, start + step) for start in range(0, rows, step)]

    def _keys(self, codes: Codes, columns: Iterable[int]) -> Ints:
        """Number the rows' combinations of as many of these columns as there are rows to tell."""
        domain, taken = self.network.domain, list[int]()
        for column in dict.fromkeys(columns):
            enough = column not in self.leading and domain.cells(taken) > 16 * len(codes)
            if enough or domain.cells((*taken, column)) > _KEY_CELLS:
                break
            taken.append(column)
        return domain.cell_of(codes, taken).astype(np.int64)


def _strata(keys: Ints, rng: np.random.Generator) -> Floats:
    """Give the rows that share a key equally spaced heights, in no order."""
    order = np.argsort(keys * _TIE_CELLS + rng.integers(_TIE_CELLS, size=len(keys)))
    starts = np.flatnonzero(np.diff(keys[order], prepend=-1))
    sizes = np.diff(starts, append=len(keys))
    steps = np.arange(len(keys)) - np.repeat(starts - rng.random(len(starts)), sizes)
    heights = np.empty(len(keys))
    heights[order] = np.minimum(steps / np.repeat(sizes, sizes), np.nextafter(1, 0))
    return heights
