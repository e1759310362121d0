"""The long table of results."""

from collections.abc import Iterator
from typing import TypeAlias

import numpy as np
import pandas as pd

from sherwood.arrays import Floats
from sherwood.audit.evidence import EVERYONE, Evidence, Outcome, Scene
from sherwood.metrics.groups import mutual_information, ratio, shares

_Label: TypeAlias = tuple[str, str, str | None, str]
"""A figure's grouping, group, class and metric."""


def results_table(evidence: Evidence) -> pd.DataFrame:
    scenes = {scene.imbalance: scene for scene in evidence.scenes}
    batches: dict[tuple[float | None, str], list[Outcome]] = {}
    for outcome in evidence.outcomes:
        if outcome.error is None:
            batches.setdefault((outcome.run.imbalance, outcome.run.source), []).append(outcome)
    tables = [_table(evidence, scenes[key[0]], outcomes) for key, outcomes in batches.items()]
    return pd.concat(tables, ignore_index=True)


def _table(evidence: Evidence, scene: Scene, outcomes: list[Outcome]) -> pd.DataFrame:
    """Cross one source's draws with the figures that each draw has."""
    draws = pd.DataFrame(
        [
            (run.source, run.epsilon, run.imbalance, run.model or 0, sample)
            for run, tally in ((each.run, each.tallies[EVERYONE]) for each in outcomes)
            for sample in range(len(tally.hits))
        ],
        columns=["source", "epsilon", "imbalance", "model", "sample"],
    ).astype({"epsilon": float, "imbalance": float})
    blocks = list(_figures(evidence, scene, outcomes))
    labels = pd.DataFrame(
        [label for block, _ in blocks for label in block],
        columns=["grouping", "group", "class", "metric"],
    )
    values = np.hstack([figures.reshape(len(draws), -1) for _, figures in blocks])
    return draws.merge(labels, how="cross").assign(value=values.ravel())


def _figures(
    evidence: Evidence, scene: Scene, outcomes: list[Outcome]
) -> Iterator[tuple[list[_Label], Floats]]:
    for name, groups in evidence.groups.items():
        tallies, tested = [outcome.tallies[name] for outcome in outcomes], scene.test_sizes[name]
        hits = np.concatenate([tally.hits for tally in tallies])
        figures = [
            ("accuracy", ratio(hits.sum(axis=-1), tested.sum(axis=-1))),
            ("precision", ratio(hits, np.concatenate([tally.predicted for tally in tallies]))),
            ("recall", ratio(hits, tested)),
        ]
        if counted := [tally.sizes for tally in tallies if tally.sizes is not None]:
            sizes = np.concatenate(counted)
            by_group = shares(sizes.sum(axis=-1, keepdims=True))[..., 0]
            figures = [("share", by_group), ("share", shares(sizes)), *figures]
            if name != EVERYONE:
                yield [(name, EVERYONE, None, "mutual_information")], mutual_information(sizes)
        for metric, values in figures:
            classes = evidence.classes if values.ndim == 3 else (None,)
            yield [(name, group, each, metric) for group in groups for each in classes], values
