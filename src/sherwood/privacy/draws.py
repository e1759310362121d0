"""Floating-point draws from a source's stream of words, for noise that is needed in bulk."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sherwood.arrays import Ints
from sherwood.privacy.noise import NoiseSource

_GAPS_AT_ONCE = 1 << 14


def gaussian(noise: NoiseSource, count: int) -> NDArray[np.float32]:
    """Box and Muller's method. The radius takes 64 bits, so the tails reach 9.4 deviations."""
    pairs = (count + 1) // 2
    radius = np.sqrt(-2 * np.log(_uniform(noise, pairs, np.float32)))
    angle = noise.words(pairs).view(np.int32).astype(np.float32) * np.float32(np.pi / 2**31)
    return np.concatenate([radius * np.cos(angle), radius * np.sin(angle)])[:count]


def laplace(noise: NoiseSource, count: int) -> NDArray[np.float32]:
    """The difference of two exponentials, each of which reaches 44 scales."""
    return np.log(_uniform(noise, count) / _uniform(noise, count)).astype(np.float32)


def poisson_batches(noise: NoiseSource, rows: int, steps: int, rate: float) -> list[Ints]:
    """Put each row in each step's batch with probability `rate`, independently.

    The gaps between the hits in a run of such trials are geometric. The trials run row by row,
    so a row added at the end leaves every other row in the same batches.
    """
    log_miss = math.log1p(-rate) if rate < 1 else -math.inf
    hits = [np.array([-1])]
    while hits[-1][-1] < rows * steps:
        misses = (np.log(_uniform(noise, _GAPS_AT_ONCE)) / log_miss).astype(np.int64)
        hits.append(hits[-1][-1] + np.cumsum(misses + 1))
    trials = np.concatenate(hits)[1:]
    row, step = np.divmod(trials[trials < rows * steps], max(steps, 1))
    return split_by(step, steps, row)


def assign(noise: NoiseSource, rows: int, parts: int) -> Ints:
    """Give each row a part, from a word of its own: no row has a say in another's."""
    return (noise.words(rows) % parts).astype(np.int32)


def split_by(part: Ints, parts: int, items: Ints) -> list[Ints]:
    """List each part's items, in their order."""
    # Narrow keys get NumPy's radix sort.
    order = np.argsort(part.astype(np.min_scalar_type(parts)), kind="stable")
    return np.split(items[order], np.cumsum(np.bincount(part, minlength=parts))[:-1])


def _uniform(noise: NoiseSource, count: int, kind: type = np.float64) -> NDArray[Any]:
    """In (0, 1]. Floats are dense near 0, which is where a logarithm makes the tail."""
    words: NDArray[Any] = noise.words(2 * count).astype(kind)
    low, high = words[:count], words[count:]
    return (high + (low + 0.5) * 2.0**-32) * 2.0**-32
