"""From a user's table to `Values`, for an audit or for a release, and back."""

from sherwood.synthesis.intake.conditions import parse_cell
from sherwood.synthesis.intake.openly import Loaded, LoadedTable, load_tables
from sherwood.tables.arrow import to_frame
from sherwood.tables.reading import Source
from sherwood.tables.writing import check_output_format, write_values

__all__ = [
    "Loaded",
    "LoadedTable",
    "Source",
    "check_output_format",
    "load_tables",
    "parse_cell",
    "to_frame",
    "write_values",
]
