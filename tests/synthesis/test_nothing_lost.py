import json
import shlex
from pathlib import Path

import pandas as pd
import pytest
from support.clinic import clinic, quick_fit

import sherwood
from sherwood import SherwoodError


def test_a_fit_whose_rows_overflow_a_workbook_is_kept(synth, cli, monkeypatch):
    monkeypatch.setattr(sherwood.Model, "rows", 1_100_000)
    ran = synth("-o", "out.xlsx")
    assert (ran.status, ".xlsx file holds" in ran.err, Path("out.xlsx").exists()) == (
        2,
        True,
        False,
    )
    (line,) = (line for line in ran.err.splitlines() if "sherwood sample" in line)
    command = shlex.split(line.partition("cost: sherwood ")[2].replace("FILE", "out.csv"))
    assert cli(*command, "--rows", 10).status == 0
    assert len(pd.read_csv("out.csv")) == 10


def test_too_many_protected_counts_are_refused_at_no_cost(tmp_path):
    sizes = {"a": 100, "b": 100, "c": 60}
    fields = [
        {"name": name, "type": "integer", "constraints": {"enum": list(range(size))}}
        for name, size in sizes.items()
    ]
    table = pd.DataFrame({name: range(50) for name in sizes})
    settings = {"schema": sherwood.Schema.from_dict({"fields": fields}), "ledger_cap": 9}
    with pytest.raises(SherwoodError, match=r"fewer"):
        quick_fit(table, protect="a,b", target="c", ledger=tmp_path / "ledger", **settings)
    assert not (tmp_path / "ledger").exists()


def test_the_longest_names_are_written_and_longer_ones_refused(synth):
    name = "n" * 245 + ".csv"
    assert synth("-o", name).status == 0
    assert list(pd.read_csv(name)) == list(clinic())
    refused = synth("-o", "n" * 300 + ".csv")
    assert (refused.status, "shorter name" in refused.err) == (2, True)


def test_a_replaced_output_keeps_its_permissions(synth):
    Path("out.csv").touch(0o600)
    assert synth("-o", "out.csv").status == 0
    assert Path("out.csv").stat().st_mode & 0o777 == 0o600


def test_a_name_and_a_purpose_reach_the_statement_and_the_ledger(synth):
    stored = (Path(__file__).parents[1] / "samples" / "ledger-2.json").read_text()
    Path("spent.json").write_text(stored)
    labels = ("--name", "Wards 2026", "--purpose", "Teaching")
    ran = synth("-o", "out.csv", "--ledger", "spent.json", *labels)
    assert "Release: Wards 2026\nPurpose: Teaching" in ran.out
    *before, last = json.loads(Path("spent.json").read_text())["releases"]
    assert before == json.loads(stored)["releases"]
    assert (last["name"], last["purpose"]) == ("Wards 2026", "Teaching")
