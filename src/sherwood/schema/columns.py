"""The kinds of column."""

from dataclasses import dataclass
from typing import Literal, TypeAlias


@dataclass(frozen=True, kw_only=True)
class Categorical:
    """One of a list of values. In `Values`, a cell is its position in `categories`."""

    name: str
    categories: tuple[str, ...]
    missing: tuple[str, ...] = ()
    """Marks of a gap, the first of which is written. With none, the column allows no gaps."""


@dataclass(frozen=True, kw_only=True)
class Numeric:
    """A point on a line. Dates count days, and times seconds, from 1970-01-01 00:00."""

    name: str
    type: Literal["integer", "number", "date", "datetime", "time"] = "integer"
    minimum: float
    maximum: float
    decimals: int = 0
    spikes: tuple[float, ...] = ()
    """Values that hold much of the column, each with a code of its own."""
    cuts: tuple[float, ...] = ()
    """Where bins start besides the equal ones, so that a long tail does not hide the bulk."""
    bands: tuple[float, ...] = ()
    """Where each band after the first starts when the column groups rows. Round by default."""
    bins: int | None = None
    """Equal bins for this column, in place of the generator's own number."""
    missing: tuple[str, ...] = ()


@dataclass(frozen=True, kw_only=True)
class Omitted:
    """An identifier or free text: named, never modelled and never copied."""

    name: str


@dataclass(frozen=True, kw_only=True)
class Undeclared:
    """A column known by name alone. An audit reads its domain from the rows; a release pays."""

    name: str


Column: TypeAlias = Categorical | Numeric
"""A column that is modelled."""

Field: TypeAlias = Column | Omitted | Undeclared
