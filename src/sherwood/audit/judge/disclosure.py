"""Whether a setting's rows give real people away, and whom most."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from sherwood.arrays import Floats
from sherwood.audit import wording
from sherwood.audit.judge.changes import Cell, Changes, Estimate
from sherwood.audit.judge.fits import Fits
from sherwood.audit.judge.intervals import FALSE_ALARM_RATE
from sherwood.audit.measures import COPIED_ROWS
from sherwood.audit.prepare import Audit
from sherwood.audit.sources import EVERYONE
from sherwood.audit.summary.judgements import Figure
from sherwood.audit.summary.yardsticks import Disclosure, Exposure, Measured
from sherwood.audit.tasks.shapes import largest_groups
from sherwood.metrics import membership
from sherwood.metrics.copies import CopyScore

_MOST_GROUPS = 100
_NOT_MEASURED = (
    "A membership attack was not measured. It needs real rows that the generator never saw: give "
    "them with --test."
)
_FAILED = (
    "The attack did no better than chance would explain. That proves nothing: a better attack may "
    "succeed, and only a privacy guarantee rules that out."
)


def copied_rows(audit: Audit, fits: Fits, grouping: str, risk: float) -> Changes:
    """Copies harm the people in a group however small it is, so every group is judged."""
    counts = np.array([fit.disclosed.copies[grouping] for fit in fits.done if fit.disclosed])
    mean, labels = counts.mean(axis=0), audit.groupings[grouping].labels
    held = np.flatnonzero((mean[0] > 0) & (mean[2] > 0))

    def bounded(tables: Floats) -> Floats:
        scores = [_copy_score(tables[:, group]) for group in held]
        rows = [(np.nan_to_num(s.excess), *s.bounds(risk / len(held))) for s in scores]
        return np.reshape(rows, (-1, 3)).T

    def in_words(figure: Figure, _: int) -> Figure:
        who = "everyone" if figure.group is None else wording.group_name(grouping, figure.group)
        said = (
            f"{wording.percent(figure.synthetic)} of rows{f' of {who}' * bool(figure.group)} equal "
            f"one real person's row. Real rows give one another {wording.percent(figure.real)}."
        )
        return replace(figure, subject=who, statement=said)

    return Changes(
        measure=COPIED_ROWS,
        grouping=grouping,
        cells=[Cell(grouping, None if grouping == EVERYONE else labels[group]) for group in held],
        rows=mean[2, held],
        real=mean[3, held] / mean[2, held],
        synthetic=mean[1, held] / mean[0, held],
        overall=Estimate(*bounded(mean)),
        by_fit=Estimate(*np.stack([bounded(fit) for fit in counts], axis=1)),
        servable=np.ones(len(held), dtype=bool),
        in_words=in_words,
    )


def _copy_score(counts: Floats) -> CopyScore:
    rows, copies, real_rows, twins = counts.tolist()
    return CopyScore(rows=rows, copies=copies, real_rows=real_rows, real_copies=twins)


def disclosure(audit: Audit, fits: Fits, risk: float) -> tuple[Disclosure, bool]:
    """Also say whether the attack succeeded on anyone, which is an alarm with that `risk`."""
    attacks = (fit.disclosed.attack for fit in fits.done if fit.disclosed)
    attack = next(filter(None, attacks), None)
    found = list(_exposures(audit, fits, attack))
    attacked = [(row, each) for row, each in found if each and row.attack]
    beaten = [row for row, each in attacked if each.succeeded(risk / len(attacked))]
    # Everyone leads, then the groups where most is proven.
    groups = sorted(
        (row for row, _ in found),
        key=lambda row: (
            row.grouping != EVERYONE,
            -max(row.attack.interval[0] - 0.5 if row.attack else 0, _least(row.copied), 0),
            -row.rows,
        ),
    )
    text = _NOT_MEASURED if not attacked else _FAILED
    if attack and beaten:
        text = _success(next(row for row in groups if row in beaten), len(beaten) - 1)
    return Disclosure(setting=fits.setting, groups=groups, text=text), bool(beaten)


def _least(measured: Measured | None) -> float:
    return measured.interval[0] if measured else 0


def _success(row: Exposure, others: int) -> str:
    assert row.attack and row.control
    who = "" if row.grouping == EVERYONE else f" in {wording.group_name(row.grouping, row.group)}"
    return (
        f"An attacker can tell who was in the data: given one person{who} who was and one who was "
        f"not, the attack is right {wording.percent(row.attack.value)} of the time, and its "
        f"control {wording.percent(row.control.value)}."
    ) + f" It works in {wording.counted(others, 'named group')} too." * bool(others)


def _exposures(
    audit: Audit,
    fits: Fits,
    attack: membership.MembershipScore | None,
) -> Iterator[tuple[Exposure, membership.Exposure | None]]:
    for grouping, groups in audit.groupings.items():
        counts = np.mean(
            [fit.disclosed.copies[grouping] for fit in fits.done if fit.disclosed], axis=0
        )
        for group in largest_groups(fits.split.train, grouping, _MOST_GROUPS):
            copied = _copy_score(counts[:, group])
            found = None
            if attack:
                found = attack.overall if grouping == EVERYONE else attack.by_group[grouping][group]
                found = None if np.isnan(found.attack.value) else found
            row = Exposure(
                grouping=grouping,
                group=groups.labels[group],
                rows=round(copied.real_rows),
                copied=Measured(copied.excess, copied.bounds(FALSE_ALARM_RATE))
                if copied.rows
                else None,
                attack=Measured(found.attack.value, found.bounds(FALSE_ALARM_RATE))
                if found
                else None,
                control=Measured(found.control.value, found.control.bounds()) if found else None,
            )
            yield row, found
