"""What conditions mean for a coded table: where its bins must break, and which cells are empty."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from sherwood.arrays import Mask
from sherwood.encoding.codec import Codec
from sherwood.encoding.domain import Marginal
from sherwood.rules.spans import is_truth, span, stretches
from sherwood.rules.tree import FALSE, Node
from sherwood.schema.columns import Column, Numeric

_MOST_CELLS = 250_000
_MOST_CUTS = 64


def cuts(clauses: Iterable[Node], columns: Sequence[Column]) -> dict[int, list[float]]:
    """Return, for each numeric column, the values at which a test of it alone changes."""
    found: dict[int, set[float]] = defaultdict(set)
    for test in dict.fromkeys(test for clause in clauses for test in _tests_of_one(clause)):
        (at,) = test.columns
        column = columns[at]
        if isinstance(column, Numeric) and (changes := stretches(test, column)):
            together = found[at].union(changes[0][1:].tolist())
            if len(together) <= _MOST_CUTS:
                found[at] = together
    return {at: sorted(values) for at, values in found.items() if values}


def _tests_of_one(node: Node) -> Iterator[Node]:
    if len(node.columns) == 1 and is_truth(node):
        yield node
    else:
        for arg in node.args:
            yield from _tests_of_one(arg)


def forbidden(clauses: Iterable[Node], codec: Codec) -> dict[Marginal, Mask]:
    """Return the cells in which a clause is surely false, for all tables that are not too large."""
    tables: dict[Marginal, Mask] = {}
    for clause in clauses:
        marginal = tuple(sorted(clause.columns))
        if not marginal or codec.domain.cells(marginal) > _MOST_CELLS:
            continue
        ranges = [codec.ranges(at) for at in marginal]
        lows, highs = (
            np.meshgrid(*ends, indexing="ij", sparse=True) for ends in zip(*ranges, strict=True)
        )
        _, best = span(clause, dict(zip(marginal, zip(lows, highs, strict=True), strict=True)))
        false = np.broadcast_to(best == FALSE, codec.domain.shape(marginal))
        if false.any():
            tables[marginal] = false | tables.get(marginal, False)
    return tables


def allowed(demands: Sequence[Node], codec: Codec) -> dict[int, Mask]:
    """Return the codes that a row which meets the demands may have, where that is not all."""
    masks: dict[int, Mask] = {}
    for marginal, false in forbidden(demands, codec).items():
        for axis, at in enumerate(marginal):
            possible = ~np.moveaxis(false, axis, 0).reshape(false.shape[axis], -1).all(axis=1)
            masks[at] = np.asarray(possible & masks.get(at, True))
    return {at: mask for at, mask in masks.items() if not mask.all()}
