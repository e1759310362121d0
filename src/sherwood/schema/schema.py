"""A table's columns, in order."""

from dataclasses import dataclass

from sherwood.errors import SettingsError, unknown
from sherwood.schema.columns import Categorical, Column, Field, Numeric


@dataclass(frozen=True)
class Schema:
    fields: tuple[Field, ...]
    read_from_rows: bool = False
    """True of a draft, which holds real extremes and rare values and so is not public."""

    @property
    def columns(self) -> tuple[Column, ...]:
        """The modelled fields: one for each column of `Values` and `Codes`."""
        return tuple(field for field in self.fields if isinstance(field, Categorical | Numeric))

    @property
    def names(self) -> tuple[str, ...]:
        """The names of the modelled fields."""
        return tuple(column.name for column in self.columns)

    def position(self, name: str) -> int:
        """Find a modelled column by name."""
        if name in self.names:
            return self.names.index(name)
        if any(field.name == name for field in self.fields):
            raise SettingsError(
                f"Column {name!r} is left out of the model. To use it, declare its "
                "categories or bounds in a schema (`sherwood schema` drafts one)."
            )
        raise unknown("column", name, self.names)
