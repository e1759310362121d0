"""The data-dependent moments accountant (Papernot et al. 2017), as PATE-GAN uses it."""

import math

import numpy as np

from sherwood.arrays import Floats, Ints


class Moments:
    """Adds up the cost of labels, each the larger of two counts with noise of scale 1 / `lam`."""

    def __init__(self, lam: float, teachers: int, orders: int, *, data_dependent: bool) -> None:
        self._orders = np.arange(1, orders + 1)
        self._total = np.zeros(orders)
        self._cost_of_gap = np.tile(
            2.0 * lam**2 * self._orders * (self._orders + 1), (teachers + 1, 1)
        )
        if data_dependent:
            for gap, cost in enumerate(self._cost_of_gap):
                np.minimum(cost, _when_teachers_agree(lam, gap, self._orders), out=cost)

    def add(self, gaps: Ints) -> None:
        """Charge one label for each gap between the two exact counts."""
        labels = np.bincount(gaps.ravel(), minlength=len(self._cost_of_gap))
        self._total += labels @ self._cost_of_gap

    def epsilon(self, delta: float) -> float:
        return float(((self._total - math.log(delta)) / self._orders).min())


def _when_teachers_agree(lam: float, gap: int, orders: Ints) -> Floats | float:
    """q bounds the chance that noise overturns the vote. The bound holds for a small q only."""
    log_q = math.log((2 + lam * gap) / 4) - lam * gap
    if log_q >= -np.logaddexp(0, 2 * lam):
        return math.inf
    log_stays = math.log1p(-math.exp(log_q))
    log_ratio = log_stays - math.log1p(-math.exp(2 * lam + log_q))
    return np.logaddexp(log_stays + orders * log_ratio, log_q + 2 * lam * orders)
