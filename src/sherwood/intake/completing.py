"""From private rows to `Values`, paying for all that the schema leaves unsaid."""

import math
from dataclasses import replace

import numpy as np

from sherwood.arrays import Ints, Values, empty_values
from sherwood.errors import FitError, listed, warn
from sherwood.intake.discovery.search import discover
from sherwood.intake.rows import PrivateRows
from sherwood.privacy.budget import Budget, Ledger
from sherwood.privacy.noise import NoiseSource
from sherwood.schema.columns import Undeclared
from sherwood.schema.schema import Schema

FIT_CHECK_SHARE = 0.01
_FALSE_ALARM = 1e-4


def completed(
    rows: PrivateRows, ledger: Ledger, noise: NoiseSource, rows_per_person: int = 1
) -> tuple[Schema, Values]:
    """Return a schema that may be published, and the real rows under it, which may not."""
    if rows.schema.columns:
        _warn_of_misfits(rows, ledger, noise)
    schema = _discovered(rows, ledger, noise, rows_per_person)
    if not schema.columns:
        raise FitError(
            f"Every column is left out: {listed(field.name for field in schema.fields)}. "
            "Declare their categories or bounds in a --schema file."
        )
    return schema, _values(rows, schema)


def misfit_counts(rows: PrivateRows) -> Ints:
    """Count each row for the first declared column that it strays from, so it moves one count."""
    counted = np.zeros(len(rows), dtype=bool)
    counts = np.zeros(len(rows.schema.columns), dtype=np.int64)
    for at, column in enumerate(rows.schema.columns):
        strays = rows.strays(column) & ~counted
        counts[at] = strays.sum()
        counted |= strays
    return counts


def _warn_of_misfits(rows: PrivateRows, ledger: Ledger, noise: NoiseSource) -> None:
    cost = Budget(FIT_CHECK_SHARE * ledger.budget.epsilon)
    granted = ledger.charge("Check that the rows fit the schema", "discrete Laplace", cost)
    scale = 1 / granted.epsilon
    noisy = noise.laplace(misfit_counts(rows), scale).tolist()
    for column, count in zip(rows.schema.columns, noisy, strict=True):
        if count > scale * math.log(len(noisy) / _FALSE_ALARM):
            warn(
                f"About {count:,} rows do not fit what the schema declares for column "
                f"{column.name!r}. A number out of bounds was moved to the nearest, and any other "
                f"cell {'became a gap' if column.missing else 'was left out with its row'}. "
                "Check the schema."
            )


def _discovered(
    rows: PrivateRows, ledger: Ledger, noise: NoiseSource, rows_per_person: int
) -> Schema:
    given = rows.schema
    undeclared = [(f, rows.cells[f.name]) for f in given.fields if isinstance(f, Undeclared)]
    if not undeclared:
        return given
    findings = discover(
        undeclared,
        modelled=len(undeclared) + len(given.columns),
        options=rows.options,
        semicolons=given.separator == ";",
        rows_per_person=rows_per_person,
        ledger=ledger,
        noise=noise,
    )
    found = {finding.field.name: finding.field for finding in findings}
    schema = replace(given, fields=tuple(found.get(f.name, f) for f in given.fields))
    for note in filter(None, (finding.note for finding in findings)):
        warn(note)
    if rough := [f.field.name for f in findings if f.rough and f.field.name in schema.names]:
        warn(
            f"The table is small for this budget, so what was found of column {listed(rough)} is "
            "rough: bounds may be far off, and only the commonest values are kept. Declare the "
            "bounds and categories in a schema."
        )
    return schema


def _values(rows: PrivateRows, schema: Schema) -> Values:
    """Leave out the rows with a gap where the schema allows none."""
    values = empty_values(len(rows), len(schema.columns))
    kept = np.ones(len(rows), dtype=bool)
    for at, column in enumerate(schema.columns):
        values[:, at] = rows.values(column)
        if not column.missing:
            kept &= ~np.isnan(values[:, at])
    if kept.all():
        return values
    # In place, since a second copy of a large table may not fit in memory.
    count, flat = int(kept.sum()), values.reshape(-1, order="F")
    for at in range(values.shape[1]):
        flat[at * count : (at + 1) * count] = values[kept, at]
    return flat[: count * values.shape[1]].reshape((count, values.shape[1]), order="F")
