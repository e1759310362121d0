"""`sherwood.audit`."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from sherwood.api.arguments import (
    as_schema,
    is_path,
    name_of,
    number,
    numbers,
    optional_text,
    several,
    texts,
)
from sherwood.api.result import AuditResult, result_of
from sherwood.audit.judge import Criteria, Origin
from sherwood.audit.loading import load_audit
from sherwood.audit.outside import OutsideGenerator, resolve_generators
from sherwood.audit.run import Executor, Folder
from sherwood.audit.settings import (
    DEFAULT_GENERATORS,
    DEFAULT_SEARCHED,
    STUDY_EPSILONS,
    AuditSettings,
)
from sherwood.audit.store import SCHEMA
from sherwood.classifiers.estimator import make_estimator
from sherwood.errors import SettingsError, collected_warnings
from sherwood.files import PathLike
from sherwood.intake import Source
from sherwood.privacy.budget import DEFAULT_DELTA
from sherwood.schema.schema import Schema
from sherwood.synthesis.groupings import ColumnSets, column_sets
from sherwood.synthesis.settings import RowsPerPerson
from sherwood.tables.options import ReadOptions


def audit(
    data: Source,
    *,
    target: str | int | None = None,
    groups: ColumnSets = (),
    keep: str | Iterable[str] = (),
    weight: str | int | None = None,
    test: Source | None = None,
    schema: Schema | PathLike | None = None,
    generators: str | OutsideGenerator | Iterable[str | OutsideGenerator] | None = None,
    epsilons: float | Iterable[float] = STUDY_EPSILONS,
    delta: float = DEFAULT_DELTA,
    imbalances: float | Iterable[float] = (),
    minority: str | None = None,
    minority_class: str | int | None = None,
    protect: ColumnSets = (),
    try_target: bool = False,
    models: int = 10,
    samples: int = 10,
    seed: int = 0,
    person: str | int | None = None,
    rows_per_person: RowsPerPerson = 1,
    pick: str | None = None,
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
    compares their groups, figures and rows with the real ones. The result is computed from real
    rows, so it is not differentially private. The arguments mirror `sherwood audit --help`.
    With `out`, results are stored there and a stopped audit goes on where it was.
    """
    target, reading = optional_text(target), reading or ReadOptions()
    searched = DEFAULT_SEARCHED if generators is None and delta else ()
    if generators is None:
        generators = (*DEFAULT_GENERATORS, *searched)
    settings = AuditSettings(
        target=target,
        groups=column_sets(groups, target),
        generators=resolve_generators(several(generators)),
        searched=searched,
        epsilons=numbers("Epsilon", epsilons),
        delta=number("Delta", delta),
        imbalances=numbers("The imbalance", imbalances),
        minority=optional_text(minority),
        minority_class=optional_text(minority_class),
        protect=column_sets(protect, target),
        models=models,
        samples=samples,
        seed=seed,
        try_target=try_target,
        keep=texts(keep),
        weight=optional_text(weight),
        person=optional_text(person),
        rows_per_person=rows_per_person,
        pick=pick,
        classifier=None if classifier is None else make_estimator(classifier),
    )
    if not (settings.generators and settings.epsilons):
        raise SettingsError("An audit needs at least one generator and one epsilon.")
    criteria = Criteria.parse(several(fail_on), several(tolerate))
    criteria.check(settings)
    executor = Executor(jobs, scheduler)
    folder = None if out is None else Folder(out, overwrite=overwrite, inputs=(data, test, schema))
    with collected_warnings() as notes:
        loaded = load_audit(
            data,
            test,
            {},
            schema=as_schema(schema),
            reading=reading,
            settings=settings,
            discover=discover,
        )
    is_own = is_path(schema) and (discover or not loaded.drafted)
    draft = None if discover else Path(out or "") / SCHEMA
    origin = Origin(
        name=name_of(data, "DataFrame"),
        path=str(data) if is_path(data) else "DATA",
        schema=Path(str(schema)) if is_own else draft,
        schema_is_draft=Schema.load(str(schema)).read_from_rows if is_own else not discover,
        reading=reading,
        notes=tuple(notes),
    )
    return result_of(loaded, origin, criteria, executor, folder, progress)
