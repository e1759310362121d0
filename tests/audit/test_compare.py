from pathlib import Path

import pytest
from support.clinic import clinic, figures

import sherwood


def compare(synthetic, **changes):
    settings = {"target": "stay", "groups": "ward", "test": clinic(800, 1), "progress": False}
    return sherwood.compare(clinic(), synthetic, **settings | changes)


def test_a_copy_scores_exactly_as_the_real_rows_do():
    results = compare(clinic()).results
    real, copy = (results.query("source == @name")["value"] for name in ("real", "synthetic"))
    assert list(copy) == pytest.approx(list(real), nan_ok=True)


def test_with_no_test_rows_sizes_are_still_those_of_the_whole_table():
    with pytest.warns(sherwood.SherwoodWarning, match="no --test"):
        result = compare(clinic(), test=None)
    shares = clinic()["ward"].value_counts(normalize=True).to_dict()
    assert figures(result, "real", "share", "ward") == pytest.approx(shares)


def test_lost_classes_new_categories_and_blank_columns_are_findings():
    made = clinic(seed=2)
    result = compare(
        {
            "one class": made.assign(stay="short"),
            "new": made.replace({"burns": "eyes"}),
            "blank": made.assign(age=None),
            "absent": made.drop(columns="sex"),
        }
    )
    findings = str(result.summary["findings"])
    assert all(word in findings for word in ("lost", "eyes", "'age' is blank", "'sex' is absent"))
    assert figures(result, "new", "share", "ward")["burns"] == 0
    assert figures(result, "one class", "recall", label="long") == {"all": 0}


@pytest.mark.parametrize(("kept", "status"), [("ward != ''", 0), ("ward != 'burns'", 1)])
def test_a_rule_sets_the_exit_status(cli, kept, status):
    clinic().to_csv("real.csv", index=False)
    clinic(seed=3).query(kept).to_csv("it's.csv", index=False)
    arguments = ["--target", "stay", "--group", "ward", "--fail-on", "size-error>0.5"]
    ran = cli("compare", "real.csv", "it's.csv", *arguments, "--out", "out")
    assert ran.status == status
    assert "it's.csv" in ran.out
    assert Path("out/report.html").exists()
