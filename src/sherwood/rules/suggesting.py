"""Rules that every real row obeys. They come from the rows, so they are not public."""

import itertools
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from sherwood.arrays import Floats, Values
from sherwood.rules.declared import Rules
from sherwood.rules.wording import name_in_sql, text_in_sql
from sherwood.schema.columns import Categorical, Column, Numeric
from sherwood.schema.moments import to_iso
from sherwood.schema.schema import Schema

_LEAST_EXPECTED = 50
"""Rows that would break a rule if its columns were independent. With fewer, it may be chance."""
_MOST_SUGGESTED = 40
_MOST_CELLS_READ = 200_000_000
_MOST_CATEGORIES, _MOST_LISTED = 300, 12
_MOST_NUMBERS_SUMMED, _ROWS_TRIED = 40, 50
_AMOUNTS, _MOMENTS = ("integer", "number"), ("date", "datetime")


class _Found(NamedTuple):
    expected: float
    columns: frozenset[int]
    rule: str


def suggest(schema: Schema, values: Values) -> tuple[str, ...]:
    """List orders and sums first, then other rules by how many rows they would keep right."""
    most = max(int(np.sqrt(_MOST_CELLS_READ / max(len(values), 1))), 2)
    columns, values = schema.columns[:most], np.asfortranarray(values[:, :most])
    found = [*_sums(columns, values), *_orders(columns, values)]
    consequences = (rule for at in range(len(columns)) for rule in _follow(columns, values, at))
    # Each pair of columns has its turn before any has a second.
    turns: dict[frozenset[int], int] = defaultdict(int)
    ranked = []
    for each in sorted(consequences, key=lambda each: -each.expected):
        turns[each.columns] += 1
        ranked.append((turns[each.columns], each))
    found += [each for _, each in sorted(ranked, key=lambda pair: pair[0])]
    texts = tuple(each.rule for each in found if each.rule not in schema.rules)[:_MOST_SUGGESTED]
    padded = np.pad(values, ((0, 0), (0, len(schema.columns) - len(columns))))
    broken = Rules(replace(schema, rules=texts)).broken(padded).sum(axis=0)
    return tuple(itertools.compress(texts, broken == 0))


def _orders(columns: tuple[Column, ...], values: Values) -> Iterator[_Found]:
    numbers = [at for at, column in enumerate(columns) if isinstance(column, Numeric)]
    for low, high in itertools.permutations(numbers, 2):
        kinds = {columns[low].type, columns[high].type}
        alike = kinds <= set(_AMOUNTS) or (len(kinds) == 1 and kinds <= set(_MOMENTS))
        if not alike or (values[:, low] > values[:, high]).any():
            continue
        lows, highs = values[~np.isnan(values[:, low] + values[:, high])][:, [low, high]].T
        expected = np.searchsorted(np.sort(highs), lows).sum() / max(len(lows), 1)
        if expected >= _LEAST_EXPECTED:
            sign = "=" if (lows == highs).all() else ">="
            rule = f"{name_in_sql(columns[high].name)} {sign} {name_in_sql(columns[low].name)}"
            if sign == ">=" or high > low:
                yield _Found(expected, frozenset((low, high)), rule)


