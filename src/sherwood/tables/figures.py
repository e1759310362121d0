"""Write a table of figures, whose labels came from a user's data."""

from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.csv

from sherwood.errors import SettingsError
from sherwood.files import atomic

_FORMULA_START = r"^([=+\-@\t\r])"


def check_figures_path(path: Path) -> None:
    if path.suffix.lower() not in (".csv", ".parquet"):
        raise SettingsError(f"Cannot write figures to {path}. Name a .csv or .parquet file.")


def write_figures(path: Path, frame: pd.DataFrame) -> None:
    """In a .csv, an apostrophe goes before any text that a spreadsheet would take for a formula."""
    with atomic(path) as scratch:
        if path.suffix.lower() == ".parquet":
            frame.to_parquet(scratch, index=False, compression="zstd")
            return
        defused = {
            str(name): column.str.replace(_FORMULA_START, r"'\1", regex=True)
            for name, column in frame.items()
            if column.dtype == "str"
        }
        table = pa.Table.from_pandas(frame.assign(**defused), preserve_index=False)
        pyarrow.csv.write_csv(table, scratch, pyarrow.csv.WriteOptions(quoting_header="none"))
