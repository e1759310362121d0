"""Typed cells as text.

A cell's text depends on its value alone. A column's dtype must not matter, since one row can
change it: one gap turns integers into floats, and one word turns them into objects.
"""

import datetime
import decimal
import math
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from sherwood.tables.numbers import plain_numbers
from sherwood.tables.text import TEXT, Texts, as_texts

_TRAILING_ZEROS = r"(\.\d*[1-9])0+$|\.0+$"


def series_chunk(series: pd.Series, guard_points: bool) -> pa.DictionaryArray:
    if isinstance(series.dtype, pd.CategoricalDtype):
        series = series.astype(object)
    if series.dtype != object:
        try:
            return array_chunk(pa.chunked_array(pa.array(series)).combine_chunks(), guard_points)
        except (pa.ArrowException, TypeError):
            pass
    return objects_chunk(series.tolist(), guard_points)


def objects_chunk(cells: Iterable[Any], guard_points: bool) -> pa.DictionaryArray:
    return as_texts([cell_text(cell, guard_points) for cell in cells]).dictionary_encode()


def array_chunk(cells: pa.Array, guard_points: bool) -> pa.DictionaryArray:
    if pa.types.is_dictionary(cells.type):
        cells = cells.dictionary_decode()
    if pa.types.is_nested(cells.type) or isinstance(cells.type, pa.BaseExtensionType):
        return objects_chunk(cells.to_pylist(), guard_points)
    distinct = cells.dictionary_encode(null_encoding="encode")
    texts = _texts(distinct.dictionary, guard_points).fill_null("")
    return pa.DictionaryArray.from_arrays(distinct.indices, texts)


def cell_text(cell: Any, guard_points: bool = False) -> str:
    """Spell one cell. With `guard_points`, 1.234 becomes 1.2340, which cannot mean thousands."""
    if isinstance(cell, str):
        return cell if cell.isascii() else cell.encode(errors="replace").decode()
    try:
        return _value_text(cell, guard_points)
    except (ValueError, OverflowError):
        # Such as an integer of 5,000 digits. One cell must not be able to stop a release.
        return ""


def _value_text(cell: Any, guard_points: bool) -> str:
    if cell is None or cell is pd.NA or cell is pd.NaT:
        return ""
    if isinstance(cell, float | np.floating | decimal.Decimal):
        number = float(str(cell)) if isinstance(cell, np.floating) else float(cell)
        if number.is_integer() and abs(number) < 2**63:
            return str(int(cell))
        if not 1e-4 <= abs(number) < 1e9:
            return "" if math.isnan(number) else plain_numbers(pa.array([number]))[0].as_py()
        text = repr(number)
        return text + "0" * (guard_points and text[-4:-3] == ".")
    if isinstance(cell, datetime.datetime) and cell.tzinfo:
        return _value_text(cell.astimezone(datetime.UTC).replace(tzinfo=None), guard_points)
    if isinstance(cell, datetime.datetime | datetime.time):
        text = str(cell)
        return (text.rstrip("0") if "." in text else text).removesuffix(" 00:00:00")
    return str(cell)


def _texts(cells: pa.Array, guard_points: bool) -> Texts:
    kind = cells.type
    if pa.types.is_float32(kind) or pa.types.is_float64(kind):
        texts = pc.if_else(cells.is_null(nan_is_null=True), None, plain_numbers(cells))
        if guard_points:
            texts = pc.replace_substring_regex(texts, r"^(-?\d{1,9}\.\d{3})$", r"\10")
        return texts
    if pa.types.is_timestamp(kind):
        texts = pc.cast(pc.cast(cells, pa.timestamp(kind.unit)), TEXT)
        texts = pc.replace_substring_regex(texts, _TRAILING_ZEROS, r"\1")
        return pc.replace_substring_regex(texts, " 00:00:00$", "")
    if pa.types.is_integer(kind) or kind in (pa.string(), TEXT):
        return pc.cast(cells, TEXT)
    return as_texts([cell_text(cell, guard_points) for cell in cells.to_pylist()])
