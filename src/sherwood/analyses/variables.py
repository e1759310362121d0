"""What an analysis reads from a table: a number for each row, or the group that it is in."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from sherwood.arrays import Floats, Ints, Values
from sherwood.encoding.bands import GAP_LABEL, Bands
from sherwood.errors import SettingsError, unknown
from sherwood.limits import MOST_GROUPS
from sherwood.schema.columns import Categorical, Column
from sherwood.schema.schema import Schema
from sherwood.tables.cells import parse
from sherwood.tables.text import as_texts

EVERYONE = "all"


@dataclass(frozen=True)
class Variable:
    position: int
    column: Column
    log: bool = False
    equals: float | None = None
    """Makes it 1 for this value and 0 for others. NaN stands for the gap."""

    @property
    def label(self) -> str:
        name = self.column.name
        if self.equals is None:
            return f"log({name})" if self.log else name
        if math.isnan(self.equals):
            return f"{name}={GAP_LABEL}"
        if isinstance(self.column, Categorical):
            return f"{name}={self.column.categories[int(self.equals)]}"
        return f"{name}={self.equals:g}"

    def of(self, cells: Floats) -> Floats:
        """Convert its column's cells. NaN leaves a row out: a gap, or the log of 0 or less."""
        if self.equals is None:
            return np.log(np.where(cells > 0, cells, np.nan)) if self.log else cells
        if math.isnan(self.equals):
            return np.isnan(cells).astype(np.float64)
        return np.where(np.isnan(cells), np.nan, cells == self.equals)


def value_in(column: Column, text: str) -> float:
    """Read a typed value as a cell of the column would be read."""
    read = parse(as_texts([text]), column)
    value = float(read.values[0])
    if not (math.isnan(value) or read.clamped[0] or read.rounded[0]):
        return value
    if column.missing and math.isnan(value) and (text == GAP_LABEL or not read.unreadable[0]):
        return value
    if isinstance(column, Categorical):
        raise unknown(f"{column.name} value", text, column.categories)
    raise SettingsError(f"Column {column.name!r} cannot hold {text!r}. See its type and bounds.")


class Groups:
    """Every intersection of some columns' categories or bands, whether or not a row is in it."""

    def __init__(self, schema: Schema, names: Sequence[str]) -> None:
        self.names = tuple(names)
        self.positions = tuple(schema.position(name) for name in names)
        self.bands = tuple(Bands(schema.columns[position]) for position in self.positions)
        self.shape = tuple(len(bands.labels) for bands in self.bands)
        if math.prod(self.shape) > max(MOST_GROUPS, *self.shape, 0):
            raise SettingsError(
                f"These columns make {math.prod(self.shape):,} groups, and {MOST_GROUPS:,} is the "
                "most. Use fewer columns."
            )
        parts = [bands.labels for bands in self.bands]
        if len(parts) > 1:
            parts = [tuple(map(_escaped, labels)) for labels in parts]
        self.labels = tuple(map("|".join, itertools.product(*parts))) if parts else (EVERYONE,)

    def __len__(self) -> int:
        return len(self.labels)

    def of(self, values: Values) -> Ints:
        """Return each row's group, or `len(self)` where it has a gap that the schema forbids."""
        groups = np.zeros(len(values), dtype=np.int64)
        outside = np.zeros(len(values), dtype=bool)
        for position, bands, size in zip(self.positions, self.bands, self.shape, strict=True):
            band = bands.of(values[:, position])
            outside |= band == size
            groups = groups * size + band
        groups[outside] = len(self)
        return groups


def _escaped(label: str) -> str:
    """Keep `a|b` with `c` apart from `a` with `b|c`."""
    return label.replace("\\", "\\\\").replace("|", "\\|")
