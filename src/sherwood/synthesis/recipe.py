"""The fit that a release and an audit share. Only their noise differs."""

import csv
import io
import math
from collections.abc import Callable, Iterable, Sequence
from typing import TypeAlias

from sherwood.arrays import Codes
from sherwood.encoding.bands import Bands
from sherwood.encoding.codec import Codec
from sherwood.errors import SettingsError, require_whole_number
from sherwood.generators.base import FitContext, Focus, Generator, Grouping, Model
from sherwood.generators.marginal.privbayes import PrivBayes
from sherwood.generators.protection.protect import Protected
from sherwood.limits import MOST_CLASSES, MOST_GROUPS
from sherwood.privacy.budget import DEFAULT_DELTA
from sherwood.privacy.ledger import Ledger
from sherwood.privacy.noise import NoiseSource
from sherwood.privacy.scores import ScoreCache
from sherwood.privacy.table import PrivateTable
from sherwood.schema.schema import Schema

Columns: TypeAlias = tuple[str, ...]
ColumnSets: TypeAlias = str | int | Iterable[str | int | Sequence[str | int]]

_LEAST_ROWS_PER_UNIT_OF_NOISE = 20
_MOST_ROWS_PER_PERSON = 1000


class Recipe:
    def __init__(
        self,
        schema: Schema,
        generator: Generator,
        protect: Sequence[Columns] = (),
        target: str | None = None,
    ) -> None:
        named = {name for columns in protect for name in columns}
        if target is not None:
            named.add(target)
        self.banded = tuple(sorted(map(schema.position, named)))
        self.codec = Codec(schema, generator.bins, banded=self.banded)
        self._generator, self._focus = generator, None
        if named:
            self._generator = Protected(generator)
            self._focus = Focus(
                groupings=tuple(self._grouping(columns, MOST_GROUPS) for columns in protect),
                target=None if target is None else self._grouping((target,), MOST_CLASSES),
            )

    def fit(
        self,
        codes: Codes,
        ledger: Ledger,
        noise: NoiseSource,
        *,
        epsilon: float,
        cache: ScoreCache | None = None,
        progress: Callable[[float], None] = lambda done: None,
    ) -> tuple[Model, int]:
        """Spend what is left of the ledger. Return the model and the noisy number of rows.

        `epsilon` is what the user asked for in all, and is used only to word warnings.
        """
        private = PrivateTable(codes, self.codec.domain, ledger, noise, cache)
        rows = private.noisy_rows()
        context = FitContext(focus=self._focus, progress=progress)
        return self._generator.fit(private, context), rows

    def _grouping(self, names: Columns, most: int) -> Grouping:
        schema = self.codec.schema
        return Grouping(
            ",".join(names),
            tuple(self.codec.to_bands(schema.position(name)) for name in names),
            tuple(bands.labels for bands in bands_of(schema, names, most)),
        )


def is_published(generator: Generator) -> bool:
    return getattr(generator, "as_published", False)


def bands_of(schema: Schema, names: Columns, most: int) -> list[Bands]:
    """Return each column's groups, refusing an intersection of more than `most`."""
    bands = [Bands(schema.columns[schema.position(name)]) for name in names]
    count = math.prod(len(each.labels) for each in bands)
    if count > most:
        raise SettingsError(
            f"{','.join(names)} divides the rows {count:,} ways, and the limit is {most:,}. "
            "Use fewer columns, or columns with fewer values."
        )
    return bands


def column_sets(choices: ColumnSets, target: str | None) -> tuple[Columns, ...]:
    """Read groupings, each given as `sex,race` or as a list of names, dropping repeats."""
    sets: dict[frozenset[str], Columns] = {}
    for choice in [choices] if isinstance(choices, str | int) else choices:
        parts = [choice] if isinstance(choice, int) else choice
        if isinstance(choice, str):
            parts = next(csv.reader([choice], skipinitialspace=True), [])
        names = tuple(dict.fromkeys(str(part).strip() for part in parts))
        if not names:
            raise SettingsError("A grouping is empty. Name a column, or several as in sex,race.")
        if target in names:
            raise SettingsError(
                f"{target!r} is the target, so every group is already split by it. "
                "Take it out of the grouping."
            )
        sets.setdefault(frozenset(names), names)
    return tuple(sets.values())


def join_columns(names: Columns) -> str:
    """Write a grouping so that `column_sets` reads it back."""
    line = io.StringIO()
    csv.writer(line, lineterminator="").writerow(names)
    return line.getvalue()


def check_delta(name: str, generator: Generator, delta: float) -> None:
    if delta == 0 and not isinstance(generator, PrivBayes):
        raise SettingsError(
            f"The generator {name} needs a delta above 0. Use one such as {DEFAULT_DELTA:g}, "
            "or the generator privbayes, which needs none."
        )


def check_person(person: str | None, rows_per_person: int) -> None:
    require_whole_number("rows_per_person", rows_per_person, 1, _MOST_ROWS_PER_PERSON)
    if rows_per_person > 1 and person is None:
        raise SettingsError("--rows-per-person needs --person, the column that names people.")


def swamping_warning(rows: int, columns: int, epsilon: float) -> str | None:
    """Say so if even one table for each column would be mostly noise."""
    needed = _LEAST_ROWS_PER_UNIT_OF_NOISE * columns / rows
    if epsilon >= needed:
        return None
    return (
        f"At epsilon {epsilon:g}, noise swamps the data: about {rows:,} rows are too few for "
        f"{columns} columns. Use fewer columns, more rows, or an epsilon above {needed:.2g}."
    )
