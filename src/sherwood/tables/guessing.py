"""Guess each column's domain from the rows. Not private: only audits and drafts may use it."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pyarrow.compute as pc

from sherwood.arrays import Floats, Ints, Mask
from sherwood.errors import InputError, listed
from sherwood.limits import LARGEST_NUMBER, MOST_CATEGORIES
from sherwood.schema.columns import (
    CALENDAR_TYPES,
    Column,
    NumericType,
    Omitted,
    Spelling,
    Undeclared,
)
from sherwood.tables.cells import loosely, parse, parse_line
from sherwood.tables.domains import (
    FEW_VALUES,
    SPIKE_SHARE,
    categorical,
    has_holes,
    numeric,
    role_of,
)
from sherwood.tables.forms import CATEGORY_GAPS, Form, forms_of
from sherwood.tables.numbers import decimals_of
from sherwood.tables.options import ReadOptions
from sherwood.tables.spellings import commonest, moment_spelling, number_spelling, proven_decimal
from sherwood.tables.text import TextColumn, among, matching

_FEW_CODES = 10
_FEW_STRAYS = 5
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
    repeats: bool = False
    """True of an identifier that some rows share."""


def guess_columns(
    fields: Sequence[Undeclared],
    cells: Mapping[str, Sequence[TextColumn]],
    options: ReadOptions,
    keep: Sequence[str],
    semicolons: bool,
) -> list[Guess]:
    """Guess from each field's cells in one or more tables, the first of which leads."""
    columns = [_Column(field, cells[field.name], field.name in keep) for field in fields]
    everywhere: Counter[Form] = Counter()
    for column in columns:
        if column.kind != "word":
            everywhere += column.forms
    habits = _Habits(
        options, proven_decimal(everywhere), commonest(everywhere, lambda f: f.order), semicolons
    )
    return [column.guess(habits) for column in columns]


@dataclass(frozen=True)
class _Habits:
    """How the table as a whole spells things, for a column that does not show it."""

    options: ReadOptions
    decimal: str | None
    order: str | None
    semicolons: bool


