"""Lengths of time as text. A value counts seconds."""

import re

from sherwood.schema.moments import DIRECTIVE, SECONDS_A_DAY

CLOCK = "%H:%M:%S"
WITH_DAYS = "%d days %H:%M:%S"
ISO_8601 = "P%dDT%-HH%-MM%-SS"
PATTERNS = (CLOCK, "%-H:%M:%S", "%H:%M", "%-H:%M", WITH_DAYS, ISO_8601)
LONGEST_DURATION = 3.2e12
"""About 100,000 years, which a 64-bit count of microseconds can hold."""

_UNITS = {"w": 7 * SECONDS_A_DAY, "d": SECONDS_A_DAY, "H": 3600, "M": 60, "S": 1}
_READINGS = (
    re.compile(
        r"(?P<minus>-)?(?:(?P<d>\d{1,15}) days?,? \+?)?(?P<H>\d{1,15}):(?P<M>[0-5]\d)"
        r"(?::(?P<S>[0-5]\d(?:\.\d+)?))?",
        re.ASCII,
    ),
    re.compile(
        r"(?P<minus>-)?P(?=T?\d)(?:(?P<w>\d{1,15})W)?(?:(?P<d>\d{1,15})D)?"
        r"(?:T(?:(?P<H>\d{1,15})H)?(?:(?P<M>\d{1,15})M)?(?:(?P<S>\d{1,15}(?:\.\d+)?)S)?)?",
        re.ASCII,
    ),
)


def seconds_of(text: str) -> float:
    """Read any of the spellings, or return NaN."""
    found = _READINGS[0].fullmatch(text) or _READINGS[1].fullmatch(text)
    if not found:
        return float("nan")
    parts = found.groupdict()
    total = round(sum(float(parts.get(unit) or 0) * size for unit, size in _UNITS.items()), 6)
    if parts["minus"] and "day" in text:
        # pandas and Python write an hour ago as `-1 days +23:00:00`.
        return total - 2 * float(parts["d"]) * SECONDS_A_DAY
    return -total if parts["minus"] else total


def duration_text(seconds: float, pattern: str = "", places: int = 0) -> str:
    pattern, scale = pattern or CLOCK, 10**places
    ticks, sign = round(seconds * scale), ""
    if ticks < 0 and pattern == WITH_DAYS:
        pattern = pattern.replace("%H", "+%H")
    elif ticks < 0:
        ticks, sign = -ticks, "-"
    pieces = DIRECTIVE.split(pattern)
    for at in range(1, len(pieces), 2):
        unit, width = pieces[at][-1], 1 if "-" in pieces[at] or pieces[at] == "%d" else 2
        count, ticks = divmod(ticks, _UNITS[unit] * scale)
        pieces[at] = f"{count:0{width}}" + (f".{ticks:0{places}}" if unit == "S" and places else "")
    return sign + "".join(pieces)
