"""Coarser copies of columns, chosen from public shapes or noisy counts."""

import numpy as np

from sherwood.arrays import Floats, Ints
from sherwood.encoding.domain import Domain, Recoding
from sherwood.models.counts import project_to_total

_COARSE_BINS = 5


def coarse_copies(domain: Domain) -> list[Recoding]:
    """Give each column of many bins a copy with a few. Spikes and gaps keep their own codes."""
    copies = []
    for column, (size, ordered) in enumerate(zip(domain.sizes, domain.ordered, strict=True)):
        if ordered >= 2 * _COARSE_BINS:
            bins = [code * _COARSE_BINS // ordered for code in range(ordered)]
            others = range(_COARSE_BINS, _COARSE_BINS + size - ordered)
            copies.append(Recoding(column, (*bins, *others)))
    return copies


def merge_rare(column: int, counts: Ints | Floats, ordered: int, least: float) -> Recoding:
    """Join neighbouring bins until each run holds `least` rows, and pool the rarer categories."""
    lookup: list[int] = []
    run, held = 0, 0.0
    for count in counts[:ordered]:
        if held >= least:
            run, held = run + 1, 0.0
        lookup.append(run)
        held += count
    if held < least:
        lookup = [min(code, max(run - 1, 0)) for code in lookup]
    rare = [code for code in range(ordered, len(counts)) if counts[code] < least]
    lookup += [code if counts[code] >= least else rare[0] for code in range(ordered, len(counts))]
    return Recoding(column, tuple(np.unique(lookup, return_inverse=True)[1].tolist()))


def unmerging(recoding: Recoding, counts: Ints, totals: Floats) -> Floats:
    """Return the shares of the old codes within each new one, given each new one's rows."""
    lookup = np.array(recoding.lookup)
    table = np.zeros((recoding.size, len(lookup)))
    for code, total in enumerate(np.maximum(totals, 1)):
        table[code, lookup == code] = project_to_total(counts[lookup == code], total) / total
    return table
