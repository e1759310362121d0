"""Run a prepared study to the end, and sum it up."""

import hashlib
import platform
from collections.abc import Callable, Iterable
from contextlib import closing
from importlib import metadata
from typing import Any, TypeAlias

import numpy as np

from sherwood.audit.evidence import Evidence, Outcome
from sherwood.audit.executors import Executor
from sherwood.audit.journal import Journal
from sherwood.audit.plan import plan, sources
from sherwood.audit.prepare import Study
from sherwood.audit.scoring import scoring_codec
from sherwood.audit.settings import json_epsilon
from sherwood.audit.store import FORMAT_VERSION
from sherwood.audit.worker import Job
from sherwood.errors import FitError
from sherwood.metrics.fidelity import pairs_to_compare
from sherwood.version import __version__

OnProgress: TypeAlias = Callable[[int, int], None]
"""Told how many runs are done, and how many there are."""

_PACKAGES = ("numpy", "scipy", "pandas", "scikit-learn", "jax", "mbi", "dp-accounting")


def gather_evidence(
    study: Study, executor: Executor, journal: Journal | None, on_progress: OnProgress
) -> Evidence:
    runs = plan(study)
    done = {run: kept for run in runs if journal and (kept := journal.load(run))}
    # Every kind of fit comes early, so that the estimate of the time left is soon a fair one.
    waiting = sorted((run for run in runs if run not in done), key=lambda run: run.model or 0)
    on_progress(len(done), len(runs))
    if waiting:
        with closing(executor.outcomes(Job(study), waiting)) as outcomes:
            for outcome in outcomes:
                if outcome.error is not None and outcome.run.kind == "real":
                    raise FitError(f"The classifier failed on the real rows: {outcome.error}")
                if journal and outcome.error is None:
                    journal.save(outcome)
                done[outcome.run] = outcome
                on_progress(len(done), len(runs))
    return Evidence(
        schema=study.schema,
        target=study.settings.target,
        classes=study.classes.labels,
        groups={partition.name: partition.labels for partition in study.partitions},
        pairs=pairs_to_compare(scoring_codec(study.schema).domain),
        scenes=tuple(study.scenes.values()),
        outcomes=tuple(done[run] for run in runs),
    )


def identity(study: Study) -> dict[str, Any]:
    """Return all that the figures depend on, under the names that a refusal will use."""
    tables = [table for scene in study.scenes.values() for table in (scene.train, scene.test)]
    content = hashlib.sha256(repr((study.schema, list(study.files))).encode())
    for table in (*tables, *(file.values for file in study.files.values())):
        content.update(repr(table.shape).encode())
        content.update(np.asfortranarray(table).T.data)
    settings = study.settings.to_json()
    return {**settings, "data or schema": content.hexdigest(), "Sherwood version": __version__}


def describe(
    study: Study, outcomes: Iterable[Outcome], data: str, notes: Iterable[str]
) -> dict[str, Any]:
    """Return the part of `summary.json` that says what was run."""
    return {
        "format_version": FORMAT_VERSION,
        "kind": "compare" if study.files else "audit",
        "differentially_private": False,
        "settings": {
            "data": data,
            **study.settings.to_json(),
            "schema_read_from_rows": study.schema.read_from_rows,
        },
        "versions": {
            "sherwood": __version__,
            "python": platform.python_version(),
            **{name: metadata.version(name) for name in _PACKAGES},
        },
        "sources": sources(study),
        "notes": list(notes),
        "failed_fits": [
            {
                "source": outcome.run.source,
                "epsilon": json_epsilon(outcome.run.epsilon),
                "imbalance": outcome.run.imbalance,
                "model": outcome.run.model,
                "error": outcome.error,
            }
            for outcome in outcomes
            if outcome.error is not None
        ],
    }
