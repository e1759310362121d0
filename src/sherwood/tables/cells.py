"""Cells to values and back. Each cell is read by itself, so no row can change another's value."""

import unicodedata
from collections import Counter
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sherwood.arrays import Floats, Mask
from sherwood.schema.columns import CALENDAR_TYPES, Categorical, Column, Numeric, Spelling
from sherwood.tables.dates import parse_moments, spell_moments
from sherwood.tables.forms import gap_marks
from sherwood.tables.numbers import parse_numbers, spell_numbers
from sherwood.tables.text import TextColumn, Texts, among, as_texts

_MOST_ROUNDED_DECIMALS = 12


@dataclass(frozen=True)
class Parsed:
    """One entry for each text."""

    values: Floats
    """NaN for a gap and for an unreadable text."""
    unreadable: Mask
    respelt: Mask
    """Matched to a category that is spelt a little differently."""
    clamped: Mask
    rounded: Mask


def parse(texts: Texts, column: Column) -> Parsed:
    marked = among(texts, ("", *column.missing))
    nothing = np.zeros(len(texts), dtype=bool)
    if isinstance(column, Categorical):
        values, respelt = _positions(texts, column, marked)
        return Parsed(values, np.isnan(values) & ~marked, respelt, nothing, nothing)
    numbers = np.where(marked, np.nan, parse_line(texts, column.type, column.spelling))
    unreadable = np.isnan(numbers) & ~marked
    unreadable[unreadable] = ~gap_marks(texts.filter(unreadable))
    inside = np.clip(numbers, column.minimum, column.maximum)
    values = inside
    if column.decimals <= _MOST_ROUNDED_DECIMALS:
        values = np.clip(np.round(inside, column.decimals), column.minimum, column.maximum)
    clamped = (numbers < column.minimum) | (numbers > column.maximum)
    rounded = np.abs(values - inside) > 4 * np.spacing(np.abs(inside))
    return Parsed(values, unreadable, nothing, clamped, rounded)


def parse_line(texts: Texts, type: str, spelling: Spelling) -> Floats:
    """Read numbers or dates, with no regard to bounds."""
    if type in CALENDAR_TYPES:
        return parse_moments(texts, type, spelling.format)
    return parse_numbers(texts, spelling)


def spell(values: Floats, column: Column) -> TextColumn:
    """Write values as the input wrote them. A category that no row has may be among the texts."""
    gaps = np.isnan(values)
    if isinstance(column, Numeric):
        distinct = pa.array(values[~gaps]).dictionary_encode()
        points, filled = distinct.dictionary.to_numpy(), distinct.indices.to_numpy()
        if column.type in CALENDAR_TYPES:
            texts = spell_moments(points, column)
        else:
            texts = spell_numbers(points, column.spelling)
    else:
        texts, filled = as_texts(column.categories), values[~gaps]
    index = np.full(len(values), len(texts), dtype=np.int32)
    index[~gaps] = filled
    return TextColumn(pa.concat_arrays([texts, as_texts(column.missing[:1] or [""])]), index)


def loosely(text: str) -> str:
    """Forget what differs between exports of one value: case, spacing and a final dot."""
    plain = " ".join(unicodedata.normalize("NFKC", text).casefold().split())
    return plain.removesuffix(".") or plain


def _positions(texts: Texts, column: Categorical, marked: Mask) -> tuple[Floats, Mask]:
    known = {text: position for position, text in enumerate(column.categories)}
    known = {alias: known[meant] for alias, meant in column.aliases} | known
    spellings = as_texts(list(known))
    exact = pc.index_in(texts, spellings).fill_null(len(known)).to_numpy()
    values = np.array([*known.values(), np.nan])[exact]
    rest = np.isnan(values) & ~marked
    if rest.any() and known:
        others, numbers = texts.filter(rest), parse_numbers(spellings, Spelling())
        keys: list[object] = [loosely(text) for text in known]
        asked: list[object] = [loosely(text) for text in others.to_pylist()]
        # Where every category is a number, 2116 is 02116 and 1.0 is 1.
        if (np.abs(numbers) < 2**53).all():
            keys, asked = numbers.tolist(), parse_numbers(others, Spelling()).tolist()
        pairs = set(zip(keys, known.values(), strict=True))
        meanings = Counter(key for key, _ in pairs)
        near = {key: position for key, position in pairs if meanings[key] == 1}
        values[rest] = [near.get(key, np.nan) for key in asked]
    return values, rest & ~np.isnan(values)
