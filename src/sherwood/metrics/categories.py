"""Categories that a synthetic table loses or inflates, in any column. A gap counts as one."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from sherwood.arrays import Floats, Values
from sherwood.encoding.bands import GAP_LABEL
from sherwood.schema.columns import Categorical
from sherwood.schema.schema import Schema

_FACTOR = 2
"""A category is lost under half of its real share, and inflated over twice it."""


@dataclass(frozen=True, kw_only=True)
class Shift:
    column: str
    category: str
    real_rows: float
    rows: float
    """Synthetic rows, scaled to a table of the real one's size."""


@dataclass(frozen=True, kw_only=True)
class CategoryScore:
    """Each list starts with the shift that moves most rows."""

    lost: tuple[Shift, ...]
    inflated: tuple[Shift, ...]


class Categories:
    def __init__(
        self, schema: Schema, real: Values, weights: Floats | None = None, unit: float = 0
    ) -> None:
        """`unit` is the rows in one independent piece of evidence, if not as the weights imply."""
        labels = [
            (*(column.categories if isinstance(column, Categorical) else ()), GAP_LABEL)
            for column in schema.columns
        ]
        self._sizes = [len(each) for each in labels]
        self.names = [
            (name, label) for name, each in zip(schema.names, labels, strict=True) for label in each
        ]
        """The column and category of each of `shares`."""
        self.real = self.shares(real, weights)
        self._rows, self._evidence = (
            len(real),
            len(real) / unit if unit else effective_rows(len(real), weights),
        )

    def shares(self, values: Values, weights: Floats | None = None) -> Floats:
        counts = []
        for column, size in zip(values.T, self._sizes, strict=True):
            if size == 1:
                counts.append(np.bincount(np.isnan(column), weights, 2)[1:])
            else:
                cells = np.fmin(column, size - 1).astype(np.intp)
                counts.append(np.bincount(cells, weights, size))
        return np.concatenate(counts) / (len(values) if weights is None else weights.sum())

    def score(
        self, values: Values, weights: Floats | None = None, *, risk: float = 0.05
    ) -> CategoryScore:
        return self.shifts(self.shares(values, weights), effective_rows(len(values), weights), risk)

    def shifts(self, shares: Floats, rows: float, risk: float = 0.05) -> CategoryScore:
        """Judge the shares of a table of `rows`, or their mean over several such tables.

        Fresh real rows show any shift at all with a chance of at most `risk`.
        """
        real, fake = self.real * self._evidence, shares * rows
        # Given a category's rows in both tables, those in either one are binomial.
        part = rows / (rows + self._evidence)
        level = risk / 2 / len(real)
        too_few = (real > 0) & (special.betainc(real, fake + 1, 1 - part) < level)
        too_many = (fake > 0) & (special.betainc(fake, real + 1, part) < level)
        order = np.argsort(-np.abs(shares - self.real), kind="stable")
        lost, inflated = (
            tuple(self._shift(cell, shares[cell]) for cell in order[clear[order]])
            for clear in (
                too_few & (shares * _FACTOR < self.real),
                too_many & (shares > self.real * _FACTOR),
            )
        )
        return CategoryScore(lost=lost, inflated=inflated)

    def _shift(self, cell: int, share: float) -> Shift:
        column, category = self.names[cell]
        return Shift(
            column=column,
            category=category,
            real_rows=float(self.real[cell] * self._rows),
            rows=float(share * self._rows),
        )


def effective_rows(rows: int, weights: Floats | None) -> float:
    """Kish's count of equal rows that would tell as much as these weighted ones."""
    return rows if weights is None else float(weights.sum() ** 2 / (weights**2).sum())
