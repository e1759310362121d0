"""Scale synthetic weights, group by group, until they give the noisy sums of the real ones.

A row's weight is multiplied by one factor from each margin. The factors are the most likely ones
under a prior that holds them near 1, so a sum that is mostly noise moves little.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from sherwood.arrays import Floats, Ints, State, Values
from sherwood.models.counts import sums_by
from sherwood.schema.columns import Numeric
from sherwood.schema.schema import Schema
from sherwood.synthesis.weights.margins import Margin, group_count

_STEPS = 6
_LONGEST_STEP = 0.5
_MOST_FACTORS = 800
_FEWEST_ROWS = 50
_FIRST_SPREAD, _LEAST_SPREAD, _WHOLE_SPREAD = 0.3, 0.05, 2.0
"""Of a margin's log factors. Each margin's own is learnt from its sums."""


@dataclass(frozen=True)
class Totals:
    """What was measured of one margin, and what was made of it."""

    margin: Margin
    sums: Floats
    deviation: float
    logs: Floats
    """Each group's log factor."""
    portions: Floats
    """Each group's raked weight, for each row of the whole table."""
    spread: float

    @classmethod
    def unfitted(cls, margin: Margin, sums: Floats, deviation: float) -> Self:
        spread = _FIRST_SPREAD if margin.columns else _WHOLE_SPREAD
        return cls(margin, sums, deviation, np.zeros(margin.size), np.zeros(margin.size), spread)


