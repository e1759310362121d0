"""How a budget is divided. The generator gets whatever these steps leave."""

import math
from dataclasses import dataclass

from sherwood.privacy.budget import Budget
from sherwood.privacy.costs import Gaussian, Laplace
from sherwood.privacy.ledger import Ledger

# Each of these steps gets the noise that its part of epsilon would buy alone. A Renyi ledger
# charges less than that part for it.
MISFITS = 0.01
ROWS = 0.02
DISCOVERY = 0.3
"""When every column is undeclared. Fewer columns take less for the same noise."""
DETAILS = 0.03
"""For each of a headerless sheet's width, time zones and missing codes, where a file has them."""
GROUPS = 0.25
CLASSES = 0.05
"""This and GROUPS are parts of what the steps above leave."""

NUMBERS = 0.3
"""Of what discovery leaves, to learn the numbers' encodings. Fewer numbers take less."""
WEIGHTS = 0.2
"""Of what the generator would get, kept back to sum the survey weights."""

KEPT, MOST_KEPT = 0.2, 0.45
"""Likewise, for the sums of one kept analysis and of many."""

ROWS_PER_PERSON = 0.05
"""Of epsilon, paid for each person before the ledger opens on the rest."""
DETAILS_POOL = 0.05
DISCOVERY_POOL = 0.6
"""These two are parts of the thresholds' delta. The encoding has the rest."""


@dataclass(frozen=True)
class Plan:
    """The share of the ledger for each step outside the generator."""

    ledger: Ledger
    undeclared: float = 0.0
    """The part of the modelled columns whose domains must be found."""

    @property
    def misfits(self) -> float:
        return self._counts(MISFITS)

    @property
    def rows(self) -> float:
        return self._counts(ROWS)

    @property
    def details(self) -> float:
        return self._counts(DETAILS)

    @property
    def discovery(self) -> float:
        each = self.ledger.each
        if not each.is_private:
            return self._discovery
        self.ledger.require_delta("Finding the columns that no schema declares")
        order, divergence = Budget(self._discovery * each.epsilon, each.delta / 2).best_order()
        return self.ledger.share_of(Gaussian.costing(divergence, order))

    def groups(self, tables: int) -> float:
        return self._counts(GROUPS * self._rest, tables)

    @property
    def classes(self) -> float:
        return self._counts(CLASSES * self._rest)

    def sums(self, *, weighted: bool, kept: int) -> tuple[float, float]:
        """Return the shares for the survey weights, and for this many kept analyses."""
        left = self.ledger.left
        return WEIGHTS * weighted * left, min(KEPT * math.sqrt(kept), MOST_KEPT) * left

    @property
    def _discovery(self) -> float:
        return DISCOVERY * math.sqrt(self.undeclared)

    @property
    def _rest(self) -> float:
        return 1 - MISFITS - ROWS - self._discovery

    def _counts(self, part: float, tables: int = 1) -> float:
        ledger = self.ledger
        if ledger.is_pure or not ledger.each.is_private:
            return part
        laplace = Laplace(tables / (part * ledger.each.epsilon), tables)
        return min(ledger.share_of(laplace), ledger.share_of(Gaussian(laplace.deviation, tables)))
