import subprocess
import sys

import jax
import numpy as np
import pytest
from scipy import stats
from support.gans import DOMAIN

from sherwood.generators.gan.generator import GeneratorState
from sherwood.generators.gan.model import GanModel
from sherwood.generators.registry import make_generator

SHARES = np.array([0.2, 0.8, 0.5, 0.001, 0.499, 0.9, 0.1, 1.0])


def stored():
    """A model file's state, whose network ignores its inputs and gives SHARES."""
    layers = {
        "inner": np.ones((3, 2)),
        "inner_bias": np.zeros((3, 1)),
        "outer": np.zeros((8, 3)),
        "outer_bias": np.log(SHARES)[:, None] / 20,
    }
    history = {"step": [32], "critic_gap": [0.5]}
    return {"history": history}, {name: a.astype(np.float32) for name, a in layers.items()}


def test_a_stored_model_samples_its_shares_over_several_chunks():
    model = GanModel.from_state(DOMAIN, *stored())
    rows = model.sample(300_000, np.random.default_rng(0))
    counts = np.concatenate([DOMAIN.count(rows, (column,)) for column in range(4)])
    assert stats.chisquare(counts, SHARES * len(rows), ddof=3).pvalue > 1e-3
    assert model.sample(0, np.random.default_rng(0)).shape == (0, 4)
    assert model.state()[0] == stored()[0]


def test_training_draws_from_the_same_distribution_as_the_model():
    rng = np.random.default_rng(0)
    state = GeneratorState.start(DOMAIN, make_generator("dp-wgan:inputs=2,width=4"), 1, rng)
    state = state._replace(network=state.network._replace(outer=5 * state.network.outer))
    with jax.enable_x64(False):
        one_hot = np.array(jax.jit(lambda state: state.draw(50_000, 4)[1].rows)(state))
    trained = np.column_stack([part.argmax(0) for part in np.split(one_hot, [2, 5, 7])])
    sampled = GanModel(DOMAIN, state.network, {}).sample(50_000, rng)
    tables = [
        DOMAIN.count(rows.astype(np.uint16), (0, 1, 2)).ravel() for rows in (trained, sampled)
    ]
    assert stats.chi2_contingency(tables).pvalue > 1e-3


@pytest.mark.parametrize(
    ("name", "layer", "message"),
    [
        ("teachers", np.zeros((1, 1), np.float32), "layers"),
        ("inner", np.zeros(3, np.float32), "matrix"),
        ("inner", np.zeros((3, 2), np.int32), "matrix"),
        ("outer", np.zeros((9, 3), np.float32), "columns"),
        ("outer", np.full((8, 3), np.nan, np.float32), "weight"),
    ],
)
def test_a_damaged_network_is_refused(name, layer, message):
    settings, arrays = stored()
    with pytest.raises(ValueError, match=message):
        GanModel.from_state(DOMAIN, settings, arrays | {name: layer})


@pytest.mark.parametrize("settings", [{}, {"history": []}, {"history": {"step": ["1"]}}])
def test_a_damaged_history_is_refused(settings):
    with pytest.raises(ValueError, match="history"):
        GanModel.from_state(DOMAIN, settings, stored()[1])


def test_loading_a_model_does_not_import_jax():
    script = "import sys, sherwood.generators.gan.model; print('jax' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", script]).strip() == b"False"
