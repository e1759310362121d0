"""Each row's score: what it adds to the equations that an analysis's figures solve.

Scores add up to 0 at the right figures. So their noisy sum at a guess says how far off it is.
"""

import numpy as np
from scipy.special import expit

from sherwood.analyses import Analysis, Regression, Summary
from sherwood.analyses.regression import solve
from sherwood.arrays import Floats, Ints, Values
from sherwood.schema.columns import Categorical

_OUTCOMES = 3
"""A counted row says no, says yes, or has a gap."""


def is_counted(analysis: Analysis) -> bool:
    """Whether counts alone settle it."""
    return analysis.kind in ("count", "cells", "share")


def sizes(analysis: Analysis, *, counts: bool) -> list[int]:
    """Return the number of cells in each of its tables of counts, or of scores."""
    if isinstance(analysis, Summary):
        return [len(analysis.groups) * (_OUTCOMES if counts and analysis.variable else 1)]
    assert isinstance(analysis, Regression)
    columns = [predictor.column for predictor in analysis.predictors]
    by_category = [len(c.categories) for c in columns if isinstance(c, Categorical)]
    # A categorical predictor's cells add up to the intercept's.
    return (by_category or [1]) + [1] * (0 if counts else len(columns) - len(by_category))


def scores(
    analysis: Analysis, table: int, guess: Floats | None, values: Values
) -> tuple[Ints, Floats]:
    """Return each row's cell and score, or 1 with no `guess`. NaN leaves a row out."""
    if isinstance(analysis, Summary):
        return _of_summary(analysis, guess, values)
    assert isinstance(analysis, Regression)
    return _of_regression(analysis, table, guess, values)


def guess_shape(analysis: Analysis) -> tuple[int, int]:
    if isinstance(analysis, Summary):
        return 2, len(analysis.groups)
    return 2, len(analysis.terms)


def guess_from(analysis: Analysis, values: Values, weights: Floats) -> Floats:
    """Return the figures that these rows give, above what else the scores need.

    That is the part of the ties that counts as below a quantile, or each regressor's mean.
    """
    guess = np.zeros(guess_shape(analysis))
    if isinstance(analysis, Regression):
        design, response, used = analysis.design(values)
        if used.any():
            weights = weights[used]
            fit = solve(design, response, weights, logistic=analysis.kind == "logistic")
            guess[:] = fit.settled_or_not, weights @ design / weights.sum()
        return guess
    assert isinstance(analysis, Summary)
    assert analysis.variable is not None
    size, groups = len(analysis.groups), analysis.groups.of(values)
    numbers = analysis.variable.of(values[:, analysis.variable.position])
    used = (groups < size) & ~np.isnan(numbers)
    if not used.any():
        return guess
    groups, numbers, weights = groups[used], numbers[used], weights[used]
    found = analysis.figures(values[used], weights).estimate[:size]
    guess[0] = np.where(np.isnan(found), np.nanmedian(found), found)
    below, tied = numbers < guess[0, groups], numbers == guess[0, groups]
    short = np.bincount(groups, weights * (analysis.level - below), size)
    guess[1] = (short / np.bincount(groups, weights * tied, size).clip(1e-12)).clip(0, 1)
    return guess


def _of_summary(analysis: Summary, guess: Floats | None, values: Values) -> tuple[Ints, Floats]:
    size, groups, variable = len(analysis.groups), analysis.groups.of(values), analysis.variable
    ones = np.where(groups < size, 1.0, np.nan)
    groups = groups.clip(max=size - 1)
    if variable is None:
        return groups, ones
    numbers = variable.of(values[:, variable.position])
    if guess is None:
        outcomes = np.where(np.isnan(numbers), 2, (numbers == 1) & (analysis.kind == "share"))
        return _OUTCOMES * groups + outcomes, ones
    apart = ones * numbers - guess[0, groups]
    if analysis.kind in ("mean", "share"):
        return groups, apart
    return groups, analysis.level - np.heaviside(-apart, guess[1, groups])


def _of_regression(
    analysis: Regression, table: int, guess: Floats | None, values: Values
) -> tuple[Ints, Floats]:
    slopes, centres = np.zeros(guess_shape(analysis)) if guess is None else guess
    fitted, term = np.full(len(values), slopes[0]), 1
    by_category, by_number = [], []
    # A matrix product could round one row's sum by its place among the others.
    for predictor in analysis.predictors:
        cells = predictor.of(values[:, predictor.position])
        if isinstance(predictor.column, Categorical):
            later = len(predictor.column.categories) - 1
            by_category.append(np.nan_to_num(cells).astype(np.int64))
            fitted += np.append(0, slopes[term : term + later])[by_category[-1]] + 0 * cells
            term += later
        else:
            by_number.append(cells - centres[term])
            fitted += slopes[term] * cells
            term += 1
    response = analysis.response.of(values[:, analysis.response.position])
    residuals = response - (expit(fitted) if analysis.kind == "logistic" else fitted)
    if guess is None:
        residuals = 1 + 0 * residuals
    one_cell = np.zeros(len(values), dtype=np.int64)
    by_category = by_category or [one_cell]
    if table < len(by_category):
        return by_category[table], residuals
    return one_cell, residuals * by_number[table - len(by_category)]
