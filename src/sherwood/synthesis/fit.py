"""The one fit, from private rows to all that may be published.

A release gives it secret noise, and an audit seeded noise. Nothing else differs.
"""

from collections.abc import Callable
from dataclasses import replace

from sherwood import rules
from sherwood.errors import collected_warnings
from sherwood.generators.base import FitContext, Generator
from sherwood.generators.protection.protect import Protected
from sherwood.generators.registry import make_generator
from sherwood.intake import PrivateRows, completed
from sherwood.models.counts import estimated_rows
from sherwood.privacy.ledger import Ledger
from sherwood.privacy.noise import NoiseSource
from sherwood.privacy.people import choose_rows_per_person, kept_rows
from sherwood.privacy.plan import NUMBERS, Plan
from sherwood.privacy.scores import ScoreCache
from sherwood.privacy.sums import PrivateSums
from sherwood.privacy.table import PrivateTable
from sherwood.schema.columns import Undeclared
from sherwood.synthesis.fitness import learnt_zeros_note, warn_of_noise
from sherwood.synthesis.focus import focus_of
from sherwood.synthesis.gaps import needless_gaps
from sherwood.synthesis.keeping.measuring import with_steering
from sherwood.synthesis.model_file import Released
from sherwood.synthesis.numbers import codec_for, learns_numbers
from sherwood.synthesis.refusals import check_before_spending, still_possible
from sherwood.synthesis.settings import FitSettings
from sherwood.synthesis.statement import write_statement
from sherwood.synthesis.weights.column import for_reading, with_real_weights
from sherwood.synthesis.weights.measuring import with_weighting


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
    check_before_spending(given, settings, generator)
    with collected_warnings() as cautions:
        undeclared = sum(isinstance(field, Undeclared) for field in given.fields)
        width = undeclared + len(given.columns)
        pure = _as_published(generator) and not undeclared
        table = _opening(table, settings, ledger, noise, width, pure)
        if settings.weight is not None:
            table = replace(table, schema=for_reading(table.schema, settings.weight))
        learnt = learns_numbers(settings.generator)
        schema, values = completed(table, ledger, noise, roomy=learnt)
        del table
        settings = still_possible(settings, schema)
        if settings.weight is not None:
            schema, values = with_real_weights(given, schema, values, settings.weight)
        schema = replace(schema, read_from_rows=False)
        summed = settings.weight is not None or settings.keep
        sums = PrivateSums(values, ledger, noise) if summed else None

        shape = rules.of(schema).shape(whole=settings.must_declare)
        values, cuts = shape.modelled(values), shape.cuts(learnt=learnt)
        codec = codec_for(shape.schema, values, settings, ledger, noise, NUMBERS, cuts)
        codes = codec.encode(values)
        # The values take four times the memory of their codes.
        del values
        # Exact scores carry over only between fits whose codes are the same.
        scores = None
        if cache is not None and not (
            undeclared or settings.person or settings.weight or codec.learnt
        ):
            scores = cache.setdefault((generator.bins, settings.must_declare, repr(cuts)), {})
        plan = Plan(ledger, undeclared / width)
        private = PrivateTable(codes, codec.domain, ledger, noise, scores, plan)
        private.noisy_rows()
        context = FitContext(
            focus=focus_of(codec, settings, kept=True),
            forbidden=shape.forbidden(codec),
            progress=progress,
        )
        for_weights, for_kept = plan.sums(
            weighted=settings.weight is not None, kept=len(settings.keep)
        )
        with ledger.holding(for_weights + for_kept):
            model = Protected(generator).fit(private, context)

        rows = max(1, round(estimated_rows(private.measurements)))
        released = Released(
            schema=schema,
            encoding=codec,
            derived=shape.derived,
            keep=settings.keep,
            protect=settings.protect,
            rows_per_person=ledger.rows_per_person,
            filled=needless_gaps(
                codec, model, rows, ledger.each.epsilon, noise.public, shape.tested_for_gaps
            ),
            model=model,
            rows=rows,
            generator=settings.generator,
            budget=settings.budget,
            statement="",
        )
        if sums and for_weights:
            released = with_weighting(
                released, settings, sums, ledger.left - for_kept, noise.public
            )
        if sums and for_kept:
            released = with_steering(released, sums, ledger.left, noise.public)
        warn_of_noise(private.measurements, context.focus, len(schema.columns), settings.budget)
    notes = [*cautions, *learnt_zeros_note(model)]
    return replace(released, statement=write_statement(settings, ledger, given, public, notes))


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


def _as_published(generator: Generator) -> bool:
    return getattr(generator, "as_published", False)
