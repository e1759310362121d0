"""A release: one reading of a file by the private reader, and one fit with secret noise."""

from collections.abc import Callable

from sherwood.errors import SettingsError
from sherwood.generators.registry import make_generator
from sherwood.intake import Source, read_private
from sherwood.privacy.ledger import Ledger
from sherwood.privacy.noise import NoiseSource
from sherwood.schema.schema import Schema
from sherwood.synthesis.fit import fit
from sherwood.synthesis.model_file import Released
from sherwood.synthesis.settings import FitSettings
from sherwood.tables.options import ReadOptions


def release(
    source: Source,
    settings: FitSettings,
    ledger: Ledger,
    noise: NoiseSource,
    *,
    schema: Schema | None = None,
    schema_is_public: bool = False,
    reading: ReadOptions = ReadOptions(),  # noqa: B008
    progress: Callable[[float], None] = lambda done: None,
) -> Released:
    _check_public(schema, schema_is_public)
    if getattr(make_generator(settings.generator), "audit_only", False):
        raise SettingsError(
            f"The epsilon of {settings.generator} depends on the rows, so stating it would itself "
            "leak. It runs in audits only. Release with another generator, such as aim."
        )
    return fit(
        # Held by the fit alone, which frees the cells as soon as it has their codes.
        read_private(
            source,
            schema=schema,
            options=reading,
            person=settings.person,
            must_declare=settings.must_declare,
        ),
        settings,
        ledger,
        noise,
        progress=progress,
    )


def _check_public(schema: Schema | None, declared_public: bool) -> None:
    if schema is None and declared_public:
        raise SettingsError("--schema-is-public needs --schema, the file that is public.")
    if schema is not None and schema.read_from_rows and not declared_public:
        raise SettingsError(
            "This schema is a draft read from the rows. It holds real extremes and rare "
            "values, which a release would publish. Review it, round its bounds and take out "
            "any value that is not public knowledge, then pass --schema-is-public. Or leave "
            "--schema out, and part of the budget will find the domain."
        )
