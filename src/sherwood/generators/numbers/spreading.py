"""From noisy counts to a fine distribution. All of it is post-processing."""

import numpy as np

from sherwood.arrays import Floats, Ints, Mask
from sherwood.encoding.shape import Lattices, Shape, after
from sherwood.generators.numbers.scales import Scale
from sherwood.generators.numbers.search import Cells, Counts
from sherwood.models.counts import sums_by

_CLEAR = 3.0
_LIKELY = 1.0
"""In deviations: what makes a cell real by itself, and beside one that is."""
_TAIL_POWER = 5
_TAIL_STEPS = np.array([0.03, 0.07, 0.12, 0.18, 0.25, 0.35, 0.45, 0.6, 0.8, 1])
_SWEEPS = 12


def spread(cells: Cells, heaps: Counts, scale: Scale, beyond_doubt: float) -> Shape:
    """Keep the counts that stand out, and spread each over its cell.

    `beyond_doubt` is the deviations that a cell needs far from any other.
    """
    rows = _believed(cells.counts, beyond_doubt)
    edges, parts = _sloped(cells.edges, rows, np.append(cells.spikes, after(cells.spikes)), scale)
    cell = np.searchsorted(cells.edges, edges[:-1], side="right") - 1
    spiked = np.isin(edges[:-1], cells.spikes)
    densities = np.where(spiked, 0, parts / np.diff(edges))
    lattices = _fitted(scale, heaps, edges, densities, cell, rows)
    weights = densities * np.dot(lattices.within(edges)[1], lattices.weights)
    pieces = weights * _ratio(rows, sums_by(cell, weights))[cell]

    found = cells.spike_counts
    pieces[spiked] = np.where(found.rows > _LIKELY * found.deviations, found.rows, 0)
    cell[spiked] = len(rows) + np.arange(len(cells.spikes))
    deviations = np.append(cells.counts.deviations, found.deviations)
    return Shape(edges, pieces, cell, deviations, lattices)


def common_step(scale: Scale, heaps: Counts) -> float:
    """Return the largest round step of which nearly every row seems to be a multiple."""
    clear = np.where(heaps.rows > _CLEAR * heaps.deviations, heaps.rows, 0)
    held = clear @ _within(scale)
    steps = (
        h.step
        for h, own in zip(scale.heaps, held, strict=True)
        if own == held[0] > 0 and h.offsets == (0,)
    )
    return float(max(steps, default=1))


def _believed(counts: Counts, beyond_doubt: float) -> Floats:
    """A false cell far out in a wide range would swamp the mean, so that needs the most proof."""
    rows, deviations = counts.rows, counts.deviations
    clear = rows > _CLEAR * deviations
    kept = rows > beyond_doubt * deviations
    if not kept.any():
        kept = clear
    while (grown := (clear & _beside(kept)) & ~kept).any():
        kept = kept | grown
    likely = rows > _LIKELY * deviations
    # Between cells that are kept, a run of likely ones is the thin part of one body.
    for run in np.split(np.arange(len(rows)), np.flatnonzero(np.diff(likely)) + 1):
        if likely[run[0]] and rows[run].sum() > beyond_doubt * np.linalg.norm(deviations[run]):
            kept[run] |= rows[run] > 2 * deviations[run]
    return np.where(kept | (likely & _beside(kept)), rows, 0)


def _beside(marked: Mask) -> Mask:
    padded = np.pad(marked, 1)
    return padded[:-2] | padded[2:]


def _sloped(edges: Floats, rows: Floats, breaks: Floats, scale: Scale) -> tuple[Floats, Floats]:
    """Divide the cells into pieces, with a cell's rows leaning toward its denser neighbours.

    The density falls as it does from the neighbour to the cell, and a little faster, so that a tail
    ends within reach of the rows whatever the bounds. Far from 0, that is on a logarithmic line.
    """
    middle = np.searchsorted(np.cumsum(rows), rows.sum() / 2)
    knee = max(np.abs(edges[middle : middle + 2]).mean(), 1) if scale.has_zero else 1e150
    line = np.arcsinh(edges / knee) * knee
    widths = np.diff(line).clip(1e-9)
    sides = []
    for side, ends in ((1, line[:-1]), (-1, line[1:])):
        others, other_widths = np.roll(rows, side), np.roll(widths, side)
        others[0 if side == 1 else -1] = 0
        leans = (rows > 0) & (others * widths > rows * other_widths)
        rates = np.zeros(len(rows))
        rates[leans] = _decay(others[leans] / rows[leans], other_widths[leans], widths[leans])
        reaches = _TAIL_POWER / np.maximum(rates, 1e-6 / widths)
        steep = rates * widths > 0.5
        steps = np.minimum(reaches, 2 * widths)[steep, None] * _TAIL_STEPS
        inner = (ends[steep, None] + side * steps)[steps < widths[steep, None]]
        breaks = np.append(breaks, np.rint(np.sinh(inner / knee) * knee))
        sides.append((side, ends, reaches, leans * others / other_widths))

    pieces = np.union1d(edges, breaks.clip(edges[0], edges[-1]))
    cell = np.searchsorted(edges, pieces[:-1], side="right") - 1
    places = np.arcsinh(pieces / knee) * knee
    parts = np.where((sides[0][3] + sides[1][3])[cell] > 0, 0, np.diff(pieces))
    for side, ends, reaches, heights in sides:
        near, far = (
            (1 - side * (each - ends[cell]) / reaches[cell]).clip(0, 1) ** _TAIL_POWER
            for each in (places[:-1], places[1:])
        )
        parts = parts + (heights * reaches)[cell] * np.abs(near - far)
    return pieces, parts * _ratio(rows, sums_by(cell, parts))[cell]


