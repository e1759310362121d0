import math

import pytest

from sherwood.errors import SettingsError
from sherwood.privacy.budget import Budget, checked_budget


@pytest.mark.parametrize(("epsilon", "rows"), [(0.01, 2), (1, 3), (100, 40)])
def test_a_persons_rows_chain_up_to_the_budget(epsilon, rows):
    each = Budget(epsilon, 1e-5).per_row(rows)
    chained_delta = sum(each.delta * math.exp(step * each.epsilon) for step in range(rows))
    assert each.epsilon * rows == pytest.approx(epsilon)
    assert chained_delta == pytest.approx(1e-5)


@pytest.mark.parametrize("epsilon", [0, -1, math.nan, -math.inf, 1e9])
def test_a_bad_epsilon_is_told_what_is_accepted(epsilon):
    with pytest.raises(SettingsError, match=r"from 0\.0001 to 10000"):
        checked_budget(epsilon, 1e-5, allow_no_dp=True)


def test_only_an_audit_may_do_without_privacy():
    assert not checked_budget(math.inf, 0, allow_no_dp=True).is_private
    with pytest.raises(SettingsError, match="only an audit"):
        checked_budget(math.inf, 0, allow_no_dp=False)
