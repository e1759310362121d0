"""PrivBayes (Zhang et al. 2017): choose a network, count its families, sample from them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from sherwood.arrays import Floats, Ints
from sherwood.encoding.domain import Marginal
from sherwood.generators.base import FitContext
from sherwood.generators.marginal.merging import coarse_copies
from sherwood.generators.marginal.parents import ParentSearch
from sherwood.generators.marginal.steering import Steering
from sherwood.generators.settings import require_range
from sherwood.limits import MOST_BINS
from sherwood.models.counts import conditional, consistent_tables, summed_to
from sherwood.models.network import BayesNet
from sherwood.privacy.scores import Family, Score
from sherwood.privacy.table import PrivateTable

_MOST_CELLS_IN_NETWORK = 100_000_000
_MOST_CELLS_IN_TABLE = 8_000_000
_MOST_CELLS_IN_CAPPED_NETWORK = 100_000
_LEAST_ROWS_PER_CELL = 4


@dataclass(frozen=True, kw_only=True)
class PrivBayes:
    degree: int = 3
    """The most parents that a column may have."""
    bins: int = 20
    select_share: float = 0.4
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

    @property
    def as_published(self) -> bool:
        return self.full_tables

    def fit(self, private: PrivateTable, context: FitContext) -> BayesNet:
        width, rows = len(private.domain), private.noisy_rows()
        coarse = [] if self.full_tables else coarse_copies(private.domain)
        private = private.with_columns(coarse)
        search = ParentSearch(
            domain=private.domain,
            copies={recoding.column: width + index for index, recoding in enumerate(coarse)},
            degree=self.degree,
            most_cells=self._most_cells(width, rows, private),
            largest_only=self.full_tables,
            required=Steering.of(context.focus).target,
        )
        families = self._choose_network(private, search, context)

        marginals = _outermost([family.marginal for family in families])
        measured = private.measure(
            marginals, private.left, step="Count the tables", keep=not self.full_tables
        )
        joints: Mapping[Marginal, Ints | Floats]
        if self.full_tables:
            # In place, since fresh memory for millions of cells costs more than the arithmetic.
            joints = {m.marginal: np.maximum(m.counts, 0, out=m.counts) for m in measured}
        else:
            joints = consistent_tables(measured, dict(enumerate(coarse, width)))

        tables = {}
        for family in families:
            tables[family] = self._table(family, joints)
            if (copy := search.copies.get(family.child)) is not None:
                recoding = coarse[copy - width]
                tables[Family(copy, (family.child,))] = np.eye(recoding.size)[[*recoding.lookup]]
        return BayesNet(private.domain, list(tables), list(tables.values()), width)

    def _most_cells(self, width: int, rows: int, private: PrivateTable) -> float:
        if self.full_tables:
            return min(_MOST_CELLS_IN_TABLE, _MOST_CELLS_IN_NETWORK / width)
        noise_scale = private.deviation(private.left * (1 - self.select_share), width) / 2**0.5
        useful = rows / max(self.usefulness * noise_scale, _LEAST_ROWS_PER_CELL)
        return min(useful, _MOST_CELLS_IN_CAPPED_NETWORK / width)

    def _choose_network(
        self, private: PrivateTable, search: ParentSearch, context: FitContext
    ) -> list[Family]:
        width = len(private.domain) - len(search.copies)
        share = private.left * self.select_share / max(width - 1, 1)
        score = Score.INFORMATION if self.full_tables else Score.DEPENDENCE
        (root,) = search.required or (int(private.rng.integers(width)),)
        families = [Family(root, ())]
        while len(families) < width:
            options = search.options(families, private.rng)
            families.append(private.select(options, score, share, step="Choose the network"))
            context.progress(len(families) / (width + 1))
        return families

    def _table(self, family: Family, joints: Mapping[Marginal, Ints | Floats]) -> Floats:
        marginal = next(m for m in joints if set(family.marginal) <= set(m))
        counts = joints[marginal]
        if marginal != family.marginal:
            counts = summed_to(counts, marginal, family.marginal)
        counts = counts.reshape(-1, counts.shape[-1])
        fallback = np.ones(counts.shape[1]) if self.full_tables else counts.sum(axis=0)
        return conditional(counts, fallback)


def _outermost(marginals: Sequence[Marginal]) -> list[Marginal]:
    """Drop the tables that can be summed from another, so that no budget goes to them."""
    sets = [set(marginal) for marginal in marginals]
    return [m for m, own in zip(marginals, sets, strict=True) if not any(own < s for s in sets)]


DEFAULT = PrivBayes()
PAPER = PrivBayes(bins=50, select_share=0.5, full_tables=True)
