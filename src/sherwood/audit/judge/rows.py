"""Whether a setting's rows could be real ones, and what gives them away."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from sherwood.audit import wording
from sherwood.audit.judge.changes import Cell, Changes, Estimate
from sherwood.audit.judge.fits import Fits
from sherwood.audit.judge.intervals import (
    FALSE_ALARM_RATE,
    count_ratio_bounds,
    margin_over_fits,
    proportion_bounds,
)
from sherwood.audit.measures import IMPOSSIBLE_ROWS, SIZE_ERROR
from sherwood.audit.prepare import Audit
from sherwood.audit.sources import EVERYONE
from sherwood.audit.summary.judgements import Figure
from sherwood.audit.summary.yardsticks import Cause, Measured, RowCheck, Shape
from sherwood.audit.tables import FEWEST_ROWS
from sherwood.audit.tasks.rows import RowsSeen
from sherwood.metrics.categories import Categories, Shift
from sherwood.metrics.cells import number_text
from sherwood.metrics.impossible import Causes
from sherwood.metrics.numbers import NumberScore
from sherwood.schema.columns import Numeric

_MOST_CATEGORIES = 50


def impossible_rows(fits: Fits, risk: float) -> Changes:
    real, *seen = (each.rows for each in (fits.real, *fits.done) if each.rows)
    counts, rows = np.array([[(s.impossible.impossible, s.impossible.rows)] for s in seen]).T[:, 0]
    counts, rows = counts[:, None], rows[:, None]
    shares, mean = counts / rows, (counts / rows).mean(axis=0)
    low, high = proportion_bounds(mean * rows.sum(), rows.sum(), risk)
    margin = margin_over_fits(shares)
    causes = next((_causes(each.causes) for each in seen if each.causes), [])

    def in_words(figure: Figure, _: int) -> Figure:
        said = f"{wording.percent(figure.synthetic)} of rows are impossible."
        first = [cause.text for cause in causes if cause.counted][:1]
        return replace(figure, subject="everyone", statement=" ".join([said, *first]))

    return Changes(
        measure=IMPOSSIBLE_ROWS,
        grouping=EVERYONE,
        cells=[Cell(EVERYONE)],
        rows=np.array([float(real.impossible.rows)]),
        real=np.array([(real.fresh or real.impossible).share]),
        synthetic=mean,
        overall=Estimate(
            mean,
            np.minimum(low, mean - margin).clip(0),
            np.maximum(high, mean + margin).clip(max=1),
        ),
        by_fit=Estimate(shares, *proportion_bounds(counts, rows, risk)),
        servable=np.ones(1, dtype=bool),
        in_words=in_words,
    )


def row_check(audit: Audit, fits: Fits, risk: float) -> RowCheck:
    real, *seen = (each.rows for each in (fits.real, *fits.done) if each.rows)
    impossible = impossible_rows(fits, FALSE_ALARM_RATE).figure(0)
    auc = next((fit.detection for fit in seen if fit.detection and fit.detection.positives), None)
    return RowCheck(
        setting=fits.setting,
        impossible=Measured(impossible.synthetic, impossible.interval),
        fresh_impossible=real.fresh.share if real.fresh else None,
        causes=next((_causes(fit.causes) for fit in seen if fit.causes), []),
        numbers=list(_shapes(audit, seen)),
        categories=_categories(audit, fits, seen, risk)[:_MOST_CATEGORIES],
        detection=Measured(auc.value, auc.bounds(FALSE_ALARM_RATE)) if auc else None,
    )


def worst_categories(audit: Audit, check: RowCheck) -> Iterator[tuple[str, Figure]]:
    """Yield the worst of each kind, in the columns whose sizes nothing else reports."""
    named = {audit.settings.target, *audit.groupings}
    others = [each for each in check.categories if each.grouping not in named]
    lost = [each for each in others if each.effect < 0]
    inflated = [each for each in others if each.effect > 0 and each.rows >= FEWEST_ROWS]
    for kind, figures in (("category-lost", lost), ("category-inflated", inflated)):
        yield from ((kind, figure) for figure in figures[:1])


def real_breaches(real: RowsSeen) -> Iterator[str]:
    """Notes on the real rows that break a declared rule."""
    for each in real.causes.declared if real.causes else ():
        rows = wording.counted(round(each.share * real.impossible.rows), "real row")
        yield f"The rule {each.rule} is broken by {rows}. A release will have no such row."


def _causes(causes: Causes) -> list[Cause]:
    """List first what makes rows count as impossible, and then the rules that are not declared."""
    found = []
    for pair in causes.pairs:
        example = " with ".join(map(wording.group_name, pair.columns, pair.example))
        text = (
            f"{wording.percent(pair.share)} of rows pair {wording.joined(pair.columns)} as no real "
            f"row does, such as {example}."
        )
        found.append(Cause(columns=list(pair.columns), share=pair.share, text=text, rule=pair.rule))
    for each in (*causes.declared, *causes.to_declare):
        declared = each in causes.declared
        which = "" if declared else ", which is not declared but which every real row obeys"
        text = f"{wording.percent(each.share)} of rows break the rule {each.rule}{which}."
        cause = Cause(columns=list(each.columns), share=each.share, text=text, rule=each.rule)
        found.append(replace(cause, declared=declared, counted=declared))
    return sorted(found, key=lambda cause: (not cause.counted, -cause.share))


def _shapes(audit: Audit, fits: Sequence[RowsSeen]) -> Iterator[Shape]:
    for by_fit in zip(*(fit.numbers for fit in fits), strict=True):
        scores = [score for score in by_fit if not np.isnan(score.distance)]
        if scores:
            distance, far = np.mean([(each.distance, each.far) for each in scores], axis=0).tolist()
            text = _far_values(audit, max(scores, key=lambda score: score.far))
            yield Shape(column=scores[0].column, distance=distance, far=far, text=text)


def _far_values(audit: Audit, score: NumberScore) -> str:
    column = audit.schema.columns[audit.schema.position(score.column)]
    if score.far_span is None or not isinstance(column, Numeric):
        return ""
    ends = dict.fromkeys(number_text(column, end) for end in score.far_span)
    return f"Such as {' to '.join(ends)}. Real rows give {wording.percent(score.real_far)}."


def _categories(audit: Audit, fits: Fits, seen: Sequence[RowsSeen], risk: float) -> list[Figure]:
    real = fits.split.train
    categories = Categories(audit.schema, real.values, real.weights, real.unit)
    shares = np.mean([fit.categories for fit in seen], axis=0)
    # The mean of several fits is taken for one table's worth of evidence, since they share rows.
    found = categories.shifts(shares, seen[0].impossible.rows / real.unit, risk)
    shifts = sorted(
        (*found.lost, *found.inflated), key=lambda s: (s.rows > 0, -abs(s.rows - s.real_rows))
    )
    return [_shift(shift, len(real), real.unit, risk / len(shares)) for shift in shifts]


def _shift(shift: Shift, rows: int, unit: float, risk: float) -> Figure:
    who, real, synthetic = (
        wording.group_name(shift.column, shift.category),
        shift.real_rows,
        shift.rows,
    )
    low, high = count_ratio_bounds(np.array(synthetic / unit), np.array(real / unit), risk)
    verb = "is inflated" if synthetic > real else "shrinks" if synthetic else "is lost"
    said = (
        f"the category {who} {verb if real else 'is invented'}: it has "
        f"{wording.percent(synthetic / rows)} of synthetic rows, and "
        f"{wording.percent(real / rows)} of real ones"
    )
    effect = synthetic / real - 1 if real else np.inf
    return Figure(
        measure=SIZE_ERROR,
        grouping=shift.column,
        group=shift.category,
        label=None,
        rows=round(real),
        real=real / rows,
        synthetic=synthetic / rows,
        effect=effect,
        interval=(float(low) - 1, float(high) - 1),
        harm=abs(effect),
        subject=who,
        statement=wording.sentence(said),
    )
