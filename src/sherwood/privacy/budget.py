"""How much privacy there is to spend, and the record of where it went."""

import math
from dataclasses import dataclass

from sherwood.errors import BudgetError, SettingsError

DEFAULT_DELTA = 1e-5
SMALLEST_EPSILON = 1e-4
LARGEST_EPSILON = 1e4
_ROUNDING = 1e-9


@dataclass(frozen=True)
class Budget:
    """(epsilon, delta)-DP, for tables that differ by one row added or removed."""

    epsilon: float
    delta: float = 0.0

    @property
    def is_private(self) -> bool:
        return math.isfinite(self.epsilon)

    def share(self, fraction: float) -> "Budget":
        return Budget(self.epsilon * fraction, self.delta * fraction)

    def per_row(self, rows_per_person: int) -> "Budget":
        """Return what each row may cost if a person's rows together may cost this budget.

        By group privacy, (e, d) for one row is (m e, d (exp(m e) - 1) / (exp(e) - 1)) for m.
        """
        if rows_per_person == 1 or not self.is_private:
            return self
        each = self.epsilon / rows_per_person
        shrink = math.exp(each - self.epsilon) * math.expm1(-each) / math.expm1(-self.epsilon)
        return Budget(each, self.delta * shrink)


def checked_budget(epsilon: float, delta: float, *, allow_no_dp: bool) -> Budget:
    """Validate a budget that a user asked for."""
    if epsilon == math.inf and not allow_no_dp:
        raise SettingsError(
            "Epsilon inf means no privacy, which only an audit accepts. Use a number, such as 1."
        )
    if epsilon != math.inf and not SMALLEST_EPSILON <= epsilon <= LARGEST_EPSILON:
        raise SettingsError(
            f"Epsilon is {epsilon:g}. Use a number from {SMALLEST_EPSILON:g} to "
            f"{LARGEST_EPSILON:g}, such as 1{', or inf for no DP' if allow_no_dp else ''}."
        )
    if not 0 <= delta <= 0.01:
        raise SettingsError(
            f"Delta is {delta:g}. Use a number from 0 to 0.01, well below one over the "
            f"number of people, such as {DEFAULT_DELTA:g}."
        )
    return Budget(float(epsilon), float(delta))


@dataclass(frozen=True)
class Charge:
    step: str
    """What was learnt, in words for a privacy officer."""
    mechanism: str
    """How it was protected. Holds public settings only."""
    cost: Budget


class Ledger:
    """Adds up one fit's charges by basic composition, and refuses the one that would overspend."""

    def __init__(self, budget: Budget) -> None:
        self.budget = budget
        self.charges: list[Charge] = []

    @property
    def spent(self) -> Budget:
        return Budget(
            math.fsum(charge.cost.epsilon for charge in self.charges),
            math.fsum(charge.cost.delta for charge in self.charges),
        )

    @property
    def remaining(self) -> Budget:
        if not self.budget.is_private:
            return self.budget
        spent = self.spent
        return Budget(
            max(0.0, self.budget.epsilon - spent.epsilon), max(0.0, self.budget.delta - spent.delta)
        )

    def charge(self, step: str, mechanism: str, cost: Budget) -> Budget:
        """Record a cost and return what was granted, which the caller must size its noise by.

        The grant is less than the cost only where shares of a budget add up to a hair over it.
        """
        left = self.remaining
        granted = Budget(min(cost.epsilon, left.epsilon), min(cost.delta, left.delta))
        affordable = (
            granted.epsilon > 0
            and granted.delta >= 0
            and cost.epsilon <= granted.epsilon * (1 + _ROUNDING)
            and cost.delta <= granted.delta * (1 + _ROUNDING)
        )
        if not affordable:
            raise BudgetError(
                f"The step '{step}' asks for epsilon {cost.epsilon:g} and delta {cost.delta:g}, "
                f"but {left.epsilon:g} and {left.delta:g} are left. Raise --epsilon or --delta."
            )
        self.charges.append(Charge(step, mechanism, granted))
        return granted
