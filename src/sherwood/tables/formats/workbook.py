"""One sheet of a workbook."""

import fnmatch
import io
import itertools
import re
import zipfile
import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from sherwood.arrays import Floats, Values
from sherwood.errors import InputError, listed, unknown
from sherwood.limits import MOST_SHEET_CELLS, MOST_WORKBOOK_BYTES
from sherwood.schema.columns import TIME_TYPES, Categorical, Column, Field, Numeric
from sherwood.schema.durations import WITH_DAYS
from sherwood.schema.moments import SECONDS_A_DAY
from sherwood.schema.schema import Schema
from sherwood.tables.arrow import typed_array
from sherwood.tables.cells import spell
from sherwood.tables.formats.grid import (
    MOST_TITLE_ROWS,
    Layout,
    Line,
    Row,
    cells_of,
    columns_of,
    filled,
    in_blocks,
)
from sherwood.tables.marks import drawn_marks
from sherwood.tables.options import ReadOptions
from sherwood.tables.text import TextColumn
from sherwood.tables.typed import cell_text

MOST_SHEET_ROWS = 1_048_575
_MOST_CHARACTERS = 32_767
_FIRST_SOUND_DAY = -25_508
"""1900-03-01: Excel has no earlier dates but two months that it counts wrongly."""
_SHEETS = "xl/worksheets/*.xml"
_LAST_CELL = re.compile(rb'<dimension ref="\w+:([A-Z]{1,3})(\d+)"')
_FILLED_CELL = re.compile(rb'<c r="([A-Z]{1,3})(\d+)"[^>/]*><[fvi]')
_STYLE_OF_HUGE_NUMBER = re.compile(
    rb' s="\d+"(?=[^<]*(?:<f[^<]*(?:</f>)?)?<v>-?(?:\d{9}|[\d.]+[Ee]\+?(?:0?9|[1-9]\d)))'
)


class Sheet:
    """A sheet is as wide as its widest row, so only the open reader may go by its extent."""

    def __init__(self, name: str, sheet: CalamineSheet, above: int, guard_points: bool) -> None:
        self.name, self._sheet, self._above, self._guard_points = name, sheet, above, guard_points
        self.left: int = sheet.start[1] if sheet.start else 0
        self.right: int = self.left + sheet.width

    def head(self, separator: None = None, rows: int = MOST_TITLE_ROWS) -> list[Line]:
        """Return the first rows, from column A."""
        numbered = enumerate(self._rows(self._above, 0, self.right), start=self._above + 1)
        return list(itertools.islice((Line(*pair) for pair in numbered if filled(pair[1])), rows))

    def columns(self, layout: Layout, fields: Sequence[Field]) -> list[TextColumn]:
        rows = self._rows(layout.above, layout.left, layout.left + layout.width)
        return columns_of(self.name, map(cells_of, in_blocks(rows, layout.width)), layout.width)

    def _rows(self, above: int, left: int, right: int) -> Iterator[Row]:
        before, blanks = [""] * (self.left - left), [""] * (right - left)
        wanted = slice(max(left - self.left, 0), max(right - self.left, 0))
        for cells in itertools.islice(self._typed_rows(), above, None):
            yield (before + [self._text(cell) for cell in cells[wanted]] + blanks)[: right - left]

    def _typed_rows(self) -> Iterator[list[Any]]:
        rows = self._sheet.iter_rows() if self._sheet.start else iter(())
        while True:
            try:
                yield next(rows)
            except StopIteration:
                return
            except BaseException as error:
                # An absurd date in a format other than .xlsx costs its own row, and no other.
                if type(error).__name__ not in ("PanicException", "OverflowError", "ValueError"):
                    raise
                yield []

    def _text(self, cell: object) -> str:
        return str(cell).upper() if isinstance(cell, bool) else cell_text(cell, self._guard_points)


@contextmanager
def open_sheet(path: Path, options: ReadOptions, guard_points: bool) -> Iterator[Sheet]:
    try:
        with CalamineWorkbook.from_object(_made_safe(path)) as book:
            sheet = book.get_sheet_by_name(_choose_sheet(path, book, options.sheet))
    except (CalamineError, zipfile.BadZipFile, zlib.error) as error:
        raise InputError(
            f"{path} is not a workbook that can be read ({error}). Save it again, without a "
            "password, or as CSV."
        ) from error
    yield Sheet(str(path), sheet, options.skip_rows or 0, guard_points)


