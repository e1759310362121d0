"""The generator's side of training, which both GANs share. Everything here is public."""

import math
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax import Array

from sherwood.encoding.domain import Domain
from sherwood.errors import FitError, warn
from sherwood.generators.base import FitContext
from sherwood.generators.gan.model import LATENT_BOUND, GanModel, Network
from sherwood.privacy.compiled import Layout

_HISTORY_POINTS = 50
_FEWEST_USEFUL_UPDATES = 20
_AVERAGED_SHARE = 0.15


class Forger(NamedTuple):
    """The generator while it trains."""

    network: Network[Any]
    average: Network[Any]
    """A moving average of the weights, which smooths the game's orbits. It becomes the model."""
    moments: Any
    layout: Layout
    updates: Any
    seed: Any

    @classmethod
    def start(
        cls,
        domain: Domain,
        inputs: int,
        width: int,
        optimiser: optax.GradientTransformation,
        rng: np.random.Generator,
        init: float = 0.5,
    ) -> "Forger":
        lines = sum(domain.sizes)
        network = Network(
            normal(rng, (width, inputs), inputs**-0.5),
            np.zeros((width, 1), np.float32),
            normal(rng, (lines, width), init * width**-0.5),
            np.zeros((lines, 1), np.float32),
        )
        seed = rng.integers(2**32, dtype=np.uint32)
        moments = first_moments(optimiser, network)
        return cls(network, network, moments, Layout.of(domain), np.float32(0), seed)

    def draw(self, step: Array, rows: int, columns: int) -> "Draw":
        """Sample one-hot rows. Soft ones would be told from real rows by their softness."""
        inputs = 2 * uniform(self.seed + 2 * step, (self.network.inner.shape[1], rows)) - 1
        logits, to_weights = jax.vjp(lambda net: net.logits(LATENT_BOUND * inputs), self.network)
        odds = jnp.exp(logits)
        # Of exponential clocks with these rates, each rings first in proportion to its rate.
        speed = odds / -jnp.log(uniform(self.seed + 2 * step + 1, odds.shape))
        first = speed == self._over_columns(jax.ops.segment_max, speed, columns)
        chances = odds / self._over_columns(jax.ops.segment_sum, odds, columns)
        return Draw(first.astype(jnp.float32), chances, to_weights)

    def climb(
        self, draw: "Draw", slope: Array, columns: int, optimiser: optax.GradientTransformation
    ) -> "Forger":
        """Step up a score with this slope in the rows, as if they were their chances."""
        pull = draw.chances * slope
        pull -= draw.chances * self._over_columns(jax.ops.segment_sum, pull, columns)
        change, moments = optimiser.update(*draw.to_weights(-pull), self.moments)
        network = optax.apply_updates(self.network, change)
        weight = 1 / (1 + _AVERAGED_SHARE * self.updates)
        average = optax.incremental_update(network, self.average, weight)
        return self._replace(
            network=network, average=average, moments=moments, updates=self.updates + 1
        )

    def _over_columns(self, reduce: Callable[..., Array], lines: Array, columns: int) -> Array:
        column = self.layout.column
        return reduce(lines, column, columns, indices_are_sorted=True)[column]


class Draw(NamedTuple):
    rows: Array
    chances: Array
    to_weights: Callable[[Array], Any]


def uniform(seed: Array, shape: tuple[int, ...]) -> Array:
    """Hash counters to numbers in (0, 1). Not secret, and far quicker on a CPU than `jax.random`."""
    counters = jnp.arange(math.prod(shape), dtype=jnp.uint32).reshape(shape)
    return ((_mix(_mix(counters) ^ _mix(seed)) >> 9).astype(jnp.float32) + 0.5) * 2.0**-23


def _mix(word: Array) -> Array:
    """MurmurHash3's finaliser."""
    word = (word ^ (word >> 16)) * np.uint32(0x85EBCA6B)
    word = (word ^ (word >> 13)) * np.uint32(0xC2B2AE35)
    return word ^ (word >> 16)


def normal(rng: np.random.Generator, shape: tuple[int, ...], scale: float) -> Any:
    return (scale * rng.standard_normal(shape)).astype(np.float32)


def first_moments(optimiser: optax.GradientTransformation, weights: Any) -> Any:
    """Start an optimiser at zero in NumPy: JAX would compile a program for each array."""
    shapes = jax.eval_shape(optimiser.init, weights)
    return jax.tree.map(lambda leaf: np.zeros(leaf.shape, leaf.dtype), shapes)


def warn_if_cut_short(name: str, steps: int, wanted: int, steps_per_update: int) -> None:
    if steps < wanted and steps // steps_per_update < _FEWEST_USEFUL_UPDATES:
        warn(
            f"The budget buys {name} almost no training, so its rows will be close to random. "
            "Raise epsilon, or use the privbayes generator."
        )


def finish(
    states: Iterable[tuple[int, Any]],
    state: Any,
    steps: int,
    figure: str,
    domain: Domain,
    context: FitContext,
) -> GanModel:
    """Follow a training to its end. A state has a `forger`, and a running `total` of `figure`."""
    history: dict[str, list[float]] = {"step": [], figure: []}
    noted, noted_total = 0, 0.0
    for done, state in states:  # noqa: B020 (the first state stands where there are no steps)
        if done == steps or done - noted >= steps / _HISTORY_POINTS:
            total = float(state.total)
            if not math.isfinite(total):
                raise _diverged()
            history["step"].append(done)
            history[figure].append((total - noted_total) / (done - noted))
            noted, noted_total = done, total
            context.progress(done / steps)
    network = Network(*map(np.array, state.forger.average))
    if not network.is_sound():
        raise _diverged()
    return GanModel(domain, network, history)


def _diverged() -> FitError:
    return FitError("The GAN's training diverged. Lower its rate option, or use another generator.")
