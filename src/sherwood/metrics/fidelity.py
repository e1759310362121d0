"""How far a synthetic table's single columns and pairs are from the real ones."""

import itertools
from collections.abc import Sequence

import numpy as np

from sherwood.arrays import Codes, Floats
from sherwood.encoding.domain import Domain, Marginal

_MOST_PAIRS = 300
_MOST_CELLS_IN_PAIR = 1_000_000


def pairs_to_compare(domain: Domain) -> tuple[tuple[int, int], ...]:
    """Return every pair of columns or, for a wide table, a fixed random choice of them."""
    pairs = [
        pair
        for pair in itertools.combinations(range(len(domain)), 2)
        if domain.cells(pair) <= _MOST_CELLS_IN_PAIR
    ]
    chosen = np.sort(np.random.default_rng(0).permutation(len(pairs))[:_MOST_PAIRS])
    return tuple(pairs[index] for index in chosen)


def distances(
    domain: Domain, real: Codes, synthetic: Codes, marginals: Sequence[Marginal]
) -> Floats:
    """Return the total variation distance on each marginal."""
    gaps = (
        domain.count(real, marginal) / len(real)
        - domain.count(synthetic, marginal) / len(synthetic)
        for marginal in marginals
    )
    return np.array([np.abs(gap).sum() / 2 for gap in gaps])
