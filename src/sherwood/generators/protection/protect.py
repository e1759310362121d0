"""Protection for any generator: count the protected groups by class, and hold the output to it."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from sherwood.arrays import Floats
from sherwood.encoding.domain import Marginal, Recoding
from sherwood.errors import SettingsError, warn
from sherwood.generators.base import FitContext, Focus, Generator, Grouping, Model
from sherwood.generators.protection.protected_model import ProtectedModel
from sherwood.generators.protection.quotas import bands_domain
from sherwood.generators.protection.reconciling import reconciled
from sherwood.models.counts import estimated_rows, project_to_total
from sherwood.privacy.table import Measurement, PrivateTable

_TOLERANCE = 0.15
"""A group is served if the noise's standard deviation is at most this part of its size."""

_MOST_COUNTS = 500_000
_MOST_COMBINATIONS = 2**62
_MOST_GROUPS_NAMED = 10


@dataclass(frozen=True)
class Protected:
    inner: Generator

    @property
    def bins(self) -> int:
        return self.inner.bins

    def fit(self, private: PrivateTable, context: FitContext) -> Model:
        focus = context.focus
        if focus is None or not (focus.groupings or focus.target):
            return self.inner.fit(private, context)
        columns, margins = _layout(focus)
        epsilon = private.ledger.budget.epsilon
        measured = _count_groups(private, focus, columns, margins.values())
        rows, tables = estimated_rows(measured), {}
        for (grouping, margin), measurement in zip(margins.items(), measured, strict=True):
            tables[margin] = _without_negatives(measurement, [columns[a] for a in margin], rows)
            _warn_of_small_groups(grouping, tables[margin], measurement.deviation, epsilon)

        model = self.inner.fit(private, context)
        return ProtectedModel(model, reconciled(columns, tables, model.sample, private.rng))


def _layout(focus: Focus) -> tuple[tuple[Recoding, ...], dict[Grouping, Marginal]]:
    """List the protected columns, and for each grouping the positions of its own and the target."""
    target = focus.target.columns if focus.target else ()
    others = {c for grouping in focus.groupings for c in grouping.columns} - set(target)
    # A cell is usually rare through its column of most values, so that one is rewritten first.
    columns = (*sorted(others, key=lambda column: (-column.size, column.column)), *target)
    groupings = focus.groupings or ((focus.target,) if focus.target else ())
    distinct = {frozenset(grouping.columns): grouping for grouping in groupings}.values()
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


def _count_groups(
    private: PrivateTable, focus: Focus, columns: Sequence[Recoding], margins: Iterable[Marginal]
) -> list[Measurement]:
    marginals = [tuple(len(private.domain) + axis for axis in margin) for margin in margins]
    share, step = private.plan.classes, "Count the classes"
    if focus.groupings:
        share = private.plan.groups(len(marginals))
        step = "Count the protected groups" + " by class" * bool(focus.target)
    return private.with_columns(columns).measure(marginals, share, step=step)


def _without_negatives(measured: Measurement, columns: Sequence[Recoding], rows: float) -> Floats:
    """Project the counts, giving none to a band that no code falls in."""
    possible = np.ix_(*(np.unique(column.lookup) for column in columns))
    counts = np.zeros(measured.counts.shape)
    counts[possible] = project_to_total(measured.counts[possible], rows)
    return counts


def _warn_of_small_groups(
    grouping: Grouping, counts: Floats, deviation: float, epsilon: float
) -> None:
    shape = counts.shape[: len(grouping.columns)]
    by_class = counts.reshape(*shape, -1)
    sizes = by_class.sum(axis=-1)
    noise = deviation * math.sqrt(by_class.shape[-1])
    small = sorted(map(tuple, np.argwhere(sizes * _TOLERANCE < noise)), key=lambda at: -sizes[at])
    if not small:
        return

    def described(group: tuple[int, ...]) -> str:
        name = "|".join(labels[band] for labels, band in zip(grouping.labels, group, strict=True))
        needed = epsilon * noise / (_TOLERANCE * max(sizes[group], noise))
        if sizes[group] < noise:
            return f"{name!r} (too few rows to tell from none; epsilon above {needed:.3g})"
        return f"{name!r} (about {sizes[group]:.0f} rows; epsilon {needed:.3g})"

    more = len(small) - _MOST_GROUPS_NAMED
    warn(
        f"At epsilon {epsilon:g}, noise moves the size of each group of {grouping.name} by about "
        f"{noise:.0f} rows. That is over {_TOLERANCE:.0%} of these groups, shown with the epsilon "
        f"that would serve them: {', '.join(map(described, small[:_MOST_GROUPS_NAMED]))}"
        f"{f' and {more} smaller' if more > 0 else ''}. Raise --epsilon, or protect fewer or "
        "wider groups."
    )
