import jax
import numpy as np
import pytest

from sherwood.privacy.compiled import Batches
from sherwood.privacy.gradients import CLIP, Critic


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

    fast = jax.jit(Critic.clipped_sum)(Critic(weights, centre), rows, present)
    np.testing.assert_allclose(fast, 0.999 * looped, rtol=1e-4, atol=1e-6)
    slope = jax.jit(Critic.slope)(Critic(weights, centre), rows[:, present])
    np.testing.assert_allclose(slope.T, slopes, rtol=1e-4, atol=1e-9)


def test_a_batch_that_outgrows_its_room_loses_no_row():
    codes = np.arange(200, dtype=np.uint16).reshape(100, 2)
    batches = Batches(codes, np.arange(100), [np.array([3]), np.arange(100)], usual=4)
    rows, tags = batches.padded(range(3))
    assert (tags >= 0).sum(axis=1).tolist() == [1, 100, 1]
    assert (rows[1].T[:100] == codes).all()
    assert rows[2, :, 0].tolist() == [6, 7]
