"""Rules and the recommendation."""

import math
import shlex
from dataclasses import replace

import numpy as np
import pytest
from support.evidence import Bench, halves

from sherwood.audit.judge import Criteria, ReleaseHint, judge
from sherwood.errors import SettingsError

REAL, SKEWED = halves([8000, 2000]), halves([6000, 4000])


@pytest.mark.parametrize(
    ("rule", "advice"),
    [
        ("size-error", "in quotes"),
        ("size-error<0.5", "then >"),
        ("size-error>-1", "then a number"),
        ("size-error>nan", "then a number"),
        ("size-eror>0.5", "Did you mean 'size-error'"),
        ("recall-drop>10", "recall-drop>0.1"),
    ],
)
def test_a_bad_rule_is_refused_with_what_to_do(rule, advice):
    for arguments in (([rule], []), ([], [rule])):
        with pytest.raises(SettingsError, match=advice):
            Criteria.parse(*arguments)


def test_rules_are_read_as_people_type_them():
    assert Criteria.parse([" Size_Error > 50% ", "size-error>.5"]) == Criteria.parse(
        ["size-error>0.5"]
    )


def test_a_users_limit_replaces_the_default_and_the_strictest_stands():
    criteria = Criteria.parse(["recall-drop>0.1"], ["recall-drop>0.3", "size-error>2"])
    assert list(map(str, criteria.tolerances)) == [
        "size-error>2",
        "accuracy-drop>0.05",
        "recall-drop>0.1",
    ]


@pytest.mark.parametrize(
    ("minority", "fired"), [(2000, False), (3050, False), (3700, True), (950, False), (700, True)]
)
def test_a_rule_fires_only_where_the_interval_clears_its_threshold(minority, fired):
    bench = Bench(REAL).add(halves([10_000 - minority, minority]))
    (rule,) = bench.judge(["size-error>0.5"])["rules"]
    assert rule["fired"] is fired
    assert [each["group"] for each in rule["evidence"]] == ["g1"] * fired


def test_a_gain_in_a_score_or_a_loss_by_the_dp_classifier_fires_no_rule():
    bench = Bench(REAL)
    bench.outcomes[0].correct[::2] = 0
    bench.add().add(correct=0, source="dp", kind="dp-classifier")
    assert not bench.judge(["recall-drop>0.1"])["rules"][0]["fired"]


def test_the_smallest_passing_epsilon_is_recommended_with_a_line_that_a_shell_reads_back():
    bench = Bench(REAL).add(SKEWED, epsilon=0.1).add(SKEWED, epsilon=0.5).add(epsilon=10.0)
    bench.add(SKEWED, source="gen+protect", epsilon=0.1).add(source="gen+protect", epsilon=0.5)
    advice = bench.judge()["recommendation"]
    assert (advice["source"], advice["epsilon"]) == ("gen+protect", 0.5)
    assert shlex.split(advice["command"]) == [
        *("sherwood", "synth", "my data.csv", "--generator", "gen", "--epsilon", "0.5"),
        *("--protect", "group", "-o", "synthetic.csv"),
    ]
    assert "The closest with more privacy is gen at epsilon 0.1." in advice["caveats"][0]
    assert bench.judge(tolerate=["size-error>1.5"])["recommendation"]["epsilon"] == 0.1


def test_no_dp_is_never_recommended_and_the_closest_is_named():
    bench = Bench(REAL).add(epsilon=math.inf).add(SKEWED).add(halves([5000, 5000]), epsilon=0.1)
    advice = bench.judge()["recommendation"]
    assert advice["source"] is advice["command"] is None
    assert advice["closest"]["epsilon"] == 1
    assert 'The size of group "g1" is off by 100%.' in advice["text"]


def test_an_invented_group_does_not_hide_which_setting_is_closest():
    bench, invented = Bench(halves([8000, 2000, 0])), halves([7900, 2000, 100])
    bench.add(invented, correct=0.5, epsilon=0.1).add(invented, correct=0.7).add(
        invented, epsilon=5.0
    )
    assert bench.judge()["recommendation"]["closest"]["epsilon"] == 5


def test_a_line_that_points_to_a_draft_schema_says_so():
    evidence = Bench(REAL).add().evidence()
    draft = replace(evidence, schema=replace(evidence.schema, read_from_rows=True))
    release = ReleaseHint(("data.csv", "--schema", "schema.json"))
    assert not judge(evidence, Criteria(), release)["recommendation"]["caveats"]
    assert "--schema-is-public" in judge(draft, Criteria(), release)["recommendation"]["caveats"][0]


def test_errors_that_cancel_over_fits_do_not_earn_a_recommendation():
    bench = Bench(REAL).add(halves([9000, 1000])).add(halves([7000, 3000]))
    assert bench.judge()["recommendation"]["source"] is None


def test_a_table_too_small_to_prove_harm_does_not_pass_for_that():
    bench = Bench(halves([80, 40]), tested=halves([20, 10]))
    bench.add(correct=np.arange(30) >= 4)
    assert bench.judge()["recommendation"]["source"] is None


def test_a_table_too_small_to_judge_gets_no_recommendation():
    advice = Bench(halves([4, 4])).add().judge()["recommendation"]
    assert advice["source"] is None
    assert "too few rows to judge size-error, accuracy-drop and recall-drop" in advice["text"]


def test_many_small_classes_can_still_earn_a_recommendation():
    assert Bench(np.full((2, 20), 25)).add().judge()["recommendation"]["source"] == "gen"


def test_a_small_groups_doubtful_harm_is_named_in_the_recommendation():
    advice = Bench(halves([8000, 6])).add(halves([8004, 2])).judge()["recommendation"]
    assert advice["source"] == "gen"
    assert (
        'group "g1" is off by 67%, but with 6 real rows that may be chance' in advice["caveats"][0]
    )


def test_failed_fits_count_against_a_setting_and_leave_a_rule_unjudged():
    bench = Bench(REAL).add(epsilon=0.1, error="no").add().add(error="no").add(epsilon=10.0)
    summary = bench.judge(["size-error>0.5"])
    assert summary["recommendation"]["epsilon"] == 10
    assert [each["epsilon"] for each in summary["rules"][0]["unjudged"]] == [0.1]
    assert (summary["verdicts"][0]["verdict"], summary["verdicts"][0]["effect"]) == (
        "inconclusive",
        None,
    )


def test_an_outside_generator_gets_no_command_and_its_privacy_is_its_own_claim():
    advice = Bench(REAL).add(kind="outside-generator").judge()["recommendation"]
    assert advice["command"] is None
    assert "maker's claim" in advice["caveats"][0]
