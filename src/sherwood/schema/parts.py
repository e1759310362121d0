"""The parts of a field in a schema file: bounds, spelling and hierarchy."""

import math
from collections import Counter
from decimal import Decimal
from typing import Any, cast

from sherwood.errors import listed
from sherwood.limits import LARGEST_NUMBER, MOST_DECIMALS
from sherwood.schema.columns import (
    CALENDAR_TYPES,
    Numeric,
    NumericType,
    Spelling,
    Undeclared,
)
from sherwood.schema.document import FieldEntry, Point
from sherwood.schema.durations import LONGEST_DURATION, PATTERNS, seconds_of
from sherwood.schema.hierarchy import Hierarchy
from sherwood.schema.moments import DIRECTIVE, DIRECTIVES, from_text
from sherwood.schema.zones import is_period, is_zone


def read_line(entry: FieldEntry, marks: tuple[str, ...]) -> Numeric | Undeclared:
    kind = cast(NumericType, "integer" if entry.type == "year" else entry.type)
    limits, own, spelling = entry.constraints, entry.sherwood, _spelling(entry)

    def point(given: Point) -> float:
        if kind == "duration" and isinstance(given, str):
            if math.isnan(seconds := seconds_of(given)):
                raise ValueError(f"{given!r} is not a duration. Write it like 53:10:02")
            return seconds
        if kind not in CALENDAR_TYPES:
            return number_of(given, whole=kind == "integer")
        try:
            return from_text(text_of(given), kind, spelling.format, spelling.zone)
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
            hierarchy=read_hierarchy(own.hierarchy),
            **shared,
        )

    if own.hierarchy is not None:
        raise ValueError("a hierarchy is for categories. List them in place of the bounds")
    spikes = tuple(sorted(set(map(point, own.spikes))))
    decimals = _decimals(kind, own.decimals, low, high, spikes)
    low = low if limits.minimum is not None else round(low + 10.0**-decimals, decimals)
    high = high if limits.maximum is not None else round(high - 10.0**-decimals, decimals)
    if kind == "duration" and max(-low, high) > LONGEST_DURATION:
        raise ValueError("a duration can last up to 100,000 years. Narrow the bounds")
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
        if not letters or repeated(letters) or not set(found) <= set(DIRECTIVES):
            raise ValueError(
                f"the format {pattern!r} is not understood. Build it, like %d/%m/%Y, from one "
                f"each of {' '.join(DIRECTIVES)}"
            )
    if entry.type == "duration" and entry.format not in ("default", "any"):
        pattern = entry.format
        if pattern not in PATTERNS:
            raise ValueError(f"a duration's format is one of {listed(PATTERNS)}")
    own = entry.sherwood
    if (own.zone or own.period) and entry.type not in ("date", "datetime"):
        raise ValueError("a zone or a period needs the type date or datetime")
    if own.zone and (own.period or not is_zone(own.zone)):
        raise ValueError(
            "a zone is a name like Europe/Paris or an offset like +09:00, with no period"
        )
    if own.period and not is_period(own.period):
        raise ValueError("a period is one of pandas's frequencies, such as M, Q or W")
    decimal = entry.decimal_char or ("," if entry.group_char == "." else ".")
    if decimal == entry.group_char:
        raise ValueError("decimalChar and groupChar are the same. Change one")
    return Spelling(
        format=pattern,
        decimal=decimal,
        thousands=entry.group_char,
        prefix=own.prefix,
        suffix=own.suffix,
        places=own.places,
        zone=own.zone,
        period=own.period,
    )


def number_of(given: Point, *, whole: bool) -> float:
    try:
        number = float(given)
    except ValueError:
        raise ValueError(f"{given!r} is not a number. Mend it, or change the type") from None
    if not abs(number) <= LARGEST_NUMBER:
        raise ValueError(f"{given!r} is too large. Stay within {LARGEST_NUMBER:g}")
    if whole and not number.is_integer():
        raise ValueError(f"{given!r} is not whole. Round it, or use the type number")
    return number


def text_of(given: Any) -> str:
    """Spell a listed value, which Frictionless also allows as {"value": ..., "label": ...}."""
    value = given.get("value") if isinstance(given, dict) else given
    if not isinstance(value, str | int | float):
        raise ValueError(f"{given!r} is neither text nor a number. Put it in quotes")
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)


def repeated(items: list[str]) -> list[str]:
    return [item for item, count in Counter(items).items() if count > 1]


def read_hierarchy(given: Any) -> Hierarchy | None:
    if given is None:
        return None
    if given and isinstance(given, dict):
        hierarchy = Hierarchy(parents=tuple((text_of(key), text_of(given[key])) for key in given))
        hierarchy.lineages(dict(hierarchy.parents))
        return hierarchy
    if given and isinstance(given, list) and all(type(n) is int and 0 < n < 100 for n in given):
        return Hierarchy(prefixes=tuple(sorted(set(given))))
    raise ValueError(
        "a hierarchy is a list of prefix lengths, such as [1, 3], or a map from each category "
        'to its family, such as {"flu": "lungs"}'
    )
