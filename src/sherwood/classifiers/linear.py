"""Linear regression, for a target that is a number."""

import numpy as np
from scipy.sparse.linalg import LinearOperator, cg

from sherwood.arrays import Floats
from sherwood.classifiers.design import Design

_TOLERANCE = 1e-6


def ridge(train: Design, numbers: Floats, test: Design) -> Floats:
    """Predict as scikit-learn's default `Ridge` does. Rows with no number are passed over."""
    known = ~np.isnan(numbers)[:, None]
    if not known.any():
        return np.zeros(test.rows)
    centre = np.nanmean(numbers)
    penalties = np.append(np.ones(train.width - 1), 0.0)
    diagonal = train.transposed_times(known.astype(np.float64))[:, 0] + penalties
    shape = (train.width, train.width)

    def normal(weights: Floats) -> Floats:
        scores = train.times(weights[:, None]) * known
        return train.transposed_times(scores)[:, 0] + penalties * weights

    weights, _ = cg(
        LinearOperator(shape, normal, dtype=np.float64),
        train.transposed_times(np.nan_to_num(numbers - centre)[:, None])[:, 0],
        rtol=_TOLERANCE,
        M=LinearOperator(shape, lambda slope: slope / diagonal, dtype=np.float64),
    )
    return test.times(weights[:, None])[:, 0] + centre
