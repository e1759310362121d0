"""What declared rules do to a release's rows, and to the time that sampling takes."""

import argparse
import time
from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pandas as pd

from benchmarks.census import Census
from benchmarks.fitting import fitted, rows_of
from benchmarks.tables import mean_of, print_table
from sherwood import Schema
from sherwood.arrays import Values
from sherwood.intake import load_tables, to_frame
from sherwood.privacy.noise import SecretNoise
from sherwood.schema.columns import Categorical
from sherwood.schema.hierarchy import Hierarchy

_ROWS_TIMED = 200_000
_PREGNANCY = (630, 679)
_DIED = ("11", "19", "20")


def rules(options: argparse.Namespace) -> None:
    """Release the census task and Diabetes 130 at epsilon 1, without and with their rules."""
    if options.data_dir is None:
        print("The rules are left out: give --data-dir.\n")
        return
    plain, ruled = Census(options.data_dir), Census(options.data_dir, rules=True)
    schemas = {"none": plain.schema, "declared": ruled.schema}
    _compare("The census task", schemas, plain.values(), plain.score, options.repeats)

    loaded = load_tables([options.data_dir / "diabetes-130" / "diabetic_data.csv.gz"])
    schema, declared = loaded.schema, replace(loaded.schema, rules=_hospital_rules(loaded.schema))
    diagnosis = schema.columns[schema.position("diag_1")]
    kin = declared.with_fields([replace(diagnosis, hierarchy=Hierarchy(prefixes=(1, 2)))])
    schemas = {"none": schema, "declared": declared, "declared, with prefixes": kin}

    def score(values: Values) -> dict[str, float]:
        table = to_frame(schema, values)
        pregnant = _is_pregnancy(table["diag_1"])
        died = table["discharge_disposition_id"].astype("str").isin(_DIED)
        return {
            "pregnancy diagnoses": pregnant.sum(),
            "of men": (pregnant & (table["gender"] == "Male")).sum(),
            "readmitted after death": (died & (table["readmitted"] != "NO")).sum(),
        }

    _compare("Diabetes 130", schemas, loaded.tables[0].values, score, options.repeats)


def _is_pregnancy(codes: pd.Series) -> pd.Series:
    return np.floor(pd.to_numeric(codes.astype("str"), errors="coerce")).between(*_PREGNANCY)


def _hospital_rules(schema: Schema) -> tuple[str, ...]:
    diagnosis = schema.columns[schema.position("diag_1")]
    assert isinstance(diagnosis, Categorical)
    codes = pd.Series(diagnosis.categories)
    pregnancy = ", ".join(map(repr, codes[_is_pregnancy(codes)]))
    return (
        f"gender <> 'Male' OR diag_1 NOT IN ({pregnancy})",
        f"readmitted = 'NO' OR discharge_disposition_id NOT IN ({', '.join(_DIED)})",
    )


def _compare(
    title: str,
    schemas: dict[str, Schema],
    real: Values,
    score: Callable[[Values], dict[str, float]],
    repeats: int,
) -> None:
    def trial(schema: Schema, seed: int) -> dict[str, float]:
        released, seconds = fitted(schema, real, 1, SecretNoise())
        made, started = rows_of(released, seed), time.process_time()
        rows_of(released, seed, _ROWS_TIMED)
        times = {"fit (CPU s)": seconds, "200,000 rows (CPU s)": time.process_time() - started}
        return score(made) | times

    rows = [
        {"rules": name, **mean_of([trial(schema, seed) for seed in range(repeats)])}
        for name, schema in schemas.items()
    ]
    print_table(title, [{"rules": "real rows", **score(real)}, *rows])
