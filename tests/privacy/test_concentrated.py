import itertools
import math

import dp_accounting
import numpy as np
import pytest
from scipy import special, stats

from sherwood.encoding.domain import Domain
from sherwood.errors import BudgetError, SettingsError
from sherwood.privacy.budget import Budget, Ledger
from sherwood.privacy.concentrated import ConcentratedTable, rho_within
from sherwood.privacy.noise import SeededNoise
from sherwood.privacy.table import PrivateTable

PAIR = Domain((2, 2), (0, 0))
CELLS = np.array(list(np.ndindex(2, 2)), dtype=np.uint16)
OPTIONS = [(0,), (1,), (0, 1)]
ESTIMATES = [np.array([2.5, 0.0]), np.array([9.0, 9.0]), np.array([[0.0, 0.5], [3.0, 1.0]])]
BUDGETS = [(1e-4, 1e-5), (0.01, 1e-5), (0.1, 1e-9), (1, 1e-5), (10, 0.01), (100, 1e-5)]


def opened(counts=(1, 2, 3, 4), budget=Budget(1, 1e-5)):  # noqa: B008
    noise, calls, ledger = SeededNoise(0), [], Ledger(budget)
    noise.tap = lambda _, exact, scale, output: calls.append((exact, scale)) or output
    private = PrivateTable(np.repeat(CELLS, counts, axis=0), PAIR, ledger, noise)
    return ConcentratedTable(private, "Fit", {"choose": 1, "count": 3}), ledger, calls


@pytest.mark.parametrize(("epsilon", "delta"), BUDGETS)
def test_rho_is_what_dp_accounting_allows(epsilon, delta):
    def spent(rho):
        accountant = dp_accounting.rdp.RdpAccountant(1 + np.geomspace(0.011, 1e7, 20_000))
        return accountant.compose(dp_accounting.ZCDpEvent(rho)).get_epsilon(delta)

    rho = rho_within(Budget(epsilon, delta))
    assert spent(rho) <= epsilon * (1 + 1e-6)
    assert spent(rho * 1.01) > epsilon


@pytest.mark.parametrize(("epsilon", "delta"), BUDGETS)
def test_a_gaussian_at_that_rho_keeps_its_exact_delta(epsilon, delta):
    shift = math.sqrt(2 * rho_within(Budget(epsilon, delta)))
    above, below = stats.norm.logcdf([shift / 2 - epsilon / shift, -shift / 2 - epsilon / shift])
    assert delta / 50 < math.exp(above) - math.exp(epsilon + below) <= delta


def test_one_charge_shows_how_rho_divides():
    _, ledger, calls = opened()
    (charge,) = ledger.charges
    assert charge.cost == Budget(1, 1e-5)
    assert charge.mechanism.endswith("rho 0.03056: 25% to choose, 75% to count")
    assert not calls


def test_counts_cost_what_their_noise_and_sensitivity_say():
    for row in np.eye(4, dtype=int):
        (table, _, calls), (neighbour, _, others) = opened(), opened(row + np.arange(1, 5))
        for each in (table, neighbour):
            each.measure(OPTIONS, 0.02, step="count")
        pairs = zip(calls, others, strict=True)
        cost = sum(((a - b) ** 2).sum() / (2 * scale**2) for (a, scale), (b, _) in pairs)
        assert cost == pytest.approx(0.02)


@pytest.mark.parametrize("weights", [(1, 1, 1), (4, 4, 0.5)])
def test_a_pick_has_at_most_the_range_that_it_pays_for(weights):
    def log_chances(counts):
        table, _, calls = opened(counts)
        pick = table.worst_fitted(
            OPTIONS, ESTIMATES, np.array(weights, dtype=float), np.arange(3.0), step="choose"
        )
        pick(np.ones(3, dtype=bool), 0.005)
        ((scores, scale),) = calls
        return special.log_softmax(scores / scale)

    ranges = [
        np.ptp(log_chances(counts + row) - log_chances(counts))
        for counts in itertools.product([0, 1, 4], repeat=4)
        for row in np.eye(4, dtype=int)
    ]
    assert max(ranges) ** 2 / 8 == pytest.approx(0.005)


def test_a_step_cannot_overspend_or_borrow_from_another():
    table, _, calls = opened()
    pick = table.worst_fitted(OPTIONS, ESTIMATES, np.ones(3), np.zeros(3), step="choose")
    table.measure(OPTIONS, table.left("count"), step="count")
    calls.clear()
    for rho in (1e-12, 0.0, -1.0, math.nan):
        with pytest.raises(BudgetError):
            table.measure(OPTIONS, rho, step="count")
    with pytest.raises(BudgetError):
        pick(np.ones(3, dtype=bool), 1.001 * table.left("choose"))
    assert not calls


def test_no_dp_is_exact_and_picks_the_worst_eligible_fit():
    table, *_ = opened(budget=Budget(math.inf))
    (measured,) = table.measure([(0, 1)], table.left("count"), step="count")
    assert measured.counts.tolist() == [[1, 2], [3, 4]]
    pick = table.worst_fitted(OPTIONS, ESTIMATES, np.ones(3), np.zeros(3), step="choose")
    assert pick(np.array([True, True, True]), math.inf) == 1
    assert pick(np.array([False, False, True]), math.inf) == 2


def test_no_delta_is_refused_with_a_way_out():
    with pytest.raises(SettingsError, match=r"delta above 0.*privbayes"):
        opened(budget=Budget(1, 0))
