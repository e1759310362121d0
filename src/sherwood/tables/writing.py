"""Values to a file, a few rows at a time, spelt as the input was."""

import datetime
import gzip
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pyarrow.parquet as pq

from sherwood.arrays import Floats, Values, empty_values
from sherwood.errors import InputError, listed, warn
from sherwood.files import PathLike, atomic
from sherwood.schema.columns import CALENDAR_TYPES, Categorical, Column, Numeric
from sherwood.schema.moments import SECONDS_A_DAY
from sherwood.schema.schema import Schema
from sherwood.tables.arrow import to_arrow, typed_array
from sherwood.tables.cells import spell
from sherwood.tables.text import Texts, as_texts, joined, matching, rewritten

_TEXT = (".csv", ".tsv", ".txt", ".csv.gz", ".tsv.gz", ".txt.gz")
_FORMATS = (*_TEXT, ".parquet", ".xlsx")
_EXCEL_ROWS = 1_048_575
_EXCEL_CHARACTERS = 32_767
_EXCEL_FIRST_SOUND_DAY = -25_508
"""1900-03-01: Excel has no earlier dates but two months that it counts wrongly."""
_CELLS_AT_ONCE = 1_000_000
_FORMULA = re.compile(r"(?s)[=@\t\r].+|[-+](?![\d.,]*$).+")


def check_output_format(path: PathLike, rows: int | None = None) -> None:
    if _extension(path) == ".xlsx" and rows is not None and rows > _EXCEL_ROWS:
        raise InputError(
            f"An Excel sheet holds {_EXCEL_ROWS:,} rows, too few for {path}. "
            "Write .csv or .parquet, or ask for fewer --rows."
        )


def write_values(path: PathLike, schema: Schema, chunks: Iterable[Values]) -> None:
    extension = _extension(path)
    with atomic(path) as scratch:
        if extension == ".parquet":
            _write_parquet(scratch, schema, _in_pieces(chunks))
        elif extension == ".xlsx":
            _write_workbook(scratch, path, schema, _in_pieces(chunks))
        else:
            _warn_of_formulas(path, schema)
            _write_text(scratch, extension, schema, _in_pieces(chunks))


def _extension(path: PathLike) -> str:
    name = Path(path).name.lower()
    for extension in _FORMATS:
        if name.endswith(extension):
            return extension
    raise InputError(f"Cannot tell the format of {path}. End its name with {listed(_FORMATS)}.")


def _in_pieces(chunks: Iterable[Values]) -> Iterator[Values]:
    for chunk in chunks:
        step = max(1, _CELLS_AT_ONCE // chunk.shape[1])
        for start in range(0, len(chunk), step):
            yield chunk[start : start + step]


def _write_parquet(scratch: Path, schema: Schema, pieces: Iterable[Values]) -> None:
    types = to_arrow(schema, empty_values(0, len(schema.columns))).schema
    with scratch.open("wb") as file, pq.ParquetWriter(file, types) as writer:
        for piece in pieces:
            writer.write_table(to_arrow(schema, piece))


def _write_text(scratch: Path, extension: str, schema: Schema, pieces: Iterable[Values]) -> None:
    separator = schema.separator or ","
    if extension.startswith(".tsv"):
        separator = "\t"
    elif extension.startswith(".csv") and separator.isspace():
        separator = ","
    blank_vanishes = separator == " " or len(schema.columns) == 1
    special = rf'["\r\n\x{{{ord(separator):x}}}]' + "|^$" * blank_vanishes

    def quoted(texts: Texts) -> Texts:
        return rewritten(
            texts, matching(texts, special), lambda t: '"' + t.replace('"', '""') + '"'
        )

    with scratch.open("wb") as plain:
        # An empty name keeps the scratch file's name out of the archive.
        zipped = extension.endswith(".gz")
        with gzip.GzipFile("", "wb", 4, plain, mtime=0) if zipped else plain as file:
            file.write((separator.join(quoted(as_texts(schema.names)).to_pylist()) + "\n").encode())
            for piece in pieces:
                spelt = (spell(piece[:, at], column) for at, column in enumerate(schema.columns))
                cells = [quoted(column.texts).take(column.index) for column in spelt]
                lines = joined(joined(*cells, separator=separator), "\n")
                _, offsets, data = lines.buffers()
                file.write(data[: int(np.frombuffer(offsets, np.int64)[len(lines)])])


def _warn_of_formulas(path: PathLike, schema: Schema) -> None:
    risky = [
        column.name
        for column in schema.columns
        for categories in [column.categories if isinstance(column, Categorical) else ()]
        if any(map(_FORMULA.fullmatch, (column.name, *categories, *column.missing[:1])))
    ]
    if risky:
        warn(
            f"A spreadsheet would read some text in column {listed(risky)} of {path} as a "
            "formula. CSV keeps values exact: to open the table in a spreadsheet, write .xlsx."
        )


def _write_workbook(
    scratch: Path, path: PathLike, schema: Schema, pieces: Iterable[Values]
) -> None:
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
            check_output_format(path, rows + len(piece))
            columns = [_cells(piece[:, at], column) for at, column in enumerate(schema.columns)]
            for cells in zip(*columns, strict=True):
                rows += 1
                for at, cell in enumerate(cells):
                    if not isinstance(cell, str):
                        sheet.write(rows, at, cell, styles[at])
                    elif cell and sheet.write_string(rows, at, cell):
                        raise InputError(
                            f"Column {schema.names[at]!r} has text longer than an Excel cell's "
                            f"{_EXCEL_CHARACTERS:,} characters. Write .csv or .parquet."
                        )
        try:
            book.close()
        except FileCreateError as error:
            raise error.args[0] from error


def _cells(values: Floats, column: Column) -> list[Any]:
    """Return numbers and ISO dates as such, and all else as text."""
    if isinstance(column, Numeric) and column.type in CALENDAR_TYPES:
        first_day = column.minimum / (1 if column.type == "date" else SECONDS_A_DAY)
        if column.spelling.format or first_day < _EXCEL_FIRST_SOUND_DAY:
            spelt = spell(values, column)
            return list(spelt.texts.take(spelt.index).to_pylist())
    gap = column.missing[0] if column.missing else ""
    cells: list[float | str | datetime.date | None] = typed_array(values, column).to_pylist()
    return [gap if cell is None else cell for cell in cells]


def _cell_format(column: Column) -> str:
    if isinstance(column, Categorical):
        return "General"
    places = column.spelling.places
    return {"date": "yyyy-mm-dd", "datetime": "yyyy-mm-dd hh:mm:ss", "time": "hh:mm:ss"}.get(
        column.type, "0." + "0" * places if places else "General"
    )
