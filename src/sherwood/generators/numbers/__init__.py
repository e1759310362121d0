"""Learn each number's encoding from noisy counts. docs/derivations/mechanisms.md has the method."""

from sherwood.generators.numbers.learning import learn_codec

__all__ = ["learn_codec"]
