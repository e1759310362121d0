"""The mechanisms behind discovery: noisy histograms of one column's cells.

Each histogram puts every row in at most one cell, chosen by that row's text alone, so one row
moves one count by 1. docs/discovery.md derives the rest.
"""

import math
from collections.abc import Callable, Hashable, Sequence
from functools import cached_property
from statistics import NormalDist
from typing import Any

import numpy as np

from sherwood.arrays import Floats, Ints
from sherwood.errors import SettingsError
from sherwood.privacy.budget import DEFAULT_DELTA, Budget, Ledger
from sherwood.privacy.concentrated import rho_within
from sherwood.privacy.noise import NoiseSource
from sherwood.schema.columns import Column, Spelling
from sherwood.tables.cells import parse, parse_line
from sherwood.tables.forms import Form, forms_of
from sherwood.tables.text import TextColumn, among

DISCOVERY_SHARE = 0.3
"""Of epsilon, when every column is undeclared. Fewer columns take less for the same noise."""
FIT_CHECK_SHARE = 0.01
_FALSE_ALARM = 1e-4
_SMALLEST_DELTA = 1e-290


def charge_discovery(ledger: Ledger, undeclared: int, modelled: int) -> tuple[float, float]:
    """Charge for all the columns at once, and return each one's rho and delta."""
    budget = ledger.budget
    if not budget.is_private:
        return math.inf, 0.0
    if budget.delta < _SMALLEST_DELTA:
        raise SettingsError(
            "Finding undeclared columns needs a delta above 0, and with --rows-per-person a "
            f"modest epsilon. Use a delta such as {DEFAULT_DELTA:g}, or declare them in a schema."
        )
    share = DISCOVERY_SHARE * math.sqrt(undeclared / modelled)
    granted = ledger.charge(
        "Find the undeclared columns' types, bounds and categories",
        "discrete Gaussian histograms under zCDP, with thresholds where their keys are unknown",
        Budget(share * budget.epsilon, budget.delta / 2),
    )
    rho = rho_within(Budget(granted.epsilon, granted.delta / 2))
    return rho / undeclared, granted.delta / 2 / undeclared


