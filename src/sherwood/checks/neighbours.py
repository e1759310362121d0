"""The worst case: a dull table, and the same table with one person unlike anyone in it."""

import math
from dataclasses import dataclass
from pathlib import Path

from sherwood.privacy.budget import Budget
from sherwood.privacy.ledger import Ledger
from sherwood.privacy.noise import NoiseSource
from sherwood.schema.columns import Categorical
from sherwood.schema.schema import Schema
from sherwood.synthesis.model_file import Released
from sherwood.synthesis.release import release
from sherwood.synthesis.settings import FitSettings
from sherwood.tables.options import ReadOptions

OUTSIDER = {"ward": "burns", "outcome": "died", "town": "Nowhere", "weight": "987.65"}
"""The first two columns are declared. The other two must be discovered, and could give her away."""

EXTRA_ROWS = {
    "the outsider": ",".join(OUTSIDER.values()),
    "an ordinary row": "heart,home,Ayr,70",
    "a row of infinite and blank cells": "burns,home,,inf",
    "a row that breaks the schema": "roof,home,12,heavy",
}

_SCHEMA = Schema(
    (
        Categorical(name="ward", categories=("heart", "lung", "burns")),
        Categorical(name="outcome", categories=("home", "care", "died")),
    )
)
_ROWS_AT_EPSILON_1 = 3000
_FEWEST_ROWS = 300


@dataclass(frozen=True)
class Subject:
    """The release under test."""

    generator: str
    protected: bool
    budget: Budget

    def release(self, table: Path, ledger: Ledger, noise: NoiseSource) -> Released:
        settings = FitSettings(
            budget=self.budget,
            generator=self.generator,
            target="outcome" if self.protected else None,
            protect=(("ward",),) if self.protected else (),
        )
        return release(
            table, settings, ledger, noise, schema=_SCHEMA, reading=ReadOptions(header=True)
        )

    def write_table(self, path: Path, extra_row: str | None = None) -> Path:
        """Write enough rows for discovery to succeed at this budget."""
        count = max(_FEWEST_ROWS, math.ceil(_ROWS_AT_EPSILON_1 / self.budget.epsilon))
        # Blanks make discovery allow gaps. Otherwise the outsider's row would be left out.
        dull = ("heart,home,Ayr,{}", "lung,care,Bath,{}", "heart,home,,{}", "lung,home,Ayr,")
        rows = [",".join(OUTSIDER)]
        rows += [dull[index % len(dull)].format(64 + index % 31) for index in range(count)]
        path.write_text("\n".join([*rows, *filter(None, [extra_row]), ""]), encoding="utf-8")
        return path