@dataclass(frozen=True)
class Weighting:
    column: Numeric
    totals: tuple[Totals, ...]

    @property
    def position(self) -> int:
        return self.totals[0].margin.weight

    def weights(self, values: Values) -> Floats:
        """Return the raked weights of rows fresh from the model."""
        logs = sum(each.logs[each.margin.cells(values)] for each in self.totals)
        return self._bounded(values[:, self.position] * np.exp(logs))

    def applied(
        self, values: Values, rng: np.random.Generator, scale: float = 1.0, *, whole: bool = False
    ) -> Values:
        """Put in those weights, times `scale`.

        Rows that were drawn under no condition are `whole`. The chance of the draw is then raked
        out of their groups' totals too.
        """
        weights = self.weights(values)
        for each in self.totals * whole:
            cells, size = each.margin.cells(values), each.margin.size
            sums, rows = np.bincount(cells, weights, size), np.bincount(cells, minlength=size)
            large = (rows >= _FEWEST_ROWS) & (each.portions > 0)
            factors = np.divide(len(values) * each.portions, sums, np.ones(size), where=large)
            weights = self._bounded(weights * factors[cells])
        steps = 10.0**self.column.decimals
        # Rounding at random keeps the totals.
        rounded = np.floor(scale * steps * weights + rng.random(len(weights)))
        values[:, self.position] = rounded.clip(min=1) / steps
        return values

    def fitted(self, values: Values, rows: float) -> Self:
        """Find the factors for a model's own `values`, which stand for `rows` real rows."""
        return self._solved(values, rows, None)

    def again(self, values: Values, rows: float, rng: np.random.Generator) -> Self:
        """Like `fitted`, but draw other factors that the noisy sums allow."""
        return self._solved(values, rows, rng)

    def state(self) -> State:
        margins = [
            {
                "columns": each.margin.columns,
                "edges": [edges.tolist() for edges in each.margin.edges],
                "deviation": each.deviation,
                "spread": each.spread,
            }
            for each in self.totals
        ]
        groups = [
            [t.margin.centres, t.margin.widths, t.sums, t.logs, t.portions] for t in self.totals
        ]
        arrays = {str(at): np.stack(own) for at, own in enumerate(groups)}
        return {"column": self.column.name, "margins": margins}, arrays

    @classmethod
    def from_state(
        cls, schema: Schema, settings: Mapping[str, Any], arrays: Mapping[str, NDArray[Any]]
    ) -> Self:
        weight, totals = schema.names.index(settings["column"]), []
        for at, own in enumerate(settings["margins"]):
            centres, widths, sums, logs, portions = stored = arrays[str(at)].astype(np.float64)
            columns = tuple(range(len(schema.columns))[place] for place in own["columns"])
            edges = tuple(np.array(each, dtype=np.float64) for each in own["edges"])
            if stored.shape[1:] != (group_count(edges),) or not np.isfinite(stored).all():
                raise ValueError("its weights do not fit their groups")
            margin = Margin(weight, columns, edges, centres, widths)
            totals.append(
                Totals(margin, sums, float(own["deviation"]), logs, portions, float(own["spread"]))
            )
        column = schema.columns[weight]
        if not (totals and isinstance(column, Numeric)):
            raise ValueError("its weights do not fit its schema")
        return cls(column, tuple(totals))

    def _bounded(self, weights: Floats) -> Floats:
        return weights.clip(self.column.minimum, self.column.maximum)

    def _solved(self, values: Values, rows: float, rng: np.random.Generator | None) -> Self:
        """Take Gauss-Newton steps. Shaking both the sums and the prior gives a posterior draw."""
        from scipy import sparse

        totals, each_row = self.totals, rows / len(values)
        sizes = [each.margin.size for each in totals]
        starts = np.cumsum([0, *sizes])
        cells = np.stack([each.margin.cells(values) for each in totals], 1) + starts[:-1]
        used = _largest(cells, starts[-1])
        owner = np.repeat(np.arange(len(totals)), sizes)[used]
        centres = np.concatenate([each.margin.centres for each in totals])[cells]
        widths = np.concatenate([each.margin.widths for each in totals])[cells]
        sums = np.concatenate([each.sums for each in totals])[used]
        noise = np.array([each.deviation for each in totals])[owner]
        spreads = np.array([each.spread for each in totals])
        prior = np.zeros(len(used))
        if rng is not None:
            sums, prior = rng.normal(sums, noise), rng.normal(0, spreads[owner])

        def by_group(entries: Floats) -> sparse.csr_array:
            ends = np.arange(0, cells.size + 1, len(totals))
            shape = (len(cells), starts[-1])
            return sparse.csr_array((entries.ravel(), cells.ravel(), ends), shape)[:, used]

        members = by_group(np.ones(cells.shape))
        logs = np.concatenate([each.logs for each in totals])[used]
        grouped = np.array([bool(each.margin.columns) for each in totals])
        for _ in range(_STEPS):
            raw = values[:, self.position] * np.exp(members @ logs)
            weights = self._bounded(raw)[:, None]
            amounts = by_group(((weights - centres) / widths).clip(-1, 1))
            free = (np.abs(weights - centres) < widths) & (weights == raw[:, None])
            slopes = each_row * (by_group(free * weights / widths).T @ members).toarray()
            # The synthetic rows are themselves a sample of the model.
            precision = 1 / (noise**2 + each_row**2 * (amounts.power(2).sum(axis=0) + 1))
            pull = spreads[owner] ** -2.0
            doubt = np.linalg.inv(slopes.T @ (precision[:, None] * slopes) + np.diag(pull))
            misses = sums - each_row * amounts.sum(axis=0)
            step = doubt @ (slopes.T @ (precision * misses) + pull * (prior - logs))
            logs += step / max(1, np.abs(step).max() / _LONGEST_STEP)
            if rng is None:
                learnt = _learnt_spreads(logs, 1 - pull * np.diag(doubt), owner, sizes)
                spreads[grouped] = learnt[grouped]

        every = np.zeros(starts[-1])
        every[used] = logs
        weights = self._bounded(values[:, self.position] * np.exp(members @ logs)) / len(values)
        portions = sums_by(cells.ravel(), weights.repeat(len(totals)), starts[-1])
        fitted = (
            replace(each, logs=every[start:end], portions=portions[start:end], spread=float(spread))
            for each, (start, end), spread in zip(totals, pairwise(starts), spreads, strict=True)
        )
        return replace(self, totals=tuple(fitted))


def _largest(cells: Ints, size: int) -> Ints:
    counts = np.bincount(cells.ravel(), minlength=size)
    return np.sort(np.argsort(-counts, kind="stable")[: min(_MOST_FACTORS, (counts > 0).sum())])


def _learnt_spreads(logs: Floats, known: Floats, owner: Ints, sizes: Sequence[int]) -> Floats:
    """MacKay's update, where `known` is the part of each factor that the sums decide."""
    squares, degrees = (np.bincount(owner, each, len(sizes)) for each in (logs**2, known))
    return np.sqrt(squares / np.maximum(degrees, 1e-9) + _LEAST_SPREAD**2).clip(max=1)
