"""The one record of what a fit spends. It refuses a charge before it would overspend."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np

from sherwood.errors import BudgetError, SettingsError
from sherwood.privacy.budget import DEFAULT_DELTA, SMALLEST_DELTA, Budget
from sherwood.privacy.costs import Cost, Exponential, Gaussian, Laplace, Pure, Steps, Threshold

POOL = 0.1
"""The part of delta that thresholds may use. The rest converts divergence to epsilon."""
_ROUNDING = 1e-9
_HIGHEST_ORDER = 20_000


@dataclass(frozen=True)
class Charge:
    step: str
    """What was learnt, in words for a privacy officer."""
    cost: Cost
    share: float
    delta: float = 0.0


class Ledger:
    """Renyi DP at one order, or pure DP. Mechanisms are bought with shares of the whole.

    The order and the total are fixed before any read, so costs add up even when each is chosen
    from earlier answers (Feldman and Zrnic 2021). With no DP, shares buy noise of scale 0.
    """

    def __init__(self, budget: Budget) -> None:
        self.budget = budget
        """For one person."""
        self.prepaid: list[tuple[str, Pure]] = []
        self.charges: list[Charge] = []
        self.open()

    def prepay(self, step: str, cost: Pure) -> None:
        """Pay for one person in epsilon, before `open` gives the rest to their rows."""
        if self.charges or not (0 < cost.epsilon < self._unpaid or not self.budget.is_private):
            raise BudgetError(f"The step '{step}' must come first, and leave some of the budget.")
        self._before_spending()
        self.prepaid.append((step, cost))
        self.open()

    def open(self, rows_per_person: int = 1, *, pure: bool = False) -> None:
        """Fix the unit, the order and the total."""
        if self.charges:
            raise BudgetError("A ledger that has been charged cannot be opened again.")
        self.rows_per_person = rows_per_person
        self.each = each = Budget(self._unpaid, self.budget.delta).per_row(rows_per_person)
        """For one row."""
        self.is_pure = each.is_private and (pure or each.delta < SMALLEST_DELTA)
        if self.is_pure or not each.is_private:
            self.order = math.inf if self.is_pure else 2.0
            self.total, self._delta = each.epsilon, each.delta
        else:
            self._delta = POOL * each.delta
            self.order, self.total = Budget(each.epsilon, (1 - POOL) * each.delta).best_order()
        # Held back, so that what `charge` forgives as rounding never passes the budget.
        self.total, self._delta = (x * (1 - 3 * _ROUNDING) for x in (self.total, self._delta))
        self.left = self.pool_left = 1.0
        """The shares of the budget, and of the thresholds' delta, that are still to spend."""

    @property
    def epsilon_left(self) -> float:
        """Roughly what `left` amounts to, for choosing sizes and wording advice."""
        return self.each.epsilon * (self.left if self.is_pure else math.sqrt(self.left))

    @contextmanager
    def holding(self, share: float) -> Iterator[None]:
        """Keep a share out of reach of a step that spends all that is left."""
        share = min(share, self.left)
        self.left -= share
        try:
            yield
        finally:
            self.left += share

    def share_of(self, cost: Cost) -> float:
        return cost.at(self.order) / self.total

    def counting(self, share: float, tables: int = 1) -> Gaussian | Laplace:
        """The quieter noise that this share would buy for some tables of counts."""
        laplace = Laplace.costing(share * self.total, self.order, tables)
        if self.is_pure:
            return laplace
        gaussian = Gaussian.costing(share * self.total, self.order, tables)
        return laplace if laplace.deviation < gaussian.deviation else gaussian

    def choosing(self, share: float) -> Exponential | Pure:
        """The sharper choice that this share would buy."""
        options = (kind.costing(share * self.total, self.order) for kind in (Exponential, Pure))
        return max(options, key=lambda cost: cost.epsilon)

    def thresholding(self, share: float) -> Threshold:
        self.require_delta("Finding values that no schema lists")
        return Threshold(Gaussian.costing(share * self.total, self.order).scale)

    def room(self) -> tuple[tuple[float, float], ...]:
        """Orders, each with a divergence: training that is within any one of them is affordable.

        A pure ledger gives all its delta to the conversion, and the orders are then free.
        """
        if not self.is_pure:
            # Divergence grows with the order, so a price at order 2 holds below it.
            return ((max(self.order, 2.0), self.left * self.total),)
        rest = Budget(self.left * self.total, self.pool_left * self._delta)
        highest = min(2 * -math.log(rest.delta) / rest.epsilon + 8, _HIGHEST_ORDER)
        orders = np.unique(np.geomspace(max(2, highest / 100), highest, 32).round())
        return tuple(zip(orders.tolist(), rest.divergences(orders).tolist(), strict=True))

    def charge_room(self, step: str, mechanism: str) -> None:
        """Spend all that is left on training that fits in `room`."""
        cost = Steps(self.left * self.total, mechanism)
        self.charge(step, cost, self.left, self.pool_left * self.is_pure)

    def charge(self, step: str, cost: Cost, share: float, pool: float = 0.0) -> float:
        """Record a cost that `share` covers, and return the delta that `pool` of the pool is."""
        affordable = 0 < share <= self.left + _ROUNDING and 0 <= pool <= self.pool_left + _ROUNDING
        if not (self.left and affordable):
            raise BudgetError(
                f"The step '{step}' asks for {share:.2%} of the budget, of {self.left:.2%} left."
            )
        if self.each.is_private and not self.share_of(cost) <= share * (1 + _ROUNDING):
            raise BudgetError(f"The step '{step}' costs more than the share that it offers.")
        if not (self.charges or self.prepaid):
            self._before_spending()
        self.charges.append(Charge(step, cost, share, pool * self._delta))
        self.left, self.pool_left = _less(self.left, share), _less(self.pool_left, pool)
        return pool * self._delta

    def require_delta(self, purpose: str) -> None:
        if self.each.is_private and self.each.delta < SMALLEST_DELTA:
            remedy = "a smaller --epsilon: divided over a person's rows, this one leaves no delta"
            if self.budget.delta < SMALLEST_DELTA:
                least = f"of {SMALLEST_DELTA:g} or more" if self.budget.delta else "above 0"
                remedy = f"a delta {least}, such as {DEFAULT_DELTA:g}"
            raise SettingsError(
                f"{purpose} needs {remedy}. The generator privbayes, with a schema that declares "
                "every column, needs no delta."
            )

    @property
    def _unpaid(self) -> float:
        if not self.budget.is_private:
            return math.inf
        return self.budget.epsilon - math.fsum(cost.epsilon for _, cost in self.prepaid)

    def _before_spending(self) -> None:
        """Called before the first read of the rows."""


def _less(left: float, share: float) -> float:
    return left - share if left - share > _ROUNDING else 0.0
