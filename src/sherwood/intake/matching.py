"""Line a table's columns up with a schema's, and its rows with people."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np
import pyarrow.compute as pc

from sherwood.arrays import Ints, Mask
from sherwood.errors import InputError, SettingsError, listed, unknown
from sherwood.schema.columns import Field, Numeric, Omitted, Undeclared
from sherwood.schema.schema import Schema
from sherwood.tables.forms import gap_marks
from sherwood.tables.layout import Hints, name_key
from sherwood.tables.options import ReadOptions
from sherwood.tables.text import TextColumn, TextTable


def hints_for(schema: Schema | None, options: ReadOptions) -> Hints:
    fields = schema.fields if schema else ()
    spellings = [field.spelling for field in fields if isinstance(field, Numeric | Undeclared)]
    marks = [options.decimal, *(spelling.decimal for spelling in spellings if spelling)]
    return Hints(
        options=options,
        names=tuple(field.name for field in fields),
        separator=schema.separator if schema else None,
        points_group_thousands="," in marks,
    )


def renamed(table: TextTable, names: Sequence[str]) -> TextTable:
    """Give columns the known names that differ from theirs only in case or punctuation."""
    absent = [name for name in names if name not in table.columns]
    spare = [name for name in table.columns if name not in names]
    claims = Counter(map(name_key, absent + spare))
    by_key = {name_key(name): name for name in absent if claims[name_key(name)] == 2}
    new = {name: by_key.get(name_key(name), name) for name in spare}
    return replace(table, columns={new.get(n, n): cells for n, cells in table.columns.items()})


def fields_of(table: TextTable, schema: Schema | None, person: str | None) -> list[Field]:
    """Return a field for each of the table's columns, in the table's order."""
    declared = {field.name: field for field in schema.fields} if schema else {}
    needed = [name for name, field in declared.items() if not isinstance(field, Omitted)]
    if absent := [name for name in needed if name not in table.columns]:
        if not table.has_header:
            raise InputError(
                f"{table.name} has {len(table.columns)} columns and no header, but the schema "
                f"lists {len(declared)}. List every column in order, or check --header and "
                "--separator."
            )
        raise InputError(
            f"The schema has {listed(absent)}, which {table.name} lacks. Its columns are "
            f"{listed(table.columns)}. Mend the schema, or the header."
        )
    if person is not None:
        check_names(table, [person])
        declared[person] = Omitted(name=person)
    return [declared.get(name, Undeclared(name=name)) for name in table.columns]


def check_names(table: TextTable, names: Collection[str]) -> None:
    for name in names:
        if name not in table.columns:
            error = unknown("column", name, table.columns)
            if table.has_header:
                raise error
            raise SettingsError(
                f"{error} {table.name} was read as having no header: name its columns with "
                "--schema, or pass --header."
            )


def people_of(cells: TextColumn) -> Ints:
    """Number the people, with -1 for a row that names nobody. 17850.0 is 17850."""
    people = pc.replace_substring_regex(cells.texts, r"^(\d+)\.0+$", r"\1").dictionary_encode()
    return np.where(gap_marks(cells.texts), -1, people.indices.to_numpy())[cells.index]


def first_rows(people: Ints, rows_per_person: int) -> Mask:
    """Mark each person's first rows. A row that names nobody could be anyone's, so it goes."""
    if rows_per_person < 1:
        raise SettingsError(f"--rows-per-person is {rows_per_person}. Use 1 or more.")
    order = np.argsort(people, kind="stable")
    ranked = people[order]
    kept = np.empty(len(people), dtype=bool)
    kept[order] = np.arange(len(people)) - np.searchsorted(ranked, ranked) < rows_per_person
    return kept & (people >= 0)
