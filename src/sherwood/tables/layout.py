"""Where a table starts in a text file or a sheet, and which row names its columns."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import TypeAlias

from sherwood.errors import InputError
from sherwood.tables.forms import forms_of
from sherwood.tables.options import ReadOptions
from sherwood.tables.text import as_texts

Row: TypeAlias = list[str]
MOST_TITLE_ROWS = 50
_FEW_VALUES = 0.2


@dataclass(frozen=True, kw_only=True)
class Hints:
    """What is known of a table before it is read."""

    options: ReadOptions
    names: tuple[str, ...] = ()
    """Its columns in order, from a schema or from a table like it."""
    mentioned: Collection[str] = ()
    """Some of its columns."""
    separator: str | None = None
    points_group_thousands: bool = False
    private: bool = False
    """In a release, nothing may be guessed from the rows."""


@dataclass(frozen=True, kw_only=True)
class Layout:
    header: Row | None
    width: int
    first_row: int
    notes: tuple[str, ...] = ()


def name_key(name: str) -> str:
    """Let `Date of birth` meet `date_of_birth`."""
    return re.sub(r"[\s_.\-]+", " ", name.casefold()).strip() or name


def filled(row: Row) -> int:
    return sum(bool(cell.strip()) for cell in row)


def names_row(rows: Sequence[Row], names: Collection[str], share: float) -> int | None:
    """Find the first row that holds more than a share of the names, or all of them."""
    wanted = {name_key(name) for name in names}
    for at, row in enumerate(rows[:MOST_TITLE_ROWS] if wanted else ()):
        found = len(wanted & set(map(name_key, row)))
        if found == len(wanted) or found > share * len(wanted):
            return at
    return None


def find_layout(name: str, rows: Sequence[Row], hints: Hints) -> Layout:
    """Lay a table out from its first rows, which come after any that the user skips."""
    first = next((at for at, row in enumerate(rows) if filled(row)), None)
    if first is None:
        raise InputError(f"{name} is empty. Check that the export finished, and any --skip-rows.")
    if hints.private:
        return _declared_layout(name, rows, first, hints)
    return _guessed_layout(rows, first, hints)


def _declared_layout(name: str, rows: Sequence[Row], first: int, hints: Hints) -> Layout:
    header, row = hints.options.header, rows[first]
    named = None if header is False else names_row(rows, hints.names, share=1)
    if named is not None and (named == first or len(hints.names) > 1):
        return Layout(header=rows[named], width=len(rows[named]), first_row=named + 1)
    if header is None:
        # Taking a row for a row publishes nothing, as the names then come from the schema.
        if len(hints.names) != len(row) or names_row([row], hints.names, share=0.4) is not None:
            raise InputError(
                f"Say whether the first row of {name} names the columns, with --header or "
                "--no-header. A release cannot guess, since a header is published and the "
                "row could be a person's."
            )
    elif header:
        if 2 * filled(row) <= len(row):
            raise InputError(
                f"Half or more of the header of {name} is blank. If a title stands above the "
                "column names, pass over it with --skip-rows."
            )
        return Layout(header=row, width=len(row), first_row=first + 1)
    return Layout(header=None, width=len(row), first_row=first)


def _guessed_layout(rows: Sequence[Row], first: int, hints: Hints) -> Layout:
    options = hints.options
    widths = Counter(len(row) for row in rows if filled(row))
    width = max(widths, key=lambda each: (widths[each], each))
    body = _Body([row for row in rows if filled(row) and len(row) == width])
    at = None
    if options.header is not False:
        at = names_row(rows, hints.names, share=0.5)
        if at is None and options.header and options.skip_rows is not None:
            at = first
        if at is None:
            at = body.header_in(rows[:MOST_TITLE_ROWS], hints.mentioned)
    start = next(i for i, row in enumerate(rows) if len(row) == width and filled(row))
    if options.skip_rows is not None:
        start = first
    if at is None and options.header:
        at = next((i for i, row in enumerate(rows) if 2 * filled(row) > width), first)

    notes = []
    if titles := sum(bool(filled(row)) for row in rows[: start if at is None else at]):
        title = " ".join(cell.strip() for cell in rows[first] if cell.strip())[:40]
        notes.append(
            f"Passed over {titles} line{'s' * (titles > 1)} above the table, from {title!r}. "
            "If that is wrong, use --skip-rows."
        )
    if at is None:
        return Layout(header=None, width=width, first_row=start, notes=tuple(notes))
    header, start = rows[at], at + 1
    if start < len(rows) and options.skip_rows is None and body.is_units(rows[start]):
        notes.append(
            "Passed over the row under the header, which holds units rather than values. "
            "To keep it, use --skip-rows."
        )
        start += 1
    # R leaves the column of row names out of the header.
    if len(header) == width - 1 and any(row[-1].strip() for row in body.rows):
        header = ["", *header]
    return Layout(header=header, width=len(header), first_row=start, notes=tuple(notes))


class _Body:
    """What the columns of the first rows hold, to tell a row of names from a row of values."""

    def __init__(self, rows: Sequence[Row]) -> None:
        self.rows = rows
        self._counts = [Counter(map(str.strip, cells)) for cells in zip(*rows, strict=True)]
        texts = list(set().union(*self._counts))
        forms, index = forms_of(as_texts(texts))
        self._kinds = {text: forms[i].kind for text, i in zip(texts, index, strict=True)}
        self._numeric = [self._mostly_figures(counts) for counts in self._counts]

    def header_in(self, rows: Sequence[Row], mentioned: Collection[str]) -> int | None:
        """Return the fullest row above the first row of values."""
        above: list[int] = []
        for at, row in enumerate(rows):
            if self._holds_values(row) and not set(mentioned) & set(row):
                # A sparse row, such as `Exported:,2024-01-31,,,`, may still be a title.
                if 2 * filled(row) > len(row):
                    break
            elif 2 * filled(row) >= len(self._counts) and filled(row) >= min(2, len(self._counts)):
                above.append(at)
        return max(above, key=lambda at: min(filled(rows[at]), len(self._counts)), default=None)

    def is_units(self, row: Row) -> bool:
        labels, _, values = self._evidence(row)
        cells = [(counts, cell.strip()) for counts, cell in zip(self._counts, row, strict=False)]
        dashes = any(text == "-" and counts[text] == 1 for counts, text in cells)
        figures = any(self._is_figure(text) for _, text in cells)
        unique = all(counts[text] <= 1 for counts, text in cells if text)
        return (labels > 0 or dashes) and unique and not values and not figures

    def _holds_values(self, row: Row) -> bool:
        if len(row) != len(self._counts) or row == [str(i) for i in range(len(row))]:
            return False
        labels, novel, values = self._evidence(row)
        return values > 0 and 2 * labels + novel <= values

    def _evidence(self, row: Row) -> tuple[int, int, int]:
        """Count words above numbers, words unlike the few below them, and ordinary values."""
        labels = novel = values = 0
        for counts, numeric, text in zip(
            self._counts, self._numeric, map(str.strip, row), strict=False
        ):
            if self._kinds.get(text, "gap") == "gap":
                continue
            if numeric and not self._is_figure(text):
                labels += 1
            elif numeric or counts[text] > 1:
                values += 1
            else:
                novel += len(counts) <= _FEW_VALUES * len(self.rows)
        return labels, novel, values

    def _is_figure(self, text: str) -> bool:
        return self._kinds.get(text, "gap") not in ("gap", "word")

    def _mostly_figures(self, counts: Counter[str]) -> bool:
        figures = sum(count for text, count in counts.items() if self._is_figure(text))
        words = sum(count for text, count in counts.items() if self._kinds[text] == "word")
        return figures > 0 and figures >= words
