"""DP-WGAN (Alzantot and Srivastava 2019): a Wasserstein GAN whose critic learns by DP-SGD."""

import dataclasses
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax import Array

from sherwood.generators.base import FitContext
from sherwood.generators.gan.model import GanModel
from sherwood.generators.gan.training import (
    Forger,
    finish,
    first_moments,
    normal,
    warn_if_cut_short,
)
from sherwood.generators.settings import require_range
from sherwood.limits import MOST_BINS
from sherwood.privacy.gradients import Critic, PrivateGradients
from sherwood.privacy.table import PrivateTable


@dataclass(frozen=True, kw_only=True)
class DpWgan:
    bins: int = 10
    steps: int = 5000
    noise: float | None = None
    batch: int = 256
    critic_steps: int = 1
    inputs: int = 32
    width: int = 128
    cwidth: int = 64
    rate: float = 1e-3
    critic_rate: float = 3e-3
    weight_clip: float = 0.1
    optimiser: Literal["adam", "rmsprop"] = "adam"
    centre: float = 0.02
    decay: float = 0.02
    b1: float = 0.0

    def fit(self, private: PrivateTable, context: FitContext) -> GanModel:
        domain, rng = private.domain, private.rng
        lines = sum(domain.sizes)
        gradients = PrivateGradients(
            private, batch=self.batch, steps=self.steps, most_noise=self.noise
        )
        warn_if_cut_short("DP-WGAN", gradients.plan.steps, self.steps, self.critic_steps)
        game = _Game(dataclasses.replace(self, steps=1, noise=None), len(domain))
        weights = normal(rng, (self.cwidth * (lines + 2),), self.weight_clip / 2)
        with jax.enable_x64(False):
            state = _State(
                Forger.start(domain, self.inputs, self.width, game.optimiser(self.rate), rng),
                Critic(weights, np.repeat(1 / np.float32(domain.sizes), domain.sizes)),
                first_moments(game.optimiser(self.critic_rate), weights),
                np.float32(gradients.expected_batch),
                np.uint32(0),
                np.float32(0),
            )
            states = gradients.teach(game, state, len(weights))
            return finish(states, state, gradients.plan.steps, "critic_gap", domain, context)


class _State(NamedTuple):
    forger: Forger
    critic: Critic
    moments: Any
    expected_batch: Any
    step: Any
    total: Any


@dataclass(frozen=True)
class _Game:
    settings: DpWgan
    columns: int

    def optimiser(self, rate: float) -> optax.GradientTransformation:
        if self.settings.optimiser == "adam":
            return optax.adam(rate, b1=self.settings.b1, b2=0.99)
        return optax.rmsprop(rate, decay=0.99, eps=1e-16, bias_correction=True)

    def ask(self, state: _State) -> tuple[Critic, Critic]:
        return state.critic, state.critic

    def learn(self, state: _State, critic: Critic, real_sum: Array) -> _State:
        settings, forger = self.settings, state.forger
        draw = forger.draw(state.step, settings.batch, self.columns)
        # Generated rows are clipped like real ones, or the two would differ when all else agrees.
        fake = critic.clipped_sum(draw.rows, 1.0) / settings.batch
        ascent = real_sum / state.expected_batch - fake
        change, moments = self.optimiser(settings.critic_rate).update(-ascent, state.moments)
        gap = (critic.weights * ascent)[-settings.cwidth :].sum()
        critic = Critic(
            jnp.clip(
                critic.weights * (1 - settings.decay) + change,
                -settings.weight_clip,
                settings.weight_clip,
            ),
            critic.centre + settings.centre * (draw.chances.mean(axis=1) - critic.centre),
        )

        def climb() -> Forger:
            slope = jax.grad(lambda rows: critic.score(rows).mean())(draw.rows)
            return forger.climb(draw, slope, self.columns, self.optimiser(settings.rate))

        step = state.step + 1
        forger = (
            climb()
            if settings.critic_steps == 1
            else jax.lax.cond(step % settings.critic_steps == 0, climb, lambda: forger)
        )
        return _State(forger, critic, moments, state.expected_batch, step, state.total + gap)


DEFAULT = DpWgan()
PAPER = DpWgan(
    noise=4.0, batch=64, critic_steps=10, inputs=64, width=1024, cwidth=1024, optimiser="rmsprop"
)