class _Column:
    def __init__(self, field: Undeclared, parts: Sequence[TextColumn], kept: bool) -> None:
        self._field, self._parts, self._kept = field, parts, kept
        self._role = None if kept else role_of(field.name)
        pooled = TextColumn.stacked(parts)
        self._texts, self._counts = pooled.texts, pooled.counts
        self._forms, index = forms_of(self._texts)
        self._index = np.where(
            among(self._texts, field.missing), self._forms.index(Form("gap")), index
        )
        self.forms: Counter[Form] = Counter()
        rows = np.bincount(self._index, self._counts, len(self._forms)).astype(int).tolist()
        for form, count in zip(self._forms, rows, strict=True):
            self.forms += {form: count}

    @cached_property
    def kind(self) -> str:
        """Say whether the column holds numbers, moments or words, a few strays aside."""
        if declared := self._field.type:
            return {"string": "word", "integer": "number", "number": "number"}.get(
                declared, "moment"
            )
        unit = commonest(
            {form: n for form, n in self.forms.items() if form.kind == "number"},
            lambda form: (form.prefix, form.suffix),
        )
        filled = ~self._where([form.kind == "gap" for form in self._forms])
        numbers = self._where(
            [f.kind == "number" and (f.prefix, f.suffix) in (unit, ("", "")) for f in self._forms]
        )
        moments = self._where([form.kind in CALENDAR_TYPES for form in self._forms])
        coded = any(form.kind == "code" for form in self.forms)
        doses = bool(unit and unit[1].strip().isalpha()) and numbers.sum() <= FEW_VALUES
        for kind, fits in (("moment", moments), ("number", numbers & (not coded and not doses))):
            strays = filled & ~fits
            share = self._counts[strays].sum() / max(self._counts[filled].sum(), 1)
            varied = fits.sum() > FEW_VALUES or share < 0.01
            if fits.any() and (
                (varied and strays.sum() <= _FEW_STRAYS and share < 0.5)
                or (fits.sum() > _MANY_VALUES and share < 0.02)
                or not strays.any()
            ):
                return kind
        return "word"

    def guess(self, habits: _Habits) -> Guess:
        if self.kind == "word":
            return self._words()
        field, options = self._field, habits.options
        type: NumericType = "number"
        if field.spelling:
            spelling = field.spelling
        elif self.kind == "moment":
            type, spelling = moment_spelling(
                field.name, self.forms, options.date_order, habits.order
            )
        else:
            likely = habits.decimal or self._decimal_by_size()
            spelling = number_spelling(
                field.name, self.forms, options.decimal, likely, habits.semicolons
            )
        if field.type and field.type != "string":
            type = field.type
        elif self.kind == "number" and self._holds_packed_dates():
            type, spelling = "date", Spelling(format="%Y%m%d")
        points = parse_line(self._texts, type, spelling)
        points[among(self._texts, field.missing)] = np.nan
        if not (np.abs(points) <= LARGEST_NUMBER).any():
            if field.type:
                raise InputError(
                    f"Column {field.name!r} is declared as {field.type}, but none of its cells "
                    "reads as one. Check its type and format in the schema."
                )
            return self._words()
        return self._line(points, type, spelling)

    def _where(self, forms: list[bool]) -> Mask:
        return np.array(forms)[self._index]

    def _decimal_by_size(self) -> str | None:
        """Among 950 and many like 1,234, the mark groups thousands: decimals would vary."""
        doubtful = self._where([form.decimal == "?" for form in self._forms])
        mark = commonest(self.forms, lambda form: form.thousands if form.decimal == "?" else "")
        if mark == "," and doubtful.sum() >= FEW_VALUES and matching(self._texts, r"^\d{3}$").any():
            return "."
        return None

    def _holds_packed_dates(self) -> bool:
        texts = self._texts.filter(self._where([form.kind != "gap" for form in self._forms]))
        return bool(
            self._role is None
            and matching(texts, r"^(19|20)\d\d(0[1-9]|1[0-2])(0[1-9]|[12]\d|3[01])$").all()
        )

    def _marks(self, gaps: Mask) -> list[str]:
        """List the marks of the gaps, commonest first. A stray is written as a blank."""
        marked = self._where([form.kind == "gap" for form in self._forms]) & gaps
        pairs = zip(-self._counts[marked], self._texts.filter(marked).to_pylist(), strict=True)
        return [text for _, text in sorted(pairs)] or [""] * bool(gaps.any())

    def _words(self) -> Guess:
        gaps = among(self._texts, (*CATEGORY_GAPS, *self._field.missing))
        distinct = int((~gaps).sum())
        if not self._kept and (omitted := self._free_text(gaps) or self._identifier(gaps)):
            return omitted
        if distinct > MOST_CATEGORIES:
            raise InputError(
                f"Column {self._field.name!r} has {distinct:,} distinct values, past Sherwood's "
                f"limit of {MOST_CATEGORIES:,} categories. Merge them, or choose another column."
            )
        marks = self._marks(gaps)
        column = categorical(self._field, [], marks)
        found: list[str] = []
        for part in self._parts:
            # Another table's >50K. is this one's >50K, unless that table has both.
            read = parse(part.texts, column)
            exact = read.values[~read.respelt]
            new = read.unreadable | (read.respelt & np.isin(read.values, exact))
            new &= ~among(part.texts, (*CATEGORY_GAPS, *self._field.missing))
            found += part.texts.filter(new).to_pylist()
            column = categorical(self._field, found, marks)
        reason = {0: "always blank", 1: "one value"}.get(
            len(found), f"{len(found):,} distinct values"
        )
        if any(form.kind == "code" for form in self.forms):
            reason += "; codes keep their leading zeros"
        return Guess(column, reason, self._look_alikes(found))

    def _look_alikes(self, texts: Sequence[str]) -> str | None:
        keys = Counter(map(loosely, texts))
        alike = sorted((text for text in texts if keys[loosely(text)] > 1), key=loosely)
        if not alike:
            return None
        return (
            f"Column {self._field.name!r} has categories that differ only in case, spacing or a "
            f"final dot: {listed(alike[:6])}. To merge them, list just one of each in a schema."
        )

    def _free_text(self, gaps: Mask) -> Guess | None:
        texts, rows = self._texts.filter(~gaps), self._counts[~gaps].sum()
        varied = len(texts) > _MANY_VALUES or len(texts) > max(FEW_VALUES, rows / 2)
        if varied and pc.mean(pc.utf8_length(texts)).as_py() > _SENTENCE_LENGTH:
            spaced = matching(texts, " ").mean() > 0.5
            return self._omit(f"free text, with {len(texts):,} distinct values") if spaced else None
        return None

    def _identifier(self, gaps: Mask, numbers: Floats | None = None) -> Guess | None:
        first = self._parts[0]
        counts = first.counts[~among(first.texts, self._texts.filter(gaps).to_pylist())]
        distinct, rows = len(counts), int(counts.sum())
        mostly_unique = distinct > max(FEW_VALUES, rows / 2) or distinct == rows > _FEW_CODES
        if self._role == "person" and distinct > 1:
            reason = "named like a person's identifier"
        elif self._role == "identifier" and (distinct > _MANY_CODES or mostly_unique):
            reason = "named like an identifier"
        elif numbers is None and (mostly_unique or (~gaps).sum() > MOST_CATEGORIES):
            reason = "an identifier or free text"
        elif numbers is not None and distinct == rows > FEW_VALUES and _is_serial(numbers):
            reason = "row numbers"
        else:
            return None
        guess = self._omit(f"{reason}, with {distinct:,} distinct values in {rows:,} rows")
        return replace(guess, repeats=distinct < rows and self._role in ("person", "identifier"))

    def _omit(self, reason: str) -> Guess:
        name = self._field.name
        return Guess(Omitted(name=name), reason, f"Column {name!r} is left out: {reason}.")

    def _line(self, points: Floats, type: NumericType, spelling: Spelling) -> Guess:
        gaps, usable = np.isnan(points), np.abs(points) <= LARGEST_NUMBER
        values, position = np.unique(points[usable], return_inverse=True)
        counts = np.bincount(position, self._counts[usable]).astype(np.int64)
        decimals = int(decimals_of(values).max())
        decimals = min(decimals, 6) if type in CALENDAR_TYPES else decimals
        marks, note = self._marks(gaps), None
        if type not in CALENDAR_TYPES and not decimals and not spelling.prefix + spelling.suffix:
            if not self._kept and (omitted := self._identifier(gaps, values)):
                return omitted
            if reason := self._why_codes(values):
                codes = [str(int(value)) for value in values]
                return Guess(categorical(self._field, codes, marks), reason)
            note = self._serial_dates(values)
        spiky = (counts >= SPIKE_SHARE * counts.sum()) & (counts > 2)
        column = numeric(
            self._field,
            type,
            spelling,
            decimals,
            (values[0], values[-1]),
            spikes=values[spiky],
            cuts=_cuts(values[~spiky], counts[~spiky], np.ptp(values)),
            marks=marks,
        )
        kinds = {"integer": "whole numbers", "number": f"numbers with up to {decimals} decimals"}
        reason = kinds.get(column.type, f"{column.type}s as {spelling.format or 'in ISO 8601'}")
        if column.spikes:
            reason += f"; spikes hold {counts[spiky].sum() / counts.sum():.0%} of them"
        return Guess(column, reason + "; a long tail" * bool(column.cuts), note)

    def _why_codes(self, values: Floats) -> str | None:
        field = self._field
        if (field.minimum, field.maximum, field.bands) != (
            None,
            None,
            (),
        ) or field.type == "number":
            return None
        if self._kept and len(values) <= FEW_VALUES:
            return "few whole numbers, used as classes or groups"
        if role_of(field.name) and len(values) <= _MANY_VALUES:
            return "whole numbers, named like a code"
        repeated = self._counts.sum() >= 5 * len(values)
        if len(values) <= 2 or (len(values) <= _FEW_CODES and repeated and has_holes(values)):
            return "one value" if len(values) == 1 else "a few whole numbers, like codes"
        return None

    def _serial_dates(self, values: Floats) -> str | None:
        name = self._field.name
        dated = re.search(r"(?i)(?<![a-z])(date|dob)|(?-i:Date)", name)
        if not dated or values[0] < _SERIAL_DAYS[0] or values[-1] > _SERIAL_DAYS[1]:
            return None
        return (
            f"Column {name!r} is read as whole numbers, but they look like a spreadsheet's serial "
            "numbers for dates. To have dates, format the column as dates and export it again."
        )


def _is_serial(numbers: Floats) -> bool:
    return bool(np.ptp(numbers) < 1.5 * len(numbers))


def _cuts(values: Floats, counts: Ints, span: float) -> list[float]:
    """Cut at quantiles where the bulk would otherwise fall into a few equal bins."""
    if len(values) < 3:
        return []
    shares = np.cumsum(counts) / counts.sum()
    quantiles = values[np.searchsorted(shares, _CUT_QUANTILES)]
    bulk = quantiles[-3] - quantiles[1]
    if bulk > span / 5:
        return []
    digits = 2 - int(np.floor(np.log10(bulk))) if bulk else 15
    return [round(float(cut), digits) for cut in (*quantiles, values[-1] + 10.0**-digits)]
