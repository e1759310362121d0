"""`sherwood.audit`."""

from collections.abc import Iterable
from typing import Any

from sherwood.api.arguments import (
    as_schema,
    is_path,
    name_of,
    number,
    numbers,
    optional_text,
    several,
)
from sherwood.api.conduct import Destination, conduct, real_rows
from sherwood.api.result import AuditResult
from sherwood.audit.executors import Executor
from sherwood.audit.judge import Criteria, ReleaseHint
from sherwood.audit.outside import OutsideGenerator, resolve_generators
from sherwood.audit.prepare import Study
from sherwood.audit.settings import DEFAULT_GENERATORS, STUDY_EPSILONS, AuditSettings
from sherwood.classifiers.estimator import make_estimator
from sherwood.errors import SettingsError, collected_warnings, warn
from sherwood.files import PathLike
from sherwood.privacy.budget import DEFAULT_DELTA
from sherwood.schema.schema import Schema
from sherwood.synthesis.intake import Source, load_tables
from sherwood.synthesis.recipe import ColumnSets, column_sets, join_columns, swamping_warning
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
    target = str(target)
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
    criteria = Criteria.parse(several(fail_on), several(tolerate))
    executor = Executor(jobs, scheduler)
    destination = Destination(out, overwrite, inputs=(data, test, schema))
    with collected_warnings() as notes:
        loaded = load_tables(
            [data] if test is None else [data, test],
            schema=as_schema(schema),
            options=reading or ReadOptions(),
            person=optional_text(person),
            rows_per_person=rows_per_person,
            keep=settings.named_columns,
        )
        study = Study(loaded.schema, settings, real_rows(loaded.tables))
        _warn_if_swamped(study)
    hint = _release_hint(data, schema, optional_text(person), settings)
    name = name_of(data, "DataFrame")
    return conduct(study, name, notes, criteria, hint, executor, destination, progress)


def _warn_if_swamped(study: Study) -> None:
    rows = min(len(scene.train) for scene in study.scenes.values())
    for epsilon in sorted(study.settings.epsilons, reverse=True):
        if warning := swamping_warning(rows, len(study.schema.columns), epsilon):
            return warn(warning)


def _release_hint(
    data: Source, schema: Schema | PathLike | None, person: str | None, settings: AuditSettings
) -> ReleaseHint:
    arguments = [str(data) if is_path(data) else "DATA"]
    arguments += ["--schema", str(schema) if is_path(schema) else "schema.json"]
    if person is not None:
        arguments += ["--person", person, "--rows-per-person", str(settings.rows_per_person)]
    if settings.delta != DEFAULT_DELTA:
        arguments += ["--delta", f"{settings.delta:g}"]
    protect = ["--target", settings.target]
    for columns in settings.protect:
        protect += ["--protect", join_columns(columns)]
    return ReleaseHint(arguments=tuple(arguments), protect_arguments=tuple(protect))