def _sums(columns: tuple[Column, ...], values: Values) -> Iterator[_Found]:
    amounts = [at for at, c in enumerate(columns) if isinstance(c, Numeric) and c.type in _AMOUNTS]
    amounts = amounts[:_MOST_NUMBERS_SUMMED]
    some = values[:: max(len(values) // _ROWS_TRIED, 1)]
    for one, other in itertools.combinations(amounts, 2):
        apart = np.abs(some[:, amounts] - (some[:, one] + some[:, other])[:, None]) > 1e-6
        for total in set(itertools.compress(amounts, apart.sum(axis=0) == 0)) - {one, other}:
            parts = values[:, [one, other]]
            telling = ((parts != 0).all(axis=1) & ~np.isnan(parts.sum(1) + values[:, total])).sum()
            if telling >= _LEAST_EXPECTED:
                whole, *names = (name_in_sql(columns[at].name) for at in (total, one, other))
                rule = f"{whole} = {' + '.join(names)}"
                yield _Found(telling, frozenset((total, one, other)), rule)


def _states(column: Column, cells: Floats) -> tuple[np.ndarray, int]:
    """Number each category, or each number as 0, and the gap last."""
    if isinstance(column, Categorical) and len(column.categories) <= _MOST_CATEGORIES:
        size = len(column.categories)
        return np.fmin(cells, size).astype(np.intp), size + 1
    return np.isnan(cells).astype(np.intp), 2


def _follow(columns: tuple[Column, ...], values: Values, cause: int) -> Iterator[_Found]:
    """Find what each of one column's categories, or its being blank, fixes in the others."""
    states, size = _states(columns[cause], values[:, cause])
    counts = np.bincount(states, minlength=size)
    held = np.flatnonzero(counts)
    if len(held) < 2:
        return
    order, starts = np.argsort(states, kind="stable"), (np.cumsum(counts) - counts)[held]
    for at, column in enumerate(columns):
        causes: dict[str, dict[int, float]] = defaultdict(dict)
        if at != cause:
            for place, share, text in _consequences(column, values[order, at], starts):
                if (expected := share * counts[held[place]]) >= _LEAST_EXPECTED:
                    causes[text][int(held[place])] = expected
        for text, expected_in in causes.items():
            if premise := _none_of(columns[cause], list(expected_in), size):
                rule = f"{premise} OR {text}"
                yield _Found(sum(expected_in.values()), frozenset((cause, at)), rule)


def _consequences(
    column: Column, cells: Floats, starts: np.ndarray
) -> Iterator[tuple[int, float, str]]:
    """For each run of cells, yield what holds in it, with the share of all rows that break that."""
    name, (states, size) = name_in_sql(column.name), _states(column, cells)
    lengths = np.diff(starts, append=len(cells))
    runs = np.repeat(np.arange(len(starts)), lengths)
    table = np.bincount(runs * size + states, minlength=len(starts) * size).reshape(-1, size)
    shares = table.sum(axis=0) / len(cells)
    for run, counts in enumerate(table):
        if counts[-1] == lengths[run]:
            yield run, 1 - shares[-1], f"{name} IS NULL"
            continue
        if not counts[-1]:
            yield run, shares[-1], f"{name} IS NOT NULL"
        if size > 2 and isinstance(column, Categorical):
            seen = np.flatnonzero(counts[:-1])
            avoided = (counts == 0) & (shares * lengths[run] >= _LEAST_EXPECTED)
            listed = np.flatnonzero(avoided[:-1])
            if len(seen) == 1:
                yield run, shares[:-1].sum() - shares[seen[0]], _among(column, seen, negated=False)
            elif 0 < len(listed) <= _MOST_LISTED:
                yield run, shares[listed].sum(), _among(column, listed, negated=True)
    if isinstance(column, Numeric) and column.type in (*_AMOUNTS, *_MOMENTS):
        for ends, sign, beyond in (
            (np.fmin.reduceat(cells, starts), ">=", np.less),
            (np.fmax.reduceat(cells, starts), "<=", np.greater),
        ):
            for run in np.flatnonzero((lengths >= _LEAST_EXPECTED) & ~np.isnan(ends)).tolist():
                share = float(beyond(cells, ends[run]).mean())
                yield run, share, f"{name} {sign} {_number_in_sql(column, ends[run])}"


def _none_of(column: Column, states: list[int], size: int) -> str | None:
    """Say that a row is in none of these states. As a gap passes any comparison, it goes alone."""
    name = name_in_sql(column.name)
    if size - 1 in states:
        return f"{name} IS NOT NULL"
    if size == 2:
        return f"{name} IS NULL"
    assert isinstance(column, Categorical)
    return _among(column, np.array(states), negated=True) if len(states) <= _MOST_LISTED else None


def _among(column: Categorical, codes: np.ndarray, *, negated: bool) -> str:
    name, texts = name_in_sql(column.name), [text_in_sql(column.categories[at]) for at in codes]
    if len(texts) == 1:
        return f"{name} {'<>' if negated else '='} {texts[0]}"
    return f"{name} {'NOT ' * negated}IN ({', '.join(texts)})"


def _number_in_sql(column: Numeric, value: float) -> str:
    if column.type in _MOMENTS:
        return text_in_sql(to_iso(value, column.type))
    return np.format_float_positional(value, precision=column.decimals, trim="-")
