"""Tell a quoted cell with line breaks from a stray quote that has swallowed rows.

Both are valid CSV. The judgement rests on the one record and the schema, never on other rows.
"""

import csv
from collections.abc import Sequence

from sherwood.schema.columns import Field
from sherwood.tables.cells import values_and_strays
from sherwood.tables.formats.grid import Row, filled
from sherwood.tables.forms import forms_of
from sherwood.tables.text import as_texts

_MOST_LINES_JUDGED = 10


def swallows_rows(
    lines: Sequence[str], record: Row, separator: str, fields: Sequence[Field], least: int
) -> bool:
    """Tell whether a record's later lines are rows by themselves, each of `least` cells or more."""
    split = csv.reader(lines[1:], delimiter=separator, skipinitialspace=True)
    later = [row for row in split if filled(row)]
    whole = [row for row in later if len(row) >= least and not filled(row[len(fields) :])]
    if 2 * len(whole) <= len(later):
        return False
    if len(whole) > _MOST_LINES_JUDGED:
        return True
    # An address such as "1 High St\nLeeds, UK" can have just the right number of commas.
    opener_is_whole = lines[0].count(separator) + 1 >= least
    return opener_is_whole and any(_could_be_a_row(row, record, fields) for row in whole)


def _could_be_a_row(row: Row, record: Row, fields: Sequence[Field]) -> bool:
    """Judge the cells but the one with the quote: by the schema, and by the record's own."""
    pairs = [
        ("", "") if '"' in cell or "\n" in own or "\r" in own else (cell.strip(), own.strip())
        for cell, own in zip(row, record, strict=False)
    ]
    forms, index = forms_of(as_texts([text for pair in pairs for text in pair]))
    kinds = [{forms[at].kind for at in pair} - {"gap"} for pair in index.reshape(-1, 2)]
    if any("word" in pair and len(pair) > 1 for pair in kinds):
        return False
    return not values_and_strays([cell for cell, _ in pairs], fields)[1]
