"""What each mechanism costs in Renyi divergence. Order inf is pure DP, where a cost is an epsilon.

docs/derivations/mechanisms.md derives each price.
"""

import functools
import math
from dataclasses import dataclass
from typing import ClassVar, TypeAlias


@dataclass(frozen=True)
class Gaussian:
    """Noise on some tables of counts, in each of which one row moves one cell by 1."""

    name: ClassVar[str] = "discrete Gaussian"
    scale: float
    tables: int = 1

    @classmethod
    def costing(cls, divergence: float, order: float, tables: int = 1) -> "Gaussian":
        return cls(math.sqrt(order * tables / (2 * divergence)), tables)

    @property
    def deviation(self) -> float:
        return self.scale

    def at(self, order: float) -> float:
        return order * self.tables / (2 * self.scale**2)


@dataclass(frozen=True)
class Laplace:
    name: ClassVar[str] = "discrete Laplace"
    scale: float
    tables: int = 1

    @classmethod
    def costing(cls, divergence: float, order: float, tables: int = 1) -> "Laplace":
        return cls(1 / _epsilon_costing(divergence / tables, order), tables)

    @property
    def deviation(self) -> float:
        return math.sqrt(2) * self.scale

    def at(self, order: float) -> float:
        return self.tables * _pure_divergence(1 / self.scale, order)


@dataclass(frozen=True)
class Threshold:
    """Gaussian noise on counts whose keys are unknown, of which only the large ones come out."""

    name: ClassVar[str] = "discrete Gaussian with a threshold"
    scale: float

    def at(self, order: float) -> float:
        return Gaussian(self.scale).at(order)


@dataclass(frozen=True)
class Exponential:
    name: ClassVar[str] = "exponential mechanism"
    epsilon: float

    @classmethod
    def costing(cls, divergence: float, order: float) -> "Exponential":
        return cls(math.sqrt(8 * divergence / order))

    def at(self, order: float) -> float:
        return order * self.epsilon**2 / 8


@dataclass(frozen=True)
class Pure:
    """Any mechanism that is epsilon-DP."""

    epsilon: float
    name: str = "permute-and-flip"

    @classmethod
    def costing(cls, divergence: float, order: float) -> "Pure":
        return cls(_epsilon_costing(divergence, order))

    def at(self, order: float) -> float:
        return _pure_divergence(self.epsilon, order)


@dataclass(frozen=True)
class Steps:
    """A run of training that the accountant has fitted into `divergence`, at the ledger's order."""

    divergence: float
    name: str

    def at(self, order: float) -> float:
        return self.divergence


Cost: TypeAlias = Gaussian | Laplace | Threshold | Exponential | Pure | Steps


def _pure_divergence(epsilon: float, order: float) -> float:
    """Randomised response's divergence, the most that any epsilon-DP mechanism has."""
    if order == math.inf:
        return epsilon
    return (_log_cosh((order - 0.5) * epsilon) - _log_cosh(epsilon / 2)) / (order - 1)


def _log_cosh(x: float) -> float:
    if x < 1:
        return math.log1p(2 * math.sinh(x / 2) ** 2)
    return x - math.log(2) + math.log1p(math.exp(-2 * x))


@functools.lru_cache(maxsize=4096)
def _epsilon_costing(divergence: float, order: float) -> float:
    """Bisect, and keep the end that is within the price."""
    if math.inf in (order, divergence):
        return divergence
    low, high = divergence, 2 * divergence + math.sqrt(divergence) + 1
    while _pure_divergence(high, order) < divergence:
        high *= 2
    for _ in range(60):
        middle = math.sqrt(low * high)
        low, high = (
            (middle, high) if _pure_divergence(middle, order) <= divergence else (low, middle)
        )
    return low
