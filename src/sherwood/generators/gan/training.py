"""Follows a GAN's training to its end: warnings, progress, history, and the model."""

import math
from collections.abc import Iterable
from typing import Any

import jax
import numpy as np

from sherwood.encoding.domain import Domain
from sherwood.errors import FitError, warn
from sherwood.generators.base import FitContext
from sherwood.generators.gan.model import GanModel, Network
from sherwood.privacy.table import PrivateTable

_HISTORY_POINTS = 50
_FEWEST_USEFUL_UPDATES = 30


def warn_if_starved(private: PrivateTable, least: float, updates: int, wanted: int) -> None:
    """Warn if rows times epsilon is under `least`, or the budget cut the updates to a handful."""
    swamped = private.noisy_rows() * private.ledger.epsilon_left < least
    if swamped or updates < min(wanted, _FEWEST_USEFUL_UPDATES):
        warn(
            "The budget buys the GAN almost no training on a table of this size, so its rows will "
            "be mostly noise. Raise epsilon, or use a generator that is not a GAN."
        )


def follow(
    first: Any,
    later: Iterable[tuple[int, Any]],
    steps: int,
    figure: str,
    domain: Domain,
    context: FitContext,
) -> GanModel:
    """A state has a `generator`, and the `total` of `figure` over the steps so far."""
    history: dict[str, list[float]] = {"step": [], figure: []}
    state, noted, noted_total = first, 0, 0.0
    # Another generator in this process may have turned on 64-bit JAX.
    with jax.enable_x64(False):
        for done, state in later:
            total = float(state.total)
            if not math.isfinite(total):
                raise _diverged()
            if done == steps or done - noted >= steps / _HISTORY_POINTS:
                history["step"].append(done)
                history[figure].append((total - noted_total) / (done - noted))
                noted, noted_total = done, total
                context.progress(done / steps)
    network = Network(*map(np.array, state.generator.average))
    if not network.is_sound():
        raise _diverged()
    return GanModel(domain, network, history)


def _diverged() -> FitError:
    return FitError("The GAN's training diverged. Lower its rate option, or use another generator.")
