"""The generator network while it trains. Everything here is public."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax import Array

from sherwood.encoding.domain import Domain
from sherwood.generators.gan.model import LATENT_BOUND, Network
from sherwood.generators.gan.settings import GanSettings, fitting_width, stride
from sherwood.privacy.compiled import Layout, transposed

_AVERAGED_SHARE = 0.1
_CENTRE_RATE = 0.05
# No momentum: it delays each player's answer to the other, and the game then orbits or collapses.
_RMSPROP = optax.scale_by_rms(decay=0.99, eps=1e-8, eps_in_sqrt=False, bias_correction=True)


class Draw(NamedTuple):
    rows: Array
    chances: Array
    to_weights: Callable[[Array], Any]
    """Carries a slope in the logits back to the network's weights."""


class GeneratorState(NamedTuple):
    network: Network[Any]
    average: Network[Any]
    """A moving average of the weights, which smooths the game's orbits. It becomes the model."""
    moments: Any
    centre: Any
    """The recent share of each code in generated rows."""
    layout: Layout
    rate: Any
    planned_draws: Any
    seed: Any
    draws: Any = np.uint32(0)
    updates: Any = np.float32(0)

    @classmethod
    def start(
        cls, domain: Domain, settings: GanSettings, steps: int, rng: np.random.Generator
    ) -> "GeneratorState":
        rate = np.float32(settings.rate * stride(domain))
        codes, width = sum(domain.sizes), fitting_width(settings.width, domain)
        network = Network(
            normal(rng, (width, settings.inputs), settings.inputs**-0.5),
            np.zeros((width, 1), np.float32),
            normal(rng, (codes, width), 0.5 * width**-0.5),
            np.zeros((codes, 1), np.float32),
        )
        even = np.repeat(1 / np.array(domain.sizes, np.float32), domain.sizes)
        seed = rng.integers(2**32, dtype=np.uint32)
        moments, layout = first_moments(network), Layout.of(domain)
        return cls(network, network, moments, even, layout, rate, np.float32(steps), seed)

    def _uniform(self, purpose: int, shape: tuple[int, ...]) -> Array:
        """Hash counters to (0, 1), afresh after each draw. On a CPU, `jax.random` is far slower."""
        key = _mix(self.seed + 2 * self.draws + purpose)
        counters = jnp.arange(math.prod(shape), dtype=jnp.uint32).reshape(shape)
        return ((_mix(_mix(counters) ^ key) >> 9).astype(jnp.float32) + 0.5) * 2.0**-23

    def draw(self, rows: int, columns: int) -> tuple["GeneratorState", Draw]:
        """Sample one-hot rows. Soft ones would be told from real rows by their softness."""
        inputs = LATENT_BOUND * (2 * self._uniform(0, (self.network.inner.shape[1], rows)) - 1)
        logits, to_weights = _with_way_back(self.network, inputs)
        odds = jnp.exp(logits)
        # Of exponential clocks with these rates, each rings first in proportion to its rate.
        speed = odds / -jnp.log(self._uniform(1, odds.shape))
        first = speed == self._over_columns(jax.ops.segment_max, speed, columns)
        chances = odds / self._over_columns(jax.ops.segment_sum, odds, columns)
        centre = optax.incremental_update(chances.mean(axis=1), self.centre, _CENTRE_RATE)
        draw = Draw(first.astype(jnp.float32), chances, to_weights)
        return self._replace(centre=centre, draws=self.draws + 1), draw

    def climb(self, draw: Draw, slope: Array, columns: int) -> "GeneratorState":
        """Step up a score that has this slope in the rows, as if they were their chances."""
        pull = draw.chances * slope
        pull -= draw.chances * self._over_columns(jax.ops.segment_sum, pull, columns)
        ascent = draw.to_weights(pull)
        # The average of weights that still wander is a blander network, which shrinks small groups.
        rate = self.rate * jnp.minimum(1, 0.05 + 2 * (1 - self.draws / self.planned_draws))
        network, moments = rmsprop(self.network, ascent, self.moments, rate)
        weight = 1 / (1 + _AVERAGED_SHARE * self.updates)
        average: Any = optax.incremental_update(network, self.average, weight)
        return self._replace(
            network=network, average=average, moments=moments, updates=self.updates + 1
        )

    def _over_columns(self, reduce: Callable[..., Array], lines: Array, columns: int) -> Array:
        column = self.layout.column
        return reduce(lines, column, columns, indices_are_sorted=True)[column]


def _with_way_back(network: Network[Any], inputs: Array) -> tuple[Array, Callable[[Array], Any]]:
    """As `jax.vjp` of the logits, with the one long sum in an order that is always the same."""
    hidden, through_inner = jax.vjp(lambda network: network.hidden(inputs), network)
    logits, through_outer = jax.vjp(lambda network: network.logits(hidden), network)

    def to_weights(pull: Array) -> Network[Any]:
        (inner,), (outer,) = through_inner(transposed(network.outer) @ pull), through_outer(pull)
        return outer._replace(inner=inner.inner, inner_bias=inner.inner_bias)

    return logits, to_weights


def rmsprop(weights: Any, ascent: Any, moments: Any, rate: Array | float) -> tuple[Any, Any]:
    change, moments = _RMSPROP.update(ascent, moments)
    return optax.tree.add_scale(weights, rate, change), moments


def first_moments(weights: Any) -> Any:
    """Start RMSProp at zero in NumPy: JAX would compile a program for each array."""
    shapes = jax.eval_shape(_RMSPROP.init, weights)
    return jax.tree.map(lambda leaf: np.zeros(leaf.shape, leaf.dtype), shapes)


def normal(rng: np.random.Generator, shape: tuple[int, ...], scale: float) -> Any:
    return (scale * rng.standard_normal(shape)).astype(np.float32)


def _mix(word: Array) -> Array:
    """MurmurHash3's finaliser."""
    word = (word ^ (word >> 16)) * np.uint32(0x85EBCA6B)
    word = (word ^ (word >> 13)) * np.uint32(0xC2B2AE35)
    return word ^ (word >> 16)
