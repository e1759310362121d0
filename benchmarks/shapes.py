"""How well a release keeps its numbers, dates and rare codes, given a codebook's bounds alone."""

import argparse
import time
import warnings
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.stats import ks_2samp

import sherwood
from benchmarks.cases import adult
from benchmarks.census import Census
from benchmarks.tables import mean_of, print_table
from sherwood.intake import load_tables, to_frame
from sherwood.metrics.detection import Detection
from sherwood.schema.columns import Numeric
from sherwood.schema.hierarchy import Hierarchy

Figures = dict[str, float]

_RETAIL = [
    ("Quantity", "integer", -100_000, 100_000),
    ("UnitPrice", "number", -50_000, 50_000),
    ("InvoiceDate", "datetime", "2010-12-01 00:00:00", "2011-12-31 23:59:59"),
]


@dataclass(frozen=True)
class Task:
    name: str
    real: pd.DataFrame
    schema: sherwood.Schema | None
    figures: Callable[[pd.DataFrame], Figures]


def numbers(options: argparse.Namespace) -> None:
    """Release each table at epsilon 1 with equal bins and with learnt ones, and at epsilon 10."""
    makers: list[Callable[[], Task]] = [adult_task, lambda: adult_task(hints=False)]
    if folder := options.data_dir:
        makers += [lambda: census_task(folder), lambda: retail_task(folder)]
        makers += [lambda: bank_task(folder), lambda: replace(bank_task(folder), schema=None)]
    else:
        print("All but Adult are left out: give --data-dir.\n")
    for make in makers:
        task = make()
        if options.only and task.name not in options.only:
            continue
        runs = [("equal", "aim:bins=20", 1), ("learnt", "aim", 1), ("learnt", "aim", 10)]
        rows = [
            {"bins": bins, "epsilon": epsilon, **_mean(task, generator, epsilon, options.repeats)}
            for bins, generator, epsilon in runs
        ]
        print_table(task.name + ("" if task.schema else ", with no schema"), rows)


def codes(options: argparse.Namespace) -> None:
    """Count the rows that rare families of diagnoses get in Diabetes 130, at epsilon 1."""
    if options.data_dir is None:
        print("Diabetes 130 is left out: give --data-dir.\n")
        return
    tasks = [diabetes_task(options.data_dir, hierarchy) for hierarchy in (False, True)]
    rows = [{"source": "real rows", **tasks[0].figures(tasks[0].real)}]
    rows += [{"source": task.name, **_mean(task, "aim", 1, options.repeats)} for task in tasks]
    print_table("Diabetes 130: first diagnoses", rows)


def adult_task(hints: bool = True) -> Task:
    case = adult()
    schema = case.schema if hints else _bounds_alone(case.schema)

    def figures(made: pd.DataFrame) -> Figures:
        scores = case.score(made)
        return {
            **_shapes(schema, case.train, made),
            "hours in fives": (made["hours-per-week"] % 5 == 0).mean(),
            "mean gain": _excess(case.train, made, "capital-gain", "mean"),
            **{name: scores[name] for name in ("accuracy", "minority recall", "worst size error")},
        }

    return Task("Adult" if hints else "Adult, with bounds alone", case.train, schema, figures)


def census_task(folder: Path) -> Task:
    census = Census(folder)
    schema = census.schema
    real = to_frame(schema, census.values())

    def figures(made: pd.DataFrame) -> Figures:
        incomes = made["PINCP"].dropna()
        return {
            **_shapes(schema, real, made),
            "mean income": _excess(real, made, "PINCP", "mean"),
            "median income": _excess(real, made, "PINCP", "median"),
            "incomes of 0": (incomes == 0).mean(),
            "negative incomes": (incomes < 0).mean(),
        }

    return Task("The census task", real, schema, figures)


