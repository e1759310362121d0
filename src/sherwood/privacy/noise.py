"""The two sources of noise: secret for a release, seeded for an audit.

They draw from the same distributions. A scale of 0 means no DP, and only a seeded source takes it.
"""

import ssl
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

from sherwood.arrays import Floats, Ints
from sherwood.errors import BudgetError
from sherwood.privacy.costs import Exponential, Gaussian, Laplace, Pure

PARTS = 1024
"""The whole parts that a row's fraction is counted in, so that its noise is exact too."""
_DRAWS_IN_CACHE = 1 << 13

Mechanism: TypeAlias = Literal["laplace", "gaussian", "permute-and-flip", "exponential"]

Tap: TypeAlias = Callable[[str, Any, float, Any], Any]
"""Given (mechanism, exact input, scale, output), returns the output to use in its place."""


class NoiseSource(ABC):
    public: np.random.Generator
    """For choices that need no secrecy, such as a network's first weights. Never for noise."""

    tap: Tap | None = None
    """Lets a privacy check record every mechanism's call, and freeze its output."""

    def add(self, counts: Ints, cost: Gaussian | Laplace) -> Ints:
        """Add the noise that was paid for."""
        return (self.gaussian if isinstance(cost, Gaussian) else self.laplace)(counts, cost.scale)

    def add_to_parts(self, parts: Ints, cost: Gaussian | Laplace) -> Floats:
        """Like `add`, for sums that one row moves by up to PARTS. The result is in wholes."""
        mechanism: Mechanism = "gaussian" if isinstance(cost, Gaussian) else "laplace"
        noisy: Floats = self._draw(mechanism, parts, PARTS * cost.scale) / PARTS
        return noisy if self.tap is None else self.tap(mechanism, parts / PARTS, cost.scale, noisy)

    def choose(self, scores: Floats, sensitivity: float, cost: Exponential | Pure) -> int:
        """Make the choice that was paid for, among scores that one row moves by `sensitivity`."""
        pick = self.exponential if isinstance(cost, Exponential) else self.permute_and_flip
        return pick(scores, 2 * sensitivity / cost.epsilon)

    def threshold(self, counts: dict[Any, int], scale: float, needed: int) -> dict[Any, int]:
        """Add Gaussian noise, and keep the keys whose counts then reach `needed`."""
        noisy = self._draw("gaussian", np.array([*counts.values(), 0], dtype=np.int64), scale)
        kept = {key: n for key, n in zip(counts, noisy.tolist(), strict=False) if n >= needed}
        # The number of keys is private, so a check must see them by name and not as an array.
        return kept if self.tap is None else dict(self.tap("threshold", counts, scale, kept))

    def laplace(self, counts: Ints, scale: float) -> Ints:
        """Add integer noise with probabilities proportional to exp(-|x| / scale)."""
        return self._run("laplace", counts, scale)

    def gaussian(self, counts: Ints, scale: float) -> Ints:
        """Add integer noise with probabilities proportional to exp(-x^2 / (2 scale^2))."""
        return self._run("gaussian", counts, scale)

    def permute_and_flip(self, scores: Floats, scale: float) -> int:
        """Pick the best score after exponential noise: 2 sensitivity / scale in pure DP."""
        return int(self._run("permute-and-flip", scores, scale))

    def exponential(self, scores: Floats, scale: float) -> int:
        """Pick a score with probability proportional to exp(score / scale)."""
        return int(self._run("exponential", scores, scale))

    def words(self, count: int) -> NDArray[np.uint32]:
        """Return uniform 32-bit words, for draws too many for the exact samplers."""
        return np.frombuffer(self._bytes(4 * count), dtype=np.uint32)

    def _run(self, mechanism: Mechanism, exact: Any, scale: float) -> Any:
        output = self._draw(mechanism, exact, scale)
        return output if self.tap is None else self.tap(mechanism, exact, scale, output)

    @abstractmethod
    def _draw(self, mechanism: Mechanism, exact: Any, scale: float) -> Any: ...

    @abstractmethod
    def _bytes(self, count: int) -> bytes: ...


