"""With nothing declared, clear zeros are kept, and a rare combination is not taken for one."""

import numpy as np
import pandas as pd
import pytest
from support.releases import seeded_rows

import sherwood

LEVELS = [str(at) for at in range(8)]
SCHEMA = sherwood.Schema.from_dict(
    {
        "fields": [
            {"name": name, "type": "string", "constraints": {"enum": LEVELS, "required": True}}
            for name in ("level", "twin", "other")
        ]
    }
)


def twins(planted=0):
    """`level` fixes `twin`, but for some rows that have 0 and 1."""
    level, other = np.random.default_rng(0).choice(LEVELS, (2, 8000))
    table = pd.DataFrame({"level": level, "twin": level, "other": other})
    table.loc[: planted - 1, ["level", "twin"]] = "0", "1"
    return table


def odd_ones(made):
    return ((made["level"] == "0") & (made["twin"] == "1")).sum()


@pytest.mark.parametrize("generator", ["aim", "mst"])
def test_a_column_that_another_fixes_stays_fixed(generator):
    made = [seeded_rows(twins(), SCHEMA, seed, generator=generator)[1] for seed in range(5)]
    assert np.median([(each["level"] != each["twin"]).mean() for each in made]) < 0.003


def test_a_combination_of_the_stated_size_survives():
    stated = seeded_rows(twins(), SCHEMA, 0)[0]
    size = round(stated.model.estimate.losable)
    assert 10 < size < 150
    assert f"fewer than about {size} " in " ".join(stated.statement.split())
    kept = [odd_ones(seeded_rows(twins(size), SCHEMA, seed)[1]) for seed in range(10)]
    assert min(kept) > size / 3


def test_a_protected_group_gets_no_learnt_zero():
    fits = [seeded_rows(twins(12), SCHEMA, seed, protect=(("level",),)) for seed in range(10)]
    assert np.mean([odd_ones(made) for _, made in fits]) == pytest.approx(12, abs=6)
