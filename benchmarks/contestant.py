"""Fit one tool at epsilon 1, on one core. Runs in that tool's own environment.

Usage: contestant.py TOOL METHOD FOLDER. FOLDER holds train.csv, schema.json and domain.json, and
receives output.csv and seconds.txt. Every tool is given the bounds and categories as public.
"""

import json
import os
import sys
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd

EPSILON, DELTA, BINS = 1.0, 1e-5, 10
BEST_RHO = 0.03056
Fit = Callable[[], Callable[[], pd.DataFrame]]
"""The timed step. It returns the step that makes the output."""


class Task:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.domain = json.loads((folder / "domain.json").read_text())
        self.numbers = {name: own for name, own in self.domain.items() if "lower" in own}
        self.train = self.read("train.csv")

    def read(self, name: str) -> pd.DataFrame:
        texts = {column: object for column in self.domain if column not in self.numbers}
        return pd.read_csv(self.folder / name, dtype=texts, keep_default_na=False, na_values="")

    def binned(self) -> pd.DataFrame:
        """For tools that need public bins: equal ones, and one more for gaps."""
        table = self.train.copy()
        for name, own in self.numbers.items():
            part = (table[name] - own["lower"]) / (own["upper"] - own["lower"])
            table[name] = np.floor(BINS * part).clip(0, BINS - 1).fillna(BINS).astype(int)
        return table

    def unbinned(self, table: pd.DataFrame) -> pd.DataFrame:
        for name, own in self.numbers.items():
            bins = table[name].astype(float)
            part = (bins.where(bins < BINS) + np.random.default_rng().random(len(bins))) / BINS
            table[name] = own["lower"] + part * (own["upper"] - own["lower"])
        return table


def sherwood(method: str, task: Task) -> Fit:
    from sherwood import fit
    from sherwood.generators.registry import make_generator

    generator, _, protect = method.partition(" --protect ")
    # Every tool's imports are done before the clock starts. Compiling is timed.
    make_generator(generator)
    table, schema = task.train.replace("?", None), task.folder / "schema.json"

    def run() -> Callable[[], pd.DataFrame]:
        settings = {"generator": generator, "schema": schema, "protect": protect or ()}
        model = fit(table, epsilon=EPSILON, delta=DELTA, **settings)
        return lambda: model.sample(len(table))

    return run


def opendp(method: str, task: Task) -> Fit:
    import opendp.prelude as dp
    import polars as pl

    dp.enable_features("contrib")
    table = pl.DataFrame(task.binned().astype(str).to_dict("list"))
    keys = {
        name: own.get("categories") or [str(each) for each in range(BINS + own["gaps"])]
        for name, own in task.domain.items()
    }

    def run() -> Callable[[], pd.DataFrame]:
        context = dp.Context.compositor(
            data=table.lazy(),
            privacy_unit=dp.unit_of(contributions=1),
            privacy_loss=dp.loss_of(rho=BEST_RHO),
            split_evenly_over=1,
        )
        query = context.query().contingency_table(keys=keys, algorithm=getattr(dp.mbi, method)())
        released = query.release()
        return lambda: task.unbinned(
            pd.DataFrame(released.synthesize(len(table)).to_dict(as_series=False))
        )

    return run


def dpmm(method: str, task: Task) -> Fit:
    from dpmm import pipelines

    table = task.train.astype({n: "category" for n in task.domain if n not in task.numbers})
    domain = {n: {k: v for k, v in own.items() if k != "gaps"} for n, own in task.domain.items()}

    def run() -> Callable[[], pd.DataFrame]:
        kind = getattr(pipelines, f"{method}Pipeline")
        pipeline = kind(epsilon=0.9 * EPSILON, proc_epsilon=0.1 * EPSILON, delta=DELTA)
        pipeline.fit(table, domain)
        return lambda: pipeline.generate(len(table))

    return run


def smartnoise(method: str, task: Task) -> Fit:
    from snsynth import Synthesizer

    table = task.binned()

    def run() -> Callable[[], pd.DataFrame]:
        synthesizer = Synthesizer.create(method, epsilon=EPSILON)
        synthesizer.fit(table, categorical_columns=list(table), preprocessor_eps=0.0)
        return lambda: task.unbinned(synthesizer.sample(len(table)))

    return run


def datasynthesizer(method: str, task: Task) -> Fit:
    from DataSynthesizer.DataDescriber import DataDescriber
    from DataSynthesizer.DataGenerator import DataGenerator

    folder = task.folder

    def run() -> Callable[[], pd.DataFrame]:
        describer = DataDescriber(category_threshold=50)
        describer.describe_dataset_in_correlated_attribute_mode(
            str(folder / "train.csv"), k=2, epsilon=EPSILON, seed=int(time.time())
        )
        describer.save_dataset_description_to_file(folder / "description.json")

        def sample() -> pd.DataFrame:
            generator = DataGenerator()
            generator.generate_dataset_in_correlated_attribute_mode(
                len(task.train), folder / "description.json"
            )
            return generator.synthetic_dataset

        return sample

    return run


def diffprivlib(method: str, task: Task) -> Fit:
    from diffprivlib.models import LogisticRegression
    from sklearn.preprocessing import OneHotEncoder
    from yardstick import binned

    train, test = task.train, task.read("test.csv")
    like = train.drop(columns="income")
    encoder = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
    features = encoder.fit_transform(binned(train, like))

    def run() -> Callable[[], pd.DataFrame]:
        classifier = LogisticRegression(epsilon=EPSILON, data_norm=like.shape[1] ** 0.5)
        classifier.fit(features, train["income"].to_numpy())
        said = classifier.predict(encoder.transform(binned(test, like)))
        return lambda: pd.DataFrame({"prediction": said})

    return run


def main(tool: str, method: str, folder: Path) -> None:
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    tools = (sherwood, opendp, dpmm, smartnoise, datasynthesizer, diffprivlib)
    fit = {each.__name__: each for each in tools}[tool](method, Task(folder))
    started = sum(os.times()[:4])
    (folder / "started.txt").write_text(str(started))
    make_output = fit()
    (folder / "seconds.txt").write_text(str(sum(os.times()[:4]) - started))
    make_output().to_csv(folder / "output.csv", index=False)


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2], Path(sys.argv[3]))
