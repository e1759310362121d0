"""DP-SGD for a critic with one hidden layer: Poisson batches, clipped gradients, Gaussian noise."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array

from sherwood.privacy.accounting import SampledGaussian, plan_steps
from sherwood.privacy.compiled import NOISE_NOTE, Batches, Learner, Query, run_steps, transposed
from sherwood.privacy.draws import gaussian, poisson_batches
from sherwood.privacy.table import PrivateTable

LEAK = 0.2
CLIP = 0.01
# Leaves room for rounding, so that no row's gradient comes out a hair over the sensitivity.
_HEADROOM = 0.999


class Critic(NamedTuple):
    """Scores a one-hot row x as outer . leaky_relu(inner (x - centre) + bias)."""

    weights: Array
    """Flat: inner, bias, outer."""
    centre: Array

    def layers(self) -> tuple[Array, Array, Array]:
        width = len(self.weights) // (len(self.centre) + 2)
        bias, outer = self.weights[-2 * width :].reshape(2, width, 1)
        return self.weights[: -2 * width].reshape(width, -1), bias, outer

    def slope(self, rows: Array) -> Array:
        """The gradient of each row's score in that row."""
        inner, bias, outer = self.layers()
        before = inner @ (rows - self.centre[:, None]) + bias
        return transposed(inner) @ (jnp.where(before > 0, 1.0, LEAK) * outer)

    def clipped_sum(self, rows: Array, present: Array | float) -> Array:
        """Sum the score's gradients, each clipped to norm CLIP, in units of CLIP.

        A row's gradient in `inner` is an outer product, whose norm is the product of two norms.
        """
        inner, bias, outer = self.layers()
        inputs = rows - self.centre[:, None]
        before = inner @ inputs + bias
        slope = jnp.where(before > 0, 1.0, LEAK)
        hidden, back = slope * before, slope * outer
        squares = (back**2).sum(0) * ((inputs**2).sum(0) + 1) + (hidden**2).sum(0)
        share = present * _HEADROOM / jnp.maximum(jnp.sqrt(squares), CLIP)
        back *= share
        return jnp.concatenate([(back @ inputs.T).ravel(), back.sum(1), hidden @ share])


class PrivateGradients:
    """Spends what is left of the budget. The learner asks with a `Critic`."""

    def __init__(
        self, private: PrivateTable, *, batch: int, steps: int, most_noise: float | None
    ) -> None:
        private.ledger.require_delta("Training a GAN")
        rows = private.noisy_rows()
        # A count that noise has swamped could be far too low, and the batches then huge.
        rows = max(rows, round(2 * private.deviation(private.plan.rows)))
        # Two digits, so that fits of one table share a calibration.
        self.rate = float(f"{min(1.0, batch / rows):.2g}")
        self.expected_batch = self.rate * rows
        self.plan = plan_steps(SampledGaussian(self.rate), private.ledger, steps, most_noise)
        self._private, self._batch = private, batch

    def teach(self, learner: Learner, state: Any, weights: int) -> Iterator[tuple[int, Any]]:
        """Answer each step with the noisy `clipped_sum` of a fresh batch."""
        private, plan = self._private, self.plan
        private.ledger.charge_room(
            "Train the critic",
            f"DP-SGD: {plan.steps:,} steps on Poisson batches at rate {self.rate:g}, Gaussian "
            f"noise multiplier {plan.scale:.4g}, Renyi accounting; {NOISE_NOTE}",
        )
        codes = private._codes
        members = poisson_batches(private._noise, len(codes), plan.steps, self.rate)
        tags = np.zeros(len(codes), dtype=np.int32)
        batches = Batches(np.ascontiguousarray(codes), tags, members, self._batch)
        return run_steps(_GRADIENT, weights, batches, plan, private, learner, state)


def _exact_gradient(critic: Critic, rows: Array, tags: Array) -> Array:
    return critic.clipped_sum(rows, tags >= 0)


_GRADIENT = Query("gradient", _exact_gradient, gaussian)
