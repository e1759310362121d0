"""The rows of a text file."""

import csv
import functools
import gzip
import io
import itertools
import re
import zlib
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from sherwood.errors import InputError
from sherwood.limits import MOST_CELL_CHARACTERS, MOST_CELLS, MOST_COLUMNS, MOST_ROWS
from sherwood.tables.layout import Hints, Row, filled, names_row
from sherwood.tables.text import check_size

HEAD_ROWS = 300
_SEPARATORS = "\t;|, "
"""In order of preference: a comma or a space is the likeliest to stand inside a cell."""
_LONGEST_LINE = 2**24
_BEST_COMPRESSION = 1_032
_FENCE = re.compile(r"```\w*")


@contextmanager
def open_rows(path: Path, hints: Hints) -> Iterator[tuple[Iterator[Row], str, int]]:
    """Yield the rows, their separator and the number of lines that come before them."""
    encoding = hints.options.encoding or "utf-8"
    skipped = hints.options.skip_rows or 0
    try:
        with io.TextIOWrapper(_open(path), encoding=encoding, newline="") as file:
            lines = iter(functools.partial(file.readline, _LONGEST_LINE), "")
            lines = itertools.chain([next(lines, "").removeprefix("\ufeff")], lines)
            head = _head(path, itertools.islice(lines, skipped, None))
            stated = re.fullmatch(r"sep=(.)[\r\n]*", head[0]) if head else None
            if stated or (head and _FENCE.fullmatch(head[0].strip())):
                head[0] = "\n"
            separator = hints.options.separator or (stated and stated[1])
            separator = separator or _separator(path, head, hints)
            reader = _reader(itertools.chain(head, lines), separator)
            yield reader, separator, skipped
    except UnicodeError as error:
        raise InputError(
            f"{path} is not {encoding} text. Name its encoding, such as --encoding cp1252 or "
            "--encoding utf-16, or save it as CSV UTF-8."
        ) from error
    except csv.Error as error:
        line = skipped + reader.line_num
        raise InputError(
            f"{path} is broken at or above line {line}: a quote is out of place, or a cell is "
            f"past the limit of {MOST_CELL_CHARACTERS:,} characters. Mend that line."
        ) from error
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise InputError(f"{path} is not a whole gzip file. Copy or compress it again.") from error


def is_fence(row: Row) -> bool:
    return len(row) == 1 and bool(_FENCE.fullmatch(row[0]))


def check_line_count(path: Path, width: int) -> None:
    """Count the lines of a file so large that it may be past a limit, before any is kept."""
    most_bytes = path.stat().st_size * (_BEST_COMPRESSION if _is_gzip(path) else 1)
    if most_bytes <= min(MOST_ROWS * width, MOST_CELLS):
        return
    lines = -HEAD_ROWS
    with _open(path) as file:
        while block := file.read(2**22):
            lines += block.count(b"\n")
            check_size(str(path), lines, width)


def _is_gzip(path: Path) -> bool:
    return path.suffix.lower() == ".gz"


def _open(path: Path) -> gzip.GzipFile | io.BufferedReader:
    return gzip.GzipFile(path) if _is_gzip(path) else path.open("rb")


def _head(path: Path, lines: Iterator[str]) -> list[str]:
    head, size = [], 0
    for line in itertools.islice(lines, HEAD_ROWS):
        head.append(line)
        size += len(line)
        if size >= _LONGEST_LINE:
            break
    if head and "\0" in head[0]:
        raise InputError(
            f"{path} is not a text table. Give a CSV, TSV, Parquet or Excel file with its usual "
            "extension, or name the text's encoding, such as --encoding utf-16."
        )
    return head


def _reader(lines: Iterator[str], separator: str, strict: bool = True) -> Any:
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)


def _split(lines: Sequence[str], separator: str) -> list[Row]:
    rows = []
    try:
        for row in _reader(iter(lines), separator, strict=False):
            if filled(row):
                rows.append(row)
    except csv.Error:
        pass  # The wrong separator can leave a quote open, and the right one reports it later.
    return rows


def _separator(path: Path, head: Sequence[str], hints: Hints) -> str:
    suffixes = {suffix.lower() for suffix in path.suffixes}
    usual = hints.separator or ("\t" if suffixes & {".tsv", ".tab"} else ",")
    splits = {separator: _split(head, separator) for separator in (usual, *_SEPARATORS)}
    if len(hints.names) > 1:
        for separator, rows in splits.items():
            if names_row(rows, hints.names, share=1) is not None:
                return separator
    if hints.private:
        if not hints.options.header:
            return usual
        widths = {separator: len(rows[0]) if rows else 0 for separator, rows in splits.items()}
        if max(width for separator, width in widths.items() if separator != " ") > 1:
            del widths[" "]
        return max(widths, key=widths.__getitem__)
    evenness = {separator: _evenness(splits[separator]) for separator in _SEPARATORS}
    best = max(_SEPARATORS.strip(" "), key=evenness.__getitem__)
    return best if evenness[best] > 0 else " " if evenness[" "] > 0.9 else usual


def _evenness(rows: Sequence[Row]) -> float:
    """Return the share of rows with the commonest width, unless that is a single cell."""
    widths = Counter(min(len(row), MOST_COLUMNS + 1) for row in rows)
    width = max(widths, key=lambda each: (widths[each], each), default=1)
    return widths[width] / len(rows) if width > 1 else 0.0
