"""Load a table for a release, in which nothing may be learnt from the rows for free."""

from collections.abc import Collection
from dataclasses import dataclass, replace

from sherwood.arrays import Values
from sherwood.errors import InputError, SettingsError, listed, warn
from sherwood.intake.completing import completed
from sherwood.intake.matching import (
    check_names,
    fields_of,
    first_rows,
    hints_for,
    people_of,
    renamed,
)
from sherwood.intake.rows import PrivateRows, restored
from sherwood.privacy.ledger import Ledger
from sherwood.privacy.noise import NoiseSource
from sherwood.schema.columns import Categorical, Field, Numeric, Omitted, Undeclared
from sherwood.schema.schema import Schema
from sherwood.tables.domains import role_of
from sherwood.tables.options import ReadOptions
from sherwood.tables.reading import Source, read_table
from sherwood.tables.text import TextTable


@dataclass(frozen=True, kw_only=True)
class PrivateInput:
    schema: Schema
    values: Values
    discovered: tuple[str, ...]
    taken_as_public: tuple[str, ...]


@dataclass(frozen=True, kw_only=True)
class Discovered:
    schema: Schema
    values: Values
    audit_schema: Schema

    def restore(self, values: Values) -> Values:
        return restored(values, self.schema, self.audit_schema)


def read_private(
    source: Source,
    *,
    schema: Schema | None = None,
    options: ReadOptions = ReadOptions(),  # noqa: B008
    person: str | None = None,
    must_declare: Collection[str] = (),
) -> PrivateRows:
    """Read every row. Nothing is spent, so a refusal here costs nothing."""
    hints = replace(hints_for(schema, options), private=True)
    table = renamed(read_table(source, hints), hints.names)
    fields = fields_of(table, schema, person)
    _check_before_spending(table, fields, must_declare, options)
    if person is None:
        _warn_of_repeats(fields)
    fields = [_unless_it_names_people(field) for field in fields]
    for note in table.notes:
        warn(note)
    given = replace(schema or Schema(()), fields=tuple(fields), separator=table.separator)
    return PrivateRows(
        schema=given,
        cells={f.name: table.columns[f.name] for f in fields if not isinstance(f, Omitted)},
        people=None if person is None else people_of(table.columns[person]),
        options=options,
        taken_as_public=_taken_as_public(given, table),
    )


def load_private(
    source: Source,
    *,
    schema: Schema | None,
    options: ReadOptions,
    person: str | None,
    rows_per_person: int,
    must_declare: Collection[str],
    ledger: Ledger,
    noise: NoiseSource,
) -> PrivateInput:
    rows = read_private(
        source, schema=schema, options=options, person=person, must_declare=must_declare
    )
    if rows.people is not None:
        rows = rows.keeping(first_rows(rows.people, rows_per_person))
    ledger.open(rows_per_person)
    complete, values = completed(rows, ledger, noise)
    return PrivateInput(
        schema=complete,
        values=values,
        discovered=tuple(name for name in complete.names if name not in rows.schema.names),
        taken_as_public=rows.taken_as_public,
    )


def discovery_for_audit(
    schema: Schema,
    values: Values,
    names: Collection[str],
    ledger: Ledger,
    noise: NoiseSource,
    rows_per_person: int = 1,
) -> Discovered:
    rows = PrivateRows.of_values(schema, values, names)
    ledger.open(rows_per_person)
    complete, values = completed(rows, ledger, noise)
    return Discovered(schema=complete, values=values, audit_schema=schema)


def _warn_of_repeats(fields: list[Field]) -> None:
    for field in fields:
        if isinstance(field, Omitted) and field.repeats:
            warn(
                f"The schema says that the identifier {field.name!r} repeats, so privacy will "
                f"protect rows and not people. If it names people, pass --person {field.name!r}. "
                'If not, take "repeats" out of the schema.'
            )


def _check_before_spending(
    table: TextTable, fields: list[Field], must_declare: Collection[str], options: ReadOptions
) -> None:
    if table.separator and not table.has_header and len(fields) == 1 and not options.separator:
        raise InputError(
            f"{table.name} has one column if {table.separator!r} separates its cells. With no "
            "header, a release cannot guess the separator: name it with --separator."
        )
    check_names(table, must_declare)
    declared = {field.name for field in fields if isinstance(field, Categorical | Numeric)}
    if undeclared := [name for name in dict.fromkeys(must_declare) if name not in declared]:
        raise SettingsError(
            f"A target or protected column must be declared, since discovery could drop its "
            f'small groups. In a --schema file, give {listed(undeclared)} "constraints": an '
            '"enum" of categories, or a "minimum" and a "maximum". It need list no other column.'
        )


def _unless_it_names_people(field: Field) -> Field:
    if not isinstance(field, Undeclared) or role_of(field.name) != "person":
        return field
    warn(
        f"Column {field.name!r} is left out: it is named like a person's identifier. If people "
        f"have several rows, pass --person {field.name!r}, or privacy will protect rows and "
        "not people."
    )
    return Omitted(name=field.name)


def _taken_as_public(schema: Schema, table: TextTable) -> tuple[str, ...]:
    layout = "The number of columns"
    if table.has_header:
        layout = "The columns' names and order, from the table's header"
    sentences = [layout + (", and the separator between cells." if table.separator else ".")]
    if schema.columns:
        sentences.append(
            f"The types, bounds and categories declared for {', '.join(schema.names)}."
        )
    partial = [
        field.name
        for field in schema.fields
        if isinstance(field, Undeclared) and field != Undeclared(name=field.name)
    ]
    if partial:
        sentences.append(
            f"The part of a domain, such as a type, declared for {', '.join(partial)}."
        )
    return tuple(sentences)
