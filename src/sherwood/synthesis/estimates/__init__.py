"""Figures with intervals for the population, from a model file alone. They cost no privacy.

docs/derivations/estimates.md has the method.
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from sherwood import analyses
from sherwood.analyses import Analysis, Regression, Summary
from sherwood.errors import SettingsError
from sherwood.models.marginal import MarginalModel
from sherwood.synthesis.conditions import Where, condition_of
from sherwood.synthesis.estimates.bounds import of_regression, of_summary
from sherwood.synthesis.estimates.evidence import Evidence
from sherwood.synthesis.model_file import Released
from sherwood.synthesis.sampling import pool_of


def estimate(released: Released, texts: Sequence[str], where: Where) -> pd.DataFrame:
    require_measurements(released, "Intervals")
    asked = analyses.parse_all(texts, released.schema)
    if not asked:
        raise SettingsError("Name an analysis to estimate, such as 'mean(income) by sex'.")
    condition = condition_of(released.schema, where, released.weight)
    # A fixed seed, so that everyone who holds the model gets the same figures.
    pool, tables = pool_of(released, np.random.default_rng(0)), []
    for analysis in asked:
        evidence = Evidence(released, pool, analysis, condition)
        if isinstance(analysis, Regression):
            found = of_regression(analysis, evidence)
        else:
            assert isinstance(analysis, Summary)
            found = of_summary(analysis, evidence)
        also = [released.schema.names[at] for at in condition.node.columns] if condition else []
        given = found.measured | _is_promised(released, analysis, also)
        table = {
            "analysis": analysis.text,
            "term": analysis.terms,
            "estimate": found.estimate,
            "low": np.where(given, found.low, np.nan),
            "high": np.where(given, found.high, np.nan),
            "basis": np.where(found.measured, "measured", "modelled"),
        }
        tables.append(pd.DataFrame(table)[found.shown])
    return pd.concat(tables, ignore_index=True)


def require_measurements(released: Released, what: str) -> MarginalModel:
    if isinstance(released.model, MarginalModel):
        return released.model
    cause = "It was saved in format 1, before models kept them"
    if "gan" in released.generator:
        cause = f"A GAN such as {released.generator} has none"
    raise SettingsError(
        f"{what} come from the noisy counts that a model keeps. {cause}. Ask for a new release "
        "with aim, mst or privbayes. This model can still be sampled."
    )


def _is_promised(released: Released, analysis: Analysis, also: Sequence[str]) -> bool:
    """Kept analyses, single columns and protected groups get an interval, however wide."""
    columns = {*analysis.columns, *also}
    if len(columns) <= 1:
        return True
    kept = (analyses.parse(text, released.schema) for text in released.keep)
    if not also and any(_form(each) == _form(analysis) for each in kept):
        return True
    beyond = (len(columns - set(protected)) for protected in released.protect)
    return isinstance(analysis, Summary) and min(beyond, default=2) <= 1


def _form(analysis: Analysis) -> tuple[object, ...]:
    return analysis.kind, analysis.subject, frozenset(analysis.columns)
