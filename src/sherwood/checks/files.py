"""Files that differ by one awkward record, which must not change how the others are read."""

import tempfile
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias

import pyarrow as pa
import pyarrow.parquet as pq
import xlsxwriter

from sherwood.checks.neighbours import releasing
from sherwood.checks.recording import Release
from sherwood.checks.replay import replay
from sherwood.privacy.budget import Budget
from sherwood.schema.columns import Categorical, Numeric
from sherwood.schema.schema import Schema

Row: TypeAlias = Sequence[Any]

# The reader is the same for every generator, and this one draws nothing by a row's place.
_GENERATOR, _CLAIM = "privbayes", Budget(10.0, 1e-5)
_NAMES = ("smoker", "diabetic")
_SMOKER, _DIABETIC = (Categorical(name=name, categories=("yes", "no")) for name in _NAMES)
_SELF_NAMED = tuple(Categorical(name=name, categories=("yes", "no", name)) for name in _NAMES)
_DAY = Numeric(name="day", type="date", minimum=18_000, maximum=20_000)
_ANSWERS = [("no", "no"), ("yes", "no"), ("no", "yes")] * 100


def _text(separator: str) -> Callable[[Path, Sequence[Row]], Path]:
    def write(folder: Path, rows: Sequence[Row]) -> Path:
        lines = "".join(f"{separator.join(row)}\n" for row in rows)
        (path := folder / "table.csv").write_text(lines, encoding="utf-8")
        return path

    return write


def _workbook(folder: Path, rows: Sequence[Row]) -> Path:
    with xlsxwriter.Workbook(path := folder / "table.xlsx") as book:
        sheet, dated = book.add_worksheet(), book.add_format({"num_format": "yyyy-mm-dd"})
        for line, row in enumerate(rows):
            for place, cell in enumerate(row):
                sheet.write(line, place, cell, None if isinstance(cell, str) else dated)
    return path


def _parquet(folder: Path, rows: Sequence[Row]) -> Path:
    answers, days = zip(*rows[1:], strict=True)
    columns = [pa.array(answers), pa.array(days, pa.int32()).cast(pa.date32())]
    pq.write_table(pa.table(columns, names=rows[0]), path := folder / "table.parquet")
    return path


@dataclass(frozen=True)
class _File:
    name: str
    write: Callable[[Path, Sequence[Row]], Path]
    header: Row | None
    rows: Sequence[Row]
    added: dict[str, Row]
    declared: tuple[Categorical | Numeric, ...] = (_SMOKER, _DIABETIC)
    says_header: bool | None = None
    may_refuse: bool = False
    """The reader may stop, before it spends anything, and ask for a repair or an option."""


_NOTED = [(*row, "5'11\"" if at == 200 else "well") for at, row in enumerate(_ANSWERS)]
_FILES = (
    _File(
        "a CSV file",
        _text(","),
        (*_NAMES, "note"),
        _NOTED,
        {"a lone quote": ("no", "no", '"tall')},
        may_refuse=True,
    ),
    _File(
        "a CSV file",
        _text(","),
        (*_NAMES, "note"),
        [(*row, "well") for row in _ANSWERS],
        {"line breaks in a cell": ("no", "no", '"see\nyes,no,above\nand below"')},
    ),
    _File(
        "a semicolon file",
        _text(";"),
        (*_NAMES, "note"),
        [(*row, "well") for row in _ANSWERS],
        {"commas in a cell": ("no", "no", "would not say: age, smoker, diabetic")},
    ),
    _File(
        "a file with no header",
        _text(","),
        None,
        _ANSWERS,
        {"the columns' names": _NAMES, "a column's name": ("smoker", "no")},
        declared=_SELF_NAMED,
    ),
    _File(
        "a file with no header and half a schema",
        _text(","),
        None,
        _ANSWERS,
        {"a column's name": ("smoker", "HIV")},
        declared=_SELF_NAMED[:1],
        may_refuse=True,
    ),
    _File(
        "a workbook",
        _workbook,
        ("smoker", "day"),
        [(row[0], 44_500) for row in _ANSWERS],
        {"a note at the side": ("no", 44_000, "", "see notes"), "an absurd date": ("no", -1e15)},
        declared=(_SMOKER, _DAY),
    ),
    _File(
        "a workbook with no header",
        _workbook,
        None,
        _ANSWERS,
        {"a note at the side": ("no", "no", "see notes")},
        says_header=False,
    ),
    _File(
        "a Parquet file",
        _parquet,
        ("smoker", "day"),
        [(row[0], 19_000) for row in _ANSWERS],
        {"an infinite date": ("no", 2**31 - 1), "a date in year 0": ("no", -719_163)},
        declared=(_SMOKER, _DAY),
    ),
)


def reading_faults() -> list[str]:
    with tempfile.TemporaryDirectory() as folder:
        return [fault for file in _FILES for fault in _faults(file, Path(folder))]


def _faults(file: _File, folder: Path) -> Iterator[str]:
    def release_of(rows: Sequence[Row]) -> Release:
        return releasing(
            file.write(folder, [file.header, *rows] if file.header else rows),
            budget=_CLAIM,
            generator=_GENERATOR,
            schema=Schema(file.declared),
            header=file.says_header,
        )

    neighbours = (
        (
            f"a row with {what} placed {place} in {file.name}",
            release_of([*file.rows[:at], row, *file.rows[at:]]),
        )
        for what, row in file.added.items()
        for place, at in {"first": 0, "midway": 30, "last": len(file.rows)}.items()
    )
    return replay(release_of(file.rows), neighbours, _CLAIM, may_refuse=file.may_refuse)
