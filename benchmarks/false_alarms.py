"""How often fresh real rows raise an alarm, and how often a planted fault is caught."""

import argparse
import warnings
from collections.abc import Callable

import numpy as np
import pandas as pd

import sherwood
from benchmarks.tables import print_table
from sherwood.api.demo import ADULT

REAL_ROWS = (600, 3_000, 12_000)
TEST_ROWS = 8_000
GROUPS = ["sex", "race", "native-country", "age,sex,race"]
RULES = [
    *("size-error>0.5", "recall-drop>0.1", "accuracy-drop>0.05", "dependence-change>0.01"),
    *("gap-error>0.5", "estimate-error>0.5", "impossible-rows>0.02", "copied-rows>0.05"),
]

Fault = Callable[[pd.DataFrame, pd.DataFrame], pd.DataFrame]
"""From the real rows and fresh ones, the table to judge."""


def _shuffled(name: str) -> Fault:
    return lambda real, fresh: fresh.assign(**{name: np.roll(fresh[name], 1)})


def _a_tenth_copied(real: pd.DataFrame, fresh: pd.DataFrame) -> pd.DataFrame:
    return pd.concat([real[: len(real) // 10], fresh[len(real) // 10 :]])


FAULTS: dict[str, tuple[str, Fault]] = {
    "Black people are lost": ("size-error", lambda real, fresh: fresh[fresh["race"] != "Black"]),
    "The gap in hours is erased": ("gap-error", _shuffled("hours-per-week")),
    "Everyone is 10 years older": (
        "estimate-error",
        lambda real, fresh: fresh.assign(age=(fresh["age"] + 10).clip(upper=90)),
    ),
    "Relationships are shuffled": ("impossible-rows", _shuffled("relationship")),
    "A tenth of the rows are copies": ("copied-rows", _a_tenth_copied),
}


def alarms(options: argparse.Namespace) -> None:
    """Judge disjoint random parts of Adult against each other, as they are and with faults."""
    warnings.simplefilter("ignore", sherwood.SherwoodWarning)
    schema = sherwood.Schema.load(ADULT / "schema.json")
    adult = pd.read_csv(ADULT / "adult.data.gz", names=schema.names, skipinitialspace=True)
    rng = np.random.default_rng(0)
    faithful, planted = 20 * options.repeats, 2 * options.repeats

    def judged(rows: int, fault: Fault) -> sherwood.AuditResult:
        table = adult.sample(frac=1, random_state=rng)
        real, fresh, test = table[:rows], table[rows : 2 * rows], table[-TEST_ROWS:]
        asked = {"target": "income", "groups": GROUPS, "fail_on": RULES, "progress": False}
        return sherwood.compare(real, fault(real, fresh), test=test, schema=schema, **asked)

    table = []
    for rows in REAL_ROWS:
        seen = [_alarms(judged(rows, lambda real, fresh: fresh)) for _ in range(faithful)]
        table.append({"real rows": rows, **pd.DataFrame(seen).sum().to_dict()})
    print_table(f"Of {faithful} tables of fresh rows, those with an alarm", table)

    table = []
    for name, (measure, fault) in FAULTS.items():
        caught = {
            f"{rows:,} rows": sum(_fired(judged(rows, fault), measure) for _ in range(planted))
            for rows in REAL_ROWS
        }
        table.append({"fault": name, "rule": measure, **caught})
    print_table(f"Of {planted} faulty tables, those on which the rule fired", table)


def _alarms(result: sherwood.AuditResult) -> dict[str, bool]:
    verdicts = {each["verdict"] for each in result.verdicts}
    raised = {
        "a verdict": bool(verdicts - {"faithful", "inconclusive"}),
        "a finding": any(each["kind"] != "note" for each in result.summary["findings"]),
        "a fired rule": result.failed,
    }
    return raised | {"any": any(raised.values())}


def _fired(result: sherwood.AuditResult, measure: str) -> bool:
    return any(each["fired"] and measure in each["rule"] for each in result.summary["rules"])
