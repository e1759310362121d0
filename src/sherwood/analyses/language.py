"""An analysis's text to a tree, with no schema yet. Nothing here is ever evaluated."""

import re
from dataclasses import dataclass, field

from sherwood.errors import SettingsError, unknown

MOST_CHARACTERS = 2_000
STATISTICS = ("mean", "median", "quantile", "share", "count")

_BARE_NAME = re.compile(r"""[^\s,()~+="'*:]+""")
_QUOTED_NAME = re.compile(r'"((?:[^"]|"")*)"')
_QUOTED_VALUE = re.compile(r"'((?:[^']|'')*)'")
# A bare value may hold brackets, as the age band [70-80) does, so what follows marks its end.
_SHARE_VALUE = re.compile(r".*?(?=\)\s*(?:$|by[\s\"]))", re.IGNORECASE | re.DOTALL)
_RESPONSE_VALUE = re.compile(r"[^~]*(?=~)")
_NUMBER = re.compile(r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?")
_CALL = re.compile(r"(\w+)\s*\(")
_BY = re.compile(r'by(?=[\s"]|$)', re.IGNORECASE)
_EXAMPLES = "'mean(income) by sex', 'log(income) ~ sex + age' or 'age,sex'"


@dataclass(frozen=True)
class Name:
    """A column as an analysis uses it: plain, in `log()`, or compared with a value."""

    column: str
    place: int = field(compare=False)
    log: bool = False
    equals: str | None = None


@dataclass(frozen=True)
class SummaryTree:
    statistic: str
    """One of `STATISTICS`, or "cells" for a bare list of columns."""
    of: Name | None
    by: tuple[Name, ...]
    level: float = 0.5

    @property
    def names(self) -> tuple[Name, ...]:
        return (self.of, *self.by) if self.of else self.by


@dataclass(frozen=True)
class RegressionTree:
    response: Name
    predictors: tuple[Name, ...]

    @property
    def names(self) -> tuple[Name, ...]:
        return (self.response, *self.predictors)


def tree_of(text: str) -> SummaryTree | RegressionTree:
    if not isinstance(text, str) or not text.strip():
        raise SettingsError(f"An analysis is a text such as {_EXAMPLES}, not {text!r}.")
    if len(text) > MOST_CHARACTERS:
        raise SettingsError(
            f"The analysis {text[:40]!r}... has {len(text):,} characters. "
            f"Use at most {MOST_CHARACTERS:,}."
        )
    return _Reader(text).analysis()


def mistake(text: str, place: int, problem: object) -> SettingsError:
    return SettingsError(f"In the analysis {text!r}, at character {place + 1}: {problem}")


def quoted_name(name: str) -> str:
    return name if _BARE_NAME.fullmatch(name) else '"' + name.replace('"', '""') + '"'


def quoted_value(value: str) -> str:
    plain = re.fullmatch(r"[\w<>=.+/-]+", value)
    return value if plain else "'" + value.replace("'", "''") + "'"


class _Reader:
    def __init__(self, text: str) -> None:
        self._text = text
        self._place = 0
        self._advance(0)

    def analysis(self) -> SummaryTree | RegressionTree:
        call = _CALL.match(self._text, self._place)
        tree = self._summary(call) if call and call[1].lower() != "log" else self._list_or_formula()
        if self._place < len(self._text):
            rest = self._text[self._place :]
            if rest[0] in "*:":
                raise self._mistake("Interactions are not supported. Join columns with '+'.")
            raise self._mistake(
                f"Did not expect {rest[:20]!r}. Put an odd column name in double quotes, and "
                f"write an analysis as {_EXAMPLES}."
            )
        return tree

    def _summary(self, call: re.Match[str]) -> SummaryTree:
        statistic, level = call[1].lower(), 0.5
        if statistic not in STATISTICS:
            raise self._mistake(unknown("statistic", call[1], STATISTICS))
        self._advance(call.end())
        of = None
        if statistic == "share":
            of = self._name()
            self._expect("=", "and a value, as in share(readmitted=yes)")
            of = Name(of.column, of.place, equals=self._value(_SHARE_VALUE, ")"))
        elif statistic != "count":
            of = self._variable()
        if statistic == "quantile":
            self._expect(",", "and a level, as in quantile(income, 0.9)")
            level = self._level()
        self._expect(")", f"to close {statistic}(")
        by = self._names() if self._read(_BY) else ()
        return SummaryTree(statistic, of, by, level)

    def _list_or_formula(self) -> SummaryTree | RegressionTree:
        first = self._variable()
        if not first.log and self._skip("="):
            first = Name(first.column, first.place, equals=self._value(_RESPONSE_VALUE, "~"))
        if first.log or first.equals is not None or self._text.startswith("~", self._place):
            self._expect("~", "and predictors, as in log(income) ~ sex + age")
            predictors = [self._variable()]
            while self._skip("+"):
                predictors.append(self._variable())
            return RegressionTree(first, tuple(predictors))
        return SummaryTree("cells", None, (first, *(self._names() if self._skip(",") else ())))

    def _variable(self) -> Name:
        call = _CALL.match(self._text, self._place)
        if not call:
            return self._name()
        if call[1].lower() != "log":
            raise self._mistake(f"There is no function {call[1]!r} here. Use a column, or log().")
        self._advance(call.end())
        name = self._name()
        self._expect(")", "to close log(")
        return Name(name.column, name.place, log=True)

    def _names(self) -> tuple[Name, ...]:
        names = [self._name()]
        while self._skip(","):
            names.append(self._name())
        return tuple(names)

    def _name(self) -> Name:
        place = self._place
        if quoted := self._read(_QUOTED_NAME):
            return Name(quoted[1].replace('""', '"'), place)
        if bare := self._read(_BARE_NAME):
            return Name(bare[0], place)
        raise self._mistake('Expected a column name. An odd one goes in double quotes: "my age".')

    def _value(self, bare: re.Pattern[str], end: str) -> str:
        for pattern, quote in ((_QUOTED_VALUE, "'"), (_QUOTED_NAME, '"')):
            if quoted := self._read(pattern):
                return quoted[1].replace(2 * quote, quote)
        found = self._read(bare)
        if not found or not found[0].strip():
            raise self._mistake(f"Expected a value and then {end!r}.")
        return found[0].strip()

    def _level(self) -> float:
        number = _NUMBER.match(self._text, self._place)
        if not number or not 0 < float(number[0]) < 1:
            raise self._mistake("Expected a level above 0 and below 1, such as 0.9.")
        self._advance(number.end())
        return float(number[0])

    def _expect(self, sign: str, purpose: str) -> None:
        if not self._skip(sign):
            raise self._mistake(f"Expected {sign!r} {purpose}.")

    def _skip(self, sign: str) -> bool:
        found = self._text.startswith(sign, self._place)
        if found:
            self._advance(self._place + len(sign))
        return found

    def _read(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        found = pattern.match(self._text, self._place)
        if found:
            self._advance(found.end())
        return found

    def _advance(self, place: int) -> None:
        self._place = len(self._text) - len(self._text[place:].lstrip())

    def _mistake(self, problem: object) -> SettingsError:
        return mistake(self._text, self._place, problem)
