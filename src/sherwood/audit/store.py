"""An audit's finished folder."""

import json
from pathlib import Path
from typing import Any

import pandas as pd

from sherwood.audit.summary import FORMAT_VERSION
from sherwood.errors import InputError
from sherwood.files import PathLike, write_text
from sherwood.tables.figures import write_figures

SUMMARY, EXACT_RESULTS, SPREADSHEET_RESULTS = "summary.json", "results.parquet", "results.csv"
REPORT, CONCLUSIONS = "report.html", "conclusions.csv"
OUTPUTS = (SUMMARY, EXACT_RESULTS, SPREADSHEET_RESULTS, CONCLUSIONS, REPORT)
SCHEMA, SPARE_SCHEMA = "audit-schema.json", "audit-schema.draft-{}.json"


def write_folder(
    folder: Path,
    results: pd.DataFrame,
    summary: dict[str, Any],
    conclusions: pd.DataFrame | None = None,
) -> None:
    """Write the summary last, so that a folder that has one is whole."""
    text = json.dumps(summary, indent=1, allow_nan=False, ensure_ascii=False)
    write_figures(folder / EXACT_RESULTS, results)
    write_figures(folder / SPREADSHEET_RESULTS, results)
    if conclusions is not None:
        write_figures(folder / CONCLUSIONS, conclusions)
    write_text(folder / SUMMARY, text + "\n")


def read_folder(folder: PathLike) -> tuple[pd.DataFrame, dict[str, Any]]:
    folder = Path(folder)
    if not (folder / SUMMARY).is_file():
        raise InputError(
            f"{folder} has no {SUMMARY}, so it holds no finished audit. Give the folder that "
            "--out named. If that audit was stopped, run it again and it will go on."
        )
    try:
        summary = json.loads((folder / SUMMARY).read_text(encoding="utf-8-sig"))
        is_newer = summary["format_version"] > FORMAT_VERSION
        results = None if is_newer else pd.read_parquet(folder / EXACT_RESULTS)
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise InputError(
            f"The audit in {folder} is damaged ({error}). Run it again to restore it."
        ) from error
    if results is None:
        raise InputError(f"The audit in {folder} is from a newer Sherwood. Upgrade to open it.")
    return results, summary
