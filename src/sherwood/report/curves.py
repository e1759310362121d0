"""The long table of results, boiled down to the points that charts draw."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from sherwood.audit.evidence import REAL
from sherwood.audit.judge.intervals import FALSE_ALARM_RATE, proportion_bounds, student_margin

_CELL = ["imbalance", "grouping", "group", "class"]
_FIGURE = [*_CELL, "metric"]
_POINT = ["source", "epsilon", *_FIGURE]


def curve_points(results: pd.DataFrame, summary: Mapping[str, Any]) -> pd.DataFrame:
    """Return each figure's mean for each source and epsilon, beside the real one.

    `low` and `high` are a 95% interval over the models or, for a single one, over its rows.
    `train` and `test` count the real rows of the figure's group and class.
    """
    by_model = results.groupby([*_POINT, "model"], dropna=False, sort=False)["value"].mean()
    points = (
        by_model.reset_index()
        .groupby(_POINT, dropna=False, sort=False)["value"]
        .agg(value="mean", deviation="std", models="count")
        .reset_index()
    )
    is_real = points["source"] == REAL
    real = points.loc[is_real, [*_FIGURE, "value"]].rename(columns={"value": "real"})
    table_rows = pd.DataFrame(
        summary["scorecards"], columns=["source", "epsilon", "imbalance", "rows"]
    )
    points = (
        points[~is_real]
        .merge(real, how="left", on=_FIGURE)
        .merge(_real_rows(summary), how="left", on=_CELL)
        .merge(table_rows.astype({"epsilon": float, "imbalance": float, "rows": float}), how="left")
    )
    return _with_intervals(points).drop(columns=["deviation", "rows"])


def _real_rows(summary: Mapping[str, Any]) -> pd.DataFrame:
    records = []
    for scene in summary["real_sizes"]:
        for grouping, sizes in scene["groupings"].items():
            for group, train, test in zip(
                sizes["groups"], sizes["train"], sizes["test"], strict=True
            ):
                cells = [(None, sum(train), sum(test))]
                cells += zip(summary["classes"], train, test, strict=True)
                records += [(scene["imbalance"], grouping, group, *cell) for cell in cells]
    return pd.DataFrame(records, columns=[*_CELL, "train", "test"]).astype({"imbalance": float})


def _with_intervals(points: pd.DataFrame) -> pd.DataFrame:
    value, metric = points["value"].to_numpy(), points["metric"]
    margin = student_margin(points["deviation"], points["models"].clip(lower=1), FALSE_ALARM_RATE)
    low, high = value - margin, value + margin
    rows = np.where(metric == "share", points["rows"], points["test"])
    alone = ((points["models"] == 1) & metric.isin(["share", "accuracy", "recall"])).to_numpy()
    low[alone], high[alone] = proportion_bounds(
        (value * rows)[alone], rows[alone], FALSE_ALARM_RATE
    )
    ceiling = np.where(metric == "mutual_information", np.inf, 1)
    return points.assign(low=np.maximum(low, 0), high=np.minimum(high, ceiling))