def _decay(ratios: Floats, before: Floats, widths: Floats) -> Floats:
    """Return the rate of a decay that puts `ratios` times as much before a point as after."""
    low, high = np.zeros(len(ratios)), np.log1p(ratios) / before
    for _ in range(20):
        rates = (low + high) / 2
        steeper = np.expm1(rates * before) > -ratios * np.expm1(-rates * widths)
        low, high = np.where(steeper, low, rates), np.where(steeper, rates, high)
    return high


def _within(scale: Scale) -> Floats:
    """Return 1 where the row's heap lies within the column's."""
    within = np.eye(len(scale.heaps))
    for at, heap in enumerate(scale.heaps[1:], start=1):
        within[at] += within[heap.parent]
    return within


def _fitted(
    scale: Scale, counts: Counts, edges: Floats, densities: Floats, cell: Ints, rows: Floats
) -> Lattices:
    """Weigh the heaps to fit their counts. One that does not stand out weighs as its parent."""
    heaps = scale.heaps
    owners, steps, offsets = np.array(
        [(at, heap.step, offset) for at, heap in enumerate(heaps) for offset in heap.offsets]
    ).T
    lattices = Lattices(steps.astype(float), offsets.astype(float), np.ones(len(steps)))
    ticks = lattices.within(edges)[1] @ np.eye(len(heaps))[owners]
    for at, heap in enumerate(heaps[1:], start=1):
        ticks[:, heap.parent] -= ticks[:, at]
    firsts = np.flatnonzero(np.diff(cell, prepend=-1))
    room = np.add.reduceat(densities[:, None] * ticks.clip(0), firsts)

    def exposures(weights: Floats) -> Floats:
        return _ratio(rows, room @ weights) @ room

    weights = np.ones(len(heaps))
    expected = exposures(weights)
    expected *= counts.rows.clip(0).sum() / max(expected.sum(), 1e-9)
    doubts = np.sqrt(counts.variances + expected + 1)
    if (np.abs(counts.rows - expected) < _CLEAR * doubts).all():
        return Lattices.even()
    for _ in range(_SWEEPS):
        weights = _heap_weights(scale, counts, exposures(weights))
        if not weights.any():
            return Lattices.even()
        weights /= weights.max()
    own = (weights - np.append(weights, 0)[[heap.parent for heap in heaps]])[owners]
    return Lattices(lattices.steps[own > 0], lattices.offsets[own > 0], own[own > 0])


def _heap_weights(scale: Scale, counts: Counts, exposures: Floats) -> Floats:
    """From the roundest down, pool each heap with its parent unless it is clearly the fuller."""
    rows, variances, room = counts.rows.copy(), counts.variances.copy(), exposures.copy()
    rows[room <= 0] = variances[room <= 0] = 0
    heaps, apart = scale.heaps, np.ones(len(scale.heaps), dtype=bool)
    for at in range(len(heaps) - 1, 0, -1):
        parent = heaps[at].parent
        if room[parent] > 0 or room[at] <= 0:
            ratio = room[at] / room[parent] if room[parent] > 0 else 0
            expected = ratio * max(rows[parent], 0)
            doubt = variances[at] + min(ratio, 1) ** 2 * variances[parent] + expected
            apart[at] = rows[at] - expected > _CLEAR * np.sqrt(doubt)
        if not apart[at]:
            for each in (rows, variances, room):
                each[parent] += each[at]
    weights = _ratio(np.where(rows > (_CLEAR - 0.5) * np.sqrt(variances), rows, 0), room)
    for at, heap in enumerate(heaps[1:], start=1):
        weights[at] = max(weights[at] * apart[at], weights[heap.parent])
    return weights


def _ratio(above: Floats, below: Floats) -> Floats:
    return np.divide(above, below, out=np.zeros(len(above)), where=below > 0)
