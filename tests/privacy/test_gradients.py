import jax
import numpy as np
import pytest

from sherwood.generators.gan.critic import Critic
from sherwood.privacy.gradients import CLIP, clipped_sum


@pytest.mark.parametrize(("codes", "width", "size"), [(7, 5, 1.0), (1, 1, 0.1), (12, 3, 0.001)])
def test_the_clipped_sum_equals_a_loop_over_rows(codes, width, size):
    rng = np.random.default_rng(0)
    weights = rng.normal(0, size, width * (codes + 2)).astype(np.float32)
    centre = rng.random(codes, dtype=np.float32)
    rows = (rng.random((codes, 9)) < 0.4).astype(np.float32)
    present = np.arange(9) % 3 > 0

    def score(weights, row):
        inner, bias, outer = jax.numpy.split(weights, [width * codes, width * (codes + 1)])
        return outer @ jax.nn.leaky_relu(inner.reshape(width, codes) @ (row - centre) + bias, 0.2)

    gradients_of = jax.jit(jax.grad(score, argnums=(0, 1)))
    pairs = [gradients_of(weights, row) for row in rows.T[present]]
    gradients, slopes = map(np.array, zip(*pairs, strict=True))
    norms = np.linalg.norm(gradients, axis=1, keepdims=True)
    assert (norms > CLIP).all() == (size > 0.01)
    looped = (gradients * np.minimum(1, CLIP / norms)).sum(axis=0) / CLIP

    fast = jax.jit(clipped_sum, static_argnums=0)(
        Critic.gradient, Critic(weights, centre), rows, present
    )
    np.testing.assert_allclose(fast, 0.999 * looped, rtol=1e-4, atol=1e-6)
    slope = jax.jit(Critic.slope)(Critic(weights, centre), rows[:, present])
    np.testing.assert_allclose(slope.T, slopes, rtol=1e-4, atol=1e-9)
