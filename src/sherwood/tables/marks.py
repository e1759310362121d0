"""Gaps of several kinds, such as a survey's `refused` and `not asked`, each with a mark."""

import re
import zlib

import numpy as np

from sherwood.arrays import Ints, Mask
from sherwood.schema.columns import Column

INFINITY = re.compile(r"[-+]?inf(inity)?", re.IGNORECASE)
LETTERED = re.compile(r"\.[a-z_]", re.IGNORECASE)
"""A missing value of Stata's or of SAS's."""


def has_kinds_of_gap(column: Column) -> bool:
    """Tell whether the marks differ in meaning, and not just in spelling."""
    return any(
        mark in column.codebook.missing or INFINITY.fullmatch(mark) or LETTERED.fullmatch(mark)
        for mark in column.missing
    )


def drawn_marks(gaps: Mask, column: Column) -> Ints:
    """Choose each gap's place in the column's marks: by their shares, or else the first."""
    if not column.gap_shares:
        return np.zeros(gaps.sum(), dtype=np.int64)
    # Seeded by the gaps themselves, so that the same rows are always written alike.
    rng = np.random.default_rng([zlib.crc32(column.name.encode()), zlib.crc32(gaps.tobytes())])
    shares = np.array(column.gap_shares)
    return rng.choice(len(shares), int(gaps.sum()), p=shares / shares.sum())
