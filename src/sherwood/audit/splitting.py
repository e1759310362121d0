"""Choose rows: for the test set, and for an imbalance."""

from collections.abc import Sequence

import numpy as np

from sherwood.arrays import Ints, Mask
from sherwood.errors import SettingsError

TEST_SHARE = 0.25
_SHARE_TOLERANCE = 0.1


def held_out(strata: Sequence[Ints], people: Ints | None, rng: np.random.Generator) -> Mask:
    """Mark a stratified test set, keeping each person's rows on one side.

    Each stratum is nested in those before it, and gives its share of rows to within one.
    """
    if people is not None:
        _, first_rows, person = np.unique(people, return_index=True, return_inverse=True)
        return held_out([stratum[first_rows] for stratum in strata], None, rng)[person]
    order = np.lexsort([rng.random(len(strata[0])), *reversed(strata)])
    marks = np.zeros(len(order), dtype=bool)
    marks[order] = np.diff(np.floor(np.arange(len(order) + 1) * TEST_SHARE + 0.5)) > 0
    return marks


def take(cells: Ints, quotas: Ints, rng: np.random.Generator) -> Mask:
    """Mark `quotas[cell]` random rows of each cell."""
    order = np.lexsort([rng.random(len(cells)), cells])
    in_order = cells[order]
    marks = np.zeros(len(cells), dtype=bool)
    marks[order] = np.arange(len(cells)) - np.searchsorted(in_order, in_order) < quotas[in_order]
    return marks


def balanced(sizes: Ints, present: Mask) -> Ints:
    """Return the rows that each group can give to every class that is present."""
    return sizes[:, present].min(axis=1)


def resized(sizes: Ints, minority: int, share: float, name: str) -> Ints:
    """Shrink the minority until it has this share or, if it has less, everyone else."""
    is_minority = np.arange(len(sizes)) == minority
    few, rest = sizes[minority], sizes[~is_minority].sum()
    wanted = rest * share / (1 - share)
    if wanted <= few:
        kept = np.where(is_minority, round(wanted), sizes)
    else:
        kept = np.where(is_minority, few, np.rint(sizes * few / wanted)).astype(np.int64)
    if not (kept[minority] and abs(kept[minority] / kept.sum() / share - 1) <= _SHARE_TOLERANCE):
        raise SettingsError(
            f"The training rows cannot give {name!r} a share of {share:g}: too few rows would "
            "be left. Use a larger --imbalance or more rows, or name another group with --minority."
        )
    return kept
