"""Noisy sums, to each table of which one row adds an amount between -1 and 1 in one cell."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np

from sherwood.arrays import Floats, Ints, Values
from sherwood.privacy.ledger import Ledger
from sherwood.privacy.noise import PARTS, NoiseSource


class Summed(Protocol):
    @property
    def size(self) -> int: ...

    def amounts(self, values: Values) -> tuple[Ints, Floats]:
        """Return each row's cell and amount, judging each row by itself."""
        ...


class PrivateSums:
    def __init__(self, values: Values, ledger: Ledger, noise: NoiseSource) -> None:
        self._values, self._ledger, self._noise = values, ledger, noise

    def deviation(self, share: float, tables: int = 1) -> float:
        """The noise that `measure` would add to each cell."""
        return self._ledger.counting(share, tables).deviation

    def measure(self, tables: Sequence[Summed], share: float, *, step: str) -> list[Floats]:
        """Sum each table, at the price of as many tables of counts.

        An amount is clipped, and one that is NaN or lies in no cell adds nothing.
        """
        cost = self._ledger.counting(share, len(tables))
        self._ledger.charge(step, cost, share)
        return [self._noise.add_to_parts(self._parts(table), cost) for table in tables]

    def _parts(self, table: Summed) -> Ints:
        cells, amounts = table.amounts(self._values)
        inside = (cells >= 0) & (cells < table.size)
        parts = np.rint(PARTS * np.nan_to_num(amounts[inside]).clip(-1, 1))
        return np.bincount(cells[inside], parts, table.size).astype(np.int64)
