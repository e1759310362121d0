"""The small language that says what people will compute, and its figures."""

from sherwood.analyses.figures import Analysis, Figures, Rows
from sherwood.analyses.parsing import columns_named, defaults, parse, parse_all
from sherwood.analyses.regression import Regression
from sherwood.analyses.summaries import Summary
from sherwood.analyses.variables import Groups

__all__ = [
    "Analysis",
    "Figures",
    "Groups",
    "Regression",
    "Rows",
    "Summary",
    "columns_named",
    "defaults",
    "parse",
    "parse_all",
]
