"""The one adapter to mbi, whose mirror descent fits a graphical model to noisy counts.

Left to itself, mbi compiles its inference anew for each set of tables, which takes seconds. Here
it sees one padded vector, and calls back to a junction tree in NumPy for the marginals. So it
compiles once for each size of vector, and 32-bit JAX is enough: no JAX setting is changed.
"""

import functools
import warnings
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import jax
import numpy as np
from jax.experimental.buffer_callback import buffer_callback

from sherwood.arrays import Floats
from sherwood.models.junction import JunctionTree

with warnings.catch_warnings():
    warnings.filterwarnings("ignore", "JAX (is running in float32|persistent compilation cache)")
    import mbi

_CLIQUE = ("cell",)
_SHORTEST_VECTOR = 8_192
_STEPS = 50


class _Oracle:
    """mbi keys its compiled code on this object, so one serves every tree, in turn."""

    def serve(self, tree: JunctionTree) -> None:
        self._tree, self._weights, self._shares = tree, np.empty(0), np.empty(0)

    def __call__(self, potentials: Any, total: Any = 1, constraints: Sequence[Any] = ()) -> Any:
        return _vector(self._compiled(potentials[_CLIQUE].values))

    @functools.partial(jax.jit, static_argnums=0)
    def _compiled(self, weights: Any) -> Any:
        # jax.pure_callback would hang where XLA has one thread: it waits for another to copy.
        like = jax.ShapeDtypeStruct(weights.shape, weights.dtype)
        return buffer_callback(self._write_shares, like)(weights)

    def _write_shares(self, context: Any, output: Any, padded: Any) -> None:
        weights = np.asarray(padded)[: self._tree.parameters].astype(np.float64)
        # Each step starts by asking again for the point that the last one accepted.
        if not np.array_equal(weights, self._weights):
            self._weights, self._shares = weights, self._tree.shares(weights)
        np.asarray(output)[:] = _padded(self._shares, padded.shape[0])


_ORACLE = _Oracle()
_ESTIMATOR = mbi.estimation.MirrorDescent(marginal_oracle=_ORACLE)
# One thread makes fits take turns, and keeps Ctrl-C out of the callback, where XLA would garble it.
_THREAD = ThreadPoolExecutor(max_workers=1)


def fit_weights(tree: JunctionTree, shares: Floats, variances: Floats, start: Floats) -> Floats:
    """Move the tree's weights from `start` toward the least squared error over variance."""
    length = _SHORTEST_VECTOR
    while length < len(shares):
        length *= 4
    # Scaled so that a step of 1 would just correct the stiffest cell, were it alone.
    precisions = 1 / variances
    precisions /= (precisions * np.maximum(tree.shares(start), shares)).max()
    vectors = (_padded(vector, length) for vector in (start, shares, precisions))
    return _THREAD.submit(_descend, tree, *vectors).result()[: len(shares)]


def _descend(tree: JunctionTree, start: Any, shares: Any, precisions: Any) -> Floats:
    _ORACLE.serve(tree)
    with jax.enable_x64(False), jax.default_device("cpu"):
        weights = _vector(jax.numpy.asarray(start))
        loss = mbi.MarginalLossFn([_CLIQUE], _loss, (shares, precisions), lipschitz=4.0)
        model = _ESTIMATOR.estimate(weights.domain, loss, 1.0, iters=_STEPS, warm_start=weights)
        return np.asarray(jax.block_until_ready(model).potentials[_CLIQUE].values, np.float64)


def _loss(marginals: Any, data: Any) -> Any:
    shares, precisions = data
    return (precisions * (marginals[_CLIQUE].values - shares) ** 2).sum() / 2


def _vector(values: Any) -> Any:
    domain = mbi.Domain(_CLIQUE, values.shape)
    return mbi.CliqueVector(domain, [_CLIQUE], {_CLIQUE: mbi.Factor(domain, values)})


def _padded(values: Floats, length: int) -> Any:
    padded = np.zeros(length, dtype=np.float32)
    padded[: len(values)] = values
    return padded
