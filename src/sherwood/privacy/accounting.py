"""How much noise a run of private steps needs, by the moments (Renyi DP) accountant."""

import functools
import math
from bisect import bisect_left
from dataclasses import dataclass

import numpy as np
from dp_accounting import dp_event
from dp_accounting.rdp import RdpAccountant, compute_epsilon

from sherwood.arrays import Floats
from sherwood.errors import SettingsError
from sherwood.privacy.budget import Budget

# Noise comes from a ladder of rungs 0.2% apart, so the answer is always one that was priced.
_SCALES = np.geomspace(0.05, 1e12, 16_000)
_HIGHEST_ORDER = 20_000
# Rounding can take a tiny divergence below zero, which the accountant would read as epsilon 0.
_ROUNDING = 1e-11


@dataclass(frozen=True)
class SampledGaussian:
    """A step of DP-SGD: a sum of L2 sensitivity 1 over a Poisson batch."""

    rate: float

    def event(self, scale: float) -> dp_event.DpEvent:
        return dp_event.PoissonSampledDpEvent(self.rate, dp_event.GaussianDpEvent(scale))


@dataclass(frozen=True)
class LaplaceCounts:
    """A step of PATE: some counts, each of sensitivity 1."""

    counts: int

    def event(self, scale: float) -> dp_event.DpEvent:
        return dp_event.SelfComposedDpEvent(dp_event.LaplaceDpEvent(scale), self.counts)


@dataclass(frozen=True)
class Plan:
    steps: int
    scale: float
    """The noise over the sensitivity. 0 with no DP."""


@functools.lru_cache(maxsize=1024)
def plan_steps(
    step: SampledGaussian | LaplaceCounts, budget: Budget, steps: int, most_noise: float | None
) -> Plan:
    """Find the least noise that pays for `steps` or, past `most_noise`, the steps that it buys."""
    if not budget.is_private:
        return Plan(steps, 0.0)
    require_delta(budget)
    orders = _orders(budget)

    @functools.cache
    def one_step(scale: float) -> Floats:
        return RdpAccountant(orders).compose(step.event(scale)).rdp

    def affordable(count: int, scale: float) -> bool:
        divergences = count * (one_step(scale) + _ROUNDING)
        return bool(compute_epsilon(orders, divergences, budget.delta)[0] <= budget.epsilon)

    scale = float(_SCALES[-1]) if most_noise is None else most_noise
    if not affordable(steps, scale):
        bought = bisect_left(range(1, steps), True, key=lambda n: not affordable(n, scale))
        return Plan(bought, scale)
    lower = _SCALES[scale > _SCALES].tolist()
    rung = bisect_left(lower, True, key=lambda rung: affordable(steps, rung))
    return Plan(steps, [*lower, scale][rung])


def require_delta(budget: Budget) -> None:
    if budget.is_private and not budget.delta > 0:
        raise SettingsError(
            "Delta is 0, but the GANs' accountant needs some. Use a small delta, such as 1e-05, "
            "or the privbayes generator, which needs none."
        )


def _orders(budget: Budget) -> list[float]:
    """The best order is under 2 ln(1/delta) / epsilon + 2, far past the defaults if that is small.

    Any orders give a valid bound. Fractional ones are slow to price, and can fail to converge.
    """
    highest = min(2 * -math.log(budget.delta) / budget.epsilon + 8, _HIGHEST_ORDER)
    return np.unique(np.geomspace(max(2, highest / 100), highest, 32).round()).tolist()
