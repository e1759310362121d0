"""The `sherwood synth` line that would make the release that an audit tried."""

import shlex
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from sherwood.privacy.budget import DEFAULT_DELTA
from sherwood.synthesis.groupings import join_columns
from sherwood.synthesis.settings import FitSettings
from sherwood.tables.options import ReadOptions


def _quoted(word: str) -> str:
    """An analysis often holds single quotes, which read best between double ones."""
    plain = "'" in word and set(word).isdisjoint('"$`\\!')
    return f'"{word}"' if plain else shlex.quote(word)


@dataclass(frozen=True, kw_only=True)
class Origin:
    """Where the audited table came from."""

    name: str
    path: str = "DATA"
    schema: Path | None = None
    """The user's own file or the audit's draft. None where each fit finds its own."""
    schema_is_draft: bool = False
    reading: ReadOptions = field(default_factory=ReadOptions)
    notes: tuple[str, ...] = ()
    """What reading it warned of."""

    def command(self, settings: FitSettings) -> str:
        """The line never holds --schema-is-public: only someone who has read it can say that."""
        output = "release.csv" if Path(self.path).name == "synthetic.csv" else "synthetic.csv"
        path = f"./{self.path}" if self.path.startswith("-") else self.path
        words = ("sherwood", "synth", path, *self._flags(settings), "-o", output)
        return " ".join(map(_quoted, words))

    def _flags(self, settings: FitSettings) -> Iterator[str]:
        options = {"schema": self.schema, **vars(self.reading)}
        if (header := options.pop("header")) is not None:
            yield "--header" if header else "--no-header"
        options |= {
            "person": settings.person,
            "rows_per_person": None if settings.rows_per_person == 1 else settings.rows_per_person,
            "pick": settings.pick,
            "weight": settings.weight,
            "delta": None if settings.budget.delta == DEFAULT_DELTA else settings.budget.delta,
            "generator": settings.generator,
            "epsilon": repr(float(settings.budget.epsilon)).removesuffix(".0"),
            "target": settings.target,
        }
        flags = [(name.replace("_", "-"), value) for name, value in options.items()]
        flags += [("protect", join_columns(columns)) for columns in settings.protect]
        for name, value in (*flags, *(("keep", text) for text in settings.keep)):
            if value is not None:
                yield from (f"--{name}", str(value))
