"""The options that both GANs have, and how they bend to a wide table."""

import math
from dataclasses import dataclass

from sherwood.encoding.domain import Domain
from sherwood.errors import SettingsError
from sherwood.generators.settings import require_range
from sherwood.limits import MOST_BINS

_NARROW_CODES = 200
_COMMON_CODES = 50
_MOST_CODES = 20_000
_MOST_WEIGHTS_IN_LAYER = 200_000
_NARROWEST_LAYER = 32


@dataclass(frozen=True, kw_only=True)
class GanSettings:
    bins: int = 10
    steps: int | None = None
    """The most private steps. By default, a number that suits the table's width."""
    noise: float | None = None
    """The most noise in a step: training stops when the budget is gone. By default, no limit."""
    batch: int = 256
    inputs: int = 32
    """The generator's random inputs."""
    width: int = 128
    """The generator's hidden units."""
    rate: float
    """The generator's learning rate."""
    as_published: bool = False
    """Use equal bins, and add up epsilons step by step, as the study does."""

    def __post_init__(self) -> None:
        require_range(self, "bins", 2, MOST_BINS)
        require_range(self, "batch", 2, 4096)
        require_range(self, "inputs", 1, 1024)
        require_range(self, "width", 1, 4096)
        require_range(self, "rate", 1e-6, 1)
        if self.steps is not None:
            require_range(self, "steps", 1, 200_000)
        if self.noise is not None:
            require_range(self, "noise", 0.1, 1e6)


def stretch(domain: Domain) -> float:
    """A wide table's steps are slow, so it does this many times less in them."""
    codes = sum(domain.sizes)
    if codes > _MOST_CODES:
        raise SettingsError(
            f"The columns have {codes:,} categories and bins in all, and a GAN takes at most "
            f"{_MOST_CODES:,}. Leave out the columns with the most, or use the privbayes generator."
        )
    return math.sqrt(max(1, codes / _NARROW_CODES))


def stride(domain: Domain) -> float:
    """It takes longer steps too, though not for a long tail of codes, whose slopes are noisy."""
    return math.sqrt(max(1, sum(min(size, _COMMON_CODES) for size in domain.sizes) / _NARROW_CODES))


def fitting_width(width: int, domain: Domain) -> int:
    """Narrow a hidden layer where the table is wide: each weight costs time, and takes noise."""
    return min(width, max(_NARROWEST_LAYER, _MOST_WEIGHTS_IN_LAYER // sum(domain.sizes)))
