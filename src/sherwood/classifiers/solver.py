"""Minimise penalised logistic losses, many times over, for tables that are much alike."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from scipy import linalg, optimize, sparse
from scipy.linalg import blas

from sherwood.arrays import Floats, Mask
from sherwood.classifiers.design import Design
from sherwood.errors import FitError

Link: TypeAlias = Callable[[Floats], tuple[float, Floats]]
"""From scores to the summed log-normaliser and the probabilities."""

_STEPS_BEFORE_NEW_CURVATURE = 25
_MOST_ROUNDS = 100
_CURVATURE_ROWS = 8192
_MOST_CURVATURE_CELLS = 32_000_000
_DENSE_ENOUGH = 0.05
_CERTAIN_SCORE = 40.0
"""Past this, a chance is 1 to the last digit, and the log-normaliser is the score itself."""


def sigmoid(scores: Floats) -> tuple[float, Floats]:
    """Each column is a binary problem of its own."""
    capped = np.minimum(scores, _CERTAIN_SCORE)
    odds = np.exp(capped)
    totals = odds + 1
    odds /= totals
    return np.log(totals, out=totals).sum() + np.subtract(scores, capped, out=capped).sum(), odds


def softmax(scores: Floats) -> tuple[float, Floats]:
    # NumPy reduces along a long axis many times faster than along a short one.
    odds = scores.T.copy()
    top = odds.max(axis=0)
    odds -= top
    total = np.exp(odds, out=odds).sum(axis=0)
    odds /= total
    return top.sum() + np.log(total).sum(), odds.T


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
        self._factors: list[Floats] | None = None

    def solve(self, problem: Problem) -> Floats:
        shape = (problem.design.width, problem.labels.shape[1])
        if self._weights.shape != shape:
            self._weights, self._factors = np.zeros(shape), None
        linear = problem.tilt - problem.design.transposed_times(problem.labels.astype(np.float64))
        for _ in range(_MOST_ROUNDS):
            if self._factors is None:
                self._factors = _curvature_factors(problem, self._weights)
            self._weights, settled = _descend(problem, linear, self._weights, self._factors)
            if settled:
                return self._weights
            self._factors = None
        raise FitError("A logistic regression did not converge.")


def _descend(
    problem: Problem, linear: Floats, start: Floats, factors: list[Floats]
) -> tuple[Floats, bool]:
    design, penalties = problem.design, problem.penalties[:, None]

    def centred(array: Floats) -> Floats:
        # Softmax ignores a shift of all classes, so its optimum has none. Moving that way is slow.
        return array - array.mean(axis=1, keepdims=True) if problem.link is softmax else array

    def weights_at(step: Floats) -> Floats:
        return start + centred(_divide(factors, step.reshape(start.shape), transposed=True))

    def value_and_slope(step: Floats) -> tuple[float, Floats]:
        weights = weights_at(step)
        normaliser, chances = problem.link(design.times(weights))
        value = normaliser + ((linear + 0.5 * penalties * weights) * weights).sum()
        slope = design.transposed_times(chances) + linear + penalties * weights
        return value, _divide(factors, centred(slope), transposed=False).ravel()

    options = {"maxiter": _STEPS_BEFORE_NEW_CURVATURE, "gtol": problem.tolerance, "ftol": 0}
    found = optimize.minimize(
        value_and_slope, np.zeros(start.size), jac=True, method="L-BFGS-B", options=options
    )
    # Stopping short of the step limit means the tolerance, or the last digit of a float, was met.
    return weights_at(found.x), found.nit < _STEPS_BEFORE_NEW_CURVATURE


def _curvature_factors(problem: Problem, weights: Floats) -> list[Floats]:
    """Return, for each class, a Cholesky factor of about its Hessian, or only of the diagonal."""
    design = problem.design
    _, chances = problem.link(design.times(weights))
    bends, floor = chances * (1 - chances), problem.penalties.max()
    if weights.size * design.width > _MOST_CURVATURE_CELLS:
        return list(np.sqrt(design.transposed_times(bends) + floor).T)
    return [_factor(design, bend, floor) for bend in bends.T]


def _factor(design: Design, bend: Floats, floor: float) -> Floats:
    # Rows are taken in proportion to their curvature, most of which a few of them may hold.
    running = np.cumsum(bend)
    step = running[-1] / _CURVATURE_ROWS
    marks = np.searchsorted(running, (np.arange(_CURVATURE_ROWS) + 0.5) * step)
    chosen, times = np.unique(marks, return_counts=True)
    root = np.sqrt(times * step)[:, None]
    rows = sparse.hstack([design.one_hot(chosen) * root, root], format="csr")
    if design.row_norm**2 / design.width > _DENSE_ENOUGH:
        dense = rows.toarray()
        hessian = dense.T @ dense
    else:
        hessian = (rows.T @ rows).toarray()
    hessian[np.diag_indices_from(hessian)] += floor
    return linalg.cholesky(hessian, lower=True, overwrite_a=True, check_finite=False)


def _divide(factors: list[Floats], array: Floats, *, transposed: bool) -> Floats:
    columns = [
        column / factor
        if factor.ndim == 1
        else blas.dtrsv(factor, column, lower=1, trans=transposed)
        for factor, column in zip(factors, array.T, strict=True)
    ]
    return np.column_stack(columns)
