"""A Frictionless Table Schema to fields, with errors that name the field."""

import math
from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from decimal import Decimal
from typing import Any, cast

from pydantic import ValidationError

from sherwood.errors import InputError, listed
from sherwood.limits import LARGEST_NUMBER, MOST_DECIMALS
from sherwood.schema.columns import (
    CALENDAR_TYPES,
    Categorical,
    CategoryType,
    Field,
    Numeric,
    NumericType,
    Omitted,
    Spelling,
    Undeclared,
)
from sherwood.schema.document import Document, FieldEntry, Point
from sherwood.schema.hierarchy import Hierarchy
from sherwood.schema.moments import DIRECTIVE, DIRECTIVES, from_text
from sherwood.schema.writing import FORMAT_VERSION

_NUMERIC_TYPES = ("integer", "number", "year", *CALENDAR_TYPES)


def read_document(given: Any) -> tuple[tuple[Field, ...], bool, str | None, tuple[str, ...]]:
    """Return the fields, whether they were read from the rows, the separator and the rules."""
    _check_version(given)
    try:
        document = Document.model_validate(given)
    except ValidationError as error:
        raise InputError(_explain(error, given)) from error
    if twice := _repeated([entry.name for entry in document.fields]):
        raise InputError(f"The schema lists field {listed(twice)} twice. Keep one of each.")
    fields = []
    for entry in document.fields:
        marks = document.missing_values if entry.missing_values is None else entry.missing_values
        try:
            field = _field(entry, tuple(map(_text, marks)))
        except (ValueError, OverflowError) as error:
            raise InputError(f"In the schema's field {entry.name!r}, {error}.") from error
        said = document.model_fields_set | entry.model_fields_set
        said |= entry.constraints.model_fields_set
        if isinstance(field, Categorical | Numeric) and not said & {"missing_values", "required"}:
            field = replace(field, gaps_assumed=True)
        fields.append(field)
    own = document.sherwood
    return tuple(fields), own.read_from_rows, own.separator, tuple(own.rules)


def _check_version(given: Any) -> None:
    own = given.get("sherwood") if isinstance(given, Mapping) else None
    version = own.get("version") if isinstance(own, Mapping) else None
    if isinstance(version, int) and version > FORMAT_VERSION:
        raise InputError(
            f"The schema has format version {version}, and this Sherwood reads up to "
            f"{FORMAT_VERSION}. Upgrade Sherwood."
        )


def _explain(error: ValidationError, given: Any) -> str:
    first = error.errors()[0]
    path, place = list(first["loc"]), "the schema"
    if len(path) > 1 and path[0] == "fields":
        entry = given["fields"][path[1]]
        name = entry.get("name") if isinstance(entry, Mapping) else None
        place = f"the schema's field {name!r}" if name else f"field number {int(path[1]) + 1}"
        path = path[2:]
    keys = ".".join(key for key in path if isinstance(key, str) and key not in ("float", "str"))
    problem = first["msg"].removeprefix("Value error, ").replace("Field required", "it is missing")
    return f"In {place}{f', at {keys}' if keys else ''}: {problem}" + "." * (problem[-1] != "?")


def _field(entry: FieldEntry, marks: tuple[str, ...]) -> Field:
    if entry.sherwood.omit:
        return Omitted(name=entry.name, repeats=entry.sherwood.repeats)
    limits = entry.constraints
    missing = () if limits.required else marks
    categories = entry.categories if limits.enum is None else limits.enum
    if categories is not None or entry.type == "boolean":
        return _categorical(entry, categories, missing)
    if entry.type in _NUMERIC_TYPES:
        return _numeric(entry, marks)
    if limits.minimum is not None or limits.maximum is not None:
        raise ValueError(f"bounds need a type from {listed(_NUMERIC_TYPES)}")
    return Undeclared(
        name=entry.name,
        type=None if entry.type == "any" else "string",
        missing=tuple(filter(None, marks)),
        required=limits.required,
        hierarchy=_hierarchy(entry.sherwood.hierarchy),
    )


def _hierarchy(given: Any) -> Hierarchy | None:
    if given is None:
        return None
    if given and isinstance(given, dict):
        hierarchy = Hierarchy(parents=tuple((_text(key), _text(given[key])) for key in given))
        hierarchy.lineages(dict(hierarchy.parents))
        return hierarchy
    if given and isinstance(given, list) and all(type(n) is int and 0 < n < 100 for n in given):
        return Hierarchy(prefixes=tuple(sorted(set(given))))
    raise ValueError(
        "a hierarchy is a list of prefix lengths, such as [1, 3], or a map from each category "
        'to its family, such as {"flu": "lungs"}'
    )


def _categorical(
    entry: FieldEntry, given: list[Any] | None, missing: tuple[str, ...]
) -> Categorical:
    aliases = dict(entry.sherwood.aliases)
    kind: str = entry.type if entry.type in ("integer", "number", "boolean") else "string"
    if entry.type == "any" and given and all(type(each) is int for each in given):
        kind = "integer"
    if kind == "boolean":
        sides = (entry.false_values, entry.true_values)
        categories = [side[0] for side in sides]
        aliases |= {alias: side[0] for side in sides for alias in side[1:]}
    else:
        categories = [text for text in map(_text, given or ()) if text not in missing]
    if kind in ("integer", "number"):
        numbers = [_number(text, whole=kind == "integer") for text in categories]
        # As integers, codes such as 01 would lose their zeros on the way out.
        if kind == "integer" and categories != [str(int(number)) for number in numbers]:
            kind = "string"
    if twice := _repeated(categories):
        raise ValueError(f"the category {listed(twice)} is listed twice. Keep one of each")
    if not categories and not missing:
        raise ValueError("no value is allowed. List its categories in constraints.enum")
    if strays := sorted(set(aliases.values()) - set(categories)):
        raise ValueError(f"an alias points to {listed(strays)}, which is not a category")
    hierarchy = _hierarchy(entry.sherwood.hierarchy)
    if hierarchy and hierarchy.parents and not any(hierarchy.lineages(categories)):
        raise ValueError("the hierarchy names none of the categories. Map each to its family")
    return Categorical(
        name=entry.name,
        categories=tuple(categories),
        missing=missing,
        type=cast(CategoryType, kind),
        aliases=tuple(aliases.items()),
        hierarchy=hierarchy,
    )


