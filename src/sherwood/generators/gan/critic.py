"""DP-WGAN's critic: one hidden leaky ReLU layer."""

from typing import NamedTuple

import jax.numpy as jnp
from jax import Array

from sherwood.privacy.compiled import exact_product, transposed

_LEAK = 0.2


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
        return transposed(inner) @ (jnp.where(before > 0, 1.0, _LEAK) * outer)

    def gradient(self, row: Array) -> list[tuple[Array, Array]]:
        """The gradient of one row's score in each layer, as the two sides of an outer product."""
        inner, bias, outer = self.layers()
        bias -= (inner * self.centre).sum(axis=1, keepdims=True)
        # The gradient jumps at 0, so the side that a row falls on must not hang on rounding.
        before = exact_product(inner, row[:, None], bias)[:, 0]
        slope, one = jnp.where(before > 0, 1.0, _LEAK), jnp.ones(1)
        back = slope * outer[:, 0]
        return [(back, row - self.centre), (back, one), (slope * before, one)]
