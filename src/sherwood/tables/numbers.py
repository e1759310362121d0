"""Numbers as people spell them."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sherwood.arrays import Floats, Ints
from sherwood.limits import MOST_DECIMALS
from sherwood.schema.columns import Spelling
from sherwood.tables.text import TEXT, Texts, as_texts, matching, normalised

_PLAIN = r"(?i)^[-+]?((\d+\.?\d*|\.\d+)(e[-+]?\d{1,4})?|inf|infinity)$"
_SIGNIFICANT_DIGITS = 16


def parse_numbers(texts: Texts, spelling: Spelling) -> Floats:
    """Read each text by itself, as NaN if it is no number. A plain 12.5 always is one."""
    numbers = np.full(len(texts), np.nan)
    plain = matching(texts, _PLAIN)
    if spelling.decimal == ",":
        plain &= ~matching(texts, _grouped(",", "."))
    numbers[plain] = pc.cast(texts.filter(plain), pa.float64()).to_numpy()
    if not plain.all():
        rest = _undressed(texts.filter(~plain), spelling)
        readable = matching(rest, _PLAIN)
        found = pc.cast(rest.filter(readable), pa.float64()).to_numpy()
        numbers[np.flatnonzero(~plain)[readable]] = found
    return numbers + 0.0


def spell_numbers(numbers: Floats, spelling: Spelling) -> Texts:
    if spelling == Spelling():
        return plain_numbers(pa.array(numbers + 0.0))
    marks = str.maketrans({".": spelling.decimal, ",": spelling.thousands})

    def spelt(number: float, plain: str) -> str:
        if "e" not in plain:
            whole, _, fraction = plain.partition(".")
            fraction = fraction.ljust(spelling.places, "0")
            plain = f"{int(whole):,}" + (fraction and "." + fraction)
        return "-" * (number < 0) + spelling.prefix + plain.translate(marks) + spelling.suffix

    sizes = plain_numbers(pa.array(np.abs(numbers))).to_pylist()
    return as_texts(list(map(spelt, numbers.tolist(), sizes)))


def plain_numbers(numbers: pa.Array) -> Texts:
    """Spell floats as briefly as is exact, and a whole one just as an integer is spelt."""
    floats = numbers.to_numpy(zero_copy_only=False)
    whole = (np.abs(floats) < 2.0**63) & (floats == np.floor(floats))
    integers = pc.cast(pa.array(np.where(whole, floats, 0).astype(np.int64)), TEXT)
    return integers if whole.all() else pc.if_else(whole, integers, pc.cast(numbers, TEXT))


def decimals_of(numbers: Floats) -> Ints:
    """Return how many decimals each finite number needs, up to what a float can hold."""
    with np.errstate(divide="ignore"):
        most = _SIGNIFICANT_DIGITS - 1 - np.floor(np.log10(np.abs(numbers)))
    needed = np.clip(most, 0, MOST_DECIMALS).astype(np.int64)
    unsettled = np.arange(len(numbers))
    for decimals in range(MOST_DECIMALS):
        some = numbers[unsettled]
        # The slack forgives arithmetic such as 0.1 + 0.2.
        exact = np.abs(np.round(some, decimals) - some) <= np.spacing(np.abs(some))
        needed[unsettled[exact]] = decimals
        unsettled = unsettled[~exact & (needed[unsettled] > decimals)]
    return needed


def _grouped(decimal: str, marks: str) -> str:
    return rf"^[-+]?[1-9]\d{{0,2}}([{marks}]\d{{3}})+([{decimal}]\d*)?$"


def _undressed(texts: Texts, spelling: Spelling) -> Texts:
    texts = pc.replace_substring(normalised(texts, "NFKC"), "\u2212", "-")
    prefix, suffix = (
        re.escape(unit.strip()).replace("\\ ", " ")
        for unit in normalised(as_texts([spelling.prefix, spelling.suffix]), "NFKC").to_pylist()
    )
    for pattern, replacement in (
        (r"^\((.*)\)$", r"-\1"),
        (rf"^([-+]?){prefix} ?" if prefix else "", r"\1"),
        (rf" ?{suffix}$" if suffix else "", ""),
        (r"^(\d.*)-$", r"-\1"),
    ):
        if pattern:
            texts = pc.replace_substring_regex(texts, pattern, replacement)
    marks = ("," if spelling.decimal == "." else ".") + " '"
    grouped = matching(texts, _grouped(spelling.decimal, marks))
    if grouped.any():
        texts = pc.if_else(grouped, pc.replace_substring_regex(texts, f"[{marks}]", ""), texts)
    return pc.replace_substring(texts, spelling.decimal, ".")
