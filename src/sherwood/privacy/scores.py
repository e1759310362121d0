"""Exact statistics of the rows, as the inputs of selection. Nothing here may leave `privacy/`."""

import math
from collections.abc import Hashable, Sequence
from enum import Enum
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from sherwood.arrays import Codes, Floats, Ints
from sherwood.encoding.domain import Domain, Marginal
from sherwood.limits import MOST_ROWS

ScoreCache: TypeAlias = dict[Hashable, Any]
"""Exact statistics of one coded table. Only an audit shares one between fits."""


class Family(NamedTuple):
    """A column and the columns that it is drawn from."""

    child: int
    parents: Marginal

    @property
    def marginal(self) -> Marginal:
        return (*self.parents, self.child)


class Score(Enum):
    """How far a child is from independent of its parents. The value is the sensitivity."""

    INFORMATION = 1 + math.log(MOST_ROWS)
    """Rows times mutual information, in nats."""

    DEPENDENCE = 4.0
    """The L1 distance, in counts, between their table and the product of its margins."""


class Scorer:
    def __init__(
        self, codes: Codes, domain: Domain, identities: Sequence[Hashable], cache: ScoreCache
    ) -> None:
        self._codes, self._domain, self._identities, self._cache = codes, domain, identities, cache

    def scores(self, families: Sequence[Family], kind: Score) -> Floats:
        known = self._cache.setdefault((kind, self._identities), {})
        for family in families:
            if family not in known:
                known[family] = self.score(family, kind)
        return np.array([known[family] for family in families])

    def score(self, family: Family, kind: Score) -> float:
        if kind is Score.DEPENDENCE:
            return self._dependence(family)
        return (
            self._sum_c_log_c(family.marginal)
            - self._sum_c_log_c((family.child,))
            - self._sum_c_log_c(family.parents)
            + self._sum_c_log_c(())
        )

    def _dependence(self, family: Family) -> float:
        joint = self._domain.count(self._codes, family.marginal)
        joint = joint.reshape(-1, joint.shape[-1])
        independent = np.outer(joint.sum(axis=1), joint.sum(axis=0)) / max(len(self._codes), 1)
        return float(np.abs(joint - independent).sum())

    def _sum_c_log_c(self, marginal: Marginal) -> float:
        key = frozenset(self._identities[column] for column in marginal)
        if key not in self._cache:
            counts = self._filled_cells(sorted(marginal)).astype(np.float64)
            self._cache[key] = float((counts * np.log(counts)).sum())
        return self._cache[key]

    def _filled_cells(self, marginal: Sequence[int]) -> Ints:
        cells = self._domain.cell_of(self._codes, marginal)
        if self._domain.cells(marginal) > 2 * len(cells):
            # Sorting the rows is cheaper than sweeping a table that is mostly empty.
            return np.unique(cells, return_counts=True)[1]
        counts = np.bincount(cells)
        return counts[counts > 0]
