"""A made-up survey with a long tail, gaps, a small group and real differences between groups."""

import numpy as np
import pandas as pd

from sherwood.schema.columns import Categorical, Numeric
from sherwood.schema.schema import Schema

SCHEMA = Schema(
    (
        Categorical(name="sex", categories=("Female", "Male")),
        Categorical(name="race", categories=("White", "Black", "Other", "Nobody")),
        Numeric(name="age", minimum=18, maximum=90),
        Numeric(name="income", minimum=-1000, maximum=1_000_000, missing=("N",)),
        Categorical(name="ill", categories=("no", "yes"), missing=("?",)),
        Categorical(name="age band", categories=("[0-50)", "[50-100)", "it's <90")),
    )
)


def survey(rows=3000, seed=0):
    """Return its `Values`."""
    rng = np.random.default_rng(seed)
    sex = rng.choice(2, rows, p=[0.45, 0.55])
    race = rng.choice(3, rows, p=[0.8, 0.15, 0.05])
    age = rng.integers(18, 91, rows)
    log_income = 9.5 + 0.5 * sex - 0.4 * (race == 1) + 0.01 * age + rng.normal(0, 0.8, rows)
    income = np.minimum(np.round(np.exp(log_income)), 1_000_000) * (rng.random(rows) > 0.05)
    income[rng.random(rows) < 0.05] = np.nan
    ill = ((age - 70) / 20 + 0.6 * (race == 1) + rng.logistic(size=rows) > 0).astype(float)
    ill[rng.random(rows) < 0.03] = np.nan
    return np.asfortranarray(np.column_stack([sex, race, age, income, ill, age >= 50]))


def as_frame(values):
    table = pd.DataFrame(values, columns=SCHEMA.names)
    for column in SCHEMA.columns:
        if isinstance(column, Categorical):
            codes = table[column.name].fillna(-1).astype(int)
            table[column.name] = pd.Categorical.from_codes(codes, column.categories)
    return table
