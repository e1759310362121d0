"""Sum the real weights over the whole table, the groups that were named, and every column.

Each round is centred on the synthetic weights as the rounds before it left them.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TypeAlias

import numpy as np

from sherwood.analyses import columns_named
from sherwood.arrays import Floats, Values
from sherwood.encoding.bands import band_starts
from sherwood.privacy.sums import PrivateSums
from sherwood.schema.columns import Categorical, Column, Numeric
from sherwood.synthesis.model_file import Released
from sherwood.synthesis.sampling import chunks
from sherwood.synthesis.settings import FitSettings
from sherwood.synthesis.weights.margins import Margin
from sherwood.synthesis.weights.raking import Totals, Weighting

Edges: TypeAlias = Mapping[int, Floats]

_FIRST_LOOK, _EVERY_COLUMN, _CLOSELY, _WHOLE = 0.05, 0.3, 0.45, 0.2
"""How the share is divided between the rounds."""
_FEWEST_LOOKED_AT_CLOSELY = 2
_PARTS_OF_A_NUMBER = 4
_SYNTHETIC_ROWS = 40_000
_TAIL = np.array([2.0, 4.0, 8.0, 16.0])
"""Where the parts of the tail start, in multiples of the weight that a tenth of the rows pass."""
_UNMEASURED = 1e9


def with_weighting(
    released: Released,
    settings: FitSettings,
    private: PrivateSums,
    share: float,
    rng: np.random.Generator,
) -> Released:
    schema, rows = released.schema, released.rows
    columns, at = schema.columns, schema.position(str(settings.weight))
    column = columns[at]
    assert isinstance(column, Numeric)
    drawn = chunks(released, _SYNTHETIC_ROWS, {}, int(rng.integers(2**63)))
    synthetic = np.asfortranarray(np.concatenate(list(drawn)))
    raked, weighting = synthetic.copy(order="F"), Weighting(column, (_free_tail(synthetic, at),))

    def measure(groupings: Sequence[Edges], part: float) -> Sequence[Totals]:
        nonlocal weighting
        deviation = private.deviation(part * share, len(groupings))
        margins = [Margin.of(at, own, raked, deviation * len(raked) / rows) for own in groupings]
        sums = private.measure(margins, part * share, step="Sum the weights")
        new = [Totals.unfitted(*each, deviation) for each in zip(margins, sums, strict=True)]
        weighting = Weighting(column, (*weighting.totals, *new)).fitted(synthetic, rows)
        raked[:, at] = weighting.weights(synthetic)
        return new

    every = {p: {p: _parts(c, synthetic[:, p])} for p, c in enumerate(columns) if p != at}
    kept = {schema.position(name) for text in settings.keep for name in columns_named(text)}
    named: list[Edges] = [
        {p: _bands(columns[p]) for p in map(schema.position, names)} for names in settings.protect
    ]
    named += [every[p] for p in sorted(kept - {at}) if not any(p in own for own in named)]

    measure([{}], _FIRST_LOOK)
    if every:
        margins = [each.margin for each in measure(list(every.values()), _EVERY_COLUMN)]
        # With no group named, the design shows itself in the columns most tied to the weight.
        tied = sorted(margins, key=lambda margin: -_variance_between(margin, raked))
        closest = [every[margin.columns[0]] for margin in tied[:_FEWEST_LOOKED_AT_CLOSELY]]
        measure(named or closest, _CLOSELY)
    measure([{}], _WHOLE if every else 1 - _FIRST_LOOK)
    return replace(released, weighting=weighting)


def _free_tail(synthetic: Values, at: int) -> Totals:
    """Give the largest weights factors of their own, which only the other sums decide.

    Noise can put a few rows near a generous bound. They can outweigh all the rest, and no group's
    factor could shrink them alone.
    """
    margin = Margin.of(at, {at: _TAIL * np.quantile(synthetic[:, at], 0.9)}, synthetic, 1.0)
    return Totals.unfitted(margin, np.zeros(margin.size), _UNMEASURED)


def _variance_between(margin: Margin, rows: Values) -> float:
    cells = margin.cells(rows)
    return float(
        (np.bincount(cells, rows[:, margin.weight]) ** 2 / np.bincount(cells).clip(1)).sum()
    )


def _bands(column: Column) -> Floats:
    if isinstance(column, Categorical):
        return np.arange(1.0, len(column.categories))
    return np.array(band_starts(column), dtype=np.float64)


def _parts(column: Column, synthetic: Floats) -> Floats:
    present = synthetic[~np.isnan(synthetic)]
    if isinstance(column, Categorical) or not len(present):
        return _bands(column)
    return np.unique(np.quantile(present, np.arange(1, _PARTS_OF_A_NUMBER) / _PARTS_OF_A_NUMBER))