def retail_task(folder: Path) -> Task:
    path = folder / "online-retail" / "online_retail.csv.gz"
    real = pd.read_csv(path, usecols=[*(each[0] for each in _RETAIL), "Country"])
    fields: list[dict[str, object]] = [
        {
            "name": name,
            "type": type,
            "constraints": {"required": True, "minimum": low, "maximum": high},
            "sherwood": {"decimals": 2} if type == "number" else {},
        }
        for name, type, low, high in _RETAIL
    ]
    countries = {"required": True, "enum": sorted(set(real["Country"]))}
    fields.append({"name": "Country", "type": "string", "constraints": countries})
    # A loaded schema has the file's order of columns.
    loaded = load_tables([real], schema=sherwood.Schema.from_dict({"fields": fields}))
    schema, real = loaded.schema, to_frame(loaded.schema, loaded.tables[0].values)

    def figures(made: pd.DataFrame) -> Figures:
        sold = made["InvoiceDate"].dt
        return {
            **_shapes(schema, real, made),
            "at night": 1 - sold.hour.between(6, 20).mean(),
            "on Saturday": (sold.day_of_week == 5).mean(),
            "mean price": _excess(real, made, "UnitPrice", "mean"),
            "mean line": (made["Quantity"] * made["UnitPrice"]).mean(),
        }

    return Task("Online Retail by row", real, schema, figures)


def bank_task(folder: Path) -> Task:
    loaded = load_tables([folder / "bank-marketing" / "bank-additional-full.csv.gz"])
    schema, real = _bounds_alone(loaded.schema), to_frame(loaded.schema, loaded.tables[0].values)

    def figures(made: pd.DataFrame) -> Figures:
        return {
            "worst Kolmogorov": max(_distances(schema, real, made).values()),
            "mean duration": _excess(real, made, "duration", "mean"),
            "days from 28 to 998": made["pdays"].astype(float).between(28, 998).mean(),
        }

    return Task("Bank Marketing", real, schema, figures)


def diabetes_task(folder: Path, hierarchy: bool) -> Task:
    loaded = load_tables([folder / "diabetes-130" / "diabetic_data.csv.gz"])
    schema, real = loaded.schema, to_frame(loaded.schema, loaded.tables[0].values)
    if hierarchy:
        fields = (
            replace(field, hierarchy=Hierarchy(prefixes=(1, 2)))
            if field.name.startswith("diag_")
            else field
            for field in schema.fields
        )
        schema = replace(schema, fields=tuple(fields))
    chapters = {"pregnancy": (630, 679), "nerves": (320, 389), "birth defects": (740, 759)}

    def figures(made: pd.DataFrame) -> Figures:
        first = np.floor(pd.to_numeric(made["diag_1"].astype("str"), errors="coerce"))
        sizes = real["diag_1"].value_counts()
        return {
            **{name: first.between(*ends).sum() for name, ends in chapters.items()},
            "codes under 50 rows": made["diag_1"].isin(sizes[sizes < 50].index).sum(),
        }

    return Task("with prefixes" if hierarchy else "no hierarchy", real, schema, figures)


def _mean(task: Task, generator: str, epsilon: float, repeats: int) -> Figures:
    scores = []
    for _ in range(repeats):
        given = {"schema": task.schema, "schema_is_public": task.schema is not None}
        started = time.process_time()
        with warnings.catch_warnings(action="ignore"):
            model = sherwood.fit(
                task.real, epsilon=epsilon, generator=generator, progress=False, **given
            )
        seconds = time.process_time() - started
        scores.append({**task.figures(model.sample(len(task.real))), "fit (CPU s)": seconds})
    return mean_of(scores)


def _bounds_alone(schema: sherwood.Schema) -> sherwood.Schema:
    fields = (
        replace(field, spikes=(), cuts=(), bins=None) if isinstance(field, Numeric) else field
        for field in schema.fields
    )
    return replace(schema, fields=tuple(fields))


def _distances(schema: sherwood.Schema, real: pd.DataFrame, made: pd.DataFrame) -> Figures:
    names = [column.name for column in schema.columns if isinstance(column, Numeric)]
    return {
        name: ks_2samp(
            *(pd.to_numeric(table[name].dropna()).astype(float) for table in (real, made)),
            method="asymp",
        ).statistic
        for name in names
    }


def _shapes(schema: sherwood.Schema, real: pd.DataFrame, made: pd.DataFrame) -> Figures:
    true, fake = (table.values for table in load_tables([real, made], schema=schema).tables)
    return {
        "worst Kolmogorov": max(_distances(schema, real, made).values()),
        "detection": Detection(schema, true, most_rows=50_000).score(fake).value,
    }


def _excess(real: pd.DataFrame, made: pd.DataFrame, name: str, figure: str) -> float:
    return float(made[name].astype(float).agg(figure) / real[name].astype(float).agg(figure) - 1)
