"""Synthetic rows that equal a row which is unique in the real table."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import special

from sherwood.arrays import Ints, Mask, Values

_MIXER = np.uint64(0x9E3779B97F4A7C15)


@dataclass(frozen=True, kw_only=True)
class CopyScore:
    rows: int
    copies: int
    real_rows: int
    real_copies: int
    """Real rows with exactly one twin: left out, each would equal a unique row of the rest."""

    @property
    def excess(self) -> float:
        """The share of copies beyond what real rows give one another. NaN without rows."""
        if not self.rows or not self.real_rows:
            return np.nan
        return self.copies / self.rows - self.real_copies / self.real_rows

    def bounds(self, risk: float = 0.05) -> tuple[float, float]:
        """Bound `excess`, from exact bounds on its two shares."""
        if not self.rows or not self.real_rows:
            return -1.0, 1.0
        # Twins come two at a time, and a unique row can be drawn twice: each halves the evidence.
        below, above = _margins(self.copies / 2, self.rows / 2, risk)
        real_below, real_above = _margins(self.real_copies / 2, self.real_rows / 2, risk)
        return (
            self.excess - float(np.hypot(below, real_above)),
            self.excess + float(np.hypot(above, real_below)),
        )


class Copies:
    def __init__(self, real: Values) -> None:
        keys, key_of_row, repeats = np.unique(_keys(real), return_inverse=True, return_counts=True)
        self._unique = keys[repeats == 1]
        self._twinned = repeats[key_of_row] == 2

    def mask(self, values: Values) -> Mask:
        keys = _keys(values)
        if not len(self._unique):
            return np.zeros(len(values), dtype=bool)
        return self._unique.take(np.searchsorted(self._unique, keys), mode="clip") == keys

    def score(self, values: Values) -> CopyScore:
        return CopyScore(
            rows=len(values),
            copies=int(self.mask(values).sum()),
            real_rows=len(self._twinned),
            real_copies=int(self._twinned.sum()),
        )

    def by_group(self, mask: Mask, groups: Ints, real_groups: Ints, size: int) -> list[CopyScore]:
        """Divide a table's `mask` among `size` groups, given each row's group in both tables."""
        counts = (
            np.bincount(rows, minlength=size).tolist()
            for rows in (groups, groups[mask], real_groups, real_groups[self._twinned])
        )
        return [
            CopyScore(rows=rows, copies=copies, real_rows=real_rows, real_copies=real_copies)
            for rows, copies, real_rows, real_copies in zip(*counts, strict=True)
        ]


def _keys(values: Values) -> NDArray[np.uint64]:
    """Hash each row to 64 bits, so that unequal rows all but never meet."""
    keys = np.zeros(len(values), dtype=np.uint64)
    for column in values.T:
        # A gap and a zero each have several bit patterns.
        keys ^= (np.fmin(column, np.inf) + 0.0).view(np.uint64)
        for _ in range(2):
            keys ^= keys >> np.uint64(32)
            keys *= _MIXER
    return keys


def _margins(hits: float, rows: float, risk: float) -> tuple[float, float]:
    """Return how far Clopper and Pearson's bounds lie below and above a share."""
    low = special.betaincinv(hits, rows - hits + 1, risk / 2) if hits else 0.0
    high = special.betaincinv(hits + 1, rows - hits, 1 - risk / 2) if hits < rows else 1.0
    return hits / rows - low, high - hits / rows
