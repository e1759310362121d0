"""One fit to private rows, from the raw file to all that may be published."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

from sherwood.errors import SettingsError, warn
from sherwood.generators.registry import make_generator
from sherwood.intake import Source, load_private
from sherwood.limits import MOST_CLASSES, MOST_GROUPS, MOST_ROWS
from sherwood.privacy.budget import Budget
from sherwood.privacy.ledger import Ledger
from sherwood.privacy.noise import NoiseSource
from sherwood.schema.schema import Schema
from sherwood.synthesis.gaps import needless_gaps
from sherwood.synthesis.model_file import Released
from sherwood.synthesis.recipe import (
    Columns,
    Recipe,
    bands_of,
    check_delta,
    check_person,
    swamping_warning,
)
from sherwood.synthesis.statement import write_statement
from sherwood.tables.options import ReadOptions


@dataclass(frozen=True, kw_only=True)
class ReleaseSettings:
    budget: Budget
    """For one person."""
    generator: str
    schema: Schema | None = None
    schema_is_public: bool = False
    target: str | None = None
    protect: tuple[Columns, ...] = ()
    person: str | None = None
    rows_per_person: int = 1
    reading: ReadOptions = field(default_factory=ReadOptions)

    def __post_init__(self) -> None:
        check_delta(self.generator, make_generator(self.generator), self.budget.delta)
        self._check_group_counts()
        check_person(self.person, self.rows_per_person)
        if self.schema is None and self.schema_is_public:
            raise SettingsError("--schema-is-public needs --schema, the file that is public.")
        if self.schema is not None and self.schema.read_from_rows and not self.schema_is_public:
            raise SettingsError(
                "This schema is a draft read from the rows. It holds real extremes and rare "
                "values, which a release would publish. Review it, round its bounds and take out "
                "any value that is not public knowledge, then pass --schema-is-public. Or leave "
                "--schema out, and part of the budget will find the domain."
            )

    def _check_group_counts(self) -> None:
        """The fit would refuse too many groups as well, but only after some budget had gone."""
        limits = dict.fromkeys(self.protect, MOST_GROUPS) | {(self.target or "",): MOST_CLASSES}
        for names, most in limits.items():
            if self.schema is not None and set(names) <= set(self.schema.names):
                bands_of(self.schema, names, most)


def release(
    source: Source,
    settings: ReleaseSettings,
    ledger: Ledger,
    noise: NoiseSource,
    progress: Callable[[float], None] = lambda done: None,
) -> Released:
    named = [name for columns in settings.protect for name in columns]
    loaded = load_private(
        source,
        schema=settings.schema,
        options=settings.reading,
        person=settings.person,
        rows_per_person=settings.rows_per_person,
        must_declare=named if settings.target is None else [settings.target, *named],
        ledger=ledger,
        noise=noise,
    )
    schema = replace(loaded.schema, read_from_rows=False)
    generator = make_generator(settings.generator)
    public = [*loaded.taken_as_public, *_declarations(settings)]
    recipe = Recipe(schema, generator, settings.protect, settings.target)
    codes = recipe.codec.encode(loaded.values)
    # The values take four times the memory of their codes.
    del loaded
    model, rows = recipe.fit(
        codes, ledger, noise, epsilon=settings.budget.epsilon, progress=progress
    )
    if warning := swamping_warning(rows, len(schema.columns), settings.budget.epsilon):
        warn(warning)
    return Released(
        schema=schema,
        bins=generator.bins,
        banded=recipe.banded,
        filled=needless_gaps(recipe.codec, model, rows, ledger.budget.epsilon, noise.public),
        model=model,
        rows=rows,
        generator=settings.generator,
        budget=settings.budget,
        statement=write_statement(
            budget=settings.budget,
            ledger=ledger,
            generator=settings.generator,
            person=settings.person,
            rows_per_person=settings.rows_per_person,
            public=public,
        ),
    )


def _declarations(settings: ReleaseSettings) -> list[str]:
    sentences = []
    if settings.schema is not None and settings.schema.read_from_rows:
        sentences.append(
            "The schema was drafted from the real rows, and the user declared it public with "
            "--schema-is-public. Any real extreme or rare value left in it is not protected."
        )
    focus = [f"the groups of {','.join(columns)}" for columns in settings.protect]
    if settings.target is not None:
        focus.append(f"the classes of {settings.target}")
    if focus:
        sentences.append(f"The choice to keep {' and '.join(focus)} to their sizes.")
    return [
        *sentences,
        f"Every setting, that the table has at most {MOST_ROWS:,} rows, and any number of rows "
        "asked for. The table's own number of rows is private: only a noisy count was used.",
    ]
