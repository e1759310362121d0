"""Any file or DataFrame to a table of text."""

import itertools
import re
import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from sherwood.arrays import Mask
from sherwood.errors import InputError, listed
from sherwood.files import PathLike
from sherwood.limits import MOST_CELL_CHARACTERS
from sherwood.tables.delimited import HEAD_ROWS, check_line_count, is_fence, open_rows
from sherwood.tables.footer import without_footer
from sherwood.tables.layout import Hints, Layout, Row, filled, find_layout
from sherwood.tables.text import TextColumn, TextTable, among, as_texts, check_size
from sherwood.tables.typed import array_chunk, series_chunk
from sherwood.tables.workbook import sheet_rows

Source: TypeAlias = pd.DataFrame | PathLike

_PARQUET = (".parquet", ".pq")
_WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_CELLS_AT_ONCE = 500_000


def read_table(source: Source, hints: Hints, frame_name: str = "the DataFrame") -> TextTable:
    if isinstance(source, pd.DataFrame):
        table = _from_frame(source, frame_name, hints)
    else:
        table = _from_file(source, hints)
    for name, column in table.columns.items():
        longest = pc.max(pc.utf8_length(column.texts)).as_py() or 0
        if longest > MOST_CELL_CHARACTERS and not hints.private:
            raise InputError(
                f"Column {name!r} of {table.name} has a cell past Sherwood's limit of "
                f"{MOST_CELL_CHARACTERS:,} characters. Remove the column, or shorten the cell."
            )
    return table


def _from_file(source: PathLike, hints: Hints) -> TextTable:
    try:
        path = Path(source)
    except TypeError:
        raise InputError(
            f"A table is a pandas DataFrame or a file's name, not {type(source).__name__}."
        ) from None
    try:
        path.stat()
        if path.suffix.lower() in _PARQUET:
            return _from_parquet(path, hints)
        if path.suffix.lower() in _WORKBOOKS:
            return _from_rows(path, *sheet_rows(path, hints), None, hints)
        with open_rows(path, hints) as (rows, separator, skipped):
            return _from_rows(path, rows, skipped, separator, hints)
    except OSError as error:
        raise InputError(
            f"Cannot read {path}: {error.strerror or error}. Check that it names a table's file."
        ) from error


def _from_frame(frame: pd.DataFrame, name: str, hints: Hints) -> TextTable:
    check_size(name, *frame.shape)
    labels = [" ".join(map(str, x)) if isinstance(x, tuple) else str(x) for x in frame.columns]
    columns = [
        TextColumn.of([series_chunk(series, hints.points_group_thousands)])
        for _, series in frame.items()
    ]
    return _named(name, labels, columns, hints)


def _from_parquet(path: Path, hints: Hints) -> TextTable:
    try:
        with pq.ParquetFile(path) as file:
            labels = [n for n in file.schema_arrow.names if not n.startswith("__index_level_")]
            check_size(str(path), file.metadata.num_rows, len(labels))
            columns = [
                TextColumn.of(
                    [
                        array_chunk(batch[label], hints.points_group_thousands)
                        for batch in file.iter_batches(_CELLS_AT_ONCE, columns=[label])
                    ]
                )
                for label in labels
            ]
    except (pa.ArrowException, KeyError) as error:
        raise InputError(
            f"{path} is not a Parquet file that can be read ({error}). Export it again."
        ) from error
    return _named(str(path), labels, columns, hints)


def _from_rows(
    path: Path, rows: Iterator[Row], skipped: int, separator: str | None, hints: Hints
) -> TextTable:
    name, head = str(path), []
    for row in itertools.islice(rows, HEAD_ROWS):
        check_size(name, 0, filled(row))
        head.append(row)
    layout = find_layout(name, head, hints)
    check_size(name, 0, layout.width)
    if separator:
        check_line_count(path, layout.width)
    body = itertools.chain(head[layout.first_row :], rows)
    columns = _columns(name, body, layout, skipped + layout.first_row)
    table = _named(name, layout.header, columns, hints).noting(*layout.notes)
    # Files that were joined end to end repeat their header.
    idle = _rows_of(table, [""] * len(table.columns))
    if layout.header and len(table.columns) > 1:
        idle |= _rows_of(table, list(table.columns))
    table = replace(table, separator=separator).keeping(~idle)
    return table if hints.private else without_footer(table)


def _rows_of(table: TextTable, texts: Sequence[str]) -> Mask:
    """Mark the rows that hold just these texts."""
    same = np.ones(len(table), dtype=bool)
    for column, text in zip(table.columns.values(), texts, strict=True):
        if same.any():
            same &= among(column.texts, [text])[column.index]
    return same


def _columns(name: str, rows: Iterator[Row], layout: Layout, above: int) -> list[TextColumn]:
    width, done = layout.width, 0
    chunks: list[list[pa.DictionaryArray]] = [[] for _ in range(width)]
    while True:
        cells: list[str] = []
        for row in itertools.islice(rows, _CELLS_AT_ONCE // width):
            if len(row) != width:
                row = _fitted(name, row, layout, above + done + len(cells) // width + 1)
            cells += row
        if not cells:
            break
        done += len(cells) // width
        check_size(name, done, width)
        texts = as_texts(cells)
        for position, column in enumerate(chunks):
            column.append(texts.take(np.arange(position, len(cells), width)).dictionary_encode())
    # Popping frees each column's chunks as soon as they are joined.
    return [TextColumn.of(chunks.pop(0)) for _ in range(width)]


def _fitted(name: str, row: Row, layout: Layout, number: int) -> Row:
    """Forgive a row of another width where only blanks make the difference."""
    width = layout.width
    if not filled(row) or is_fence(row):
        return [""] * width
    if not filled(row[width:]) and not filled((layout.header or ["?"] * width)[len(row) :]):
        return (row + [""] * width)[:width]
    raise InputError(
        f"Row {number} of {name} has {len(row)} cell{'s' * (len(row) > 1)} where the table has "
        f"{width}. Mend or remove that row: a cell that holds the separator needs quotes. If "
        "the table was misread, use --separator or --skip-rows."
    )


def _named(name: str, header: Row | None, columns: Sequence[TextColumn], hints: Hints) -> TextTable:
    if header is None:
        if not hints.private and len(hints.names) == len(columns) - 1 and _is_blank(columns[-1]):
            columns = columns[:-1]
        numbered = [f"column{number}" for number in range(1, len(columns) + 1)]
        names = hints.names if len(hints.names) == len(columns) else numbered
        if len(names) == len(hints.names) and set(names) == set(numbered):
            names = numbered
        return TextTable(
            name=name, columns=dict(zip(names, columns, strict=True)), has_header=False
        )
    named, notes = [], []
    for number, (label, column) in enumerate(zip(header, columns, strict=True), start=1):
        label = re.sub(r"\s*[\r\n]\s*", " ", unicodedata.normalize("NFC", label)).strip()
        if not label and hints.private:
            notes.append(f"Column {number} has no name, and is left out.")
        elif label or not _is_blank(column):
            named.append((label or f"column{number}", column))
    if twice := [label for label, n in Counter(label for label, _ in named).items() if n > 1]:
        raise InputError(
            f"{name} has more than one column named {listed(twice)}. Rename them, or use "
            "--no-header if its first row holds values."
        )
    if not named:
        raise InputError(f"{name} has no columns. Check that the export finished.")
    return TextTable(name=name, columns=dict(named), notes=tuple(notes))


def _is_blank(column: TextColumn) -> bool:
    return bool(among(column.texts, [""]).all())
