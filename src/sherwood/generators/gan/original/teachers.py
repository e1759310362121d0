"""Two kinds of teacher. Each kind trains all its teachers as one batched array."""

import numpy as np

from sherwood.arrays import Mask
from sherwood.generators.gan.original.layers import Dense, Singles, sigmoid

_MOST_NEWTON_STEPS = 20
_LAST_NEWTON_STEP = 0.2
"""Convergence is quadratic, so what is left after a step this small is far smaller."""


class Regressions:
    """Logistic regressions with a unit ridge, each fitted to its latest batch alone."""

    lessons = 1

    def __init__(self, teachers: int, features: int) -> None:
        self.weights = np.zeros((teachers, features + 1, 1), np.float32)
        self._ridge = np.eye(features + 1, dtype=np.float32)

    def learn(self, rows: Singles, labels: Singles) -> None:
        rows = np.concatenate([rows, np.ones_like(rows[..., :1])], axis=-1)
        across = rows.swapaxes(1, 2)
        # There is one best fit, so starting from the last one only shortens the way.
        for _ in range(_MOST_NEWTON_STEPS):
            chances = sigmoid(rows @ self.weights)
            slope = across @ (labels - chances) - self.weights
            curvature = across @ (rows * (chances * (1 - chances))) + self._ridge
            step = np.linalg.solve(curvature, slope)
            longest = np.abs(step).max(axis=1, keepdims=True)
            self.weights += step / np.maximum(longest, 1)
            if longest.max() < _LAST_NEWTON_STEP:
                return

    def votes(self, rows: Singles) -> Mask:
        """Whether each teacher takes each row for real."""
        return self.weights[:, :-1, 0] @ rows.T + self.weights[:, -1] > 0


class Networks:
    """Networks with one hidden layer, which take a few gradient steps in each round."""

    def __init__(self, network: Dense, lessons: int, rate: float) -> None:
        self._network, self.lessons, self._rate = network, lessons, rate

    def learn(self, rows: Singles, labels: Singles) -> None:
        self._network.learn(rows, labels, self._rate)

    def votes(self, rows: Singles) -> Mask:
        return self._network.run(rows)[-1][..., 0] > 0
