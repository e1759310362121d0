"""PrivBayes (Zhang et al. 2017): choose a network, count its families, sample from them."""

import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from sherwood.arrays import Floats
from sherwood.encoding.domain import Domain, Marginal
from sherwood.generators.base import FitContext
from sherwood.generators.bayes_net import BayesNet
from sherwood.generators.counts import conditional, project_to_total
from sherwood.generators.settings import require_range
from sherwood.limits import MOST_BINS
from sherwood.privacy.scores import Family, Score
from sherwood.privacy.table import Measurement, PrivateTable

_MOST_CELLS_IN_NETWORK = 100_000_000
_MOST_CELLS_IN_TABLE = 8_000_000
_MOST_PARENT_SETS = 400
_MOST_OPTIONS = 3_000
_LEAST_ROWS_PER_CELL = 4


@dataclass(frozen=True, kw_only=True)
class PrivBayes:
    degree: int = 3
    """The most parents that a column may have."""
    bins: int = 20
    select_share: float = 0.3
    """The part of the budget that chooses the network. The rest counts its tables."""
    full_tables: bool = False
    """As in the study: score by information, take tables of any size, and clip them at zero."""
    usefulness: float = 3.0
    """Unless tables are full, the least ratio of a table's mean count to the noise's scale."""

    def __post_init__(self) -> None:
        require_range(self, "degree", 1, 6)
        require_range(self, "bins", 2, MOST_BINS)
        require_range(self, "select_share", 0.01, 0.99)
        require_range(self, "usefulness", 0.01, 1000)

    def fit(self, private: PrivateTable, context: FitContext) -> BayesNet:
        domain, rows = private.domain, private.noisy_rows()
        picks = len(domain) - 1
        pick_epsilon = private.remaining.epsilon * self.select_share / max(picks, 1)
        noise_scale = len(domain) / (private.remaining.epsilon * (1 - self.select_share))
        most_cells = self._most_cells(domain, rows, noise_scale)

        families = [Family(int(private.rng.integers(len(domain))), ())]
        for pick in range(picks):
            options = _extensions(families, domain, self.degree, most_cells, private.rng)
            families.append(self._select(private, options, pick_epsilon, noise_scale))
            context.progress((pick + 1) / (picks + 1))

        marginals = _outermost([family.marginal for family in families])
        measured = private.measure(marginals, private.remaining.epsilon, step="Count the tables")
        joints = [self._without_negatives(measurement, rows) for measurement in measured]
        tables = [self._table(family, marginals, joints) for family in families]
        return BayesNet(domain, families, tables, len(domain))

    def _most_cells(self, domain: Domain, rows: int, noise_scale: float) -> float:
        in_memory = min(_MOST_CELLS_IN_TABLE, _MOST_CELLS_IN_NETWORK / len(domain))
        if self.full_tables:
            return in_memory
        return min(in_memory, rows / max(self.usefulness * noise_scale, _LEAST_ROWS_PER_CELL))

    def _select(
        self, private: PrivateTable, options: list[Family], epsilon: float, noise_scale: float
    ) -> Family:
        step = "Choose the network"
        if self.full_tables:
            return private.select(options, Score.INFORMATION, epsilon, step=step)
        # Dependence is worth modelling only where it exceeds the noise that its table will carry.
        sizes = private.domain.sizes
        added_cells = [(private.domain.cells(o.parents) - 1) * sizes[o.child] for o in options]
        penalties = 0.5 * noise_scale * np.array(added_cells, dtype=np.float64)
        return private.select(options, Score.DEPENDENCE, epsilon, step=step, penalties=penalties)

    def _without_negatives(self, measurement: Measurement, rows: int) -> Floats:
        if self.full_tables:
            return np.maximum(measurement.counts, 0.0)
        return project_to_total(measurement.counts, rows)

    def _table(
        self, family: Family, marginals: Sequence[Marginal], joints: Sequence[Floats]
    ) -> Floats:
        marginal, joint = next(
            pair
            for pair in zip(marginals, joints, strict=True)
            if set(family.marginal) <= set(pair[0])
        )
        counts = np.einsum(joint, range(len(marginal)), [*map(marginal.index, family.marginal)])
        counts = counts.reshape(-1, counts.shape[-1])
        fallback = np.ones(counts.shape[1]) if self.full_tables else counts.sum(axis=0)
        return conditional(counts, fallback)


def _outermost(marginals: Sequence[Marginal]) -> list[Marginal]:
    """Drop the tables that can be summed from another, so that no budget goes to them."""
    sets = [set(marginal) for marginal in marginals]
    return [m for m, own in zip(marginals, sets, strict=True) if not any(own < s for s in sets)]


def _extensions(
    families: Sequence[Family],
    domain: Domain,
    degree: int,
    most_cells: float,
    rng: np.random.Generator,
) -> list[Family]:
    """List each unplaced column with each largest set of placed parents that fits."""
    placed = sorted(family.child for family in families)
    children = sorted(set(range(len(domain))) - set(placed))
    parent_sets = sorted(set(_parent_sets(families, placed, degree)))
    cells = {parents: domain.cells(parents) for parents in parent_sets}
    # A set is largest for a child when no set with one more parent fits that child.
    cells_if_grown = dict.fromkeys(parent_sets, math.inf)
    for parents in filter(None, parent_sets):
        for smaller in itertools.combinations(parents, len(parents) - 1):
            cells_if_grown[smaller] = min(cells_if_grown[smaller], cells[parents])

    room = np.maximum(most_cells / np.array(domain.shape(children)), 1)[:, None]
    fits = (np.fromiter(cells.values(), float) <= room) & (
        np.fromiter(cells_if_grown.values(), float) > room
    )
    pairs = np.argwhere(fits)
    if len(pairs) > _MOST_OPTIONS:
        pairs = rng.choice(pairs, _MOST_OPTIONS, replace=False)
    return [Family(children[child], parent_sets[parents]) for child, parents in pairs.tolist()]


def _parent_sets(
    families: Sequence[Family], placed: Sequence[int], degree: int
) -> Iterator[Marginal]:
    """Yield every set of placed columns or, where those are too many, the sets within a family."""
    few = math.comb(len(placed), degree) <= _MOST_PARENT_SETS
    pools = [placed] if few else [sorted(family.marginal) for family in families]
    for pool in pools:
        for size in range(degree + 1):
            yield from itertools.combinations(pool, size)


DEFAULT = PrivBayes()
PAPER = PrivBayes(bins=50, select_share=0.5, full_tables=True)
