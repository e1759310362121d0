"""Each group's share of the synthetic rows, relative to its share of the real ones."""

from collections.abc import Sequence

import numpy as np

from sherwood.arrays import Floats
from sherwood.audit.judge.changes import SIZE_ERROR, Changes, Estimate
from sherwood.audit.judge.intervals import count_ratio_bounds, margin_over_fits


def size_errors(
    grouping: str, names: Sequence[str], real: Floats, counts: Floats, risk: float
) -> Changes:
    """Compare `real` counts with `counts`, which holds each fit's mean table as a row.

    A fit weighs as much as one table however many were drawn from it, since they share its noise.
    A group with no real rows has an infinite error wherever it appears.
    """
    real_shares, shares = real / real.sum(), counts / counts.sum(axis=1, keepdims=True)
    # Two shares that add up to 1 are one comparison.
    comparisons = len(real) if len(real) > 2 else 1

    value = _relative(shares.mean(axis=0), real_shares)
    low, high = _from_rows(counts.sum(axis=0), real, risk / comparisons)
    # The spread over fits holds the rows' noise too, but a few fits can agree by luck, as when
    # all of them miss a one-row group. So the wider interval stands.
    margin = margin_over_fits(shares, comparisons)
    low = np.minimum(low, _relative(np.maximum(shares.mean(axis=0) - margin, 0), real_shares))
    high = np.maximum(high, _relative(np.minimum(shares.mean(axis=0) + margin, 1), real_shares))
    return Changes(
        measure=SIZE_ERROR,
        grouping=grouping,
        cells=[(name, None) for name in names],
        rows=real,
        real=real_shares,
        synthetic=shares.mean(axis=0),
        overall=Estimate(value, low, high),
        by_fit=Estimate(
            _relative(shares, real_shares), *_from_rows(counts, real, risk / comparisons)
        ),
    )


def _relative(shares: Floats, real: Floats) -> Floats:
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.where(shares == real, 0.0, shares / real - 1)


def _from_rows(counts: Floats, real: Floats, risk: float) -> tuple[Floats, Floats]:
    """Treat both tables as samples, so that other rows of the same population raise no alarm."""
    scale = real.sum() / counts.sum(axis=-1, keepdims=True)
    low, high = count_ratio_bounds(counts, real, risk)
    return low * scale - 1, high * scale - 1
