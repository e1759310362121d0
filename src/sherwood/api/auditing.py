"""`sherwood.audit`."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from sherwood.api.arguments import (
    as_schema,
    name_of,
    number,
    numbers,
    optional_text,
    several,
)
from sherwood.api.conduct import Destination, conduct, real_rows
from sherwood.api.release_line import release_hint
from sherwood.api.result import AuditResult
from sherwood.audit.executors import Executor
from sherwood.audit.judge import Criteria
from sherwood.audit.outside import OutsideGenerator, resolve_generators
from sherwood.audit.prepare import Study
from sherwood.audit.settings import DEFAULT_GENERATORS, STUDY_EPSILONS, AuditSettings
from sherwood.classifiers.estimator import make_estimator
from sherwood.errors import SettingsError, collected_warnings, warn
from sherwood.files import PathLike
from sherwood.intake import Loaded, Source, load_tables
from sherwood.privacy.budget import DEFAULT_DELTA
from sherwood.schema.schema import Schema
from sherwood.synthesis.recipe import (
    ColumnSets,
    check_person,
    column_sets,
    swamping_warning,
)
from sherwood.tables.options import ReadOptions


def audit(
    data: Source,
    *,
    target: str | int,
    groups: ColumnSets = (),
    test: Source | None = None,
    schema: Schema | PathLike | None = None,
    generators: str | OutsideGenerator | Iterable[str | OutsideGenerator] = DEFAULT_GENERATORS,
    epsilons: float | Iterable[float] = STUDY_EPSILONS,
    delta: float = DEFAULT_DELTA,
    imbalances: float | Iterable[float] = (),
    minority: str | None = None,
    minority_class: str | int | None = None,
    protect: ColumnSets = (),
    models: int = 10,
    samples: int = 10,
    seed: int = 0,
    person: str | int | None = None,
    rows_per_person: int = 1,
    discover: bool = False,
    classifier: Any = None,
    fail_on: str | Iterable[str] = (),
    tolerate: str | Iterable[str] = (),
    out: PathLike | None = None,
    overwrite: bool = False,
    jobs: int | None = None,
    scheduler: str | None = None,
    reading: ReadOptions | None = None,
    progress: bool = True,
) -> AuditResult:
    """Measure whom each generator misrepresents, at each epsilon, on this table.

    Fits `models` models for each generator and epsilon, draws `samples` tables from each, and
    compares group sizes and classifiers with the real ones. The result is computed from real
    rows, so it is not differentially private. The arguments mirror `sherwood audit --help`.
    With `out`, results are stored there and a stopped audit goes on where it was.
    """
    target, person, reading = str(target), optional_text(person), reading or ReadOptions()
    settings = AuditSettings(
        target=target,
        groups=column_sets(groups, target),
        generators=resolve_generators(several(generators)),
        epsilons=numbers("Epsilon", epsilons),
        delta=number("Delta", delta),
        imbalances=numbers("The imbalance", imbalances),
        minority=optional_text(minority),
        minority_class=optional_text(minority_class),
        protect=column_sets(protect, target),
        models=models,
        samples=samples,
        seed=seed,
        rows_per_person=rows_per_person,
        classifier=None if classifier is None else make_estimator(classifier),
    )
    if not (settings.generators and settings.epsilons):
        raise SettingsError("An audit needs at least one generator and one epsilon.")
    check_person(person, rows_per_person)
    criteria = Criteria.parse(several(fail_on), several(tolerate))
    executor = Executor(jobs, scheduler)
    destination = Destination(out, overwrite, inputs=(data, test, schema))
    with collected_warnings() as notes:
        loaded = load_tables(
            [data] if test is None else [data, test],
            schema=as_schema(schema),
            options=reading,
            person=person,
            rows_per_person=rows_per_person,
            keep=settings.named_columns,
        )
        if discover:
            settings = replace(settings, discover=_to_discover(loaded, settings))
        # Values that discovery misses come back as gaps.
        roomy = loaded.schema.allowing_gaps(settings.discover)
        study = Study(roomy, settings, real_rows(loaded.tables))
        _warn_if_swamped(study)
    schema_file = schema if discover or not loaded.inferred else None
    hint = release_hint(data, schema_file, destination.folder, person, reading, settings)
    name = name_of(data, "DataFrame")
    return conduct(study, name, notes, criteria, hint, executor, destination, progress)


def _warn_if_swamped(study: Study) -> None:
    rows = min(len(scene.train) for scene in study.scenes.values())
    for epsilon in sorted(study.settings.epsilons, reverse=True):
        if warning := swamping_warning(rows, len(study.schema.columns), epsilon):
            return warn(warning)


def _to_discover(loaded: Loaded, settings: AuditSettings) -> tuple[str, ...]:
    declared = {settings.target, *(name for columns in settings.protect for name in columns)}
    names = tuple(name for name in loaded.inferred if name not in declared)
    if not names:
        raise SettingsError(
            "--discover has nothing to find, since the schema declares every column. Drop "
            "--discover, or take those columns' bounds and categories out of the schema."
        )
    return names
