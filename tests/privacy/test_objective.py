import math

import numpy as np
import pytest
from scipy import special, stats

from sherwood.privacy.budget import Budget
from sherwood.privacy.ledger import Ledger
from sherwood.privacy.objective import calibrate, perturb


def log_density(weight, rows, labels, penalty, scale):
    """Of the minimiser, by change of variables from the tilt that would put it at `weight`."""
    chances = special.expit(rows @ weight)
    tilt = -(rows.T @ (chances - labels) + penalty * weight)
    hessian = (rows.T * chances * (1 - chances)) @ rows + penalty * np.eye(len(weight))
    return -np.linalg.norm(tilt) / scale + np.linalg.slogdet(hessian)[1]


@pytest.mark.parametrize("epsilon", [0.1, 1.0, 5.0])
def test_one_row_moves_the_density_by_most_of_epsilon_and_never_more(epsilon):
    rng, norm = np.random.default_rng(0), 2.0
    penalty, scale = calibrate(epsilon, 3, norm)
    losses = []
    for _ in range(1500):
        rows = rng.normal(size=(rng.integers(1, 4), 3))
        rows *= norm / np.linalg.norm(rows, axis=1, keepdims=True)
        labels, weight = rng.integers(2, size=len(rows)), rng.normal(size=3) * rng.exponential(2)
        losses.append(
            log_density(weight, rows, labels, penalty, scale)
            - log_density(weight, rows[1:], labels[1:], penalty, scale)
        )
    assert 0.7 * epsilon < np.abs(losses).max() <= epsilon
    assert math.log1p(norm**2 / 4 / penalty) <= epsilon / 2 + 1e-12


def test_the_tilt_has_a_gamma_length_and_no_direction(source):
    problems = 4000
    ledger = Ledger(Budget(problems * 0.5))
    tilt = perturb(ledger, source, weights=5, problems=problems, row_norm=2.0).tilt
    _, scale = calibrate(0.5, 5, 2.0)
    lengths = np.linalg.norm(tilt, axis=0)
    assert stats.kstest(lengths, stats.gamma(5, scale=scale).cdf).pvalue > 1e-9
    for wrong in (0.7, 1.3):
        assert stats.kstest(lengths, stats.gamma(5, scale=wrong * scale).cdf).pvalue < 1e-9
    assert stats.kstest((tilt[0] / lengths + 1) / 2, stats.beta(2, 2).cdf).pvalue > 1e-9
    assert ledger.left == 0
