"""Selection and measurement under zero-concentrated DP (zCDP), whose costs in rho add up."""

import math
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from typing import TypeAlias

import numpy as np

from sherwood.arrays import Floats, Ints, Mask
from sherwood.encoding.domain import Marginal, Recoding
from sherwood.errors import BudgetError, SettingsError
from sherwood.privacy.budget import DEFAULT_DELTA, Budget
from sherwood.privacy.noise import NoiseSource
from sherwood.privacy.table import Measurement, PrivateTable

Pick: TypeAlias = Callable[[Mask, float], int]
"""Given which options are eligible and the rho to spend, returns the position of one."""

_RENYI_ORDERS = 1 + np.geomspace(1e-3, 1e8, 2_000)
_ROUNDING = 1e-9


def rho_within(budget: Budget) -> float:
    """Return a rho for which zCDP implies the budget.

    Canonne, Kamath and Steinke (2020) convert Renyi DP of any one order, so the best on a grid
    of orders is sound.
    """
    if not budget.is_private:
        return math.inf
    orders = _RENYI_ORDERS
    slack = np.log1p(-1 / orders) - (math.log(budget.delta) + np.log(orders)) / (orders - 1)
    return float(((budget.epsilon - slack) / orders).max())


class ConcentratedTable:
    """Takes all of a table's remaining budget in one charge, and divides its rho between steps.

    Each read is checked against its step's part before it happens. The sizes of the reads may
    depend on earlier outputs, since a fixed total of rho holds under fully adaptive composition.
    """

    def __init__(self, private: PrivateTable, step: str, shares: Mapping[str, float]) -> None:
        budget = private.remaining
        if budget.is_private and budget.delta <= 0:
            raise SettingsError(
                "This generator adds Gaussian noise, which needs a delta above 0. Use a delta "
                f"such as {DEFAULT_DELTA:g}, or the generator privbayes, which needs none."
            )
        rho, whole = rho_within(budget), math.fsum(shares.values())
        parts = ", ".join(f"{share / whole:.0%} to {part}" for part, share in shares.items())
        mechanism = f"discrete Gaussian and exponential mechanism, zCDP with rho {rho:.4g}: {parts}"
        private._read(step, mechanism, budget)
        self._left = {part: rho * share / whole for part, share in shares.items()}
        self._table, self.domain = private, private.domain
        self._noise: NoiseSource = private._noise
        self._counts: dict[Marginal, Ints] = {}

    def left(self, step: str) -> float:
        """The rho that this step may still spend: inf with no DP."""
        return self._left[step]

    def add_columns(self, recodings: Sequence[Recoding]) -> None:
        """Append coarser copies of columns."""
        self._table = self._table.with_columns(recodings)
        self.domain = self._table.domain

    def measure(self, marginals: Sequence[Marginal], rho: float, *, step: str) -> list[Measurement]:
        """Count each marginal. One row moves one cell of each by 1, which costs 1 / (2 scale^2)."""
        scale = math.sqrt(len(marginals) / (2 * self._spend(step, rho)))
        return [
            Measurement(marginal, self._noise.gaussian(self._count(marginal), scale), scale)
            for marginal in marginals
        ]

    def worst_fitted(
        self,
        options: Sequence[Marginal],
        estimates: Sequence[Floats],
        weights: Floats,
        penalties: Floats,
        *,
        step: str,
    ) -> Pick:
        """Return a picker that favours a high weight x (L1 error of the estimate - penalty).

        All the arguments must be public or already released. One row moves an error by at most 1.
        """

        @cache
        def scores() -> Floats:
            pairs = zip(options, estimates, strict=True)
            errors = [np.abs(self._count(option) - estimate).sum() for option, estimate in pairs]
            return weights * (np.array(errors) - penalties)

        def pick(eligible: Mask, rho: float) -> int:
            # The exponential mechanism has bounded range, so it costs epsilon^2 / 8.
            epsilon = math.sqrt(8 * self._spend(step, rho))
            scale = 2 * float(np.abs(weights[eligible]).max()) / epsilon
            return int(np.flatnonzero(eligible)[self._noise.exponential(scores()[eligible], scale)])

        return pick

    def _spend(self, step: str, rho: float) -> float:
        """Return what was granted, which is less than was asked only by rounding."""
        left = self._left[step]
        if not 0 < rho <= left * (1 + _ROUNDING):
            raise BudgetError(f"The step '{step}' asks for rho {rho:g}, but {left:g} is left.")
        if math.isfinite(left):
            self._left[step] = max(left - rho, 0.0)
        return min(rho, left)

    def _count(self, marginal: Marginal) -> Ints:
        if marginal not in self._counts:
            self._counts[marginal] = self.domain.count(self._table._codes, marginal)
        return self._counts[marginal]
