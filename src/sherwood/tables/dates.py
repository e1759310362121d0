"""Dates and times as people spell them. A time with an offset moves to the column's zone."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sherwood.arrays import Floats, Ints
from sherwood.schema.columns import CALENDAR_TYPES, Numeric
from sherwood.schema.moments import DIRECTIVE, SECONDS_A_DAY
from sherwood.tables.forms import MONTHS, forms_of, ordered
from sherwood.tables.text import TEXT, Texts, as_mask, as_texts, joined
from sherwood.tables.zones import instants, moved, periods, untagged

ISO = {"date": "%Y-%m-%d", "datetime": "%Y-%m-%d %H:%M:%S", "time": "%H:%M:%S"}
_PARTS = {"Y": r"\d{4}", "y": r"\d\d", "f": r"\d+", "p": "[ap]m", "z": r"z|[-+]\d\d(?::?\d\d)?"}
_PARTS |= dict.fromkeys("bB", "|".join([*MONTHS, *(month[:3] for month in MONTHS)]))
_FIRST_SHORT_YEAR = 69


def parse_moments(texts: Texts, type: str, pattern: str, zone: str = "") -> Floats:
    """Read each text by itself: by the pattern, or else by any spelling that leaves no doubt."""
    texts, tags, tag_index = untagged(texts)
    # With no zone to move it to, a date is the day on its own calendar.
    target = zone or ("" if type == "date" else "UTC")
    seconds = _by_pattern(texts, pattern or ISO[type], target)
    rest = np.flatnonzero(np.isnan(seconds))
    forms, index = forms_of(texts.take(rest))
    patterns = [
        ordered(form.pattern, order) if (order := order_of(pattern)) else form.pattern
        for form in forms
    ]
    usable = {
        other
        for form, other in zip(forms, patterns, strict=True)
        if form.kind in CALENDAR_TYPES and (form.kind == "time") == (type == "time")
    }
    for other in usable:
        if "%1" not in other:
            rows = rest[np.array([each == other for each in patterns])[index]]
            seconds[rows] = _by_pattern(texts.take(rows), other, target)
    for at, tag in enumerate(tags):
        if zone and tag not in ("", zone) and not tag.startswith("@"):
            seconds[tag_index == at] = moved(seconds[tag_index == at], tag, zone)
    if type == "date":
        return np.floor(seconds / SECONDS_A_DAY)
    return seconds % SECONDS_A_DAY if type == "time" else seconds


def order_of(pattern: str) -> str | None:
    """Return whether a pattern that ends its date with the year starts it with the day."""
    letters = "".join(directive[-1] for directive in DIRECTIVE.findall(pattern))
    return next((order for order in ("dmy", "mdy") if order in letters.replace("Y", "y")), None)


def as_datetimes(values: Floats, type: str) -> np.ndarray:
    """Convert to microseconds, with NaT for a gap."""
    seconds = values * SECONDS_A_DAY if type == "date" else values
    whole = np.floor(np.nan_to_num(seconds))
    micros = whole.astype(np.int64) * 10**6
    micros += np.rint((np.nan_to_num(seconds) - whole) * 1e6).astype(np.int64)
    return np.where(np.isnan(values), np.datetime64("NaT", "us"), micros.astype("datetime64[us]"))


def spell_moments(values: Floats, column: Numeric) -> Texts:
    zone = column.spelling.zone
    usual = ISO[column.type] + ".%f" * bool(column.decimals)
    pattern = column.spelling.format or usual + "%z" * bool(zone and column.type != "date")
    moments = pa.array(as_datetimes(values, column.type))
    if frequency := column.spelling.period:
        starts = periods(moments.to_numpy(zero_copy_only=False), frequency, nearest=True).start_time
        moments = pa.array(starts, pa.timestamp("us"))
    if zone:
        moments = instants(moments, zone)
    places = max(column.decimals, column.spelling.places) or 6
    pieces = [
        _spell_part(moments, piece, places) if piece.startswith("%") else piece
        for piece in DIRECTIVE.split(pattern)
    ]
    return joined(*pieces)


def _spell_part(moments: pa.Array, directive: str, places: int) -> Texts | str:
    letter = directive[-1]
    if letter == "z" and moments.type.tz:
        return pc.cast(pc.utf8_replace_slice(pc.strftime(moments, "%z"), 3, 3, ":"), TEXT)
    if letter in "%z":
        return "%" if letter == "%" else "+00:00"
    if letter in "bB":
        names = as_texts([month[: 3 if letter == "b" else None] for month in ("", *MONTHS)])
        return names.take(pc.month(moments))
    if letter == "p":
        return as_texts(["AM", "PM"]).take(pc.hour(moments).to_numpy() // 12)
    if letter == "f":
        micros = pc.cast(pa.array(pc.cast(moments, pa.int64()).to_numpy() % 10**6), TEXT)
        digits = pc.utf8_rpad(pc.utf8_lpad(micros, 6, "0"), places, "0")
        return pc.utf8_slice_codeunits(digits, 0, places)
    unit = {"m": "month", "d": "day", "H": "hour", "I": "hour", "M": "minute", "S": "second"}
    numbers = getattr(pc, unit.get(letter, "year"))(moments).to_numpy()
    numbers = (
        numbers % 100 if letter == "y" else (numbers - 1) % 12 + 1 if letter == "I" else numbers
    )
    width = 1 if "-" in directive else 4 if letter == "Y" else 2
    return pc.utf8_lpad(pc.cast(pa.array(numbers), TEXT), width, "0")


def _by_pattern(texts: Texts, pattern: str, zone: str) -> Floats:
    seconds = np.full(len(texts), np.nan)
    found = pc.extract_regex(texts, _regex(pattern))
    fits = as_mask(found.is_valid())
    if fits.any():
        found = found.filter(fits)
        seconds[fits] = _seconds(
            {field.name: found.field(field.name) for field in found.type}, zone
        )
    return seconds


def _regex(pattern: str) -> str:
    # With nothing between two numbers, only their widths tell them apart.
    number = r"\d\d" if re.search(r"%[YymdHIMS]%[YymdHIMS]", pattern) else r"\d\d?"
    pieces = [
        f"(?P<{piece[-1]}>{_PARTS.get(piece[-1], number)})"
        if piece.startswith("%") and piece != "%%"
        else re.escape(piece.replace("%%", "%")).replace("\\ ", " ")
        for piece in DIRECTIVE.split(pattern)
    ]
    return f"(?i)^{''.join(pieces)}$"


def _seconds(parts: dict[str, Texts], zone: str) -> Floats:
    """Add up the parts of dates, giving NaN where no calendar has such a day or hour."""

    def number(letter: str, default: int) -> Ints:
        if letter not in parts:
            return np.full(len(next(iter(parts.values()))), default)
        return np.asarray(pc.cast(parts[letter], pa.int64()))

    year, month, day = number("Y", 1970), number("m", 1), number("d", 1)
    if "y" in parts:
        year = 1900 + _FIRST_SHORT_YEAR + (number("y", 0) - _FIRST_SHORT_YEAR) % 100
    for letter in {"b", "B"} & parts.keys():
        start = pc.utf8_lower(pc.utf8_slice_codeunits(parts[letter], 0, 3))
        position = pc.index_in(start, as_texts([name[:3].lower() for name in MONTHS]))
        month = position.fill_null(-1).to_numpy() + 1
    hour, minute, second = number("I" if "I" in parts else "H", 0), number("M", 0), number("S", 0)
    valid = (year >= 1) & (month >= 1) & (month <= 12) & (minute < 60) & (second < 60)
    valid &= hour <= (12 if "p" in parts else 23)
    if "p" in parts:
        hour = hour % 12 + 12 * as_mask(pc.starts_with(parts["p"], "p", ignore_case=True))
    months = ((year - 1970) * 12 + month - 1).astype("datetime64[M]")
    days = months.astype("datetime64[D]") + (day - 1)
    valid &= days.astype("datetime64[M]") == months
    total = days.astype(np.float64) * SECONDS_A_DAY + hour * 3600 + minute * 60 + second
    if "z" in parts and zone:
        zones = parts["z"].dictionary_encode()
        total -= np.array([_offset(z) for z in zones.dictionary.to_pylist()])[zones.indices]
        total = moved(total, "UTC", zone)
    if "f" in parts:
        total += np.round(pc.cast(joined("0.", parts["f"]), pa.float64()).to_numpy(), 6)
    return np.where(valid, total, np.nan)


def _offset(zone: str) -> int:
    digits = zone[1:].replace(":", "").ljust(4, "0")
    return (-1 if zone[0] == "-" else 1) * (int(digits[:2]) * 3600 + int(digits[2:]) * 60)
