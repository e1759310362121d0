"""Minimise penalised logistic losses, many times over, for tables that are much alike."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from scipy import linalg, optimize, sparse

from sherwood.arrays import Floats, Mask
from sherwood.classifiers.design import Design
from sherwood.errors import FitError

Link: TypeAlias = Callable[[Floats], tuple[float, Floats]]
"""From scores to the summed log-normaliser and the probabilities."""

_STEPS_BEFORE_NEW_CURVATURE = 20
_MOST_ROUNDS = 100
_CURVATURE_ROWS = 8192
_WIDEST_DENSE_CURVATURE = 4000
_DENSE_ENOUGH = 0.05


def sigmoid(scores: Floats) -> tuple[float, Floats]:
    """Each column is a binary problem of its own."""
    softplus = np.maximum(scores, 0) + np.log1p(np.exp(-np.abs(scores)))
    return softplus.sum(), np.exp(scores - softplus)


def softmax(scores: Floats) -> tuple[float, Floats]:
    top = scores.max(axis=1, keepdims=True)
    odds = np.exp(scores - top)
    total = odds.sum(axis=1, keepdims=True)
    return top.sum() + np.log(total).sum(), odds / total


@dataclass(frozen=True, kw_only=True)
class Problem:
    design: Design
    labels: Mask
    """Rows by classes."""
    link: Link
    penalties: Floats
    """One for each feature and the intercept."""
    tilt: Floats | float = 0.0
    tolerance: float
    """The largest slope left at the answer, in units where the curvature is about 1."""


class Solver:
    """L-BFGS in coordinates that flatten the Hessian, so that it needs about ten cheap steps.

    The last answer and its Hessian start the next problem. They change the path, never the optimum.
    """

    def __init__(self) -> None:
        self._weights: Floats = np.zeros(0)
        self._factor: Floats | None = None

    def solve(self, problem: Problem) -> Floats:
        shape = (problem.design.width, problem.labels.shape[1])
        if self._weights.shape != shape:
            self._weights, self._factor = np.zeros(shape), None
        linear = problem.tilt - problem.design.transposed_times(problem.labels.astype(np.float64))
        for _ in range(_MOST_ROUNDS):
            if self._factor is None:
                self._factor = _curvature_factor(problem, self._weights)
            self._weights, settled = _descend(problem, linear, self._weights, self._factor)
            if settled:
                return self._weights
            self._factor = None
        raise FitError("A logistic regression did not converge.")


def _descend(
    problem: Problem, linear: Floats, start: Floats, factor: Floats
) -> tuple[Floats, bool]:
    design, penalties = problem.design, problem.penalties[:, None]

    def weights_at(step: Floats) -> Floats:
        return start + _divide(factor, step.reshape(start.shape), transposed=True)

    def value_and_slope(step: Floats) -> tuple[float, Floats]:
        weights = weights_at(step)
        normaliser, chances = problem.link(design.times(weights))
        value = normaliser + ((linear + 0.5 * penalties * weights) * weights).sum()
        slope = design.transposed_times(chances) + linear + penalties * weights
        return value, _divide(factor, slope, transposed=False).ravel()

    options = {"maxiter": _STEPS_BEFORE_NEW_CURVATURE, "gtol": problem.tolerance, "ftol": 0}
    found = optimize.minimize(
        value_and_slope, np.zeros(start.size), jac=True, method="L-BFGS-B", options=options
    )
    # Stopping short of the step limit means the tolerance, or the last digit of a float, was met.
    return weights_at(found.x), found.nit < _STEPS_BEFORE_NEW_CURVATURE


def _curvature_factor(problem: Problem, weights: Floats) -> Floats:
    """Return a Cholesky factor of about the Hessian or, for a very wide table, of its diagonal."""
    design = problem.design
    _, chances = problem.link(design.times(weights))
    bend = (chances * (1 - chances)).mean(axis=1)
    floor = problem.penalties.max()
    if design.width > _WIDEST_DENSE_CURVATURE:
        return np.sqrt(design.transposed_times(bend[:, None])[:, 0] + floor)
    stride = -(-design.rows // _CURVATURE_ROWS)
    root = np.sqrt(stride * bend[::stride, None])
    rows = sparse.hstack([design.one_hot(slice(None, None, stride)) * root, root], format="csr")
    if design.row_norm**2 / design.width > _DENSE_ENOUGH:
        dense = rows.toarray()
        hessian = dense.T @ dense
    else:
        hessian = (rows.T @ rows).toarray()
    hessian[np.diag_indices_from(hessian)] += floor
    return linalg.cholesky(hessian, lower=True, overwrite_a=True, check_finite=False)


def _divide(factor: Floats, array: Floats, *, transposed: bool) -> Floats:
    if factor.ndim == 1:
        return array / factor[:, None]
    return linalg.solve_triangular(
        factor, array, lower=True, trans=int(transposed), check_finite=False
    )
