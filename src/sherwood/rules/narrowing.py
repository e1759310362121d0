"""Numbers for a condition that takes too little of its bins to be met by rejection."""

from collections.abc import Sequence

import numpy as np

from sherwood.arrays import Codes, Floats, Ints, Values
from sherwood.encoding.binning import Grid
from sherwood.encoding.codec import Codec
from sherwood.rules.spans import stretches
from sherwood.rules.tree import TRUE, Node, evaluate, joined
from sherwood.schema.columns import Numeric

_POINTS = 256
_LEAST_SHARE = 0.05


class Narrowing:
    def __init__(self, demands: Sequence[Node], codec: Codec) -> None:
        self._codec = codec
        self._stretches: dict[int, tuple[Grid, Ints, Ints]] = {}
        for at, column in enumerate(codec.schema.columns):
            own = [demand for demand in demands if demand.columns == {at}]
            if not (own and isinstance(column, Numeric)):
                continue
            test = joined("and", *own)
            points = codec.points(at, _POINTS)
            shares = (evaluate(test, {at: points[~np.isnan(points[:, 0])]}) == TRUE).mean(axis=1)
            if shares.max() < _LEAST_SHARE and (changes := stretches(test, column)):
                grid, met = Grid(column), changes[1] == TRUE
                firsts = grid.ticks(changes[0])
                self._stretches[at] = grid, firsts[met], np.append(firsts[1:], grid.last + 1)[met]

    def apply(self, codes: Codes, values: Values, rng: np.random.Generator) -> None:
        """The model knows only the bin, so within it any value that is asked for will do."""
        for at, (grid, firsts, stops) in self._stretches.items():
            for code, ends in enumerate(zip(*self._codec.ranges(at), strict=True)):
                rows = np.flatnonzero(codes[:, at] == code)
                if len(rows) and not np.isnan(ends[0]):
                    low, high = grid.ticks(ends)
                    starts = firsts.clip(min=low)
                    room = (stops.clip(max=high + 1) - starts).clip(min=0)
                    if room.any():
                        values[rows, at] = _evenly(grid, starts, room, len(rows), rng)


def _evenly(grid: Grid, starts: Ints, room: Ints, rows: int, rng: np.random.Generator) -> Floats:
    which = rng.choice(len(room), rows, p=room / room.sum())
    return grid.values(starts[which] + rng.integers(room[which]))
