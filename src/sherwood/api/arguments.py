"""Accept arguments in the forms that people write them."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from sherwood.errors import SettingsError
from sherwood.files import PathLike
from sherwood.schema.schema import Schema


def several(choice: object) -> list[Any]:
    """Let one value stand for a list of one."""
    if isinstance(choice, Iterable) and not isinstance(choice, str):
        return list(choice)
    return [choice]


def texts(choice: object) -> tuple[str, ...]:
    return tuple(dict.fromkeys(map(str, several(choice))))


def number(name: str, value: Any) -> float:
    try:
        return float(value)
    except (TypeError, ValueError):
        raise SettingsError(f"{name} is {value!r}. Use a number.") from None


def numbers(name: str, choice: Any) -> tuple[float, ...]:
    return tuple(dict.fromkeys(number(name, value) for value in several(choice)))


def optional_text(value: object) -> str | None:
    """Columns and values are named by their text, so 8 and "8" are the same."""
    return None if value is None else str(value)


def as_schema(schema: Schema | PathLike | None) -> Schema | None:
    return schema if schema is None or isinstance(schema, Schema) else Schema.load(schema)


def is_path(source: object) -> bool:
    return isinstance(source, str | os.PathLike)


def name_of(source: Any, otherwise: str) -> str:
    return Path(source).name if is_path(source) else otherwise
