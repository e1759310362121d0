import math
from types import SimpleNamespace

import numpy as np
import pytest
from scipy import stats
from support.marginals import CHAIN, categories, chain, distance, fit, focus_on, joint_of, rng

from sherwood.encoding.domain import Recoding
from sherwood.errors import SettingsError, SherwoodWarning
from sherwood.generators import conditioning
from sherwood.generators.conditioning import sampler_where
from sherwood.generators.marginal.privbayes import DEFAULT
from sherwood.generators.protection.protect import Protected
from sherwood.generators.protection.protected_model import ProtectedModel
from sherwood.models.network import BayesNet
from sherwood.privacy.scores import Family

DOMAIN = categories(2, 3, 4, 2)


def sample_where(model, rows, rng, allowed):
    return sampler_where(model, allowed, rng)(rows, rng)


def network(chance):
    """Column 2 is code 2 with about this chance, and never code 3."""
    families = [Family(0, ()), Family(1, (0,)), Family(2, (1, 0)), Family(3, (2,))]
    tables = [
        0.3 + rng(f.child).random((DOMAIN.cells(f.parents), DOMAIN.sizes[f.child]))
        for f in families
    ]
    tables[2] *= [1, 1, 2 * chance, 0]
    return BayesNet(DOMAIN, families, [t / t.sum(axis=1, keepdims=True) for t in tables], 4)


def opaque(model):
    return SimpleNamespace(sample=model.sample)


def only(domain, **codes):
    return {int(k[1]): np.isin(np.arange(domain.sizes[int(k[1])]), v) for k, v in codes.items()}


@pytest.fixture
def short_search(monkeypatch):
    monkeypatch.setattr(conditioning, "_CELLS_SEARCHED", 4_000_000)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(("chance", "wrap"), [(1e-6, lambda model: model), (0.2, opaque)])
def test_rows_follow_the_exact_conditional(chance, wrap):
    model, allowed = network(chance), only(DOMAIN, c2=2, c1=[0, 2])
    seen = DOMAIN.count(sample_where(wrap(model), 40_000, rng(), allowed), range(4))
    joint = joint_of(model) * allowed[1][:, None, None] * allowed[2][:, None]
    assert seen[joint > 0].sum() == seen.sum() == 40_000
    assert stats.chisquare(seen[joint > 0], 40_000 * joint[joint > 0] / joint.sum()).pvalue > 1e-3


def test_a_network_too_wide_to_condition_is_searched(monkeypatch):
    monkeypatch.setattr("sherwood.models.conditioning._MOST_EXACT_CELLS", 5)
    assert sample_where(network(0.01), 50, rng(), only(DOMAIN, c2=2))[:, 2].tolist() == [2] * 50


def test_an_opaque_model_repeats_rare_rows_and_says_so(short_search):
    with pytest.warns(SherwoodWarning, match="repeated"):
        drawn = sample_where(opaque(network(1e-4)), 5_000, rng(), only(DOMAIN, c2=2))
    assert drawn[:, 2].tolist() == [2] * 5_000


@pytest.mark.parametrize("wrap", [lambda model: model, opaque])
@pytest.mark.parametrize("codes", [3, [], 2])
def test_a_condition_that_is_never_met_is_refused(short_search, wrap, codes):
    with pytest.raises(SettingsError, match="never"):
        sample_where(wrap(network(1e-12)), 10, rng(), only(DOMAIN, c2=codes))


class Unknown:
    """A generator whose model protection can only sample, as a GAN's."""

    def fit(self, private, context):
        return opaque(DEFAULT.fit(private, context))


@pytest.fixture(scope="module")
def protected():
    """Protection moves this model far from its inner one, which saw few of group 0."""
    rows, halves = chain(), Recoding(2, (0,) * 6 + (1,) * 6)
    skewed = rows[(rows[:, 0] > 0) | (rng(1).random(len(rows)) < 0.3)]
    focus = focus_on(CHAIN, (0, halves), target=4)
    quotas = fit(Protected(Unknown()), rows, CHAIN, math.inf, focus=focus).quotas
    return ProtectedModel(fit(DEFAULT, skewed, CHAIN, math.inf), quotas)


@pytest.mark.parametrize("wrap", [lambda model: model, opaque])
@pytest.mark.parametrize("codes", [{"c0": 1}, {"c1": 1}, {"c2": [3, 7]}, {"c4": 0, "c3": 1}])
def test_a_protected_model_gives_what_filtering_its_rows_would(protected, wrap, codes):
    allowed, drawn = only(CHAIN, **codes), protected.sample(150_000, rng())
    filtered = drawn[np.all([mask[drawn[:, c]] for c, mask in allowed.items()], axis=0)]
    given = sample_where(
        ProtectedModel(wrap(protected.inner), protected.quotas), 20_000, rng(1), allowed
    )
    assert all(mask[given[:, column]].all() for column, mask in allowed.items())
    assert max(distance(CHAIN, filtered, given, (c, 4)) for c in range(4)) < 0.03


def test_a_group_that_only_protection_knows_can_be_asked_for(protected):
    rows = chain()
    model = ProtectedModel(fit(DEFAULT, rows[rows[:, 0] < 2], CHAIN, math.inf), protected.quotas)
    drawn = sample_where(model, 100, rng(), only(CHAIN, c0=2, c1=1))
    assert drawn[:, :2].tolist() == [[2, 1]] * 100
