"""Guess each column's domain from the rows. Not private: only audits and drafts may use it."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow.compute as pc

from sherwood.arrays import Floats, Ints, Mask
from sherwood.errors import InputError, listed
from sherwood.limits import LARGEST_NUMBER, MOST_CATEGORIES
from sherwood.schema.columns import CALENDAR_TYPES, Column, Numeric, NumericType, Omitted, Spelling
from sherwood.schema.moments import SECONDS_A_DAY
from sherwood.tables.cells import loosely, parse, parse_line
from sherwood.tables.dates import ISO
from sherwood.tables.domains import (
    FEW_CODES,
    FEW_VALUES,
    SPIKE_SHARE,
    categorical,
    has_holes,
    may_be_codes,
    numeric,
    role_of,
)
from sherwood.tables.forms import CATEGORY_GAPS, Form
from sherwood.tables.numbers import decimals_of
from sherwood.tables.options import ReadOptions
from sherwood.tables.profile import Profile
from sherwood.tables.text import among, matching

_MANY_CODES = 100
_MANY_VALUES = 1_000
_SENTENCE_LENGTH = 20
_CUT_QUANTILES = (0.02, 0.1, 0.25, 0.5, 0.75, 0.9, 0.97, 0.995)
_SERIAL_DAYS = (10_000, 80_000)


@dataclass(frozen=True)
class Guess:
    field: Column | Omitted
    reason: str
    note: str | None = None


def guess_columns(
    profiles: Sequence[Profile], options: ReadOptions, keep: Collection[str], semicolons: bool
) -> list[Guess]:
    """Guess each column. One that is named in `keep` is never left out."""
    forms: Counter[Form] = Counter()
    for profile in profiles:
        forms.update(profile.forms if profile.kind != "word" else {})
    return [
        _words(each, each.field.name in keep)
        if each.kind == "word"
        else _line(each, each.field.name in keep, *each.spelling(options, forms, semicolons))
        for each in profiles
    ]


def _words(profile: Profile, kept: bool) -> Guess:
    field = profile.field
    gap_texts = (*CATEGORY_GAPS, *field.missing)
    gaps = among(profile.texts, gap_texts)
    if not kept and (omitted := _free_text(profile, gaps) or _identifier(profile, gaps, None)):
        return omitted
    if (distinct := (~gaps).sum()) > MOST_CATEGORIES:
        raise InputError(
            f"Column {field.name!r} has {distinct:,} distinct values, past Sherwood's limit of "
            f"{MOST_CATEGORIES:,} categories. Merge them, or choose another column."
        )
    marks = profile.marks(gaps)
    column = categorical(field, [], marks)
    found: list[str] = []
    for part in profile.parts:
        # Another table's >50K. is this one's >50K, unless that table has both.
        read = parse(part.texts, column)
        new = read.unreadable | (read.respelt & np.isin(read.values, read.values[~read.respelt]))
        found += part.texts.filter(new & ~among(part.texts, gap_texts)).to_pylist()
        column = categorical(field, found, marks)
    reason = {0: "always blank", 1: "one value"}.get(len(found), f"{len(found):,} distinct values")
    reason += "; codes stay text" * profile.has_codes
    return Guess(column, reason, _look_alikes(field.name, found))


def _look_alikes(name: str, texts: Sequence[str]) -> str | None:
    keys = Counter(map(loosely, texts))
    alike = sorted((text for text in texts if keys[loosely(text)] > 1), key=loosely)
    if not alike:
        return None
    return (
        f"Column {name!r} has categories that differ only in case, spacing or punctuation, such "
        f"as {listed(alike[:4])}. To merge them, list just one of each in a schema."
    )


def _free_text(profile: Profile, gaps: Mask) -> Guess | None:
    texts, rows = profile.texts.filter(~gaps), profile.counts[~gaps].sum()
    if (
        len(texts) > min(_MANY_VALUES, max(FEW_VALUES, rows / 2))
        and pc.mean(pc.utf8_length(texts)).as_py() > _SENTENCE_LENGTH
        and matching(texts, " ").mean() > 0.5
    ):
        return _omit(profile.field.name, f"free text, with {len(texts):,} distinct values")
    return None


def _identifier(profile: Profile, gaps: Mask, numbers: Floats | None) -> Guess | None:
    first, role = profile.parts[0], role_of(profile.field.name)
    counts = first.counts[~among(first.texts, profile.texts.filter(gaps).to_pylist())]
    distinct, rows = len(counts), int(counts.sum())
    mostly_unique = distinct > max(FEW_VALUES, rows / 2) or distinct == rows > FEW_CODES
    if role == "person" and distinct > 1:
        reason = "named like a person's identifier"
    elif role == "identifier" and (distinct > _MANY_CODES or mostly_unique):
        reason = "named like an identifier"
    elif numbers is None and (mostly_unique or (~gaps).sum() > MOST_CATEGORIES):
        reason = "an identifier or free text"
    elif numbers is not None and FEW_VALUES < distinct == rows > np.ptp(numbers) / 1.5:
        reason = "row numbers"
    else:
        return None
    repeats = distinct < rows and role in ("person", "identifier")
    return _omit(
        profile.field.name, f"{reason}, with {distinct:,} values in {rows:,} rows", repeats
    )


def _omit(name: str, reason: str, repeats: bool = False) -> Guess:
    note = f"Column {name!r} is left out: {reason}."
    return Guess(Omitted(name=name, repeats=repeats), reason, note)


def _line(profile: Profile, kept: bool, type: NumericType, spelling: Spelling) -> Guess:
    field = profile.field
    points = parse_line(profile.texts, type, spelling, field.missing)
    gaps, usable = np.isnan(points), np.abs(points) <= LARGEST_NUMBER
    if not usable.any():
        if field.type:
            raise InputError(
                f"Column {field.name!r} is declared as {field.type}, but none of its cells reads "
                "as one. Check its type and format in the schema."
            )
        return _words(profile, kept)
    values, position = np.unique(points[usable], return_inverse=True)
    counts = np.bincount(position, profile.counts[usable]).astype(np.int64)
    if type == "datetime" and not field.type and not (values % SECONDS_A_DAY).any():
        type, values = "date", values / SECONDS_A_DAY
        spelling = replace(spelling, format=spelling.format or ISO["datetime"])
    decimals, marks = int(decimals_of(values).max()), profile.marks(gaps)
    if type in CALENDAR_TYPES:
        decimals = min(decimals, 6)
    elif not decimals and spelling == Spelling(places=spelling.places):
        if not kept and (omitted := _identifier(profile, gaps, values)):
            return omitted
        if may_be_codes(field) and (reason := _why_codes(field.name, kept, values, counts)):
            return Guess(categorical(field, [str(int(v)) for v in values], marks), reason)
    spiky = (counts >= SPIKE_SHARE * counts.sum()) & (counts > 2)
    cuts = _cuts(values[~spiky], counts[~spiky], np.ptp(values))
    bounds = (values[0], values[-1])
    column = numeric(
        field, type, spelling, decimals, bounds, spikes=values[spiky], cuts=cuts, marks=marks
    )
    return Guess(column, _why_line(column, counts[spiky].sum() / counts.sum()), _serial(column))


def _why_codes(name: str, kept: bool, values: Floats, counts: Ints) -> str | None:
    if kept and len(values) <= FEW_VALUES:
        return "few whole numbers, used as classes or groups"
    if role_of(name) and len(values) <= _MANY_VALUES:
        return "whole numbers, named like a code"
    repeated = counts.sum() >= 5 * len(values)
    if len(values) <= 2 or (len(values) <= FEW_CODES and repeated and has_holes(values)):
        return "one value" if len(values) == 1 else "a few whole numbers, like codes"
    return None


def _why_line(column: Numeric, spike_share: float) -> str:
    if column.type in CALENDAR_TYPES:
        reason = f"{column.type}s written as {column.spelling.format or ISO[column.type]}"
    elif column.decimals:
        reason = f"numbers with up to {column.decimals} decimal{'s' * (column.decimals > 1)}"
    else:
        reason = "whole numbers"
    reason += f"; spikes hold {spike_share:.0%} of them" * bool(column.spikes)
    return reason + "; a long tail" * bool(column.cuts)


def _serial(column: Numeric) -> str | None:
    dated = re.search(r"(?i)(?<![a-z])(date|dob)|(?-i:Date)", column.name)
    in_range = _SERIAL_DAYS[0] <= column.minimum and column.maximum <= _SERIAL_DAYS[1]
    if not dated or not in_range or column.type in CALENDAR_TYPES:
        return None
    return (
        f"Column {column.name!r} is read as numbers, but they look like a spreadsheet's serial "
        "numbers for dates. To have dates, format the column as dates and export it again."
    )


def _cuts(values: Floats, counts: Ints, span: float) -> list[float]:
    """Cut at quantiles where the bulk would otherwise fall into a few equal bins."""
    if len(values) < 3:
        return []
    quantiles = values[np.searchsorted(np.cumsum(counts) / counts.sum(), _CUT_QUANTILES)]
    bulk = quantiles[-3] - quantiles[1]
    if bulk > span / 5:
        return []
    digits = 2 - int(np.floor(np.log10(bulk))) if bulk else 15
    return [round(float(cut), digits) for cut in (*quantiles, values[-1] + 10.0**-digits)]