def _numeric(entry: FieldEntry, marks: tuple[str, ...]) -> Numeric | Undeclared:
    kind = cast(NumericType, "integer" if entry.type == "year" else entry.type)
    limits, own, spelling = entry.constraints, entry.sherwood, _spelling(entry)

    def point(given: Point) -> float:
        if kind not in CALENDAR_TYPES:
            return _number(given, whole=kind == "integer")
        try:
            return from_text(_text(given), kind, spelling.format)
        except ValueError:
            example = {"date": "2021-04-05", "time": "13:30:00"}.get(kind, "2021-04-05T13:30:00")
            raise ValueError(f"{given!r} is not a {kind}. Write it like {example}") from None

    ends = (limits.minimum, limits.maximum), (limits.exclusive_minimum, limits.exclusive_maximum)
    low, high = (
        point(closed) if closed is not None else None if open_ is None else point(open_)
        for closed, open_ in zip(*ends, strict=True)
    )
    shared: dict[str, Any] = {"name": entry.name, "type": kind, "bins": own.bins}
    shared["bands"] = tuple(sorted(map(point, own.bands)))
    if low is None or high is None:
        if own.spikes or own.cuts or own.decimals is not None:
            raise ValueError("spikes, cuts and decimals need both a minimum and a maximum")
        spelt = spelling != Spelling() or entry.decimal_char
        return Undeclared(
            minimum=low,
            maximum=high,
            missing=tuple(filter(None, marks)),
            required=limits.required,
            spelling=spelling if spelt else None,
            hierarchy=_hierarchy(own.hierarchy),
            **shared,
        )

    if own.hierarchy is not None:
        raise ValueError("a hierarchy is for categories. List them in place of the bounds")
    spikes = tuple(sorted(set(map(point, own.spikes))))
    decimals = _decimals(kind, own.decimals, low, high, spikes)
    low = low if limits.minimum is not None else round(low + 10.0**-decimals, decimals)
    high = high if limits.maximum is not None else round(high - 10.0**-decimals, decimals)
    if low > high:
        raise ValueError("the minimum is above the maximum. Swap them")
    if any(not low <= spike <= high for spike in spikes):
        raise ValueError("a spike lies outside the bounds. Remove it, or widen them")
    return Numeric(
        minimum=low,
        maximum=high,
        decimals=decimals,
        spikes=spikes,
        cuts=tuple(sorted(map(point, own.cuts))),
        missing=() if limits.required else marks,
        spelling=spelling,
        **shared,
    )


def _decimals(
    kind: str, given: int | None, low: float, high: float, spikes: tuple[float, ...]
) -> int:
    if kind in ("integer", "date"):
        if given:
            raise ValueError(f"the type {kind} has no decimals. Remove them, or change the type")
        return 0
    if given is not None:
        return given
    exponents = (Decimal(repr(x)).normalize().as_tuple().exponent for x in (low, high, *spikes))
    needed = max(0, *(-int(exponent) for exponent in exponents))
    if kind == "number":
        needed = max(needed, 2, 4 - math.ceil(math.log10(abs(high - low) or 1)))
    return min(needed, MOST_DECIMALS)


def _spelling(entry: FieldEntry) -> Spelling:
    pattern = ""
    if entry.type in CALENDAR_TYPES and entry.format not in ("default", "any"):
        pattern = entry.format.removeprefix("fmt:")
        found = DIRECTIVE.findall(pattern)
        letters = [directive[-1] for directive in found if directive != "%%"]
        if not letters or _repeated(letters) or not set(found) <= set(DIRECTIVES):
            raise ValueError(
                f"the format {pattern!r} is not understood. Build it, like %d/%m/%Y, from one "
                f"each of {' '.join(DIRECTIVES)}"
            )
    decimal = entry.decimal_char or ("," if entry.group_char == "." else ".")
    if decimal == entry.group_char:
        raise ValueError("decimalChar and groupChar are the same. Change one")
    own = entry.sherwood
    return Spelling(
        format=pattern,
        decimal=decimal,
        thousands=entry.group_char,
        prefix=own.prefix,
        suffix=own.suffix,
        places=own.places,
    )


def _number(given: Point, *, whole: bool) -> float:
    try:
        number = float(given)
    except ValueError:
        raise ValueError(f"{given!r} is not a number. Mend it, or change the type") from None
    if not abs(number) <= LARGEST_NUMBER:
        raise ValueError(f"{given!r} is too large. Stay within {LARGEST_NUMBER:g}")
    if whole and not number.is_integer():
        raise ValueError(f"{given!r} is not whole. Round it, or use the type number")
    return number


def _text(given: Any) -> str:
    """Spell a listed value, which Frictionless also allows as {"value": ..., "label": ...}."""
    value = given.get("value") if isinstance(given, dict) else given
    if not isinstance(value, str | int | float):
        raise ValueError(f"{given!r} is neither text nor a number. Put it in quotes")
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)


def _repeated(items: list[str]) -> list[str]:
    return [item for item, count in Counter(items).items() if count > 1]
