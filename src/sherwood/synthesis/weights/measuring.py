"""Sum the real weights over the whole table, the groups that were named, and every column."""

from dataclasses import replace

import numpy as np

from sherwood.analyses import columns_named
from sherwood.arrays import Floats
from sherwood.encoding.bands import band_starts
from sherwood.privacy.sums import PrivateSums
from sherwood.schema.columns import Categorical, Column, Numeric
from sherwood.synthesis.model_file import Released
from sherwood.synthesis.sampling import chunks
from sherwood.synthesis.settings import FitSettings
from sherwood.synthesis.weights.margins import Margin
from sherwood.synthesis.weights.raking import Totals, Weighting

_WHOLE, _NAMED, _OTHERS = 1, 3, 2
"""How the share is divided between the three kinds of margin."""
_PARTS_OF_A_NUMBER = 4
_SYNTHETIC_ROWS = 40_000


def with_weighting(
    released: Released,
    settings: FitSettings,
    private: PrivateSums,
    share: float,
    rng: np.random.Generator,
) -> Released:
    schema, rows = released.schema, released.rows
    columns, at = schema.columns, schema.position(str(settings.weight))
    drawn = chunks(released, _SYNTHETIC_ROWS, {}, int(rng.integers(2**63)))
    synthetic = np.concatenate(list(drawn))
    kept = [(name,) for text in settings.keep for name in columns_named(text)]
    named = [
        names for names in dict.fromkeys([*settings.protect, *kept]) if names != (settings.weight,)
    ]

    def edges(position: int, names: tuple[str, ...] = ()) -> Floats:
        column = columns[position]
        return (
            _bands(column) if names in settings.protect else _parts(column, synthetic[:, position])
        )

    groups = [{p: edges(p, names) for p in map(schema.position, names)} for names in named]
    covered = {at, *(position for group in groups for position in group)}
    others = [{p: edges(p)} for p in range(len(columns)) if p not in covered]
    kinds = [
        (part, own) for part, own in ((_WHOLE, [{}]), (_NAMED, groups), (_OTHERS, others)) if own
    ]

    totals: list[Totals] = []
    for part, own in kinds:
        spent = share * part / sum(each for each, _ in kinds)
        deviation = private.deviation(spent, len(own))
        margins = [Margin.of(at, e, synthetic, deviation * len(synthetic) / rows) for e in own]
        sums = private.measure(margins, spent, step="Sum the weights")
        totals += [
            Totals(m, s, deviation, np.zeros(m.size)) for m, s in zip(margins, sums, strict=True)
        ]
    column = columns[at]
    assert isinstance(column, Numeric)
    return replace(released, weighting=Weighting(column, tuple(totals)).fitted(synthetic, rows))


def _bands(column: Column) -> Floats:
    if isinstance(column, Categorical):
        return np.arange(1.0, len(column.categories))
    return np.array(band_starts(column), dtype=np.float64)


def _parts(column: Column, synthetic: Floats) -> Floats:
    present = synthetic[~np.isnan(synthetic)]
    if isinstance(column, Categorical) or not len(present):
        return _bands(column)
    return np.unique(np.quantile(present, np.arange(1, _PARTS_OF_A_NUMBER) / _PARTS_OF_A_NUMBER))
