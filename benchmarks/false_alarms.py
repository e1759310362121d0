"""How often faithful resamples of Adult raise an alarm: `python benchmarks/false_alarms.py`."""

import warnings

import numpy as np
import pandas as pd

import sherwood
from sherwood.api.demo import ADULT

RESAMPLES = 200
TRAINING_ROWS = (600, 3_000, 24_000)
TEST_ROWS = 8_000
GROUPS = ["sex", "race", "native-country", "age,sex,race"]
RULES = ["size-error>0.5", "recall-drop>0.1", "accuracy-drop>0.05", "dependence-change>0.01"]


def main() -> None:
    warnings.simplefilter("ignore", sherwood.SherwoodWarning)
    schema = sherwood.Schema.load(ADULT / "schema.json")
    adult = pd.read_csv(ADULT / "adult.data.gz", names=schema.names, skipinitialspace=True)
    rng = np.random.default_rng(0)
    print(f"Of {RESAMPLES} resamples, those with\nreal rows  a verdict  a finding  a fired rule")
    for rows in TRAINING_ROWS:
        alarms = np.zeros(3, dtype=int)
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
            alarms += [
                any(
                    each["verdict"] not in ("faithful", "inconclusive") for each in result.verdicts
                ),
                any(each["kind"] != "note" for each in result.summary["findings"]),
                result.failed,
            ]
        print(f"{rows:9,}  {alarms[0]:9}  {alarms[1]:9}  {alarms[2]:12}", flush=True)


if __name__ == "__main__":
    main()
