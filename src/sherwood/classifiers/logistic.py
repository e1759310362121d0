"""Logistic regression, plain and differentially private."""

import numpy as np

from sherwood.arrays import Floats, Ints, Mask
from sherwood.classifiers.design import Design
from sherwood.classifiers.solver import Problem, Solver, sigmoid, softmax
from sherwood.privacy.ledger import Ledger
from sherwood.privacy.noise import NoiseSource
from sherwood.privacy.objective import perturb

_PLAIN_TOLERANCE = 1e-3
_PRIVATE_TOLERANCE = 1e-5
"""Tighter, since the proof of privacy assumes the exact minimiser."""


class Logistic:
    """The model of scikit-learn's default `LogisticRegression`: C = 1 and a free intercept."""

    def __init__(self) -> None:
        self._solver = Solver()

    def weights(self, train: Design, labels: Ints, classes: Ints) -> Floats:
        problem = Problem(
            design=train,
            labels=_indicators(labels, classes),
            link=sigmoid if len(classes) == 2 else softmax,
            penalties=np.append(np.ones(train.width - 1), 0.0),
            tolerance=_PLAIN_TOLERANCE,
        )
        return self._solver.solve(problem)

    def predict(self, train: Design, labels: Ints, test: Design) -> Ints:
        classes = np.flatnonzero(np.bincount(labels))
        return classes[_best(test.times(self.weights(train, labels, classes)))]


class PrivateLogistic:
    """Objective perturbation, each class against the rest. The classes are the schema's."""

    def __init__(self, train: Design, labels: Ints, classes: int) -> None:
        self._train, self._labels = train, _indicators(labels, np.arange(classes))
        self._solver = Solver()

    def weights(self, ledger: Ledger, noise: NoiseSource) -> Floats:
        train = self._train
        perturbation = perturb(
            ledger,
            noise,
            weights=train.width,
            problems=self._labels.shape[1],
            row_norm=train.row_norm,
        )
        problem = Problem(
            design=train,
            labels=self._labels,
            link=sigmoid,
            penalties=np.full(train.width, perturbation.penalty),
            tilt=perturbation.tilt,
            tolerance=_PRIVATE_TOLERANCE,
        )
        return self._solver.solve(problem)

    def predict(self, ledger: Ledger, noise: NoiseSource, test: Design) -> Ints:
        return _best(test.times(self.weights(ledger, noise)))


def _indicators(labels: Ints, classes: Ints) -> Mask:
    """Two classes need one column of weights; more need one each."""
    return labels[:, None] == (classes[1:] if len(classes) == 2 else classes)


def _best(scores: Floats) -> Ints:
    return (scores[:, 0] > 0).astype(np.int64) if scores.shape[1] == 1 else scores.argmax(axis=1)
