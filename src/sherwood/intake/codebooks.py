"""Join what a Stata, SPSS or SAS file says of its columns with what the schema says."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa

from sherwood.errors import InputError
from sherwood.schema.columns import Categorical, Codebook, Field, Omitted, Spelling, Undeclared
from sherwood.tables.numbers import parse_numbers
from sherwood.tables.text import TextColumn, TextTable, as_texts


def described(field: Field, table: TextTable) -> Field:
    """Add the variable label and the missing codes of the file's header, but no value label."""
    book = table.codebooks.get(field.name)
    if book is None or isinstance(field, Omitted):
        return field
    own = replace(field.codebook, title=field.codebook.title or book.title)
    if isinstance(field, Categorical):
        _check_codes(field, table)
        known = set(map(own.code_of, field.categories))
        missing = own.missing or tuple(code for code in book.missing if code in known)
        return replace(field, codebook=replace(own, missing=missing))
    allows_gaps = not field.required if isinstance(field, Undeclared) else field.missing
    if own.missing or not book.missing or not allows_gaps:
        return replace(field, codebook=own)
    marks = tuple(dict.fromkeys((*field.missing, *book.missing)))
    field = replace(field, codebook=replace(own, missing=book.missing), missing=marks)
    return field if isinstance(field, Undeclared) else replace(field, gaps_assumed=False)


def decoded(table: TextTable, fields: Sequence[Field]) -> TextTable:
    """Put the schema's labels for a file's codes, and a blank for a missing code that it lacks."""
    columns = dict(table.columns)
    for field in fields:
        if field.name not in table.codebooks or isinstance(field, Omitted):
            continue
        known, labels = set(field.missing), {}
        if isinstance(field, Categorical):
            known |= set(field.categories)
            labels = {code: label for code, label in field.codebook.labels if label in known}
        blanks = {code: "" for code in table.codebooks[field.name].missing if code not in known}
        if changes := blanks | labels:
            cells = columns[field.name]
            texts = as_texts([changes.get(text, text) for text in cells.texts.to_pylist()])
            columns[field.name] = TextColumn.of(
                [pa.DictionaryArray.from_arrays(cells.index, texts)]
            )
    return replace(table, columns=columns)


def with_labels(field: Field, table: TextTable) -> Field:
    """Take value labels from the file too. They can come from its rows, so no release may."""
    book = table.codebooks.get(field.name, Codebook())
    if not isinstance(field, Undeclared) or field.codebook.labels or not book.labels:
        return field
    return replace(field, codebook=replace(field.codebook, labels=book.labels))


def _check_codes(column: Categorical, table: TextTable) -> None:
    if column.name not in table.coded or column.codebook.labels or not column.categories:
        return
    spellings = as_texts([*column.categories, *dict(column.aliases)])
    if np.isnan(parse_numbers(spellings, Spelling())).all():
        raise InputError(
            f"Column {column.name!r} of {table.name} holds numbers, and the schema lists only "
            'words. Give the field their codes, as in "sherwood": {"labels": {"1": '
            f'"{column.categories[0]}"}}}}. `sherwood schema` drafts them from the file.'
        )
