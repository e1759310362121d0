"""The model of MST and AIM: a junction tree over merged codes, adjusted to what it cannot hold."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TypeAlias

import numpy as np

from sherwood.arrays import Floats, Mask
from sherwood.encoding.domain import Domain, Marginal, Recoding
from sherwood.models.adjusted import AdjustedNetwork
from sherwood.models.adjusting import adjust
from sherwood.models.counts import estimated_rows, expected_shares, project_to_total
from sherwood.models.elimination import Elimination
from sherwood.models.estimation import fit_weights
from sherwood.models.junction import LOG_OF_ZERO, JunctionTree
from sherwood.models.network import BayesNet
from sherwood.models.tables import Axes, Factor, Table, columns_of, pooled, whole
from sherwood.models.zeros import learnt_zeros
from sherwood.privacy.scores import Family
from sherwood.privacy.table import Measurement

Weights: TypeAlias = Mapping[Axes, Floats]


@dataclass(frozen=True, kw_only=True)
class Demands:
    """What a model owes the user, whatever its shape. All of it is public."""

    leading: Marginal = ()
    """The protected columns and the target. They are drawn first, and get no learnt zero."""
    kept: tuple[Marginal, ...] = ()
    """Tables that are met as they were counted, and get no learnt zero."""
    forbidden: Mapping[Marginal, Mask] = field(default_factory=dict)

    def firm(self, tables: Sequence[Table]) -> list[Marginal]:
        sizes = [table.columns for table in tables if set(table.columns) <= set(self.leading)]
        return [*self.kept, *sizes]


@dataclass(frozen=True)
class Estimate:
    network: AdjustedNetwork
    weights: Weights = field(default_factory=dict)
    """Where to start from, for like counts."""
    losable: float = 0.0
    """A pair of values that fewer real rows hold may have been taken for one that none holds."""


@dataclass(frozen=True)
class Tree:
    mergings: tuple[Recoding, ...]
    elimination: Elimination
    """Over the merged codes. Any table that it does not cover adjusts the network afterwards."""
    counted: int
    """Measurements after this many only adjust it. None chose them, so they may be mere noise."""

    def estimate(
        self,
        measurements: Sequence[Measurement],
        demands: Demands,
        start: Weights,
        passes: int,
        draws: int,
    ) -> Estimate:
        merged = self.merged(measurements, demands, start, passes, draws)
        return replace(merged, network=self._unmerged(merged.network, measurements))

    def merged(
        self,
        measurements: Sequence[Measurement],
        demands: Demands,
        start: Weights,
        passes: int,
        draws: int,
    ) -> Estimate:
        """Estimate the distribution of the merged codes."""
        rows, covers = estimated_rows(measurements), self.elimination.covers
        chosen, others = (
            pooled(Table.of(each).on(self.mergings) for each in part if each.axes)
            for part in (measurements[: self.counted], measurements[self.counted :])
        )
        tables = chosen + others
        singles = self._singles(tables, rows)
        spared = [*((column,) for column in demands.leading), *_pairs(demands.kept)]
        learnt, losable = learnt_zeros(tables, list(singles.values()), spared)
        zeros = [*self._declared(demands.forbidden), *learnt]

        held = [table for table in chosen if covers(table.columns)]
        inner = [zero for zero in zeros if covers(columns_of(zero.axes))]
        axes = list(
            dict.fromkeys([*(table.axes for table in held), *(zero.axes for zero in inner)])
        )
        shapes = {each: tuple(axis.size for axis in each) for each in axes}
        ends = np.cumsum([np.prod(shape) for shape in shapes.values()])[:-1]

        def flat(parts: Mapping[Axes, Floats], otherwise: float) -> Floats:
            filled = (np.broadcast_to(parts.get(a, otherwise), shapes[a]) for a in axes)
            return np.concatenate([part.ravel() for part in filled])

        def split(cells: Floats) -> dict[Axes, Floats]:
            parts = zip(axes, np.split(cells, ends), strict=True)
            return {each: part.reshape(shapes[each]) for each, part in parts}

        barred = np.any([flat({zero.axes: zero.values}, 1) == 0 for zero in inner], axis=0)
        counts = flat({table.axes: table.counts for table in held}, 0)
        noise = flat({table.axes: table.variances for table in held}, np.inf)
        noise = np.where(barred, np.inf, noise)
        weights = flat({a: np.log(single) for a, single in singles.items()} | dict(start), 0)
        weights = weights + LOG_OF_ZERO * barred
        tree = JunctionTree(self.elimination, axes)
        for _ in range(passes):
            # Counting in a cell's sampling variance stops the largest cells from setting the pace.
            sampling = np.maximum(counts, rows * tree.shares(weights)).clip(1)
            weights = fit_weights(tree, counts / rows, noise + sampling, weights)

        families, chances, _ = tree.network(weights)
        sizes = tuple(self.elimination.sizes)
        network = BayesNet(Domain(sizes, (0,) * len(sizes)), families, chances, len(sizes))
        fitted = split(rows * tree.shares(weights))
        outer = tuple(zero for zero in zeros if not covers(columns_of(zero.axes)))
        adjusted = adjust(
            AdjustedNetwork(network, outer, demands.leading),
            [Table(table.axes, fitted[table.axes], table.variances) for table in held],
            [table for table in chosen if not covers(table.columns)] + others,
            demands.firm(tables),
            rows,
            draws,
        )
        return Estimate(adjusted, split(weights - LOG_OF_ZERO * barred), losable)

    def _singles(self, tables: Sequence[Table], rows: float) -> dict[Axes, Floats]:
        """Return a first estimate of each column's counts, with none at zero."""
        margins = {t.axes: t for t in pooled(t.margin((c,)) for t in tables for c in t.columns)}
        singles = {}
        for column, size in enumerate(self.elimination.sizes):
            single = margins[whole(column, size),]
            floor = np.sqrt(single.variances) / 4 + 0.01
            singles[single.axes] = np.maximum(project_to_total(single.counts, rows), floor)
        return singles

    def _declared(self, forbidden: Mapping[Marginal, Mask]) -> list[Factor]:
        zeros = []
        for marginal, mask in forbidden.items():
            axes = tuple(whole(c, size) for c, size in zip(marginal, mask.shape, strict=True))
            allowed = Table.of(Measurement(marginal, (~mask).astype(int), 0, axes))
            merged = allowed.on(self.mergings)
            zeros.append(Factor(merged.axes, (merged.counts > 0).astype(np.float64)))
        return zeros

    def _unmerged(
        self, merged: AdjustedNetwork, measurements: Sequence[Measurement]
    ) -> AdjustedNetwork:
        """Draw each merged column last, from a hidden copy that takes its place in the network."""
        sizes = tuple(len(merging.lookup) for merging in self.mergings)
        shrunk = [c for c, merging in enumerate(self.mergings) if merging.size < sizes[c]]
        place = [len(sizes) + shrunk.index(c) if c in shrunk else c for c in range(len(sizes))]
        families = [
            Family(place[family.child], tuple(place[parent] for parent in family.parents))
            for family in merged.network.families
        ]
        families += [Family(column, (place[column],)) for column in shrunk]
        singles = [Table.of(each) for each in measurements if len(each.axes) == 1]
        tables = merged.network.tables + tuple(
            _unmerging(self.mergings[c], [single for single in singles if single.columns == (c,)])
            for c in shrunk
        )
        every = sizes + merged.network.domain.shape(shrunk)
        network = BayesNet(Domain(every, (0,) * len(every)), families, tables, len(sizes))
        return merged.moved(network, place)


def _pairs(marginals: Sequence[Marginal]) -> list[Marginal]:
    return [(a, b) for marginal in marginals for a in marginal for b in marginal if a < b]


def _unmerging(merging: Recoding, singles: Sequence[Table]) -> Floats:
    """Return the shares of the old codes within each new one."""
    lookup = np.array(merging.lookup)
    fine = next(single for single in singles if len(single.counts) == len(lookup))
    mergings = [merging] * (merging.column + 1)
    totals = pooled(single.on(mergings) for single in singles)[0].counts
    table = np.zeros((merging.size, len(lookup)))
    for code, total in enumerate(np.maximum(totals, 1)):
        own = lookup == code
        table[code, own] = expected_shares(fine.counts[own], fine.variances[own], total)
    return table
