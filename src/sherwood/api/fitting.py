"""`sherwood.fit`."""

from sherwood.api.arguments import as_schema, is_path, number, optional_text
from sherwood.api.model import Model
from sherwood.errors import SettingsError
from sherwood.files import PathLike, check_outputs
from sherwood.generators.registry import DEFAULT_GENERATOR
from sherwood.intake import Source
from sherwood.privacy.budget import DEFAULT_DELTA, checked_budget
from sherwood.privacy.ledger import Ledger
from sherwood.privacy.noise import SecretNoise
from sherwood.progress import progress_bar
from sherwood.schema.schema import Schema
from sherwood.synthesis.ledger_file import FiledLedger
from sherwood.synthesis.recipe import ColumnSets, column_sets
from sherwood.synthesis.release import ReleaseSettings, release
from sherwood.tables.options import ReadOptions


def fit(
    data: Source,
    *,
    epsilon: float,
    delta: float = DEFAULT_DELTA,
    generator: str | None = None,
    schema: Schema | PathLike | None = None,
    schema_is_public: bool = False,
    target: str | int | None = None,
    protect: ColumnSets = (),
    person: str | int | None = None,
    rows_per_person: int = 1,
    ledger: PathLike | None = None,
    ledger_cap: float | None = None,
    reading: ReadOptions | None = None,
    progress: bool = True,
) -> Model:
    """Fit a model that is safe to publish. Each call spends `epsilon` and `delta` again.

    The noise is secret, so there is no seed. Columns that `schema` does not declare are found
    with part of the budget. The arguments mirror `sherwood synth --help`.
    """
    settings = ReleaseSettings(
        budget=checked_budget(
            number("Epsilon", epsilon), number("Delta", delta), allow_no_dp=False
        ),
        generator=generator or DEFAULT_GENERATOR,
        schema=as_schema(schema),
        schema_is_public=schema_is_public,
        target=optional_text(target),
        protect=column_sets(protect, optional_text(target)),
        person=optional_text(person),
        rows_per_person=rows_per_person,
        reading=reading or ReadOptions(),
    )
    spending = Ledger(settings.budget)
    if ledger is not None:
        check_outputs([ledger], (data, schema))
        spending = FiledLedger(
            ledger,
            ledger_cap,
            settings.budget,
            generator=settings.generator,
            person=settings.person,
        )
    elif ledger_cap is not None:
        raise SettingsError("--ledger-cap needs --ledger, the file that adds up the releases.")
    with progress_bar("Fitting", show=progress) as bar:
        bar(0, 1)
        released = release(data, settings, spending, SecretNoise(), lambda done: bar(done, 1))
    return Model(released, tuple(filter(is_path, (data, schema, ledger))))
