"""The tables that benchmarks run on, and what is asked of each."""

import argparse
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks import yardstick
from sherwood import Schema
from sherwood.api.demo import ADULT
from sherwood.intake import load_tables, to_frame


@dataclass(frozen=True)
class Case:
    name: str
    schema: Schema
    train: pd.DataFrame
    test: pd.DataFrame
    target: str
    positive: str
    protect: list[str]
    minority: tuple[str, str]
    """The column and value of the group whose recall is watched."""

    def score_predictions(self, said: np.ndarray) -> dict[str, float]:
        truth = self.test[self.target].to_numpy()
        positive = truth == self.positive
        watched = (self.test[self.minority[0]] == self.minority[1]).to_numpy(bool, na_value=False)
        return {
            "accuracy": (said == truth).mean(),
            "recall": (said == truth)[positive].mean(),
            "minority recall": (said == truth)[positive & watched].mean(),
        }

    def score(self, synthetic: pd.DataFrame) -> dict[str, float]:
        said = yardstick.predictions(synthetic, self.test, self.train, self.target)
        return {
            "pair distance": yardstick.pair_distance(self.train, synthetic),
            **self.score_predictions(said),
            "worst size error": yardstick.worst_size_error(self.train, synthetic, self.protect),
            "worst share gap": yardstick.worst_share_gap(
                self.train, synthetic, [self.target, self.minority[0]]
            ),
        }


def adult() -> Case:
    files = [ADULT / "adult.data.gz", ADULT / "adult.test.gz"]
    loaded = load_tables(files, schema=Schema.load(ADULT / "schema.json"))
    train, test = (to_frame(loaded.schema, table.values) for table in loaded.tables)
    return Case(
        "Adult", loaded.schema, train, test, "income", ">50K", ["sex", "race"], ("sex", "Female")
    )


def published(options: argparse.Namespace) -> list[Case]:
    """Read Bank Marketing and Diabetes 130 from --data-dir, setting a quarter of each aside."""
    if options.data_dir is None:
        print("Bank Marketing and Diabetes 130 are left out: give --data-dir.\n")
        return []
    bank = _split(options.data_dir / "bank-marketing" / "bank-additional-full.csv.gz")
    cases = [Case("Bank", *bank, "y", "yes", ["marital", "education"], ("marital", "divorced"))]
    if not options.quick:
        stays = _split(options.data_dir / "diabetes-130" / "diabetic_data.csv.gz")
        watched = ("race", "AfricanAmerican")
        cases.append(Case("Diabetes", *stays, "readmitted", ">30", ["gender", "race"], watched))
    return cases


def _split(path: Path) -> tuple[Schema, pd.DataFrame, pd.DataFrame]:
    loaded = load_tables([path])
    table = to_frame(loaded.schema, loaded.tables[0].values)
    test = table.sample(frac=0.25, random_state=0)
    return loaded.schema, table.drop(test.index), test
