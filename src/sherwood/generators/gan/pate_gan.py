"""PATE-GAN (Jordon et al. 2019): a GAN whose discriminator learns from teachers' noisy votes."""

import dataclasses
from dataclasses import dataclass
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax import Array

from sherwood.generators.base import FitContext
from sherwood.generators.gan.model import GanModel
from sherwood.generators.gan.training import Draw, Forger, finish, uniform, warn_if_cut_short
from sherwood.privacy.table import PrivateTable
from sherwood.privacy.votes import Ballot, Features, PrivateVotes


@dataclass(frozen=True, kw_only=True)
class PateGan:
    bins: int = 10
    steps: int = 1500
    noise: float | None = None
    batch: int = 256
    teachers: int = 1024
    rows_each: int = 2
    features: int = 128
    inputs: int = 32
    width: int = 128
    rate: float = 2e-3
    hard: bool = False
    c: float = 0.7
    pw: float = 0.25
    anch: float = 0.0
    bias: float = 0.5
    wh: float = 0.1
    init: float = 0.5
    rb: bool = False
    sp: float = 0

    def fit(self, private: PrivateTable, context: FitContext) -> GanModel:
        domain = private.domain
        votes = PrivateVotes(
            private,
            teachers=self.teachers,
            rows_each=self.rows_each,
            batch=self.batch,
            steps=self.steps,
            most_noise=self.noise,
        )
        warn_if_cut_short("PATE-GAN", votes.plan.steps, self.steps, 1)
        game = _Game(dataclasses.replace(self, steps=1, noise=None), len(domain))
        with jax.enable_x64(False):
            forger = Forger.start(
                domain, self.inputs, self.width, game.optimiser, private.rng, self.init
            )
            even = np.repeat(1 / np.float32(domain.sizes), domain.sizes)[:, None]
            state = _State(forger, np.tile(even, self.batch), even, np.uint32(0), np.float32(0))
            return finish(
                votes.teach(game, state), state, votes.plan.steps, "real_votes", domain, context
            )


class _State(NamedTuple):
    forger: Forger
    earlier: Any
    centre: Any
    step: Any
    total: Any


@dataclass(frozen=True)
class _Game:
    settings: PateGan
    columns: int

    @property
    def optimiser(self) -> optax.GradientTransformation:
        return optax.adam(self.settings.rate, b1=0, b2=0.99)

    def ask(self, state: _State) -> tuple[Ballot, Any]:
        o = self.settings
        draw = state.forger.draw(state.step, o.batch, self.columns)
        seed = ~(state.forger.seed + 2 * state.step)
        weights = uniform(seed, (o.features, len(state.centre))) - 0.5
        if o.sp:
            u = uniform(seed + 1, (self.columns, o.features))
            weights *= ((u < o.sp / self.columns) + 0.01)[state.forger.layout.column].T
        k = int(o.anch * o.features)
        if k:
            weights = weights.at[:k].set((state.earlier[:, :k] - state.centre).T)
        weights *= (state.centre.T + 0.01) ** -o.pw
        before = weights @ draw.rows
        mean, spread = before.mean(1, keepdims=True), before.std(1, keepdims=True) + 1e-3
        features = Features(weights / spread, -mean / spread - o.bias)
        before = (before - mean) / spread - o.bias
        hidden = jax.nn.relu(before)
        hidden -= hidden.mean(1, keepdims=True)
        covariance = hidden @ hidden.T / o.batch
        ridge = o.wh * jnp.trace(covariance) / o.features + 1e-6
        whitened = jax.scipy.linalg.solve(
            covariance + ridge * jnp.eye(o.features), hidden, assume_a="pos"
        )
        candidates = whitened * jax.lax.rsqrt((whitened * (covariance @ whitened)).sum(0) + 1e-9)
        typical = features.of(state.earlier[:, k:]).mean(1)
        ballot = Ballot(features, typical, candidates, o.c * jnp.linspace(-1, 1, o.teachers))
        return ballot, (draw, features, before, whitened)

    def learn(self, state: _State, notes: Any, votes: Array) -> _State:
        o = self.settings
        draw, features, before, whitened = notes
        labels = votes - votes.mean()
        labels = jnp.sign(labels) if o.hard else labels / o.teachers
        student = whitened @ labels / o.batch
        on = before > 0
        if o.rb:
            soft = features.weights @ draw.chances + features.bias
            on = jax.nn.sigmoid(1.7 * soft / (before - soft).std(1, keepdims=True).clip(1e-3))
        slope = features.weights.T @ (student[:, None] * on)
        forger = state.forger.climb(draw, slope, self.columns, self.optimiser)
        centre = state.centre + 0.1 * (draw.chances.mean(1, keepdims=True) - state.centre)
        return _State(
            forger, draw.rows, centre, state.step + 1, state.total + votes.mean() / o.teachers
        )


DEFAULT = PateGan()
PAPER = PateGan(noise=1000.0, hard=True, steps=1000)
