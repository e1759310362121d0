"""How close the whole table is: total variation distances of single columns and of pairs."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from sherwood.arrays import Floats
from sherwood.audit.evidence import Evidence
from sherwood.audit.judge.intervals import margin_over_fits
from sherwood.audit.judge.trials import Trial

_MOST_LISTED = 20


def fidelity(evidence: Evidence, trial: Trial) -> dict[str, Any]:
    names = evidence.schema.names
    columns = [fit.column_distances for fit in trial.fits]
    pairs = [fit.pair_distances for fit in trial.fits]
    return trial.key | {
        "columns": _distances(columns, [(name,) for name in names]),
        "pairs": _distances(pairs, [(names[one], names[other]) for one, other in evidence.pairs]),
    }


def _distances(
    by_fit: Sequence[Floats | None], columns: Sequence[tuple[str, ...]]
) -> dict[str, Any] | None:
    distances = np.array([fit for fit in by_fit if fit is not None])
    if not distances.size:
        return None
    each, mean = distances.mean(axis=0), distances.mean()
    margin = margin_over_fits(distances.mean(axis=1))
    return {
        "mean": mean,
        "interval": [max(mean - margin, 0), min(mean + margin, 1)] if len(distances) > 1 else None,
        "measured": len(columns),
        "worst": [
            {"columns": columns[index], "distance": each[index]}
            for index in np.argsort(-each, kind="stable")[:_MOST_LISTED]
        ],
    }
