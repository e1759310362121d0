"""A made-up table whose rows obey one rule of each kind."""

import numpy as np
import pandas as pd

import sherwood

RULES = [
    "(age < 15) = (job IS NULL)",
    "sex = 'F' OR diagnosis NOT IN ('650', '651')",
    "closed >= opened",
    "total = net + tax",
]


def _field(name, type, **constraints):
    return {"name": name, "type": type, "constraints": {"required": True, **constraints}}


FIELDS = [
    _field("sex", "string", enum=["F", "M"]),
    _field("age", "integer", minimum=0, maximum=100),
    _field("job", "string", enum=["farm", "office"], required=False),
    _field("diagnosis", "string", enum=["250", "410", "650", "651"]),
    _field("opened", "date", minimum="2020-01-01", maximum="2021-12-31"),
    _field("closed", "date", minimum="2020-01-01", maximum="2021-12-31"),
    _field("net", "integer", minimum=0, maximum=5000),
    _field("tax", "integer", minimum=0, maximum=1000),
    _field("total", "integer", minimum=0, maximum=6000),
]


def schema(rules=RULES):
    return sherwood.Schema.from_dict({"fields": FIELDS, "sherwood": {"rules": list(rules)}})


def ward(rows=4000, seed=0):
    rng = np.random.default_rng(seed)
    sex, age = rng.choice(["F", "M"], rows), rng.integers(0, 91, rows)
    diagnosis = rng.choice(["250", "410", "650", "651"], rows, p=[0.4, 0.3, 0.2, 0.1])
    opened = pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(0, 700, rows), "D")
    net, tax = rng.integers(100, 3000, rows), rng.integers(0, 500, rows)
    return pd.DataFrame(
        {
            "sex": sex,
            "age": age,
            "job": np.where(age < 15, None, rng.choice(["farm", "office"], rows)),
            "diagnosis": np.where((sex == "M") & (diagnosis > "6"), "250", diagnosis),
            "opened": opened,
            "closed": opened + pd.to_timedelta(rng.integers(1, 15, rows), "D"),
            "net": net,
            "tax": tax,
            "total": net + tax,
        }
    )


def breaking(table):
    """Count the rows that break each rule, with pandas alone."""
    return [
        int(((table["age"] < 15) != table["job"].isna()).sum()),
        int(((table["sex"] == "M") & table["diagnosis"].isin(["650", "651"])).sum()),
        int((table["closed"] < table["opened"]).sum()),
        int((table["total"] != table["net"] + table["tax"]).sum()),
    ]


def ward_fit(table=None, **changes):
    settings = {"epsilon": 3, "schema": schema(), "progress": False}
    return sherwood.fit(ward() if table is None else table, **settings | changes)
