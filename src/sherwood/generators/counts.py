"""Turn noisy counts into probabilities. All of it is post-processing."""

import numpy as np

from sherwood.arrays import Floats, Ints


def project_to_total(counts: Ints | Floats, total: float) -> Floats:
    """Return the nearest non-negative counts with this total.

    Clipping at zero alone would hand every empty cell half the noise's scale.
    """
    descending = np.sort(counts, axis=None)[::-1].astype(np.float64)
    shifts = (np.cumsum(descending) - total) / np.arange(1, descending.size + 1)
    return np.maximum(counts - shifts[descending > shifts][-1], 0.0)


def conditional(counts: Floats, fallback: Floats) -> Floats:
    """Scale each row to sum to 1. An empty row takes the shares of `fallback`."""
    totals = counts.sum(axis=1, keepdims=True)
    return np.where(totals > 0, counts / np.where(totals > 0, totals, 1), fallback / fallback.sum())
