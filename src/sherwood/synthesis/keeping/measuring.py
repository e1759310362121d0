"""Measure the kept analyses in rounds, each centred on the answers of the rounds before."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from sherwood import analyses
from sherwood.analyses import Analysis, Summary
from sherwood.analyses.language import quoted_name
from sherwood.arrays import Floats, Values
from sherwood.models.marginal import MarginalModel
from sherwood.privacy.sums import PrivateSums
from sherwood.synthesis.keeping.scores import guess_from, is_counted, sizes
from sherwood.synthesis.keeping.steering import Noisy, Steering
from sherwood.synthesis.keeping.sums import Sum, amounts_of
from sherwood.synthesis.model_file import Released
from sherwood.synthesis.sampling import pool_of

_COUNTS, _ROUNDS = 0.15, (0.15, 0.25, 0.45)
"""How an analysis's share is divided: its groups' counts, and then its scores."""


def with_steering(
    released: Released, private: PrivateSums, share: float, rng: np.random.Generator
) -> Released:
    kept = analyses.parse_all(released.keep, released.schema)
    weight = released.weighting.position if released.weighting else None
    pool, rows = pool_of(released, rng), released.rows
    masses = np.full(len(pool), rows / len(pool))
    steering = Steering(tuple(_held(released, kept, pool)), np.empty(0), np.empty(0))
    # The sum of the analyses' variances is least when shares go by the root of their tables.
    needs = np.sqrt([len(sizes(analysis, counts=False)) for analysis in kept])

    def measure(analysis: Analysis, guess: Floats | None, part: float) -> list[Noisy]:
        own = sizes(analysis, counts=guess is None)
        deviation = private.deviation(part, len(own))
        tables = [
            Sum(analysis, at, guess, weight, np.ones(size)).suited_to(pool, masses, deviation)
            for at, size in enumerate(own)
        ]
        sums = private.measure(tables, part, step=f"Measure {analysis.text}")
        return [Noisy(*each, deviation) for each in zip(tables, sums, strict=True)]

    for turn, part in enumerate(_ROUNDS):
        new = []
        for analysis, whole in zip(kept, share * needs / needs.sum(), strict=True):
            if not turn:
                new += measure(analysis, None, whole * (1 if is_counted(analysis) else _COUNTS))
            if not is_counted(analysis):
                weights = masses if weight is None else masses * pool[:, weight]
                new += measure(analysis, guess_from(analysis, pool, weights), whole * part)
        if new:
            steering = replace(steering, measured=(*steering.measured, *new)).fitted(pool, rows)
            masses = steering.gains(pool) * rows / len(pool)
    return replace(released, steering=steering)


def _held(released: Released, kept: Sequence[Analysis], pool: Values) -> Iterator[Noisy]:
    """Hold the sizes of groups as firmly as the model's own noisy counts knew them."""
    groupings = [(), *released.protect]
    groupings += [analysis.groups.names for analysis in kept if isinstance(analysis, Summary)]
    groupings += [(name,) for analysis in kept for name in analysis.columns]
    for names in dict.fromkeys(groupings):
        by = " by " + ",".join(map(quoted_name, names)) if names else ""
        count = analyses.parse(f"count(){by}", released.schema)
        (size,) = sizes(count, counts=True)
        if math.isfinite(deviation := _deviation(released, names, size)):
            table = Sum(count, 0, None, None, np.ones(size))
            sums = amounts_of([table], pool).sum(axis=0) * released.rows / len(pool)
            if names and names not in released.protect:
                # With no quota, the pool's own counts are a matter of chance too.
                deviation = math.sqrt(deviation**2 + sums.max() * released.rows / len(pool))
            yield Noisy(table, sums, deviation, held=True)


def _deviation(released: Released, names: Sequence[str], groups: int) -> float:
    if not names:
        return 0.0
    modelled = released.encoding.schema.names
    measurements = released.model.measurements if isinstance(released.model, MarginalModel) else ()
    precision = sum(
        groups / (each.counts.size * max(each.deviation, 1e-6) ** 2)
        for each in measurements
        if {modelled[axis.column] for axis in each.axes} >= set(names)
    )
    if precision:
        return float(precision**-0.5)
    # A GAN's protected groups are held by quotas, whose noise is not stored.
    return 0.0 if tuple(names) in released.protect else math.inf
