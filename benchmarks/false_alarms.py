"""How often faithful resamples of Adult raise an alarm."""

import argparse
import warnings

import numpy as np
import pandas as pd

import sherwood
from benchmarks.tables import print_table
from sherwood.api.demo import ADULT

RESAMPLES = 200
TRAINING_ROWS = (600, 3_000, 24_000)
TEST_ROWS = 8_000
GROUPS = ["sex", "race", "native-country", "age,sex,race"]
RULES = ["size-error>0.5", "recall-drop>0.1", "accuracy-drop>0.05", "dependence-change>0.01"]


def alarms(options: argparse.Namespace) -> None:
    """Count false alarms over 200 faithful resamples of Adult."""
    warnings.simplefilter("ignore", sherwood.SherwoodWarning)
    schema = sherwood.Schema.load(ADULT / "schema.json")
    adult = pd.read_csv(ADULT / "adult.data.gz", names=schema.names, skipinitialspace=True)
    rng = np.random.default_rng(0)
    table = []
    for rows in TRAINING_ROWS:
        counts = np.zeros(3, dtype=int)
        for _ in range(RESAMPLES):
            result = sherwood.compare(
                adult[:rows],
                adult[:rows].sample(frac=1, replace=True, random_state=rng),
                test=adult[-TEST_ROWS:],
                schema=schema,
                target="income",
                groups=GROUPS,
                fail_on=RULES,
                progress=False,
            )
            counts += [
                any(
                    each["verdict"] not in ("faithful", "inconclusive") for each in result.verdicts
                ),
                any(each["kind"] != "note" for each in result.summary["findings"]),
                result.failed,
            ]
        kinds = ("a verdict", "a finding", "a fired rule")
        table.append({"real rows": rows, **dict(zip(kinds, counts, strict=True))})
    print_table(f"Of {RESAMPLES} resamples, those with an alarm", table)
