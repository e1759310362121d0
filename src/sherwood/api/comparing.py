"""`sherwood.compare`."""

from collections.abc import Iterable, Mapping
from typing import Any

import pandas as pd

from sherwood.api.arguments import as_schema, is_path, name_of, optional_text, several
from sherwood.api.conduct import Destination, conduct, real_rows
from sherwood.api.result import AuditResult
from sherwood.audit.evidence import DP_CLASSIFIER, REAL
from sherwood.audit.executors import Executor
from sherwood.audit.judge import Criteria
from sherwood.audit.prepare import ComparedFile, Study
from sherwood.audit.settings import AuditSettings
from sherwood.classifiers.estimator import make_estimator
from sherwood.errors import SettingsError, collected_warnings
from sherwood.files import PathLike
from sherwood.intake import Source, load_tables
from sherwood.schema.schema import Schema
from sherwood.synthesis.recipe import ColumnSets, check_person, column_sets
from sherwood.tables.options import ReadOptions


def compare(
    real: Source,
    synthetic: Source | Iterable[Source] | Mapping[str, Source],
    *,
    target: str | int,
    groups: ColumnSets = (),
    test: Source | None = None,
    schema: Schema | PathLike | None = None,
    person: str | int | None = None,
    rows_per_person: int = 1,
    seed: int = 0,
    classifier: Any = None,
    fail_on: str | Iterable[str] = (),
    tolerate: str | Iterable[str] = (),
    out: PathLike | None = None,
    overwrite: bool = False,
    reading: ReadOptions | None = None,
    progress: bool = True,
) -> AuditResult:
    """Measure whom synthetic tables from any tool misrepresent. No generator is fitted.

    `synthetic` is one table, several, or a mapping from names to tables. The result is computed
    from real rows, so it is not differentially private.
    """
    target, files = str(target), _named(synthetic)
    settings = AuditSettings(
        target=target,
        groups=column_sets(groups, target),
        models=1,
        samples=1,
        seed=seed,
        rows_per_person=rows_per_person,
        classifier=None if classifier is None else make_estimator(classifier),
    )
    check_person(optional_text(person), rows_per_person)
    criteria = Criteria.parse(several(fail_on), several(tolerate))
    reals = [real] if test is None else [real, test]
    destination = Destination(out, overwrite, inputs=(*reals, *files.values(), schema))
    with collected_warnings() as notes:
        loaded = load_tables(
            [*reals, *files.values()],
            schema=as_schema(schema),
            options=reading or ReadOptions(),
            person=optional_text(person),
            rows_per_person=rows_per_person,
            keep=settings.named_columns,
            real=len(reals),
        )
        compared = {
            name: ComparedFile(table.values, table.notes)
            for name, table in zip(files, loaded.tables[len(reals) :], strict=True)
        }
        study = Study(loaded.schema, settings, real_rows(loaded.tables[: len(reals)]), compared)
    name = name_of(real, "DataFrame")
    return conduct(study, name, notes, criteria, None, Executor(jobs=1), destination, progress)


def _named(synthetic: Source | Iterable[Source] | Mapping[str, Source]) -> dict[str, Source]:
    if isinstance(synthetic, Mapping):
        names, tables = list(map(str, synthetic)), list(synthetic.values())
    else:
        tables = [synthetic] if isinstance(synthetic, pd.DataFrame) else several(synthetic)
        numbers = [""] if len(tables) == 1 else range(1, len(tables) + 1)
        names = [name_of(each, f"synthetic{n}") for each, n in zip(tables, numbers, strict=True)]
        names = [
            str(table) if is_path(table) and names.count(name) > 1 else name
            for name, table in zip(names, tables, strict=True)
        ]
    if not tables:
        raise SettingsError("There is nothing to compare. Give at least one synthetic table.")
    for name in names:
        if name in (REAL, DP_CLASSIFIER) or names.count(name) > 1:
            raise SettingsError(f"The name {name!r} is taken. Give each table once, or rename it.")
    return dict(zip(names, tables, strict=True))
