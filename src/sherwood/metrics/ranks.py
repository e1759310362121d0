"""The AUC: the chance that a score ranks a row of one kind above a row of the other."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from sherwood.arrays import Floats

_CANDIDATES = np.linspace(0, 1, 2001)


@dataclass(frozen=True)
class Auc:
    value: float
    """0.5 is a coin toss, and 1 is always right. NaN if either side has no rows."""
    positives: int
    negatives: int

    @classmethod
    def of(cls, positive: Floats, negative: Floats) -> "Auc":
        if not len(positive) or not len(negative):
            return cls(np.nan, len(positive), len(negative))
        ordered = np.sort(negative)
        beaten = np.searchsorted(ordered, positive) + np.searchsorted(ordered, positive, "right")
        return cls(float(beaten.mean() / 2 / len(negative)), len(positive), len(negative))

    def bounds(self, risk: float = 0.05) -> tuple[float, float]:
        """Return every AUC that could have given this one, by Hanley and McNeil's variance.

        The variance is taken at each candidate, so a few rows that all fall one way still get a
        wide interval.
        """
        if np.isnan(self.value):
            return 0.0, 1.0
        true, others = _CANDIDATES, (self.positives + self.negatives) / 2 - 1
        spread = 1 + others * ((1 - true) / (2 - true) + true / (1 + true))
        deviation = np.sqrt(true * (1 - true) * spread / self.positives / self.negatives)
        held = true[np.abs(true - self.value) <= -special.ndtri(risk / 2) * deviation]
        held = np.append(held, self.value)
        return float(held.min()), float(held.max())
