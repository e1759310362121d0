"""The classifier for MNIST, where solving the audit's own exactly takes minutes a table."""

from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.linear_model import LogisticRegression

from sherwood.arrays import Ints

_TOLERANCE = 1e-3
_MOST_STEPS = 1000


class PixelLogistic(ClassifierMixin, BaseEstimator):
    """scikit-learn's logistic regression, on one dense feature for each blank-or-ink pixel."""

    def fit(self, one_hot: sparse.csr_array, digits: Ints) -> Self:
        ink = _ink(one_hot)
        # The intercept is free, so centring leaves the model as it is and shortens the search.
        self.centre_ = ink.mean(axis=0)
        model = LogisticRegression(tol=_TOLERANCE, max_iter=_MOST_STEPS)
        self.model_ = model.fit(ink - self.centre_, digits)
        return self

    def predict(self, one_hot: sparse.csr_array) -> Ints:
        return self.model_.predict(_ink(one_hot) - self.centre_)

    def __sklearn_tags__(self) -> object:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags


def _ink(one_hot: sparse.csr_array) -> NDArray[np.float32]:
    """Each row has one entry for each pixel, in an odd column where there is ink."""
    return (one_hot.indices & 1).reshape(one_hot.shape[0], -1).astype(np.float32)