class SecretNoise(NoiseSource):
    """OpenDP's exact samplers and OpenSSL's stream, both keyed by the operating system."""

    def __init__(self) -> None:
        self.public = np.random.default_rng()

    def _draw(self, mechanism: Mechanism, exact: Any, scale: float) -> Any:
        # opendp.prelude would import scikit-learn and JAX, which takes seconds.
        from opendp import domains, measurements, measures, metrics, mod

        if not scale > 0:
            raise BudgetError("A release cannot be made without noise. Use a finite epsilon.")
        mod.enable_features("contrib")
        if mechanism in ("laplace", "gaussian"):
            make, distance = {
                "laplace": (measurements.make_laplace, metrics.l1_distance),
                "gaussian": (measurements.make_gaussian, metrics.l2_distance),
            }[mechanism]
            integers = domains.vector_domain(domains.atom_domain(T="i64"))
            add_noise = make(integers, distance(T="i64"), scale=float(scale))
            noisy = add_noise(np.array(exact, dtype=np.int64).ravel())
            return np.array(noisy, dtype=np.int64).reshape(exact.shape)
        # OpenDP picks its sampler by the measure: permute-and-flip if pure, Gumbel under zCDP.
        pure = mechanism == "permute-and-flip"
        pick = measurements.make_noisy_max(
            domains.vector_domain(domains.atom_domain(T=float, nan=False)),
            metrics.linf_distance(T=float),
            measures.max_divergence() if pure else measures.zero_concentrated_divergence(),
            scale=float(scale),
        )
        return pick(np.array(exact, dtype=np.float64))

    def _bytes(self, count: int) -> bytes:
        return ssl.RAND_bytes(count)


class SeededNoise(NoiseSource):
    """Fast and repeatable, so not private: whoever knows the seed can take the noise off."""

    def __init__(self, seed: int | np.random.SeedSequence) -> None:
        self._rng, self.public = np.random.default_rng(seed).spawn(2)

    def _draw(self, mechanism: Mechanism, exact: Any, scale: float) -> Any:
        if mechanism == "permute-and-flip":
            return np.argmax(exact + scale * self._rng.standard_exponential(len(exact)))
        if mechanism == "exponential":
            return np.argmax(exact + scale * self._rng.gumbel(size=len(exact)))
        draw = self._discrete_laplace if mechanism == "laplace" else self._discrete_gaussian
        noisy = np.array(exact, dtype=np.int64).ravel()
        for start in range(0, len(noisy) if scale else 0, _DRAWS_IN_CACHE):
            block = noisy[start : start + _DRAWS_IN_CACHE]
            block += draw(scale, len(block))
        return noisy.reshape(exact.shape)

    def _discrete_laplace(self, scale: float, size: int) -> Ints:
        # With q = exp(-1 / scale), the size is k or more with chance 2 q^k / (1 + q), for k > 0.
        signed = self._rng.random(size) - (0.5 - 2.0**-54)
        sizes = -scale * np.log(np.abs(signed) * (1 + np.exp(-1 / scale)))
        return np.copysign(sizes, signed).astype(np.int64)

    def _discrete_gaussian(self, scale: float, size: int) -> Ints:
        """Sample by rejection, as in Canonne, Kamath and Steinke (2020), algorithm 3."""
        width = np.floor(scale) + 1
        draws = np.empty(0, dtype=np.int64)
        while len(draws) < size:
            tries = self._discrete_laplace(width, 2 * (size - len(draws)) + 8)
            chance = np.exp(-((np.abs(tries) - scale**2 / width) ** 2) / (2 * scale**2))
            draws = np.concatenate([draws, tries[self._rng.random(len(tries)) < chance]])
        return draws[:size]

    def _bytes(self, count: int) -> bytes:
        return self._rng.bit_generator.random_raw(count // 8 + 1).tobytes()[:count]
