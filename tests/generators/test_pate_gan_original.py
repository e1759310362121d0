import math

import numpy as np
import pytest
from scipy.optimize import approx_fprime
from sklearn.linear_model import LogisticRegression
from support.gans import DOMAIN, linked_codes, private_table

from sherwood.errors import SettingsError, SherwoodWarning
from sherwood.generators.base import FitContext
from sherwood.generators.gan.original.accountant import Moments
from sherwood.generators.gan.original.layers import Dense, run
from sherwood.generators.gan.original.model import Scaling
from sherwood.generators.gan.original.teachers import Regressions
from sherwood.generators.gan.original.training import PateGanOriginal
from sherwood.privacy.noise import SecretNoise


def fit(epsilon, noise=None, **options):
    private, _ = private_table(linked_codes(2000), epsilon, noise=noise)
    return PateGanOriginal(**options).fit(private, FitContext())


def epsilon_by_the_formula(gaps, lam, orders, delta, data_dependent):
    best = math.inf
    for order in range(1, orders + 1):
        total = 0.0
        for gap in gaps:
            cost = 2 * lam**2 * order * (order + 1)
            q = (2 + lam * gap) / (4 * math.exp(lam * gap))
            if data_dependent and q < (math.exp(2 * lam) - 1) / (math.exp(4 * lam) - 1):
                stays = (1 - q) * ((1 - q) / (1 - math.exp(2 * lam) * q)) ** order
                cost = min(cost, math.log(stays + q * math.exp(2 * lam * order)))
            total += cost
        best = min(best, (total + math.log(1 / delta)) / order)
    return best


@pytest.mark.parametrize("data_dependent", [True, False])
@pytest.mark.parametrize(("lam", "least_gap"), [(1, 0), (1, 30), (0.2, 20), (0.001, 0), (3, 2)])
def test_the_accountant_matches_a_plain_loop(lam, least_gap, data_dependent):
    gaps = np.random.default_rng(0).integers(least_gap, 51, (4, 50))
    moments = Moments(lam, 50, 20, data_dependent=data_dependent)
    for batch in gaps:
        moments.add(batch)
    expected = epsilon_by_the_formula(gaps.ravel(), lam, 20, 1e-5, data_dependent)
    assert moments.epsilon(1e-5) == pytest.approx(expected, rel=1e-9)


def test_twenty_orders_cannot_report_less_than_their_floor():
    with pytest.warns(SherwoodWarning, match="over twice its budget"):
        model = fit(0.1, lam=1e-5)
    assert (model.rounds, round(model.epsilon_reached, 2)) == (1, 0.58)


def test_training_stops_around_the_round_that_passes_the_budget():
    after, before, never = (
        fit(1, lam=0.001, stop=stop, rounds=50) for stop in ("after", "before", "never")
    )
    assert before.rounds + 1 == after.rounds < never.rounds == 50
    assert before.epsilon_reached <= 1 < after.epsilon_reached < never.epsilon_reached


@pytest.mark.parametrize("bend", ["tanh", "relu"])
def test_slopes_match_finite_differences(bend):
    rng = np.random.default_rng(0)
    network = Dense((3, 5, 4, 2), bend, rng, copies=(2,))
    rows, pull = rng.random((2, 6, 3), np.float32), rng.random((2, 6, 2), np.float32)
    network.slope(network.run(rows), pull)
    ends = np.cumsum([layer.size for layer in network.layers])[:-1]

    def score(flat):
        parts = zip(np.split(flat, ends), network.layers, strict=True)
        return (run([p.reshape(layer.shape) for p, layer in parts], bend, rows)[-1] * pull).sum()

    expected = approx_fprime(network.weights.astype(float), score, 1e-7)
    assert network._slopes == pytest.approx(expected, abs=1e-4)


def test_each_teacher_is_the_regression_on_its_latest_batch():
    rng, teachers = np.random.default_rng(0), Regressions(3, 4)
    labels = np.repeat(np.array([[1], [0]], np.float32), 64, axis=0)
    for shift in (-1, 0.3):
        rows = rng.random((3, 128, 4), np.float32) + shift * labels
        teachers.learn(rows, labels)
    for own, weights in zip(rows, teachers.weights, strict=True):
        oracle = LogisticRegression(solver="liblinear", tol=1e-6).fit(own, labels.ravel())
        assert weights.ravel() == pytest.approx([*oracle.coef_[0], *oracle.intercept_], abs=0.02)


@pytest.mark.parametrize("reverse", [False, True])
@pytest.mark.parametrize("one_hot", [False, True])
def test_scaled_codes_round_back(one_hot, reverse):
    codes, scaling = linked_codes(100), Scaling(DOMAIN, one_hot, reverse)
    assert (scaling.rounded(scaling.scaled(codes)) == codes).all()


@pytest.mark.parametrize("kind", ["regression", "network"])
def test_with_no_dp_it_moves_toward_the_rows(kind):
    def share(rounds):
        model = fit(math.inf, rounds=rounds, rate=2e-3, teacher_kind=kind)
        return model.sample(4000, np.random.default_rng(0))[:, 0].mean()

    assert share(0) == pytest.approx(0.5, abs=0.05)
    assert share(150) < 0.35


def test_secret_noise_is_refused():
    with pytest.raises(SettingsError, match="audits only"):
        fit(1, SecretNoise())
