"""The noisy sums of the kept analyses, and the tilts that make synthetic rows give them."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.special import expit, logit

from sherwood import analyses
from sherwood.arrays import Floats, State, Values
from sherwood.schema.schema import Schema
from sherwood.synthesis.keeping.scores import guess_shape, sizes
from sherwood.synthesis.keeping.sums import DOUBT, Sum, amounts_of
from sherwood.synthesis.keeping.tilting import chosen, tilts_toward

_MOST_GAIN = 8
"""No kind of row becomes more common than this many times what the model has."""
_OFFSET = -math.log(_MOST_GAIN - 1)
_SPARE, _SPARE_ROWS = 1.25, 2_000
_LEAST_DEVIATION = 0.3


@dataclass(frozen=True)
class Noisy:
    table: Sum
    sums: Floats
    deviation: float
    held: bool = False
    """The sums are the model's own, and are there to stop the tilts from moving them."""


@dataclass(frozen=True)
class Steering:
    measured: tuple[Noisy, ...]
    tilts: Floats
    rates: Floats
    """For each cell, the sum that the rows are steered to, for each row of the whole table."""
    gain: float = 1.0
    """How many rows must be drawn for each that is taken."""

    def amounts(self, values: Values) -> sparse.csr_array:
        return amounts_of([each.table for each in self.measured], values)

    def gains(self, values: Values) -> Floats:
        """Return how much more common each of a model's own rows should be."""
        return _MOST_GAIN * expit(_OFFSET + self.amounts(values) @ self.tilts)

    def fitted(self, values: Values, rows: float, rng: np.random.Generator | None = None) -> Self:
        """Find the tilts for a model's own `values`, which stand for `rows` real rows.

        A sum that is mostly noise moves its cell little, so the cell stays like its kin. With
        `rng`, how far it differs from them is drawn at random.
        """
        amounts, each_row = self.amounts(values), rows / len(values)
        sums = np.concatenate([each.sums for each in self.measured])
        noise = np.concatenate([np.full(e.table.size, e.deviation) for e in self.measured])
        in_cells = each_row * (amounts != 0).sum(axis=0)
        slack = noise.clip(_LEAST_DEVIATION) ** 2 / (DOUBT**2 * (in_cells + each_row))
        if rng is not None:
            sums = sums + slack * rng.normal(0, DOUBT, len(sums)) * (in_cells > 0)
        unit, start = each_row * _MOST_GAIN, np.pad(self.tilts, (0, len(sums) - len(self.tilts)))
        tilts = tilts_toward(amounts, _OFFSET, sums / unit, slack / unit, start) * (in_cells > 0)
        gains = expit(_OFFSET + amounts @ tilts)
        gain = min(float(gains.max() / gains.mean()), _MOST_GAIN)
        return replace(self, tilts=tilts, rates=gains @ amounts / gains.sum(), gain=gain)

    def again(self, values: Values, rows: float, rng: np.random.Generator) -> Self:
        """Like `fitted`, but to sums that have had their noise a second time."""
        own = np.ones(len(values)) * rows / len(values)
        measured = [
            replace(e, sums=own @ amounts_of([e.table], values))
            if e.held
            else replace(e, sums=rng.normal(e.sums, e.deviation))
            for e in self.measured
        ]
        return replace(self, measured=tuple(measured)).fitted(values, rows, rng)

    def take(
        self,
        count: int,
        draw: Callable[[int], Values],
        weighted: Callable[[Values], Values],
        rng: np.random.Generator,
        *,
        whole: bool,
    ) -> Values:
        """Take `count` of the rows that `draw` gives. `weighted` puts in their survey weights.

        Rows that were drawn under no condition are `whole`, and then give the sums closely.
        """
        values = draw(math.ceil(_SPARE * self.gain * count) + _SPARE_ROWS)
        amounts = self.amounts(weighted(values))
        gains = expit(_OFFSET + amounts @ self.tilts).clip(1e-12)
        odds = logit((count * gains / gains.sum()).clip(max=1 - 1e-3))
        taken = chosen(amounts, odds, count, count * self.rates if whole else None, rng)
        return np.asfortranarray(values[rng.permutation(taken)])

    def state(self) -> State:
        tables, arrays = [], {"tilts": self.tilts, "rates": self.rates}
        for at, each in enumerate(self.measured):
            own = each.table
            about = {"analysis": own.analysis.text, "table": own.table, "weight": own.weight}
            tables.append(about | {"deviation": each.deviation, "held": each.held})
            arrays[f"{at}.sums"] = np.stack([each.sums, own.widths])
            if own.guess is not None:
                arrays[f"{at}.guess"] = own.guess
        return {"tables": tables, "gain": self.gain}, arrays

    @classmethod
    def from_state(
        cls, schema: Schema, settings: Mapping[str, Any], arrays: Mapping[str, NDArray[Any]]
    ) -> Self:
        arrays, measured = {name: each.astype(np.float64) for name, each in arrays.items()}, []
        texts = {own["analysis"] for own in settings["tables"]}
        parsed = {text: analyses.parse(text, schema) for text in texts}
        for at, own in enumerate(settings["tables"]):
            analysis, guess = parsed[own["analysis"]], arrays.get(f"{at}.guess")
            sums, widths = arrays[f"{at}.sums"]
            size = sizes(analysis, counts=guess is None)[own["table"]]
            guessed = guess is None or guess.shape == guess_shape(analysis)
            if not (guessed and widths.shape == (size,) and own["table"] >= 0 and widths.min() > 0):
                raise ValueError("its sums do not fit its kept analyses")
            weight = None if own["weight"] is None else range(len(schema.columns))[own["weight"]]
            table = Sum(analysis, own["table"], guess, weight, widths)
            measured.append(Noisy(table, sums, float(own["deviation"]), bool(own["held"])))
        cells, gain = sum(each.table.size for each in measured), float(settings["gain"])
        if not (
            arrays["tilts"].shape == arrays["rates"].shape == (cells,)
            and all(np.isfinite(each).all() for each in arrays.values())
            and 0 < gain <= _MOST_GAIN
        ):
            raise ValueError("its tilts do not fit its kept analyses")
        return cls(tuple(measured), arrays["tilts"], arrays["rates"], gain)