def _made_safe(path: Path) -> Path | io.BytesIO:
    """Refuse a workbook that would fill the memory, since a sheet is loaded whole and dense.

    calamine panics on a huge number that is styled as a date, so such a number loses its style.
    """
    if not zipfile.is_zipfile(path):
        return path
    with zipfile.ZipFile(path) as archive:
        if sum(member.file_size for member in archive.infolist()) > MOST_WORKBOOK_BYTES:
            raise InputError(
                f"{path} unpacks to more than Sherwood's limit of {MOST_WORKBOOK_BYTES / 1e9:g} "
                "GB. Save its sheet as CSV."
            )
        mended = {}
        for name in fnmatch.filter(archive.namelist(), _SHEETS):
            sheet = archive.read(name)
            # The stated range also covers cells that are formatted but empty.
            if _area(_LAST_CELL.findall(sheet[: 2**12])) > MOST_SHEET_CELLS and (
                _area(_FILLED_CELL.findall(sheet)) > MOST_SHEET_CELLS
            ):
                raise InputError(
                    f"A sheet of {path} spans more than {MOST_SHEET_CELLS:,} cells. Delete "
                    "any stray cell far from the table, or save the sheet as CSV."
                )
            sheet, changes = _STYLE_OF_HUGE_NUMBER.subn(b"", sheet)
            if changes:
                mended[name] = sheet
        if not mended:
            return path
        with zipfile.ZipFile(copy := io.BytesIO(), "w") as new:
            for name in archive.namelist():
                new.writestr(name, mended.pop(name) if name in mended else archive.read(name))
    copy.seek(0)
    return copy


def _area(cells: list[tuple[bytes, bytes]]) -> int:
    letters = max((column.rjust(3, b"@") for column, _ in cells), default=b"")
    columns = sum((letter - ord("@")) * 26**at for at, letter in enumerate(reversed(letters)))
    return columns * max((int(row) for _, row in cells), default=0)


def _choose_sheet(path: Path, book: CalamineWorkbook, asked: str | None) -> str:
    names = book.sheet_names
    if asked is not None:
        asked = str(asked)
        numbered = {str(number): name for number, name in enumerate(names, start=1)}
        if asked not in names and asked not in numbered:
            raise unknown("sheet", asked, names)
        return asked if asked in names else numbered[asked]
    shown = [
        sheet.name
        for sheet in book.sheets_metadata
        if sheet.typ == SheetTypeEnum.WorkSheet and sheet.visible == SheetVisibleEnum.Visible
    ]
    if len(shown) > 1:
        # A cover page or a note fills one column or one row.
        sheets = map(book.get_sheet_by_name, shown)
        shown = [sheet.name for sheet in sheets if min(sheet.height, sheet.width) > 1] or shown
    if len(shown) != 1:
        raise InputError(f"{path} has the sheets {listed(names)}. Choose one with --sheet.")
    return shown[0]


def write_workbook(scratch: Path, path: Path, schema: Schema, pieces: Iterable[Values]) -> None:
    from xlsxwriter import Workbook
    from xlsxwriter.exceptions import FileCreateError

    with TemporaryDirectory() as folder:
        book = Workbook(scratch, {"constant_memory": True, "tmpdir": folder, "use_zip64": True})
        sheet = book.add_worksheet()
        styles = [book.add_format({"num_format": _cell_format(c)}) for c in schema.columns]
        for at, name in enumerate(schema.names):
            sheet.write_string(0, at, name)
        sheet.set_column(0, len(styles) - 1, 18)
        rows = 0
        for piece in pieces:
            columns = [_cells(piece[:, at], column) for at, column in enumerate(schema.columns)]
            for cells in zip(*columns, strict=True):
                rows += 1
                for at, cell in enumerate(cells):
                    if not isinstance(cell, str):
                        sheet.write(rows, at, cell, styles[at])
                    elif cell and sheet.write_string(rows, at, cell):
                        raise InputError(
                            f"Column {schema.names[at]!r} has text longer than an Excel cell's "
                            f"{_MOST_CHARACTERS:,} characters. Write .csv or .parquet."
                        )
        try:
            book.close()
        except FileCreateError as error:
            raise error.args[0] from error


def _cells(values: Floats, column: Column) -> list[Any]:
    """Return numbers, ISO dates and durations as such, and all else as text."""
    if isinstance(column, Numeric) and column.type in TIME_TYPES:
        spelling = column.spelling
        first_day = column.minimum / (1 if column.type == "date" else SECONDS_A_DAY)
        early = first_day < (0 if column.type == "duration" else _FIRST_SOUND_DAY)
        if early or spelling.zone or spelling.period or spelling.format not in ("", WITH_DAYS):
            spelt = spell(values, column)
            return list(spelt.texts.take(spelt.index).to_pylist())
    gaps = np.isnan(values)
    typed = values / SECONDS_A_DAY if column.type == "duration" else typed_array(values, column)
    cells = np.array(typed.tolist(), dtype=object)
    cells[gaps] = np.array(column.missing or ("",), dtype=object)[drawn_marks(gaps, column)]
    return list(cells)


def _cell_format(column: Column) -> str:
    if isinstance(column, Categorical):
        return "General"
    places = column.spelling.places
    return {
        "date": "yyyy-mm-dd",
        "datetime": "yyyy-mm-dd hh:mm:ss",
        "time": "hh:mm:ss",
        "duration": "[h]:mm:ss",
    }.get(column.type, "0." + "0" * places if places else "General")
