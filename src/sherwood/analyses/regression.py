"""A linear regression, or a logistic one where the response has two classes."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from sherwood.analyses.figures import Analysis, Figures, Rows, ratio
from sherwood.analyses.variables import Variable
from sherwood.arrays import Floats, Mask, Values
from sherwood.errors import SettingsError
from sherwood.schema.columns import Categorical

INTERCEPT = "Intercept"
MOST_COEFFICIENTS = 200
_MOST_STEPS = 20
_FLAT = 1e-10
"""A direction with less of the largest one's spread than this is not told apart by the rows."""


class Regression(Analysis):
    def __init__(self, text: str, response: Variable, predictors: Sequence[Variable]) -> None:
        self.text, self.response, self.predictors = text, response, tuple(predictors)
        self.kind = "linear" if response.equals is None else "logistic"
        self.subject = response.label
        self.columns = tuple(dict.fromkeys(each.column.name for each in (response, *predictors)))
        self.regressors = tuple(each for predictor in predictors for each in _regressors(predictor))
        """One for each term after the intercept."""
        self.terms = (INTERCEPT, *(regressor.label for regressor in self.regressors))
        self.contrasts = np.arange(len(self.terms)) > 0
        if len(self.terms) > MOST_COEFFICIENTS:
            raise SettingsError(
                f"These columns need {len(self.terms):,} coefficients, and {MOST_COEFFICIENTS} is "
                "the most. Leave out a column with many categories."
            )

    def design(self, values: Values) -> tuple[Floats, Floats, Mask]:
        """Return the design and the response of the rows with no gap, and which those are."""
        response = self.response.of(values[:, self.response.position])
        used = ~np.isnan(response)
        for predictor in self.predictors:
            used &= ~np.isnan(predictor.of(values[:, predictor.position]))
        cells = {each.position: values[used, each.position] for each in self.predictors}
        design = np.ones((np.count_nonzero(used), len(self.terms)), order="F")
        for index, regressor in enumerate(self.regressors, start=1):
            design[:, index] = regressor.of(cells[regressor.position])
        return design, response[used], used

    def on(self, rows: Rows, reference: int | None = None) -> Figures:
        design, response, used = self.design(rows.values)
        dummies = np.array([False, *(each.equals is not None for each in self.regressors)])
        counts = np.where(dummies, design.sum(axis=0), len(design)).astype(np.int64)
        if not len(design):
            nothing = np.full(len(self.terms), np.nan)
            return Figures(self.terms, nothing, nothing, counts, nothing)
        weights = rows.weights[used] / rows.weights[used].mean()
        fit = solve(design, response, weights, logistic=self.kind == "logistic")
        if rows.weighted or rows.people is not None:
            scores = fit.basis * (weights * fit.residuals)[:, None]
            if rows.people is not None:
                people = np.unique(rows.people[used], return_inverse=True)[1]
                scores = np.column_stack([np.bincount(people, each) for each in scores.T])
            units, free = len(scores), len(design) - len(fit.bread)
            factor = ratio(units, units - 1) * ratio(len(design) - 1, free)
            covariance = fit.bread @ (scores.T @ scores) @ fit.bread * factor
        elif self.kind == "linear":
            covariance = fit.bread * ratio(
                fit.residuals @ fit.residuals, len(design) - len(fit.bread)
            )
        else:
            covariance = fit.bread
        variances = np.einsum("ij,jk,ik->i", fit.to_terms, covariance, fit.to_terms)
        errors = np.where(np.isnan(fit.coefficients), np.nan, np.sqrt(np.maximum(variances, 0)))
        spread = np.sqrt(np.cov(response, aweights=weights, ddof=0)) if self.kind == "linear" else 1
        return Figures(self.terms, fit.coefficients, errors, counts, ratio(spread, fit.deviations))


@dataclass(frozen=True)
class Solution:
    """A fit in an orthonormal basis of the design, which collinear terms cannot upset."""

    coefficients: Floats
    """NaN where the rows do not settle a term: it is empty, collinear or predicts perfectly."""
    settled_or_not: Floats
    residuals: Floats
    basis: Floats
    bread: Floats
    """The inverse of the loss's curvature in that basis."""
    to_terms: Floats
    deviations: Floats
    """Of each column of the design."""


def solve(design: Floats, response: Floats, weights: Floats, *, logistic: bool) -> Solution:
    shares = weights / weights.sum()
    centres = shares @ design
    centres[0] = 0
    centred = design - centres
    products = centred.T @ (centred * shares[:, None])
    deviations = np.sqrt(np.diag(products))
    constant = deviations <= _FLAT * np.abs(centres)
    products[constant], products[:, constant] = 0, 0
    units = np.where(constant, 1.0, deviations)
    spreads, directions = np.linalg.eigh(products / np.outer(units, units))
    told = spreads > _FLAT * spreads[-1]
    to_centred = directions / units[:, None]
    to_centred[:, told] /= np.sqrt(spreads[told])
    basis = centred @ to_centred[:, told]
    to_terms = to_centred.copy()
    to_terms[0] -= centres @ to_centred
    unsettled = np.abs(to_terms[:, ~told] * units[:, None]).sum(axis=1) > 1e-6
    to_terms = to_terms[:, told]

    if logistic:
        found = np.zeros(basis.shape[1])
        for _ in range(_MOST_STEPS):
            fitted = expit(basis @ found)
            curvature = basis.T @ (basis * (weights * fitted * (1 - fitted))[:, None])
            bread = np.linalg.pinv(curvature, rcond=1e-15, hermitian=True)
            step = bread @ (basis.T @ (weights * (response - fitted)))
            found += step
            if np.abs(step).max() < 1e-7:
                break
        # A term that separates the classes keeps growing by about the same step.
        unsettled |= np.abs(to_terms @ step * units) > 1e-4
        fitted = expit(basis @ found)
    else:
        bread = np.eye(basis.shape[1]) / weights.sum()
        found = basis.T @ (shares * response)
        fitted = basis @ found
    coefficients = np.where(unsettled, np.nan, to_terms @ found)
    deviations = np.where(constant | (np.arange(len(units)) == 0), 0.0, deviations)
    return Solution(
        coefficients, to_terms @ found, response - fitted, basis, bread, to_terms, deviations
    )


def _regressors(predictor: Variable) -> list[Variable]:
    column = predictor.column
    if not isinstance(column, Categorical):
        return [predictor]
    later = range(1, len(column.categories))
    return [Variable(predictor.position, column, equals=float(index)) for index in later]
