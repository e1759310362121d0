"""Small dense networks with their gradients written out, and RMSProp."""

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

Singles: TypeAlias = NDArray[np.float32]

_DECAY = 0.9
_FLOOR = 1e-8


def sigmoid(logits: Singles) -> Singles:
    return 0.5 + 0.5 * np.tanh(0.5 * logits)


class Dense:
    """Maps rows to logits. With `copies`, that many networks run as one batched array."""

    def __init__(
        self,
        widths: Sequence[int],
        bend: Literal["tanh", "relu"],
        rng: np.random.Generator,
        copies: tuple[int, ...] = (),
    ) -> None:
        shapes = [(*copies, n, out) for into, out in pairwise(widths) for n in (into, 1)]
        ends = np.cumsum([math.prod(shape) for shape in shapes])
        # Every layer is a view of one flat array, so that a step is a few operations in all.
        self.weights, self._slopes, self._squares = np.zeros((3, ends[-1]), np.float32)
        self.layers, self._layer_slopes = (
            [part.reshape(shape) for part, shape in zip(np.split(flat, ends), shapes, strict=False)]
            for flat in (self.weights, self._slopes)
        )
        self._bend = bend
        for matrix in self.layers[::2]:
            matrix[:] = rng.standard_normal(matrix.shape) * math.sqrt(2 / matrix.shape[-2])

    def run(self, rows: Singles) -> list[Singles]:
        return run(self.layers, self._bend, rows)

    def slope(self, trace: Sequence[Singles], pull: Singles) -> Singles:
        """Carry a slope in the logits back to the weights, and return it in the first layer."""
        for depth in reversed(range(len(trace) - 1)):
            below = trace[depth]
            np.matmul(below.swapaxes(-1, -2), pull, out=self._layer_slopes[2 * depth])
            pull.sum(axis=-2, keepdims=True, out=self._layer_slopes[2 * depth + 1])
            if depth:
                pull = pull @ self.layers[2 * depth].swapaxes(-1, -2)
                pull *= 1 - below * below if self._bend == "tanh" else below > 0
        return pull

    def climb(self, trace: Sequence[Singles], pull: Singles, rate: float) -> None:
        self.slope(trace, pull)
        self._squares += (1 - _DECAY) * (self._slopes * self._slopes + _FLOOR**2 - self._squares)
        self.weights += rate * self._slopes / np.sqrt(self._squares)

    def learn(self, rows: Singles, labels: Singles, rate: float) -> None:
        """Take one step down the cross-entropy."""
        trace = self.run(rows)
        self.climb(trace, (labels - sigmoid(trace[-1])) / rows.shape[-2], rate)


def run(layers: Sequence[Singles], bend: str, rows: Singles) -> list[Singles]:
    """Return the rows, each hidden layer, and the logits."""
    trace = [rows]
    for matrix, bias in zip(layers[::2], layers[1::2], strict=True):
        out = trace[-1] @ matrix
        out += bias
        if len(trace) < len(layers) // 2:
            out = np.tanh(out, out=out) if bend == "tanh" else np.maximum(out, 0, out=out)
        trace.append(out)
    return trace
