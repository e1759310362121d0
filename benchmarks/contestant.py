"""Fit one tool to Adult at epsilon 1. Runs in that tool's own environment.

Usage: contestant.py TOOL METHOD FOLDER. FOLDER holds train.csv and test.csv, and receives
output.csv and seconds.txt. Every tool is given the bounds and categories as public.
"""

import sys
import time
from collections.abc import Callable
from importlib import import_module
from pathlib import Path

import numpy as np
import pandas as pd

EPSILON, DELTA, BINS = 1.0, 1e-5, 10
Fit = Callable[[], Callable[[], pd.DataFrame]]
"""The timed step. It returns the step that makes the output."""


def sherwood(method: str, train: pd.DataFrame, folder: Path) -> Fit:
    from sherwood import fit
    from sherwood.generators.registry import make_generator

    # Every tool's imports are done before the clock starts. Compiling is timed.
    make_generator(method)
    if method in ("mst", "aim"):
        import_module("sherwood.models.estimation")

    def run() -> Callable[[], pd.DataFrame]:
        schema = folder / "schema.json"
        model = fit(train, epsilon=EPSILON, delta=DELTA, generator=method, schema=schema)
        return lambda: model.sample(len(train))

    return run


def dpmm(method: str, train: pd.DataFrame, folder: Path) -> Fit:
    from dpmm import pipelines

    numeric = train.select_dtypes("number")
    table = train.astype({name: "category" for name in train if name not in numeric})
    domain = {
        name: {"lower": int(column.min()), "upper": int(column.max())}
        if name in numeric
        else {"categories": list(column.cat.categories)}
        for name, column in table.items()
    }

    def run() -> Callable[[], pd.DataFrame]:
        kind = getattr(pipelines, f"{method}Pipeline")
        pipeline = kind(epsilon=0.9 * EPSILON, proc_epsilon=0.1 * EPSILON, delta=DELTA)
        pipeline.fit(table, domain)
        return lambda: pipeline.generate(len(train))

    return run


def smartnoise(method: str, train: pd.DataFrame, folder: Path) -> Fit:
    from snsynth import Synthesizer

    numeric = train.select_dtypes("number")
    low, width = numeric.min(), (numeric.max() - numeric.min()) / BINS
    table = train.assign(**((numeric - low) // width).clip(0, BINS - 1).astype(int))

    def run() -> Callable[[], pd.DataFrame]:
        synthesizer = Synthesizer.create(method, epsilon=EPSILON)
        synthesizer.fit(table, categorical_columns=list(table), preprocessor_eps=0.0)

        def sample() -> pd.DataFrame:
            made = synthesizer.sample(len(train))
            inside = np.random.default_rng().random(numeric.shape)
            return made.assign(**(low + (made[list(numeric)].astype(float) + inside) * width))

        return sample

    return run


def datasynthesizer(method: str, train: pd.DataFrame, folder: Path) -> Fit:
    from DataSynthesizer.DataDescriber import DataDescriber
    from DataSynthesizer.DataGenerator import DataGenerator

    def run() -> Callable[[], pd.DataFrame]:
        describer = DataDescriber(category_threshold=50)
        describer.describe_dataset_in_correlated_attribute_mode(
            str(folder / "train.csv"), k=2, epsilon=EPSILON, seed=int(time.time())
        )
        describer.save_dataset_description_to_file(folder / "description.json")

        def sample() -> pd.DataFrame:
            generator = DataGenerator()
            generator.generate_dataset_in_correlated_attribute_mode(
                len(train), folder / "description.json"
            )
            return generator.synthetic_dataset

        return sample

    return run


def diffprivlib(method: str, train: pd.DataFrame, folder: Path) -> Fit:
    from diffprivlib.models import LogisticRegression
    from sklearn.preprocessing import OneHotEncoder
    from yardstick import binned

    like, test = train.drop(columns="income"), pd.read_csv(folder / "test.csv")
    encoder = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
    features = encoder.fit_transform(binned(train, like))

    def run() -> Callable[[], pd.DataFrame]:
        classifier = LogisticRegression(epsilon=EPSILON, data_norm=like.shape[1] ** 0.5)
        classifier.fit(features, train["income"].to_numpy())
        said = classifier.predict(encoder.transform(binned(test, like)))
        return lambda: pd.DataFrame({"prediction": said})

    return run


def main(tool: str, method: str, folder: Path) -> None:
    tools = {
        each.__name__: each for each in (sherwood, dpmm, smartnoise, datasynthesizer, diffprivlib)
    }
    fit = tools[tool](method, pd.read_csv(folder / "train.csv"), folder)
    (folder / "started.txt").write_text(str(time.time()))
    started = time.perf_counter()
    make_output = fit()
    (folder / "seconds.txt").write_text(str(time.perf_counter() - started))
    make_output().to_csv(folder / "output.csv", index=False)


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2], Path(sys.argv[3]))
