"""Protection for any generator: count the protected groups by class, and hold the output to it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from sherwood.arrays import Codes, Floats
from sherwood.encoding.domain import Marginal, Recoding
from sherwood.errors import SettingsError, warn
from sherwood.generators.base import FitContext, Focus, Generator, Grouping, Model
from sherwood.generators.counts import estimated_rows, project_to_total
from sherwood.generators.protected_model import ProtectedModel
from sherwood.generators.quotas import Quotas, bands_domain, bands_of
from sherwood.privacy.table import Measurement, PrivateTable

GROUP_SHARE = 0.2
"""The part of the remaining epsilon that counts the protected groups."""
TOLERANCE = 0.15
"""A group is served if the noise's standard deviation is at most this part of its size."""

_MOST_COUNTS = 500_000
_MOST_COMBINATIONS = 2**62
_MOST_GROUPS_NAMED = 10
_ROWS_TO_LINK_GROUPINGS = 50_000
_SEEDS_PER_CELL = 4
_SEED_WEIGHT = 0.01
_RAKING_STEPS = 500


@dataclass(frozen=True)
class Protected:
    inner: Generator

    @property
    def bins(self) -> int:
        return self.inner.bins

    def fit(self, private: PrivateTable, context: FitContext) -> Model:
        focus = context.focus
        if focus is None or not focus.groupings:
            return self.inner.fit(private, context)
        columns, margins = _layout(focus)
        epsilon = private.remaining.epsilon if context.epsilon is None else context.epsilon
        private.noisy_rows()
        measured = private.with_columns(columns).measure(
            [tuple(len(private.domain) + axis for axis in margin) for margin in margins.values()],
            GROUP_SHARE * private.remaining.epsilon,
            step="Count the protected groups" + (" by class" if focus.target else ""),
        )
        rows = estimated_rows(measured)
        counts = [
            _without_negatives(m, [columns[a] for a in margin], rows)
            for m, margin in zip(measured, margins.values(), strict=True)
        ]
        for grouping, table, measurement in zip(margins, counts, measured, strict=True):
            _warn_of_small_groups(grouping, table, measurement.deviation, epsilon)

        model = self.inner.fit(private, context)
        drawn = model.sample(_ROWS_TO_LINK_GROUPINGS if len(margins) > 1 else 1, private.rng)
        quotas = _reconciled(columns, tuple(margins.values()), counts, drawn, private.rng)
        return ProtectedModel(model, quotas)


def _layout(focus: Focus) -> tuple[tuple[Recoding, ...], dict[Grouping, Marginal]]:
    """List the protected columns, and for each grouping the positions of its own and the target."""
    target = focus.target.columns if focus.target else ()
    others = {c for grouping in focus.groupings for c in grouping.columns} - set(target)
    # A cell is usually rare through its column of most values, so that one is rewritten first.
    columns = (*sorted(others, key=lambda column: (-column.size, column.column)), *target)
    distinct = {frozenset(grouping.columns): grouping for grouping in focus.groupings}.values()
    margins = {g: tuple(map(columns.index, dict.fromkeys(g.columns + target))) for g in distinct}
    domain = bands_domain(columns)
    if (
        sum(map(domain.cells, margins.values())) > _MOST_COUNTS
        or math.prod(domain.sizes) > _MOST_COMBINATIONS
    ):
        raise SettingsError(
            "The protected columns have too many combinations to count. Protect fewer columns, "
            "or columns with fewer values."
        )
    return columns, margins


def _without_negatives(measured: Measurement, columns: Sequence[Recoding], rows: float) -> Floats:
    """Project the counts, giving none to a band that no code falls in."""
    possible = np.ix_(*(np.unique(column.lookup) for column in columns))
    counts = np.zeros(measured.counts.shape)
    counts[possible] = project_to_total(measured.counts[possible], rows)
    return counts


def _reconciled(
    columns: tuple[Recoding, ...],
    margins: tuple[Marginal, ...],
    counts: Sequence[Floats],
    drawn: Codes,
    rng: np.random.Generator,
) -> Quotas:
    """Reweigh the combinations that the model generates until they add up to every table."""
    domain, seen = bands_domain(columns), bands_of(columns, drawn)
    combinations = [seen]
    for margin, table in zip(margins, counts, strict=True):
        # Every counted cell needs some weight to grow from, though the model never generates it.
        filled = np.repeat(np.argwhere(table > 0), _SEEDS_PER_CELL, axis=0)
        seeds = seen[rng.integers(len(seen), size=len(filled))]
        seeds[:, margin] = filled
        combinations.append(seeds)
    every = np.concatenate(combinations)
    keys = domain.cell_of(every, range(len(columns)))
    _, firsts, cell = np.unique(keys, return_index=True, return_inverse=True)
    weights = np.bincount(cell, np.where(np.arange(len(every)) < len(seen), 1, _SEED_WEIGHT))
    cells = every[firsts]

    sums = [domain.cell_of(cells, margin).astype(np.int64) for margin in margins]
    for _ in range(_RAKING_STEPS if len(margins) > 1 else 1):
        # The mean of the ratios settles on a compromise where noise makes the tables disagree.
        ratios = [
            table.ravel()[cell] / np.bincount(cell, weights)[cell].clip(1e-100)
            for table, cell in zip(counts, sums, strict=True)
        ]
        weights *= np.mean(ratios, axis=0)
    return Quotas(columns, margins, cells, weights).with_shares(weights)


def _warn_of_small_groups(
    grouping: Grouping, counts: Floats, deviation: float, epsilon: float
) -> None:
    shape = counts.shape[: len(grouping.columns)]
    by_class = counts.reshape(*shape, -1)
    sizes = by_class.sum(axis=-1)
    noise = deviation * math.sqrt(by_class.shape[-1])
    small = sorted(map(tuple, np.argwhere(sizes * TOLERANCE < noise)), key=lambda at: -sizes[at])
    if not small:
        return

    def described(group: tuple[int, ...]) -> str:
        name = "|".join(labels[band] for labels, band in zip(grouping.labels, group, strict=True))
        needed = epsilon * noise / (TOLERANCE * max(sizes[group], noise))
        if sizes[group] < noise:
            return f"{name!r} (too few rows to tell from none; epsilon above {needed:.3g})"
        return f"{name!r} (about {sizes[group]:.0f} rows; epsilon {needed:.3g})"

    more = len(small) - _MOST_GROUPS_NAMED
    warn(
        f"At epsilon {epsilon:g}, noise moves the size of each group of {grouping.name} by about "
        f"{noise:.0f} rows. That is over {TOLERANCE:.0%} of these groups, shown with the epsilon "
        f"that would serve them: {', '.join(map(described, small[:_MOST_GROUPS_NAMED]))}"
        f"{f' and {more} smaller' if more > 0 else ''}. Raise --epsilon, or protect fewer or "
        "wider groups."
    )
