"""What keeping only some of each person's rows does to a table, before any noise."""

import copy

import numpy as np

from sherwood import analyses
from sherwood.audit import wording
from sherwood.audit.judge.conclusions import described
from sherwood.audit.judge.fits import Fits
from sherwood.audit.prepare import Audit
from sherwood.audit.sources import REAL, Run, Source
from sherwood.audit.summary.yardsticks import Cut
from sherwood.audit.tasks import Outcome
from sherwood.audit.tasks.estimates import EstimatesTask
from sherwood.privacy.noise import SeededNoise
from sherwood.privacy.people import kept_rows

_MOST_SHIFTS = 10


def cut_of(audit: Audit, most: int) -> Cut | None:
    split, settings = next(iter(audit.splits.values())), audit.settings
    whole = split.train
    if whole.people is None:
        return None
    noise = SeededNoise(np.random.SeedSequence(settings.seed)) if settings.picks_at_random else None
    kept = audit.part(whole, kept_rows(whole.people, most, noise))
    if len(kept) == len(whole):
        return None
    # Every column is looked at, whatever was asked: the cut's bias can fall on any.
    overall = copy.copy(audit)
    overall.analyses = analyses.defaults(audit.schema, ())
    task, run = EstimatesTask(overall, split), Run(Source("real", REAL))
    fits = Fits(
        source=run.source,
        setting=run.setting,
        split=split,
        real=Outcome(run=run, estimates=task.real),
        done=(Outcome(run=run, estimates=task.measure(kept)),),
        failed=0,
    )
    compared = described(overall, fits)
    errors = compared.table["estimate_error"].fillna(0).to_numpy()
    shifts = compared.listed(np.argsort(-errors, kind="stable")[:_MOST_SHIFTS])
    rows = wording.counted(most, "row")
    which = f"{rows} of each person at random" if noise else f"each person's first {rows}"
    text = (
        f"Keeping {which} leaves {len(kept):,} of {len(whole):,} rows, and no epsilon mends that."
    )
    return Cut(
        rows_per_person=most,
        pick="random" if noise else "first",
        rows=len(whole),
        kept=len(kept),
        shifts=shifts,
        text=" ".join([text, *(shift.text for shift in shifts[:1])]),
    )
