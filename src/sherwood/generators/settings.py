"""Checks on a generator's settings."""

from sherwood.errors import SettingsError


def require_range(settings: object, field: str, lowest: float, highest: float) -> None:
    value = getattr(settings, field)
    if not lowest <= value <= highest:
        raise SettingsError(
            f"The generator option {field} is {value}. Use a value from {lowest:g} to {highest:g}."
        )
