"""How closely a release keeps the tables of real data, and whether its rows could exist."""

import argparse
import itertools
import time
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from benchmarks.cases import adult, published
from benchmarks.census import Census
from benchmarks.tables import mean_of, print_table
from sherwood import Schema
from sherwood.arrays import Values
from sherwood.intake import PrivateRows, load_tables
from sherwood.metrics.cells import cells_of
from sherwood.metrics.detection import Detection
from sherwood.metrics.impossible import ImpossibleRows
from sherwood.privacy.budget import DEFAULT_DELTA, Budget
from sherwood.privacy.ledger import Ledger
from sherwood.privacy.noise import SecretNoise
from sherwood.synthesis.fit import fit
from sherwood.synthesis.sampling import chunks
from sherwood.synthesis.settings import FitSettings

_MOST_PAIRS = 300


@dataclass(frozen=True)
class Task:
    name: str
    schema: Schema
    real: Values
    group: str
    """The column that is protected, and within which pairs are scored."""
    official: Callable[[Values], dict[str, float]] | None = None


def marginals(options: argparse.Namespace) -> None:
    """Score pairs within groups, impossible rows and detection, at epsilon 1 and 10."""
    for task in tasks(options):
        rows = []
        for epsilon, protected in itertools.product((1, 10), (False, True)):
            protect = ((task.group,),) if protected else ()
            settings = FitSettings(budget=Budget(epsilon, DEFAULT_DELTA), protect=protect)
            scores = mean_of([_scored(task, settings) for _ in range(options.repeats)])
            rows.append({"epsilon": epsilon, "protected": task.group * protected, **scores})
        print_table(task.name, rows)


def tasks(options: argparse.Namespace) -> Iterator[Task]:
    if options.data_dir is not None:
        census = Census(options.data_dir)
        yield Task("Census", census.schema, census.values(), "PUMA", census.score)
    for case in [adult(), *published(options)]:
        real = load_tables([case.train], schema=case.schema).tables[0].values
        yield Task(case.name, case.schema, real, case.protect[-1])


def k_marginal(task: Task, made: Values) -> float:
    """NIST's score on any table: 1,000 less the mean distance of the pairs within each group."""
    cells, group = cells_of(task.schema, task.real), task.schema.position(task.group)
    coded = [[c.of(table[:, at]) for at, c in enumerate(cells)] for table in (task.real, made)]
    pairs = list(itertools.combinations(set(range(len(cells))) - {group}, 2))
    distances = []
    for pair in pairs[:: -(-len(pairs) // _MOST_PAIRS)]:
        shape = [cells[at].size for at in (group, *pair)]
        keys = (np.ravel_multi_index([each[at] for at in (group, *pair)], shape) for each in coded)
        true, shown = (np.bincount(each, minlength=np.prod(shape)) / len(each) for each in keys)
        distances.append(np.abs(true - shown).sum() / 2)
    return 1000 * (1 - float(np.mean(distances)))


def _scored(task: Task, settings: FitSettings) -> dict[str, float]:
    table = PrivateRows.of_values(task.schema, task.real)
    started = time.process_time()
    with warnings.catch_warnings(action="ignore"):
        released = fit(table, settings, Ledger(settings.budget), SecretNoise())
    seconds = time.process_time() - started
    made = np.concatenate(list(chunks(released, released.rows, {}, None)))
    return {
        **(task.official(made) if task.official else {"k-marginal": k_marginal(task, made)}),
        "impossible": ImpossibleRows(task.schema, task.real).score(made).share,
        "detection": Detection(task.schema, task.real).score(made).value,
        "fit (CPU s)": seconds,
    }
