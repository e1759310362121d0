"""Sherwood beside each peer: the same table, epsilon, cores and time limit."""

import argparse
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pandas as pd

from benchmarks.audits import study_audit
from benchmarks.cases import Case, adult
from benchmarks.process import measure
from benchmarks.tables import mean_of, print_table, spread
from sherwood.api.demo import ADULT

_HERE = Path(__file__).parent
_ENVIRONMENTS = _HERE.parent / ".peers"

# The peers' pins conflict, so each has its own environment, installed in these steps.
_INSTALLS = {
    "dpmm": [["dpmm==0.1.9"]],
    "smartnoise": [["torch==2.13.0"], ["smartnoise-synth==1.0.8", "packaging"]],
    "datasynthesizer": [["DataSynthesizer==0.1.13"]],
    "diffprivlib": [["diffprivlib==0.6.6", "scikit-learn==1.7.2", "pandas"]],
}
_METHODS = {
    "dpmm": ["PrivBayes", "MST", "AIM"],
    "smartnoise": ["mst", "aim", "pategan", "dpgan", "dpctgan"],
    "datasynthesizer": ["PrivBayes"],
    "diffprivlib": ["classifier"],
    "sherwood": ["privbayes", "privbayes-paper", "mst", "aim", "dp-wgan", "pate-gan"],
}


def peers(options: argparse.Namespace) -> None:
    """Fit Sherwood and each peer to Adult at epsilon 1, then run the study's S1."""
    case = adult()
    entries = [
        (tool, method)
        for tool, methods in _METHODS.items()
        for method in methods
        if not options.only or {tool, f"{tool}:{method}"} & set(options.only)
    ]
    pythons = {tool: _python(tool) for tool, _ in entries}
    rows: list[dict[str, object]] = [{"source": "real rows", **case.score(case.train)}]
    for tool, method in entries:
        rows.append(
            {"source": f"{tool} {method}", **_race(case, pythons[tool], tool, method, options)}
        )
        print(rows[-1], file=sys.stderr, flush=True)
    print_table("Adult at epsilon 1", rows)
    study_audit(options)


def _race(
    case: Case, python: Path, tool: str, method: str, options: argparse.Namespace
) -> dict[str, object]:
    """Repeat a fit until the repeats are done, or another would pass the time limit."""
    seconds, scores, gigabytes, spent = [], [], 0.0, 0.0
    while len(seconds) < options.repeats and spent * (1 + 1 / max(len(seconds), 1)) < options.limit:
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            case.train.fillna("?").to_csv(folder / "train.csv", index=False)
            case.test.fillna("?").to_csv(folder / "test.csv", index=False)
            shutil.copy(ADULT / "schema.json", folder)
            usage = measure([python, _HERE / "contestant.py", tool, method, folder], options.limit)
            gigabytes, spent = max(gigabytes, usage.gigabytes), spent + usage.seconds
            if not (folder / "seconds.txt").exists():
                waited = time.time() - float((folder / "started.txt").read_text())
                return {"fit (s)": f"over {int(waited)}", "peak GB": f"over {gigabytes:.1f}"}
            seconds.append(float((folder / "seconds.txt").read_text()))
            if not usage.timed_out:
                scores.append(_score(case, pd.read_csv(folder / "output.csv", na_values="?")))
    figures = mean_of(scores) if scores else {}
    return {
        "fit (s)": spread(seconds),
        "peak GB": f"{gigabytes:.1f}",
        "runs": len(seconds),
        **figures,
    }


def _score(case: Case, output: pd.DataFrame) -> dict[str, float]:
    if "prediction" in output:
        return case.score_predictions(output["prediction"].to_numpy())
    return case.score(output)


def _python(tool: str) -> Path:
    if tool == "sherwood":
        return Path(sys.executable)
    home = _ENVIRONMENTS / tool
    python = home / "bin" / "python"
    if not (home / "ready").exists():
        subprocess.run([sys.executable, "-m", "venv", "--clear", home], check=True)
        for packages in _INSTALLS[tool]:
            subprocess.run([python, "-m", "pip", "install", "-q", *packages], check=True)
        (home / "ready").touch()
    return python
