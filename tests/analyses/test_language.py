import contextlib

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.survey import SCHEMA

from sherwood import analyses
from sherwood.errors import SettingsError
from sherwood.schema.columns import Categorical
from sherwood.schema.schema import Schema


@pytest.mark.parametrize(
    ("text", "kind", "columns", "some_terms"),
    [
        ("mean(income)", "mean", ("income",), ["all"]),
        (" MEDIAN( income ) BY sex , race", "median", ("income", "sex", "race"), ["Female|Black"]),
        ("quantile(income, .9) by sex,race", "quantile", None, ["gap:Female|Black"]),
        ("share(ill=yes) by age", "share", ("ill", "age"), ["20 to 29", "gap:20 to 29"]),
        ('share("age band"=[0-50)) by sex', "share", ("age band", "sex"), ["Male"]),
        ("share(\"age band\" = 'it''s <90')", "share", ("age band",), ["all"]),
        ("count() by ill", "count", ("ill",), ["yes", "(missing)", "gap:no"]),
        ("count()", "count", (), ["all"]),
        ("sex,race", "cells", ("sex", "race"), ["Male|Nobody"]),
        ("log(income) ~ sex + age", "linear", None, ["Intercept", "sex=Male", "age"]),
        ("ill~log(age)", "logistic", ("ill", "age"), ["log(age)"]),
        ("race=Black ~ age", "logistic", ("race", "age"), ["age"]),
    ],
)
def test_reads_each_form(text, kind, columns, some_terms):
    analysis = analyses.parse(text, SCHEMA)
    assert (analysis.text, analysis.kind) == (text.strip(), kind)
    assert analysis.columns == analyses.columns_named(text) == (columns or analysis.columns)
    assert set(some_terms) <= set(analysis.terms)


@pytest.mark.parametrize(
    ("text", "place", "words"),
    [
        ("mean(incme) by sex", 6, "Did you mean 'income'"),
        ("mean(income) by sex,rac", 21, "Did you mean 'race'"),
        ("meen(income)", 1, "Did you mean 'mean'"),
        ("mean(sex)", 6, r"share\(sex=Female\)"),
        ("share(ill=ys)", 7, "Did you mean 'yes'"),
        ("share(age=200)", 7, "cannot hold"),
        ("share(ill)", 10, "Expected '='"),
        ("quantile(income, 90)", 18, "below 1"),
        ("mean(income", 12, r"Expected '\)'"),
        ("mean(income) by", 16, "Expected a column"),
        ("mean(income) by sex,sex", 21, "twice"),
        ("race ~ age", 1, "two classes"),
        ("income ~ sex * race", 14, "Interactions"),
        ("income ~ exec(sex)", 10, "no function"),
        ("__import__('os')", 1, "no statistic"),
        ("age band", 5, "double quotes"),
    ],
)
def test_a_fault_is_placed_and_explained(text, place, words):
    with pytest.raises(SettingsError, match=f"at character {place}: .*{words}"):
        analyses.parse(text, SCHEMA)


def test_sizes_are_limited():
    many = tuple(map(str, range(300)))
    schema = Schema((*SCHEMA.fields, *(Categorical(name=n, categories=many) for n in "ab")))
    for texts, words in [
        ("a,b", "90,000 groups"),
        ("age ~ a", "300 coefficients"),
        ("sex," * 1000, "4,000 characters"),
        (["sex"] * 101, "at most 100"),
        (" ", "such as"),
    ]:
        with pytest.raises(SettingsError, match=words):
            analyses.parse_all(texts, schema)


PIECES = [*SCHEMA.names, *"()~+,=\"' *", "mean(", "share(", "log(", "count()", " by ", "0.5", "yes"]


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.lists(st.sampled_from(PIECES), max_size=8))
def test_any_text_is_read_or_refused_clearly(pieces):
    with contextlib.suppress(SettingsError):
        analysis = analyses.parse("".join(pieces), SCHEMA)
        assert set(analysis.columns) <= set(SCHEMA.names)


def test_defaults_read_back_as_themselves():
    defaults = analyses.defaults(SCHEMA, [("sex",), ("age band", "race")])
    texts = [analysis.text for analysis in defaults]
    assert {"median(income) by sex", "share(ill=yes) by sex"} <= set(texts)
    assert not {"share(ill=no) by sex", "share(sex=Male) by sex"} & set(texts)
    for analysis in defaults:
        again = analyses.parse(analysis.text, SCHEMA)
        assert (again.variable, again.terms) == (analysis.variable, analysis.terms)
