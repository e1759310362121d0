"""Fit a graphical model to noisy counts, by mirror descent with momentum."""

import numpy as np

from sherwood.arrays import Floats
from sherwood.models.junction import JunctionTree

_STEPS = 30
_SPEED_UP = 1.05


def fit_weights(tree: JunctionTree, shares: Floats, variances: Floats, start: Floats) -> Floats:
    """Move the tree's weights from `start` toward the least squared error over variance."""
    fitted = tree.shares(start)
    # Scaled so that a step of 1 would just correct the stiffest cell, were it alone.
    precisions = 1 / variances
    precisions /= (precisions * np.maximum(fitted, shares)).max()
    weights, velocity, step, run = start, np.zeros(len(start)), 0.25, 0
    slope = precisions * (fitted - shares)
    loss = slope @ (fitted - shares)
    for _ in range(_STEPS):
        velocity = run / (run + 3) * velocity - step * slope
        errors = tree.shares(weights + velocity) - shares
        if (new_loss := precisions @ errors**2) <= loss:
            weights, slope, loss = weights + velocity, precisions * errors, new_loss
            step, run = step * _SPEED_UP, run + 1
        else:
            step, run = step / 2, 0
    return weights
