"""The one fit with seeded noise, so that a test of its quality cannot fail by chance."""

import warnings

from sherwood.api.model import Model
from sherwood.intake import read_private
from sherwood.privacy.budget import Budget
from sherwood.privacy.ledger import Ledger
from sherwood.privacy.noise import SeededNoise
from sherwood.synthesis.fit import fit
from sherwood.synthesis.settings import FitSettings
from sherwood.tables.options import ReadOptions


def seeded(table, schema, seed=0, *, epsilon=1, **asked):
    settings = FitSettings(budget=Budget(epsilon, 1e-5), **asked)
    rows = read_private(table, schema=schema, options=ReadOptions(), person=settings.person)
    with warnings.catch_warnings(action="ignore"):
        return fit(rows, settings, Ledger(settings.budget), SeededNoise(seed))


def seeded_rows(table, schema, seed=0, **asked):
    released = seeded(table, schema, seed, **asked)
    return released, Model(released).sample(seed=seed)
