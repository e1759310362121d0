"""Each setting in a line: its worst figures, and whether they are within the tolerances."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from sherwood.arrays import Mask
from sherwood.audit import measures, wording
from sherwood.audit.judge.changes import ROWS_OF_A_SOLID_GROUP, Changes
from sherwood.audit.judge.criteria import Limits
from sherwood.audit.judge.fits import Fits
from sherwood.audit.judge.scores import correct
from sherwood.audit.prepare import Audit
from sherwood.audit.sources import EVERYONE
from sherwood.audit.summary.judgements import Figure, GroupCard, Scorecard
from sherwood.audit.tasks.shapes import largest_groups

_FITS_NEEDED = 0.8
_ROWS_OF_A_MAIN_CLASS = 20
_MOST_GROUP_CARDS = 100
_NEEDING_PROOF = (measures.GAP_ERROR, measures.ESTIMATE_ERROR, measures.COPIED_ROWS)
"""Of so many figures, chance alone puts some over any limit, even in large groups."""


class Scoring:
    """A release is one fit, so most single fits must be within the tolerances, as well as the mean.

    A figure over a tolerance is excused only if chance could explain it.
    """

    def __init__(
        self, audit: Audit, fits: Fits, changes: Sequence[Changes], limits: Limits
    ) -> None:
        self._audit, self._fits, self._changes, self._limits = audit, fits, changes, limits

    def scorecard(self) -> Scorecard:
        fits, within = self._fits, np.ones(len(self._fits.done), dtype=bool)
        worst = {measure: self.worst(measure) for measure in measures.MEASURES}
        figures = {m: found[0].figure(found[1]) if found else None for m, found in worst.items()}
        broken, unjudged, faults = [], [], []
        for measure, limit in self._limits.items():
            strays = self._strays(measure, limit)
            within &= ~strays
            figure = figures[measure]
            if figure and (figure.harm > limit or strays.mean() > 1 - _FITS_NEEDED + 1e-9):
                figures[measure] = figure = replace(figure, stops=True)
                said = figure.statement
                if figure.harm <= limit:
                    said = f"Some single fits are over the limit on {measure}."
                faults.append((self.severity(measure), said))
                broken.append(measure)
            elif not figure and self._is_too_small(measure):
                unjudged.append(measure)
        sentences = [said for _, said in sorted(faults, key=lambda fault: -fault[0])]
        if unjudged:
            sentences.append(f"There are too few rows to judge {wording.joined(unjudged)}.")
        excused = sorted(self._excused(), key=lambda each: -each[0].rows[each[1]])
        enough = within.sum() >= _FITS_NEEDED * (len(fits.done) + fits.failed)
        reached = [fit.epsilon_reached for fit in fits.done if fit.epsilon_reached is not None]
        accuracy, real_accuracy = self._accuracies()
        return Scorecard(
            setting=fits.setting,
            kind=fits.source.kind,
            generator=fits.source.generator,
            protected=fits.source.protected,
            targeted=fits.source.targeted,
            models=len(fits.done),
            failed=fits.failed,
            rows=round(fits.sizes(EVERYONE)[0][0].sum()) if fits.synthetic and fits.done else None,
            accuracy=accuracy,
            real_accuracy=real_accuracy,
            worst=figures,
            meets_tolerances=bool(enough and not broken and not unjudged),
            models_within=int(within.sum()),
            broken=broken + unjudged,
            faults=sentences,
            excused=len(excused),
            largest_excused=next((changes.figure(cell) for changes, cell in excused), None),
            epsilons_reached=reached or None,
        )

    def worst(self, measure: str) -> tuple[Changes, int] | None:
        """Return the gravest cell of those over the limit or, if none is, of all."""
        found = []
        for changes in self._of(measure):
            credible = self._credible(changes)
            # With nothing proven, the worst of the solid groups still shows how close it is.
            for rank, chosen in enumerate(
                (
                    credible & self._over(changes),
                    credible | (self._solid(changes) & ~self._over(changes)),
                )
            ):
                found += [
                    ((-rank, changes.severity[cell], changes.typical_harm[cell]), changes, cell)
                    for cell in changes.worst_first(chosen)[:1]
                ]
        return max(found, key=lambda each: each[0])[1:] if found else None

    def severity(self, measure: str) -> float:
        found = self.worst(measure)
        return float(found[0].severity[found[1]]) if found else 0.0

    def stopping(self, changes: Changes) -> Mask:
        return self._credible(changes) & self._over(changes)

    def group_cards(self) -> Iterator[GroupCard]:
        train = self._fits.split.train
        worst: dict[tuple[str, str | None], dict[str, Figure]] = defaultdict(dict)
        shown = {
            (grouping, groups.labels[at]): int(rows[at])
            for grouping, groups in list(self._audit.groupings.items())[1:]
            for rows in [train.rows(grouping).sum(axis=1)]
            for at in largest_groups(train, grouping, _MOST_GROUP_CARDS)
        }
        for changes in self._changes:
            stops = self.stopping(changes)
            order = 2 * stops + self._credible(changes) + changes.severity / 2
            for cell in changes.worst_first(changes.servable, order):
                key = changes.cells[cell][:2]
                if key in shown and changes.measure not in worst[key]:
                    worst[key][changes.measure] = changes.figure(cell, stops=bool(stops[cell]))
        for (grouping, group), rows in shown.items():
            if figures := worst[grouping, group]:
                setting = self._fits.setting
                yield GroupCard(
                    setting=setting, grouping=grouping, group=group, rows=rows, figures=figures
                )

    def _of(self, measure: str) -> list[Changes]:
        return [changes for changes in self._changes if changes.measure == measure]

    def _over(self, changes: Changes) -> Mask:
        return changes.typical_harm > self._limits.get(changes.measure, np.inf)

    def _solid(self, changes: Changes) -> Mask:
        """The whole table and its main classes need few rows. Otherwise a table too small to
        prove anything would meet every tolerance at the smallest epsilon."""
        whole_table = changes.grouping in (EVERYONE, self._audit.settings.target)
        main_class = changes.rows >= max(_ROWS_OF_A_MAIN_CLASS, changes.rows.sum() / 10)
        return (changes.rows >= ROWS_OF_A_SOLID_GROUP) | (main_class & whole_table)

    def _credible(self, changes: Changes) -> Mask:
        """Cells whose estimate is taken at its word."""
        trusted = self._solid(changes) & (changes.measure not in _NEEDING_PROOF)
        return changes.servable & (trusted | changes.sure)

    def _strays(self, measure: str, limit: float) -> Mask:
        """Mark the fits that are over the limit where their own rows rule out chance."""
        strays = np.zeros(len(self._fits.done), dtype=bool)
        for changes in self._of(measure):
            over = (changes.harm(changes.by_fit) > limit) & (
                changes.proven_harm(changes.by_fit) > 0
            )
            strays |= (over & changes.servable).any(axis=1)
        return strays

    def _excused(self) -> Iterator[tuple[Changes, int]]:
        for changes in self._changes:
            doubtful = changes.servable & self._over(changes) & ~self._credible(changes)
            yield from ((changes, cell) for cell in np.flatnonzero(doubtful).tolist())

    def _is_too_small(self, measure: str) -> bool:
        """Whether a measure has figures, in a table too small to take any at its word."""
        whole = measures.IMPOSSIBLE_ROWS
        if self._audit.settings.target is not None:
            whole = measures.ACCURACY_DROP
        applies = self._of(measure) and measure not in _NEEDING_PROOF
        return bool(applies and not any(self._solid(each).any() for each in self._of(whole)))

    def _accuracies(self) -> tuple[float | None, float | None]:
        if self._audit.settings.target is None:
            return None, None
        (real, own), worth = correct(self._fits), self._fits.split.test.worth
        accuracy = float(np.average(own.mean(axis=0), weights=worth)) if len(own) else None
        return accuracy, float(np.average(real, weights=worth))
