"""Turn noisy counts into probabilities. All of it is post-processing."""

from collections.abc import Sequence

import numpy as np

from sherwood.arrays import Floats, Ints
from sherwood.privacy.table import Measurement


def estimated_rows(measurements: Sequence[Measurement]) -> float:
    """Average the tables' totals by their precision. A total within its noise is raised to it."""
    precisions = [1 / (m.counts.size * max(m.deviation, 1e-3) ** 2) for m in measurements]
    total = np.average([m.counts.sum() for m in measurements], weights=precisions)
    return float(max(total, sum(precisions) ** -0.5, 1))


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
