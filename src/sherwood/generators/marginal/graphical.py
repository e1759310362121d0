"""What MST and AIM share: a graphical model that grows by one noisy table at a time."""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np

from sherwood.arrays import Floats
from sherwood.encoding.domain import Domain, Marginal, Recoding
from sherwood.generators.marginal.merging import merge_rare, unmerging
from sherwood.generators.settings import require_range
from sherwood.limits import MOST_BINS
from sherwood.models.counts import estimated_rows, project_to_total, sums_by
from sherwood.models.elimination import Elimination
from sherwood.models.estimation import fit_weights
from sherwood.models.junction import JunctionTree
from sherwood.models.network import BayesNet
from sherwood.privacy.scores import Family
from sherwood.privacy.table import Measurement, PrivateTable

COUNT_COLUMNS = "Count each column"
CHOOSE = "Choose tables"
COUNT_TABLES = "Count the chosen tables"

MOST_CANDIDATES = 6_000
_MOST_CELLS_IN_CANDIDATES = 5_000_000
_DEVIATIONS_TO_KEEP = 3
_MOST_CODES = 400
_LEAST_VARIANCE = 1e-6
_FINAL_PASSES = 8


@dataclass(frozen=True, kw_only=True)
class GraphicalSettings:
    most_cells: int
    bins: int = 20
    select_share: float = 0.1
    """The part of the budget that chooses tables."""

    def __post_init__(self) -> None:
        require_range(self, "most_cells", 10, 2_000_000)
        require_range(self, "bins", 2, MOST_BINS)
        require_range(self, "select_share", 0.01, 0.7)

    def shares(self, private: PrivateTable, for_columns: float) -> list[float]:
        """Divide what is left between counting columns, choosing tables and counting those."""
        private.ledger.require_delta("This generator")
        parts = (for_columns, self.select_share, 1 - for_columns - self.select_share)
        return [part * private.left for part in parts]


