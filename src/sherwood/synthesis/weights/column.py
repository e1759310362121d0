"""The weight's column. A row whose weight is zero, negative or missing stands for nobody."""

from dataclasses import replace
from decimal import Decimal

from sherwood.arrays import Values
from sherwood.errors import SettingsError
from sherwood.schema.columns import Categorical, Numeric, Undeclared
from sherwood.schema.schema import Schema

_NUMBERS = ("integer", "number")


def for_reading(schema: Schema, name: str) -> Schema:
    """Open the column down to 0 and to gaps, so that no bound turns such a row into a person."""
    field = next((field for field in schema.fields if field.name == name), None)
    if isinstance(field, Undeclared) and field.type in (None, *_NUMBERS):
        return schema.with_fields([replace(field, type=field.type or "number", minimum=0.0)])
    column = _declared(schema, name)
    opened = replace(column, minimum=0.0, missing=column.missing or ("",))
    return schema.with_fields([opened])


def with_real_weights(
    given: Schema, schema: Schema, values: Values, name: str
) -> tuple[Schema, Values]:
    """Leave out the rows that stand for nobody, and close the column again."""
    at = schema.position(name)
    column = _declared(schema, name)
    declared = _declared(given, name).minimum if name in given.names else 0.0
    least = max(declared, 10.0**-column.decimals)
    column = replace(
        column,
        minimum=least,
        spikes=tuple(spike for spike in column.spikes if spike >= least),
        cuts=tuple(cut for cut in column.cuts if cut > least),
        bands=tuple(start for start in column.bands if start > least),
        missing=(),
        gaps_assumed=False,
        gap_shares=(),
    )
    values = values.T[:, values[:, at] > 0].copy(order="C").T
    values[:, at] = values[:, at].clip(min=least)
    return schema.with_fields([column]), values


def _declared(schema: Schema, name: str) -> Numeric:
    column = schema.columns[schema.position(name)]
    if isinstance(column, Categorical) and column.type in _NUMBERS:
        # A draft lists the few weights of a stratified design as categories.
        listed = [Decimal(text) for text in column.categories]
        column = Numeric(
            name=name,
            type="integer" if column.type == "integer" else "number",
            minimum=float(min(listed)),
            maximum=float(max(listed)),
            decimals=max(0, *(-int(each.as_tuple().exponent) for each in listed)),
            missing=column.missing,
        )
    if not (isinstance(column, Numeric) and column.type in _NUMBERS and column.maximum > 0):
        raise SettingsError(
            f"--weight needs a column of numbers above 0, and {name!r} is not declared as one. "
            'Give its field the "type" "number", with a "minimum" and a "maximum".'
        )
    return column
