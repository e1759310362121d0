"""What Sherwood raises and warns. Every message names the cause and what to do."""

import difflib
import warnings
from collections.abc import Iterable

_MOST_NAMES_LISTED = 20


class SherwoodError(Exception):
    """A problem that the user can act on."""


class InputError(SherwoodError, ValueError):
    """A table, schema, model or folder cannot be used."""


class SettingsError(SherwoodError, ValueError):
    """An option is unknown or out of range."""


class BudgetError(SherwoodError):
    """A step would spend more privacy than is left."""


class FitError(SherwoodError):
    """A fit gave no usable model."""


class SherwoodWarning(UserWarning):
    """The work goes on, but the user should know."""


def warn(message: str) -> None:
    warnings.warn(message, SherwoodWarning, stacklevel=2)


def listed(names: Iterable[object]) -> str:
    """Quote names for a message, cutting a long list short."""
    quoted = [repr(name) for name in names]
    more = len(quoted) - _MOST_NAMES_LISTED
    return ", ".join(quoted[:_MOST_NAMES_LISTED]) + (f" and {more} more" if more > 0 else "")


def unknown(kind: str, name: str, known: Iterable[str]) -> SettingsError:
    """Describe a misspelt name, with the nearest real one."""
    by_lower_case = {option.lower(): option for option in known}
    nearest = difflib.get_close_matches(name.lower(), by_lower_case, n=1)
    hint = f" Did you mean {by_lower_case[nearest[0]]!r}?" if nearest else ""
    return SettingsError(
        f"There is no {kind} {name!r}.{hint} Choose from {listed(by_lower_case.values())}."
    )
