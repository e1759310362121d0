"""Faults that other implementations have shipped, each planted in Sherwood by a patch."""

from dataclasses import replace

import pandas as pd

from sherwood.checks import game
from sherwood.errors import InputError
from sherwood.privacy.costs import Pure
from sherwood.privacy.ledger import Ledger
from sherwood.privacy.noise import NoiseSource, SeededNoise
from sherwood.privacy.scores import Scorer
from sherwood.synthesis import release


def wrap(patch, owner, name, wrapper):
    original = getattr(owner, name)
    patch.setattr(owner, name, lambda *args, **kwargs: wrapper(original, *args, **kwargs))


def noise_sized_for_probabilities(patch):
    wrap(patch, NoiseSource, "_run", lambda run, self, name, x, b: run(self, name, x, b / 3000))


def noise_sized_for_the_wrong_neighbours(patch):
    wrap(patch, NoiseSource, "_run", lambda run, self, name, x, b: run(self, name, x, b / 2))


def categories_from_the_rows(patch):
    def load(original, source, *, schema, **settings):
        towns = tuple(sorted(set(pd.read_csv(source)["town"].dropna())))
        town = replace(schema.fields[0], name="town", categories=towns)
        return original(source, schema=replace(schema, fields=(*schema.fields, town)), **settings)

    wrap(patch, release, "read_private", load)


def true_row_count_stored(patch):
    def fit(original, table, *args, **kwargs):
        return replace(original(table, *args, **kwargs), rows=len(table))

    wrap(patch, release, "fit", fit)


def default_seed(patch):
    patch.setattr(game, "SecretNoise", lambda: SeededNoise(0))


def score_above_its_sensitivity(patch):
    wrap(patch, Scorer, "score", lambda score, *args: 20 * score(*args))


def best_of_many_runs(patch):
    def fit(original, table, settings, ledger, *args, **kwargs):
        ledger.charge("Fit", Pure(1e-3), ledger.left)
        tries = [
            original(table, settings, Ledger(ledger.budget), *args, **kwargs) for _ in range(3)
        ]
        return min(tries, key=lambda fitted: abs(fitted.rows - len(table)))

    wrap(patch, release, "fit", fit)


def spending_past_the_budget(patch):
    def charge(original, self, *args):
        self.left += 0.001
        return original(self, *args)

    wrap(patch, Ledger, "charge", charge)


def infinity_changes_control_flow(patch):
    def load(original, source, **settings):
        if ",inf" in source.read_text():
            raise InputError("Cannot bin an infinite value.")
        return original(source, **settings)

    wrap(patch, release, "read_private", load)
