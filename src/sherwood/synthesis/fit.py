"""The one fit, from private rows to all that may be published.

A release gives it secret noise, and an audit seeded noise. Nothing else differs.
"""

from collections.abc import Callable
from dataclasses import replace

from sherwood import analyses
from sherwood.encoding.codec import Codec
from sherwood.errors import warn
from sherwood.generators.base import FitContext, Generator
from sherwood.generators.protection.protect import Protected, check_size
from sherwood.generators.registry import make_generator
from sherwood.intake import PrivateRows, completed
from sherwood.privacy.ledger import Ledger
from sherwood.privacy.noise import NoiseSource
from sherwood.privacy.people import choose_rows_per_person, kept_rows
from sherwood.privacy.plan import Plan
from sherwood.privacy.scores import ScoreCache
from sherwood.privacy.table import PrivateTable
from sherwood.schema.columns import Undeclared
from sherwood.schema.schema import Schema
from sherwood.synthesis.fitness import swamping_warning
from sherwood.synthesis.focus import focus_of
from sherwood.synthesis.gaps import needless_gaps
from sherwood.synthesis.model_file import Released
from sherwood.synthesis.settings import FitSettings
from sherwood.synthesis.statement import write_statement

_DOUBT = 4.5
"""Deviations of its noise that a count passes less than once in a thousand times."""


def fit(
    table: PrivateRows,
    settings: FitSettings,
    ledger: Ledger,
    noise: NoiseSource,
    *,
    cache: ScoreCache | None = None,
    progress: Callable[[float], None] = lambda done: None,
) -> Released:
    """Spend a fresh ledger. An audit may share one `cache` between its fits of one table."""
    generator = make_generator(settings.generator)
    given, public = table.schema, table.taken_as_public
    _check_before_spending(given, settings, generator)
    undeclared = sum(isinstance(field, Undeclared) for field in given.fields)
    width = undeclared + len(given.columns)
    pure = _as_published(generator) and not undeclared
    table = _opening(table, settings, ledger, noise, width, pure)
    schema, values = completed(table, ledger, noise)
    schema = replace(schema, read_from_rows=False)

    codec = _equal_bins(schema, settings, generator)
    codes = codec.encode(values)
    # The values take four times the memory of their codes.
    del table, values
    # Exact scores carry over only between fits whose codes are the same.
    scores = None
    if cache is not None and not (undeclared or settings.person):
        scores = cache.setdefault((generator.bins, settings.must_declare), {})
    plan = Plan(ledger, undeclared / width)
    private = PrivateTable(codes, codec.domain, ledger, noise, scores, plan)
    rows = private.noisy_rows()
    context = FitContext(focus=focus_of(codec, settings), progress=progress)
    model = Protected(generator).fit(private, context)

    doubt = _DOUBT * private.measurements[0].deviation
    swamped = swamping_warning(rows, len(schema.columns), settings.budget.epsilon, doubt)
    if swamped:
        warn(swamped)
    return Released(
        schema=schema,
        bins=generator.bins,
        banded=tuple(sorted(map(schema.position, settings.must_declare))),
        keep=settings.keep,
        rows_per_person=ledger.rows_per_person,
        filled=needless_gaps(codec, model, rows, ledger.each.epsilon, noise.public),
        model=model,
        rows=rows,
        generator=settings.generator,
        budget=settings.budget,
        statement=write_statement(settings, ledger, given, public, [swamped] if swamped else []),
    )


def _check_before_spending(given: Schema, settings: FitSettings, generator: Generator) -> None:
    """Make, from the schema alone, every refusal that the steps would make later."""
    if settings.must_declare:
        check_size(focus_of(_equal_bins(given, settings, generator), settings))
    analyses.parse_all(settings.keep, given)


def _opening(
    table: PrivateRows,
    settings: FitSettings,
    ledger: Ledger,
    noise: NoiseSource,
    width: int,
    pure: bool,
) -> PrivateRows:
    """Open the ledger for the rows that each person keeps, and return those rows."""
    if table.people is None:
        ledger.open(pure=pure)
        return table
    most = settings.rows_per_person
    if most == "auto":
        most = choose_rows_per_person(table.people, width, ledger, noise)
    ledger.open(most, pure=pure)
    return table.keeping(kept_rows(table.people, most, noise if settings.picks_at_random else None))


def _equal_bins(schema: Schema, settings: FitSettings, generator: Generator) -> Codec:
    return Codec(schema, generator.bins, banded=sorted(map(schema.position, settings.must_declare)))


def _as_published(generator: Generator) -> bool:
    return getattr(generator, "as_published", False)