class Probe:
    """Answers questions about one column, each for a share of what is left of its budget."""

    def __init__(
        self,
        cells: TextColumn,
        marks: Sequence[str],
        budget: tuple[float, float],
        noise: NoiseSource,
        rows_per_person: int,
    ) -> None:
        self._cells, self._noise, self._rows_per_person = cells, noise, rows_per_person
        self._marks = marks
        self._rho, self._delta = budget
        self._left = 1.0
        self._points = np.full(len(cells.texts), np.nan)
        self.scale = 0.0
        """The standard deviation of the last answer's noise."""
        self.threshold = 0
        """About how many rows a key needed in the last answer with unknown keys."""

    def scale_at(self, share: float) -> float:
        return math.sqrt(1 / (2 * self._rho * self._left * share))

    def read_as(self, type: str, spelling: Spelling) -> None:
        """Say how cells become the points that later questions are about."""
        self._points = parse_line(self._cells.texts, type, spelling, self._marks)

    def count_forms(self, cell_of: Callable[[Form], int], size: int, share: float) -> Ints:
        forms, index = self._forms
        return self._count(np.array([cell_of(form) for form in forms])[index], size, share)

    def count_texts(self, listings: Sequence[Sequence[str]], share: float) -> Ints:
        """Count the rows in each listing and in no earlier one, then all the others."""
        found = [among(self._cells.texts, listing) for listing in listings]
        cells = np.select(found, range(len(found)), len(found))
        return self._count(cells, len(found) + 1, share)

    def count_points(self, cell_of: Callable[[Floats], Ints], size: int, share: float) -> Ints:
        """`cell_of` must judge each point by itself. Cell `size` is not counted."""
        return self._count(cell_of(self._points), size, share)

    def common_texts(self, share: float) -> dict[str, int]:
        texts = self._cells.texts
        return self._common(self._cells.counts, lambda at: texts.take(at).to_pylist(), share)

    def common_forms(self, share: float) -> dict[Form, int]:
        forms, index = self._forms
        distinct = list(dict.fromkeys(forms))
        positions = {form: position for position, form in enumerate(distinct)}
        counts = self._exact(np.array([positions[form] for form in forms])[index], len(distinct))
        return self._common(counts, lambda at: [distinct[each] for each in at], share)

    def common_keys(self, key_of: Callable[[Floats], Ints], share: float) -> dict[int, int]:
        """`key_of` must judge each finite point by itself."""
        finite = np.isfinite(self._points)
        keys, position = np.unique(key_of(self._points[finite]), return_inverse=True)
        counts = np.bincount(position, self._cells.counts[finite], len(keys)).astype(np.int64)
        return self._common(counts, lambda at: keys[at].tolist(), share)

    @cached_property
    def _forms(self) -> tuple[list[Form], Ints]:
        return forms_of(self._cells.texts, self._marks)

    def _spend(self, share: float) -> float:
        """Set the scale of the noise, and return the delta that goes with it."""
        self.scale, delta = self.scale_at(share), self._delta * self._left * share
        self._left *= 1 - share
        return delta

    def _exact(self, cells: Ints, size: int) -> Ints:
        return np.bincount(cells, self._cells.counts, size + 1)[:size].astype(np.int64)

    def _count(self, cells: Ints, size: int, share: float) -> Ints:
        self._spend(share)
        return self._noise.gaussian(self._exact(cells, size), self.scale)

    def _common(
        self, counts: Ints, keys_at: Callable[[Ints], list[Any]], share: float
    ) -> dict[Any, int]:
        """Release the keys whose noisy counts pass a threshold, in an order of their own.

        Only the part of a count above a public floor is noised. That spares a draw for each of
        an identifier's values, and puts out of reach a key that only one person has.
        """
        delta = self._spend(share)
        floor = max(self._rows_per_person, math.ceil(self.scale / 8))
        needed = 2 + math.ceil(-self.scale * NormalDist().inv_cdf(delta)) if self.scale else 1
        self.threshold = floor + needed
        above = np.flatnonzero(counts > floor)
        exact: dict[Hashable, int] = dict(
            sorted(zip(keys_at(above), (counts[above] - floor).tolist(), strict=True))
        )
        # The number of keys is private, so a check must see them by name and not as an array.
        excess = np.array([*exact.values(), 0], dtype=np.int64)
        noisy = self._noise._draw("gaussian", excess, self.scale)[:-1].tolist()  # noqa: SLF001
        kept = {key: n + floor for key, n in zip(exact, noisy, strict=True) if n >= needed}
        tap = self._noise.tap
        return kept if tap is None else dict(tap("threshold", exact, self.scale, kept))


def count_misfits(
    declared: Sequence[tuple[Column, TextColumn]], ledger: Ledger, noise: NoiseSource
) -> dict[str, int]:
    """Estimate how many rows stray from each declared column, where that stands out of the noise.

    A row counts for the first column that it strays from, so it moves one count by 1.
    """
    cost = Budget(FIT_CHECK_SHARE * ledger.budget.epsilon)
    granted = ledger.charge("Check that the rows fit the schema", "discrete Laplace", cost)
    counted = np.zeros(len(declared[0][1].index), dtype=bool)
    exact = np.zeros(len(declared), dtype=np.int64)
    for at, (column, cells) in enumerate(declared):
        read = parse(cells.texts, column)
        strays = read.clamped | (read.unreadable if column.missing else np.isnan(read.values))
        if strays.any():
            rows = strays[cells.index] & ~counted
            exact[at] = rows.sum()
            counted |= rows
    scale = 1 / granted.epsilon
    least = scale * math.log(len(declared) / _FALSE_ALARM)
    noisy = noise.laplace(exact, scale).tolist()
    return {column.name: n for (column, _), n in zip(declared, noisy, strict=True) if n > least}