class GraphicalModel:
    """A distribution over the table's columns with their rare codes merged.

    It starts by counting each column, and holds nothing but noisy counts and what follows from
    them. Its marginals name the table's own columns, and stand for their merged copies.
    """

    def __init__(self, table: PrivateTable, unmerged: Collection[int], share: float) -> None:
        self._fine = table.domain
        columns = [(column,) for column in range(len(self._fine))]
        self._singles = table.measure(columns, share, step=COUNT_COLUMNS)
        self.rows = estimated_rows(self._singles)
        self._mergings = [self._merging(single, unmerged) for single in self._singles]
        self.table = table.with_columns(self._mergings)
        self.domain = Domain(tuple(m.size for m in self._mergings), (0,) * len(columns))
        self.elimination = Elimination.greedy(self.domain.sizes, columns)

        self._counts: dict[Marginal, Floats] = {}
        self._variances: dict[Marginal, Floats] = {}
        self._weights: dict[Marginal, Floats] = {}
        for marginal, single, merging in zip(columns, self._singles, self._mergings, strict=True):
            noise = np.full(single.counts.size, single.deviation**2 + _LEAST_VARIANCE)
            counts = self._counts[marginal] = sums_by(merging.lookup, single.counts)
            self._variances[marginal] = sums_by(merging.lookup, noise)
            floor = single.deviation / 4 + 0.01
            self._weights[marginal] = np.log(np.maximum(project_to_total(counts, self.rows), floor))
        self._tree = JunctionTree(self.elimination, columns)

    def merged(self, marginal: Marginal) -> Marginal:
        """Return where the private table holds the merged copies of these columns."""
        return tuple(len(self._fine) + column for column in marginal)

    def measure(self, marginals: Sequence[Marginal], share: float) -> float:
        """Count these tables, and return the noise's deviation. The model then needs a refit."""
        measured = self.table.measure([*map(self.merged, marginals)], share, step=COUNT_TABLES)
        for marginal, measurement in zip(marginals, measured, strict=True):
            counts, variance = (
                measurement.counts.ravel(),
                measurement.deviation**2 + _LEAST_VARIANCE,
            )
            earlier = 1 / self._variances.get(marginal, np.full(len(counts), math.inf))
            self._variances[marginal] = 1 / (earlier + 1 / variance)
            both = earlier * self._counts.get(marginal, 0) + counts / variance
            self._counts[marginal] = both * self._variances[marginal]
            self._weights.setdefault(marginal, np.zeros(len(counts)))
            self.elimination = self.elimination.including(marginal)
        return measured[0].deviation

    def refit(self, passes: int = _FINAL_PASSES) -> None:
        fresh = Elimination.greedy(self.domain.sizes, self._counts)
        self.elimination = min(fresh, self.elimination, key=lambda order: order.cells)
        self._tree = JunctionTree(self.elimination, list(self._counts))
        counts = np.concatenate(list(self._counts.values()))
        noise, weights = np.concatenate(list(self._variances.values())), self._flat_weights()
        for _ in range(passes):
            # Counting in a cell's sampling variance stops the largest cells from setting the pace.
            sampling = np.maximum(counts, self.rows * self._tree.shares(weights)).clip(1)
            weights = fit_weights(self._tree, counts / self.rows, noise + sampling, weights)
        self._weights = self._by_marginal(weights)

    def fitted(self) -> dict[Marginal, Floats]:
        """Return the model's own counts for each measured table."""
        return self._by_marginal(self.rows * self._tree.shares(self._flat_weights()))

    def merged_network(self) -> BayesNet:
        families, tables, _ = self._tree.network(self._flat_weights())
        return BayesNet(self.domain, families, tables, len(self.domain))

    def network(self) -> BayesNet:
        """Export the model, with each merged column drawn last from its hidden copy."""
        width, network, fitted = len(self.domain), self.merged_network(), self.fitted()
        shrunk = [c for c in range(width) if self.domain.sizes[c] < self._fine.sizes[c]]
        place = {column: column for column in range(width)}
        place |= {column: width + index for index, column in enumerate(shrunk)}
        families = [
            Family(place[family.child], tuple(place[parent] for parent in family.parents))
            for family in network.families
        ]
        families += [Family(column, (place[column],)) for column in shrunk]
        tables = network.tables + tuple(
            unmerging(self._mergings[c], self._singles[c].counts, fitted[c,]) for c in shrunk
        )
        hidden = self.domain.shape(shrunk)
        domain = Domain(self._fine.sizes + hidden, self._fine.ordered + (0,) * len(hidden))
        return BayesNet(domain, families, tables, width)

    def _merging(self, single: Measurement, unmerged: Collection[int]) -> Recoding:
        (column,) = single.marginal
        least = max(_DEVIATIONS_TO_KEEP * single.deviation, 1)
        if column in unmerged:
            least = -math.inf
        elif single.counts.size > _MOST_CODES:
            least = max(least, self.rows / _MOST_CODES)
        return merge_rare(column, single.counts, self._fine.ordered[column], least)

    def _flat_weights(self) -> Floats:
        return np.concatenate(list(self._weights.values()))

    def _by_marginal(self, flat: Floats) -> dict[Marginal, Floats]:
        ends = np.cumsum([len(counts) for counts in self._counts.values()])
        return dict(zip(self._counts, np.split(flat, ends[:-1]), strict=True))


def affordable(
    marginals: Sequence[Marginal], domain: Domain, most_cells: float, rng: np.random.Generator
) -> list[Marginal]:
    """Keep the tables that are small enough, or a random part of them if they are too many."""
    small = [m for m in marginals if domain.cells(m) <= most_cells and min(domain.shape(m)) > 1]
    order = rng.permutation(len(small))[:MOST_CANDIDATES]
    cells = np.cumsum([domain.cells(small[index]) for index in order])
    return [small[index] for index in np.sort(order[cells <= _MOST_CELLS_IN_CANDIDATES])]
