"""The fit that a release and an audit share. Only their noise differs."""

from collections.abc import Callable, Sequence

from sherwood.arrays import Codes
from sherwood.encoding.codec import Codec
from sherwood.generators.base import FitContext, Focus, Generator, Grouping, Model
from sherwood.generators.protection.protect import Protected
from sherwood.limits import MOST_CLASSES, MOST_GROUPS
from sherwood.privacy.ledger import Ledger
from sherwood.privacy.noise import NoiseSource
from sherwood.privacy.scores import ScoreCache
from sherwood.privacy.table import PrivateTable
from sherwood.schema.schema import Schema
from sherwood.synthesis.fitness import swamping_warning
from sherwood.synthesis.focus import bands_of
from sherwood.synthesis.groupings import Columns, ColumnSets, column_sets, join_columns
from sherwood.synthesis.settings import check_delta, check_person

__all__ = [
    "ColumnSets",
    "Columns",
    "Recipe",
    "bands_of",
    "check_delta",
    "check_person",
    "column_sets",
    "is_published",
    "join_columns",
    "swamping_warning",
]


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
        self._generator, self._focus = generator, Focus()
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
