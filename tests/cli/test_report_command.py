import json

import pytest
import typer
from support import reports
from typer.testing import CliRunner

from sherwood.audit.store import write_folder
from sherwood.cli.report import report
from sherwood.cli.summary import print_summary
from sherwood.errors import InputError


@pytest.fixture
def folder(tmp_path):
    result = reports.compared()
    write_folder(tmp_path, result.results, result.summary)
    return tmp_path


def run(*arguments):
    app = typer.Typer()
    app.command()(report)
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


def test_the_page_is_redrawn_from_the_folder_with_its_figures(folder):
    reports.compared().save_report(folder / "first.html")
    assert run(folder, "--figures", "png").exit_code == 0
    assert (folder / "report.html").read_bytes() == (folder / "first.html").read_bytes()
    images = list((folder / "figures").iterdir())
    assert images and all(image.read_bytes().startswith(b"\x89PNG") for image in images)


@pytest.mark.parametrize("part", ["scorecards", "recommendation", "notes"])
def test_a_damaged_summary_is_explained(folder, part):
    summary = json.loads((folder / "summary.json").read_text())
    del summary[part]
    (folder / "summary.json").write_text(json.dumps(summary))
    with pytest.raises(InputError, match="damaged"):
        run(folder)


def test_the_terminal_summary_fits_80_columns_and_keeps_names_as_text(capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    result = reports.audited()
    finding = {
        "source": "x",
        "kind": "note",
        "detail": "",
        "severity": 0,
        "epsilon": 1,
        "imbalance": None,
    }
    summary = result.summary | {"findings": [finding | {"text": reports.NAMES[3]}]}
    print_summary(type(result)(result.results, summary))
    printed = capsys.readouterr().out
    assert "[bold]x[/red] [2J" in printed and "\x1b" not in printed
    assert "fits failed" in printed and "not differentially private" in printed
    assert all(len(line) <= 80 for line in printed.splitlines() if "sherwood synth" not in line)
