"""The rows of one sheet of a workbook."""

import fnmatch
import re
import zipfile
from collections.abc import Iterator
from pathlib import Path

from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from sherwood.errors import InputError, listed, unknown
from sherwood.limits import MOST_SHEET_CELLS, MOST_WORKBOOK_BYTES
from sherwood.tables.layout import Hints, Row
from sherwood.tables.text import check_size
from sherwood.tables.typed import cell_text

_LAST_CELL = re.compile(rb'<dimension ref="\w+:([A-Z]{1,3})(\d+)"')
_FILLED_CELL = re.compile(rb'<c r="([A-Z]{1,3})(\d+)"[^>/]*><[fvi]')


def sheet_rows(path: Path, hints: Hints) -> tuple[Iterator[Row], int]:
    """Return the rows, and the number of the sheet's rows that come before them."""
    try:
        _check_archive(path)
        with CalamineWorkbook.from_path(path) as book:
            sheet = book.get_sheet_by_name(_choose_sheet(path, book, hints.options.sheet))
    except (CalamineError, zipfile.BadZipFile) as error:
        raise InputError(
            f"{path} is not a workbook that can be read ({error}). Save it again, without a "
            "password, or as CSV."
        ) from error
    check_size(str(path), sheet.height, sheet.width)
    above = sheet.start[0] if sheet.start else 0
    skipped = max(above, hints.options.skip_rows or 0)
    guard = hints.points_group_thousands
    rows = sheet.to_python()[skipped - above :]
    return ([_text(cell, guard) for cell in row] for row in rows), skipped


def _text(cell: object, guard_points: bool) -> str:
    return str(cell).upper() if isinstance(cell, bool) else cell_text(cell, guard_points)


def _check_archive(path: Path) -> None:
    """Refuse a workbook that would fill the memory, since a sheet is loaded whole and dense."""
    if not zipfile.is_zipfile(path):
        return
    with zipfile.ZipFile(path) as archive:
        if sum(member.file_size for member in archive.infolist()) > MOST_WORKBOOK_BYTES:
            raise InputError(
                f"{path} unpacks to more than Sherwood's limit of {MOST_WORKBOOK_BYTES / 1e9:g} "
                "GB. Save its sheet as CSV."
            )
        for name in fnmatch.filter(archive.namelist(), "xl/worksheets/*.xml"):
            with archive.open(name) as sheet:
                start = sheet.read(2**12)
                # The stated range also covers cells that are formatted but empty.
                if _area(_LAST_CELL.findall(start)) > MOST_SHEET_CELLS and (
                    _area(_FILLED_CELL.findall(start + sheet.read())) > MOST_SHEET_CELLS
                ):
                    raise InputError(
                        f"A sheet of {path} spans more than {MOST_SHEET_CELLS:,} cells. Delete "
                        "any stray cell far from the table, or save the sheet as CSV."
                    )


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
