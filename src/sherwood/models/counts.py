"""Turn noisy counts into probabilities. All of it is post-processing."""

import functools
from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import erfcx

from sherwood.arrays import Floats, Ints
from sherwood.encoding.domain import Marginal, Recoding
from sherwood.models.tables import Table, pooled, whole
from sherwood.privacy.table import Measurement

_RAKING_SWEEPS = 5
_SMOOTHING = 0.05


def estimated_rows(measurements: Sequence[Measurement]) -> float:
    """Average the tables' totals by their precision. A total within its noise is raised to it."""
    precisions = [1 / (m.counts.size * max(m.deviation, 1e-6) ** 2) for m in measurements]
    total = np.average([m.counts.sum() for m in measurements], weights=precisions)
    return float(max(total, sum(precisions) ** -0.5, 1))


def project_to_total(counts: Ints | Floats, total: float) -> Floats:
    """Return the nearest non-negative counts with this total.

    Clipping at zero alone would hand every empty cell half the noise's scale.
    """
    descending = np.sort(counts, axis=None)[::-1].astype(np.float64)
    shifts = (np.cumsum(descending) - total) / np.arange(1, descending.size + 1)
    return np.maximum(counts - shifts[descending > shifts][-1], 0.0)


def expected_shares(counts: Floats, variances: Floats, total: float) -> Floats:
    """Share out a total by each count's posterior mean, under an exponential prior.

    Where noise is as large as the counts, a projection would give all of it to a lucky few.
    """
    noise = np.sqrt(variances)
    centres = counts / noise - noise * len(counts) / total
    means = noise * (centres + np.sqrt(2 / np.pi) / erfcx(-centres.clip(max=30) / np.sqrt(2)))
    means = means.clip(1e-12)
    return means / means.sum()


def column_counts(measurements: Sequence[Measurement], sizes: Sequence[int]) -> list[Floats]:
    """Estimate each column's counts from every table that holds all its codes."""
    tables, rows = [Table.of(m) for m in measurements if m.axes], estimated_rows(measurements)
    margins = {t.axes: t.counts for t in pooled(t.margin((c,)) for t in tables for c in t.columns)}
    return [project_to_total(margins[whole(c, size),], rows) for c, size in enumerate(sizes)]


def sums_by(keys: ArrayLike, values: Ints | Floats, length: int = 0) -> Floats:
    """Add up the values that share each key."""
    return np.bincount(np.asarray(keys), values, length).astype(np.float64, copy=False)


def summed_to(counts: Ints | Floats, marginal: Marginal, kept: Marginal) -> Floats:
    moved = np.moveaxis(counts, [*map(marginal.index, kept)], range(len(kept)))
    spare = tuple(range(len(kept), len(marginal)))
    return (moved.sum(axis=spare) if spare else moved).astype(np.float64, copy=False)


def conditional(counts: Ints | Floats, fallback: Floats) -> Floats:
    """Scale each row to sum to 1. An empty row takes the shares of `fallback`."""
    # Along short rows, einsum adds up three times as fast as sum.
    totals = np.einsum("ij->i", counts)
    table = counts / np.where(totals > 0, totals, 1)[:, None]
    table[totals <= 0] = fallback / fallback.sum()
    return table


def consistent_tables(
    measurements: Sequence[Measurement], copies: Mapping[int, Recoding]
) -> dict[Marginal, Floats]:
    """Make equally noisy tables non-negative, and make them agree on each column's counts.

    Those counts are summed before any cell is clipped, so rare codes are not inflated.
    """
    rows = estimated_rows(measurements)
    singles = {}
    for column in {column for m in measurements for column in m.marginal} - set(copies):
        holders = [m for m in measurements if column in m.marginal]
        sums = [summed_to(m.counts, m.marginal, (column,)) for m in holders]
        mean = np.average(sums, axis=0, weights=[1 / m.counts.size for m in holders])
        singles[column] = project_to_total(mean, rows)
    singles |= {copy: sums_by(r.lookup, singles[r.column]) for copy, r in copies.items()}
    return {m.marginal: _raked(m, [singles[c] for c in m.marginal], rows) for m in measurements}


def _raked(measurement: Measurement, margins: Sequence[Floats], rows: float) -> Floats:
    independent = functools.reduce(np.multiply.outer, [margin / rows for margin in margins])
    # A little of the independent table lets raking revive a code that noise wiped out.
    prior_rows = _SMOOTHING * measurement.deviation * measurement.counts.size
    table = project_to_total(measurement.counts, rows) + prior_rows * independent
    for _ in range(_RAKING_SWEEPS):
        for axis, margin in enumerate(margins):
            sums = table.sum(axis=tuple(set(range(table.ndim)) - {axis}), keepdims=True)
            table *= margin.reshape(sums.shape) / np.maximum(sums, 1e-12)
    return table
