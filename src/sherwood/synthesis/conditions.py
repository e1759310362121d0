"""What `--where` says: columns with their values, or expressions as in a rule."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from sherwood.arrays import Mask, Values
from sherwood.errors import SettingsError
from sherwood.intake import parse_cell
from sherwood.rules import tree
from sherwood.rules.declared import condition
from sherwood.rules.tree import Node
from sherwood.schema.columns import Numeric
from sherwood.schema.schema import Schema

Where: TypeAlias = Mapping[str, Sequence[str]] | Sequence[str]
"""The values that each column may have, or texts that are each COL=VALUE or an expression."""

_SIGN_OF_SQL = re.compile(r"['\"<>=()]|\s(and|or|[-+*/%])\s", re.IGNORECASE)


@dataclass(frozen=True)
class Condition:
    node: Node

    def meets(self, values: Values) -> Mask:
        """As in SQL's WHERE, a comparison with a gap is not met."""
        return np.asarray(tree.evaluated(self.node, values) == tree.TRUE)


def condition_of(schema: Schema, where: Where, weight: str | None = None) -> Condition | None:
    """Join all the parts by AND, but the values that are given for one column by OR."""
    values: dict[str, list[float]] = defaultdict(list)
    parts = []
    if isinstance(where, Mapping):
        for name, texts in where.items():
            schema.position(name)
            values[name] = [parse_cell(schema, name, text) for text in texts]
    else:
        for text in where:
            read = _read(schema, text)
            if isinstance(read, Node):
                parts.append(read)
            else:
                values[read[0]].append(read[1])
    parts += [_one_of(schema, name, own) for name, own in values.items()]
    if not parts:
        return None
    node = tree.joined("and", *parts)
    if weight is not None and schema.position(weight) in node.columns:
        raise SettingsError(
            f"--where cannot test the weight {weight!r}, which is scaled to the rows drawn."
        )
    return Condition(node)


def _read(schema: Schema, text: str) -> Node | tuple[str, float]:
    # A column's name may itself hold an equals sign.
    known = [name for name in schema.names if text.startswith(f"{name}=")]
    typed = max(known, key=len, default=text.partition("=")[0])
    name, value = typed.strip(), text[len(typed) + 1 :].strip()
    if "=" not in text or (name not in schema.names and _SIGN_OF_SQL.search(name)):
        return _expression(schema, text)
    try:
        return name, parse_cell(schema, name, value)
    except SettingsError:
        if _SIGN_OF_SQL.search(value) or value in schema.names or not re.fullmatch(r"\S*", name):
            return _expression(schema, text)
        raise


def _expression(schema: Schema, text: str) -> Node:
    try:
        return condition(text, schema, "--where")
    except SettingsError as error:
        if re.fullmatch(r"[^\s'\"<>=()]*", text):
            raise SettingsError(
                f"--where is {text!r}. Write it as COL=VALUE, as in sex=Female, or as a "
                "condition, as in 'age >= 65'."
            ) from error
        raise


def _one_of(schema: Schema, name: str, values: list[float]) -> Node:
    at = schema.position(name)
    column = schema.columns[at]
    cell = tree.column(at, column.decimals if isinstance(column, Numeric) else 0)
    tests = [tree.among(cell, [value for value in values if not np.isnan(value)])]
    return tree.joined("or", *tests, *[tree.is_gap(cell)] * bool(np.isnan(values).any()))
