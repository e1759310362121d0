"""How often `sherwood estimate`'s intervals hold the truth, and how wide they are."""

import argparse
import time
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from benchmarks.cases import adult, published
from benchmarks.census import Census
from benchmarks.fitting import fitted, rows_of
from benchmarks.tables import print_table
from sherwood import Schema, analyses
from sherwood.analyses.figures import Z_95
from sherwood.arrays import Values
from sherwood.intake import load_tables
from sherwood.privacy.noise import SeededNoise
from sherwood.synthesis.estimates import estimate

EPSILONS = (0.3, 1, 10)
_CLEAR = 3.3
_ASKED = {
    "Census": (
        ("RAC1P",),
        ["median(PINCP) by SEX", "mean(PINCP) by RAC1P", "log(PINCP) ~ SEX + RAC1P + AGEP"],
        ["mean(AGEP) by RAC1P", "median(PINCP) by RAC1P", "share(OWN_RENT=1) by RAC1P", "EDU"],
        ["mean(PINCP)", "median(POVPIP)", "mean(PINCP) by EDU", "mean(AGEP) by MSP", "SEX,DVET"],
    ),
    "Adult": (
        ("sex", "race"),
        ["share(income='>50K') by race", "mean(hours-per-week) by sex,race", "income ~ sex + age"],
        ["mean(age) by race", "median(age) by sex,race", "mean(capital-gain) by sex", "education"],
        ["mean(capital-gain)", "share(income='>50K') by occupation", "age ~ marital-status"],
    ),
    "Bank": (
        ("marital",),
        ["share(y=yes) by job", "median(duration) by education", "y ~ marital + age"],
        ["mean(age) by marital", "share(y=yes) by marital", "quantile(duration, 0.9) by marital"],
        ["mean(duration)", "month", "mean(age) by job", "mean(campaign) by month"],
    ),
    "Diabetes": (
        ("race",),
        ["mean(time_in_hospital) by race,gender", "time_in_hospital ~ race + number_diagnoses"],
        ["share(readmitted='<30') by race", "median(num_medications) by race", "race"],
        ["mean(number_inpatient)", "mean(num_medications) by age", "insulin,change"],
    ),
}
"""For each table: the protected columns, the kept analyses, and two lists of others."""


@dataclass(frozen=True)
class Population:
    name: str
    schema: Schema
    values: Values


def coverage(options: argparse.Namespace) -> None:
    """Release tables drawn with replacement from real ones, whose own figures are the truth."""
    figures = pd.concat(
        trial(population, epsilon, seed)
        for population in populations(options)
        for epsilon in EPSILONS
        for seed in range(options.repeats)
    )
    for by in ("epsilon", "table"):
        rows = [{by: key, **scores(own)} for key, own in figures.groupby(by, sort=False)]
        print_table(f"Intervals, by {by}", [*rows, {by: "all", **scores(figures)}])
    census = figures.query(
        "table == 'Census' and epsilon == 1 and analysis == 'median(PINCP) by SEX'"
    )
    medians = census.pivot_table(["truth", "in rows"], "seed", "term")
    if len(medians):
        ratios = {name: medians[name]["2"] / medians[name]["1"] for name in ("truth", "in rows")}
        print_table("Women's median income over men's", pd.DataFrame(ratios).to_dict("records"))


def populations(options: argparse.Namespace) -> Iterator[Population]:
    if options.data_dir is not None:
        census = Census(options.data_dir)
        yield Population("Census", census.schema, census.values())
    for case in [adult(), *published(options)]:
        values = load_tables([case.train], schema=case.schema).tables[0].values
        yield Population(case.name, case.schema, values)


def trial(population: Population, epsilon: float, seed: int) -> pd.DataFrame:
    protect, kept, *others = _ASKED[population.name]
    schema, whole, rng = population.schema, population.values, np.random.default_rng(seed)
    table = np.asfortranarray(whole[rng.integers(len(whole), size=len(whole))])
    settings = {"keep": tuple(kept), "protect": (protect,)}
    released, fit_seconds = fitted(schema, table, epsilon, SeededNoise(seed), **settings)
    texts, started = [*kept, *others[0], *others[1]], time.process_time()
    found = estimate(released, texts, ())
    seconds, made, truths = time.process_time() - started, rows_of(released, seed), []
    for text in texts:
        analysis, shown = (
            analyses.parse(text, schema),
            set(found["term"][found["analysis"] == text]),
        )
        missing = [at for at, term in enumerate(analysis.terms) if term not in shown]
        reference = missing[0] - len(analysis.terms) // 2 if missing else None
        true, own = (analysis.figures(each, reference=reference) for each in (whole, made))
        columns = {"truth": true.estimate, "rows": true.rows, "in rows": own.estimate}
        columns["clear"] = analysis.contrasts & (np.abs(true.estimate) > _CLEAR * true.error)
        truths.append(pd.DataFrame({"analysis": text, "term": analysis.terms, **columns}))
    figures = found.merge(pd.concat(truths)).dropna(subset="truth")
    about = {"table": population.name, "epsilon": epsilon, "seed": seed}
    times = {"fit": fit_seconds, "seconds": seconds}
    return figures.assign(**about, **times, kept=figures["analysis"].isin(kept))


def scores(figures: pd.DataFrame) -> dict[str, float]:
    given = figures.dropna(subset="low")
    given = given.assign(
        held=given["truth"].between(given["low"] - 1e-9, given["high"] + 1e-9),
        width=given["high"] - given["low"],
        squared=(given["estimate"] - given["truth"]) ** 2,
    )
    kept, clear = given[given["kept"]], given[given["clear"]]
    each = kept.groupby(["table", "epsilon", "analysis", "term"])
    needed = 2 * Z_95 * np.sqrt(each["squared"].mean())
    wrong = np.where(clear["truth"] > 0, clear["high"] < 0, clear["low"] > 0)
    return {
        "kept": kept["held"].mean(),
        "kept, 100 to 500 rows": kept["held"][kept["rows"].between(100, 500)].mean(),
        "others": given["held"][~given["kept"]].mean(),
        "others given": figures["low"][~figures["kept"]].notna().mean(),
        "width over need": (each["width"].median() / needed)[needed > 0].median(),
        "wrong sign": wrong.mean(),
        "fit (CPU s)": figures["fit"].median(),
        "estimates (CPU s)": figures["seconds"].median(),
    }
