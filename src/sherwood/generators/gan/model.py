"""A trained generator network. It loads and samples without JAX."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, Generic, NamedTuple, Self, TypeVar

import numpy as np
from numpy.typing import NDArray

from sherwood.arrays import Codes, State, empty_codes
from sherwood.encoding.domain import Domain

LATENT_BOUND = math.sqrt(3)
"""The network's inputs are uniform within this bound, which gives them variance 1."""

# Within this bound a softmax needs no shift to stay finite.
_LOGIT_BOUND = 30.0
# With the hidden units centred, shares are learnt by the bias and dependence by the weights.
# Otherwise every weight pushes on the shares at once, and they swing before dependence is learnt.
_MEAN_ACTIVATION = 0.4
_BIAS_GAIN = 20.0
_MOST_CELLS_AT_ONCE = 1 << 20
_LARGEST_WEIGHT = 1e6

Matrix = TypeVar("Matrix")


class Network(NamedTuple, Generic[Matrix]):
    """Maps a batch of inputs, one in each column, to a logit for each code of each column."""

    inner: Matrix
    inner_bias: Matrix
    outer: Matrix
    outer_bias: Matrix

    def hidden(self: "Network[Any]", inputs: Any) -> Any:
        before = self.inner @ inputs + self.inner_bias
        return before * (before > 0) - _MEAN_ACTIVATION

    def logits(self: "Network[Any]", hidden: Any) -> Any:
        logits = self.outer @ hidden + _BIAS_GAIN * self.outer_bias
        return logits.clip(-_LOGIT_BOUND, _LOGIT_BOUND)

    def is_sound(self: "Network[Any]") -> bool:
        return all(bool((np.abs(layer) < _LARGEST_WEIGHT).all()) for layer in self)


class GanModel:
    def __init__(
        self,
        domain: Domain,
        network: Network[NDArray[np.float32]],
        history: Mapping[str, Sequence[float]],
    ) -> None:
        self.domain, self.network = domain, network
        self.history = {name: list(figures) for name, figures in history.items()}
        """Figures along the training, each worked out from noisy answers alone."""

    def sample(self, rows: int, rng: np.random.Generator) -> Codes:
        codes = empty_codes(rows, len(self.domain))
        at_once = max(256, _MOST_CELLS_AT_ONCE // max(self.network.outer.shape))
        for start in range(0, rows, at_once):
            self._fill(codes[start : start + at_once], rng)
        return codes

    def _fill(self, codes: Codes, rng: np.random.Generator) -> None:
        shape = (self.network.inner.shape[1], len(codes))
        hidden = self.network.hidden(rng.uniform(-LATENT_BOUND, LATENT_BOUND, shape))
        # In double precision, the order in which threads add up is too slight to move a draw.
        odds = np.exp(self.network.logits(hidden))
        for column, block in enumerate(np.split(odds, np.cumsum(self.domain.sizes)[:-1])):
            ladder = np.cumsum(block, axis=0)
            codes[:, column] = (ladder[:-1] <= rng.random(len(codes)) * ladder[-1]).sum(axis=0)

    def state(self) -> State:
        return {"history": self.history}, self.network._asdict()

    @classmethod
    def from_state(
        cls, domain: Domain, settings: Mapping[str, Any], arrays: Mapping[str, NDArray[Any]]
    ) -> Self:
        if set(arrays) != set(Network._fields):
            raise ValueError("the network does not have a generator's layers")
        network = Network(**arrays)
        if any(layer.ndim != 2 or layer.dtype != np.float32 or not layer.size for layer in network):
            raise ValueError("a layer is not a matrix of 32-bit floats")
        width, lines = len(network.inner), sum(domain.sizes)
        if [layer.shape for layer in network[1:]] != [(width, 1), (lines, width), (lines, 1)]:
            raise ValueError("the network does not match the columns")
        if not network.is_sound():
            raise ValueError("a weight is not a number of a usable size")
        history = settings.get("history")
        if not isinstance(history, dict) or not all(map(_is_series, history.values())):
            raise ValueError("the training history is not lists of numbers")
        return cls(domain, network, history)


def _is_series(figures: object) -> bool:
    return isinstance(figures, list) and all(isinstance(x, int | float) for x in figures)
