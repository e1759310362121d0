"""Bound what one person can add to a table. Each person's rows are judged by themselves."""

import math

import numpy as np

from sherwood.arrays import Ints, Mask
from sherwood.privacy.costs import Laplace, Pure
from sherwood.privacy.ledger import Ledger
from sherwood.privacy.noise import NoiseSource
from sherwood.privacy.plan import ROWS_PER_PERSON

MOST_ROWS_PER_PERSON = 1000

_CHOICES = (1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64, 100, 150, 250, 400, 600, MOST_ROWS_PER_PERSON)
_TABLES_PER_COLUMN = 3
_CELLS_THAT_MATTER = 10
_CLEAR = 3
"""Deviations by which a noisy number of people must stand above 0."""


def kept_rows(people: Ints, most: int, noise: NoiseSource | None) -> Mask:
    """Mark up to `most` rows of each person: their first or, given noise, a random choice.

    A row that names nobody could be anyone's, so it goes.
    """
    turns = np.arange(len(people)) if noise is None else noise.words(len(people))
    order = np.lexsort([turns, people])
    ranked = people[order]
    kept = np.empty(len(people), dtype=bool)
    kept[order] = np.arange(len(people)) - np.searchsorted(ranked, ranked) < most
    return kept & (people >= 0)


def choose_rows_per_person(people: Ints, columns: int, ledger: Ledger, noise: NoiseSource) -> int:
    """Keep more rows while the people who have more outnumber the noise that one more adds.

    The people are counted by how many rows they have, so one person moves one count by 1.
    """
    epsilon = ROWS_PER_PERSON * ledger.budget.epsilon
    ledger.prepay("Choose how many rows to keep for each person", Pure(epsilon, Laplace.name))
    sizes = np.bincount(people[people >= 0])
    spans = np.searchsorted(_CHOICES[:-1], sizes[sizes > 0])
    cost = Laplace(1 / epsilon)
    counts = noise.add(np.bincount(spans, minlength=len(_CHOICES)), cost)[1:]
    have_more = np.cumsum(counts[::-1])[::-1]
    added = _CELLS_THAT_MATTER * ledger.counting(1, _TABLES_PER_COLUMN * columns).deviation
    enough = have_more <= max(added, _CLEAR * cost.deviation * math.sqrt(len(counts)))
    return _CHOICES[int(np.argmax([*enough, True]))]
