"""Load a table for a release, in which nothing may be learnt from the rows for free."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace

import numpy as np

from sherwood.arrays import Values, empty_values
from sherwood.errors import FitError, InputError, SettingsError, listed, warn
from sherwood.intake.discovery.probe import count_misfits
from sherwood.intake.discovery.search import discover
from sherwood.intake.matching import (
    check_names,
    fields_of,
    first_rows,
    hints_for,
    people_of,
    renamed,
)
from sherwood.privacy.budget import Ledger
from sherwood.privacy.noise import NoiseSource
from sherwood.schema.columns import Categorical, Field, Numeric, Omitted, Undeclared
from sherwood.schema.schema import Schema
from sherwood.tables.cells import parse, spell
from sherwood.tables.dates import order_of
from sherwood.tables.domains import role_of
from sherwood.tables.options import ReadOptions
from sherwood.tables.reading import Source, read_table
from sherwood.tables.text import TextColumn, TextTable


@dataclass(frozen=True, kw_only=True)
class PrivateInput:
    schema: Schema
    values: Values
    """The real rows, for the privacy layer alone. All else here may be published."""
    discovered: tuple[str, ...]
    taken_as_public: tuple[str, ...]
    """Sentences for the privacy statement."""


@dataclass(frozen=True, kw_only=True)
class Discovered:
    """An audit's training rows, as one release with discovery would see them."""

    schema: Schema
    values: Values
    audit_schema: Schema

    def restore(self, values: Values) -> Values:
        """Read a table under `schema` as the audit would read the release's file."""
        ours = {column.name: at for at, column in enumerate(self.schema.columns)}
        restored = empty_values(len(values), len(self.audit_schema.columns))
        for at, column in enumerate(self.audit_schema.columns):
            if column.name not in ours:
                restored[:, at] = np.nan
                continue
            own, released = values[:, ours[column.name]], self.schema.columns[ours[column.name]]
            if released != column:
                cells = spell(own, released)
                own = parse(cells.texts, column).values[cells.index]
            restored[:, at] = own
        return restored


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
    hints = replace(hints_for(schema, options), private=True)
    table = renamed(read_table(source, hints), hints.names)
    fields = fields_of(table, schema, person)
    _check_before_spending(table, fields, must_declare, options)
    fields = [_unless_it_names_people(field) for field in fields]
    for note in table.notes:
        warn(note)
    if person is not None:
        table = table.keeping(first_rows(people_of(table.columns[person]), rows_per_person))

    given = Schema(tuple(fields), bool(schema and schema.read_from_rows), table.separator)
    _warn_of_misfits(given, table, ledger, noise)
    complete, notes = _completed(given, table.columns, options, rows_per_person, ledger, noise)
    for note in notes:
        warn(note)
    return PrivateInput(
        schema=complete,
        values=_values(complete, table.columns),
        discovered=tuple(name for name in complete.names if name not in given.names),
        taken_as_public=_taken_as_public(given, table),
    )


def discovery_for_audit(
    schema: Schema,
    values: Values,
    names: Collection[str],
    ledger: Ledger,
    noise: NoiseSource,
    rows_per_person: int = 1,
) -> Discovered:
    """Forget what the schema says of some columns, and find it again as a release would.

    A dropped category is restored as a gap, so the schema should allow gaps in those columns.
    """
    cells = {column.name: spell(values[:, at], column) for at, column in enumerate(schema.columns)}
    fields = [Undeclared(name=c.name) if c.name in names else c for c in schema.columns]
    # These stand for the --decimal and --date-order that an ambiguous file would be given.
    spellings = [c.spelling for c in schema.columns if isinstance(c, Numeric) and c.name in names]
    orders = [order_of(spelling.format) for spelling in spellings]
    options = ReadOptions(
        decimal="," if any(spelling.decimal == "," for spelling in spellings) else ".",
        date_order="mdy" if "mdy" in orders else "dmy",
    )
    complete, _ = _completed(Schema(tuple(fields)), cells, options, rows_per_person, ledger, noise)
    return Discovered(schema=complete, values=_values(complete, cells), audit_schema=schema)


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


def _warn_of_misfits(schema: Schema, table: TextTable, ledger: Ledger, noise: NoiseSource) -> None:
    declared = [(column, table.columns[column.name]) for column in schema.columns]
    for name, rows in count_misfits(declared, ledger, noise).items() if declared else ():
        allows_gaps = schema.columns[schema.position(name)].missing
        warn(
            f"About {rows:,} rows do not fit what the schema declares for column {name!r}. A "
            "number out of bounds was moved to the nearest, and any other cell "
            f"{'became a gap' if allows_gaps else 'was left out with its row'}. Check the schema."
        )


def _completed(
    schema: Schema,
    cells: Mapping[str, TextColumn],
    options: ReadOptions,
    rows_per_person: int,
    ledger: Ledger,
    noise: NoiseSource,
) -> tuple[Schema, list[str]]:
    undeclared = [(f, cells[f.name]) for f in schema.fields if isinstance(f, Undeclared)]
    findings = (
        []
        if not undeclared
        else discover(
            undeclared,
            modelled=len(undeclared) + len(schema.columns),
            options=options,
            semicolons=schema.separator == ";",
            rows_per_person=rows_per_person,
            ledger=ledger,
            noise=noise,
        )
    )
    found = {finding.field.name: finding.field for finding in findings}
    complete = replace(schema, fields=tuple(found.get(f.name, f) for f in schema.fields))
    if not complete.columns:
        raise FitError(
            f"Every column is left out: {listed(field.name for field in complete.fields)}. "
            "Declare their categories or bounds in a --schema file."
        )
    notes = [finding.note for finding in findings if finding.note]
    if rough := [f.field.name for f in findings if f.rough and f.field.name in complete.names]:
        notes.append(
            f"The table is small for this budget, so what was found of column {listed(rough)} is "
            "rough: bounds may be far off, and only the commonest values are kept. Declare the "
            "bounds and categories in a schema."
        )
    return complete, notes


def _values(schema: Schema, cells: Mapping[str, TextColumn]) -> Values:
    """Parse each cell, and leave out the rows with a gap where the schema allows none."""
    parsed = [(parse(cells[c.name].texts, c).values, cells[c.name].index) for c in schema.columns]
    kept = np.ones(len(parsed[0][1]), dtype=bool)
    for column, (distinct, index) in zip(schema.columns, parsed, strict=True):
        if not column.missing:
            kept &= ~np.isnan(distinct)[index]
    values = empty_values(int(kept.sum()), len(parsed))
    for at, (distinct, index) in enumerate(parsed):
        values[:, at] = distinct[index[kept]]
    return values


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
