"""An analysis's tree, checked against a schema."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import cast

from sherwood.analyses.figures import Analysis, Kind
from sherwood.analyses.language import (
    Name,
    RegressionTree,
    SummaryTree,
    mistake,
    quoted_name,
    quoted_value,
    tree_of,
)
from sherwood.analyses.regression import Regression
from sherwood.analyses.summaries import Summary
from sherwood.analyses.variables import Groups, Variable, value_in
from sherwood.errors import SettingsError
from sherwood.schema.columns import Categorical, Numeric
from sherwood.schema.schema import Schema

MOST_ANALYSES = 100
_MOST_DEFAULT_CATEGORIES = 20


def parse(text: str, schema: Schema) -> Analysis:
    """Read an analysis, or raise a SettingsError that gives the place of its fault."""
    tree = tree_of(text)
    binder = _Binder(text, schema)
    return binder.summary(tree) if isinstance(tree, SummaryTree) else binder.regression(tree)


def parse_all(texts: str | Sequence[str], schema: Schema) -> tuple[Analysis, ...]:
    """Read a user's analyses, each once."""
    texts = [texts] if isinstance(texts, str) else texts
    if len(texts) > MOST_ANALYSES:
        raise SettingsError(f"There are {len(texts):,} analyses. Use at most {MOST_ANALYSES}.")
    parsed = [parse(text, schema) for text in texts]
    return tuple({analysis.text: analysis for analysis in parsed}.values())


def columns_named(text: str) -> tuple[str, ...]:
    """Check an analysis's grammar, and return the columns that it names."""
    return tuple(dict.fromkeys(name.column for name in tree_of(text).names))


def defaults(schema: Schema, groupings: Sequence[Sequence[str]]) -> tuple[Analysis, ...]:
    """Return each number's mean and median and each category's share, by each grouping.

    Of two categories only the second is taken, and a column with very many is passed over.
    """
    found = []
    for names in groupings or [()]:
        groups = Groups(schema, names)
        by = " by " + ",".join(map(quoted_name, names)) if names else ""
        for position, column in enumerate(schema.columns):
            name = quoted_name(column.name)
            if column.name in names:
                continue
            if isinstance(column, Numeric):
                variable = Variable(position, column)
                found.append(Summary(f"mean({name}){by}", "mean", variable, groups))
                found.append(Summary(f"median({name}){by}", "median", variable, groups))
            elif len(column.categories) <= _MOST_DEFAULT_CATEGORIES:
                for index in range(len(column.categories) <= 2, len(column.categories)):
                    text = f"share({name}={quoted_value(column.categories[index])}){by}"
                    variable = Variable(position, column, equals=float(index))
                    found.append(Summary(text, "share", variable, groups))
    return tuple(found)


class _Binder:
    def __init__(self, text: str, schema: Schema) -> None:
        self._text, self._schema = text, schema

    def summary(self, tree: SummaryTree) -> Summary:
        variable = self._variable(tree.of, number=tree.statistic != "share") if tree.of else None
        self._require_distinct(tree.by)
        for name in tree.by:
            self._variable(name)
        with self._at(tree.by[0].place if tree.by else 0):
            groups = Groups(self._schema, [name.column for name in tree.by])
        return Summary(self._text.strip(), cast(Kind, tree.statistic), variable, groups, tree.level)

    def regression(self, tree: RegressionTree) -> Regression:
        response = self._variable(tree.response)
        column = response.column
        if isinstance(column, Categorical) and response.equals is None:
            if len(column.categories) != 2:
                example = f"{quoted_name(column.name)}={quoted_value(column.categories[-1])}"
                problem = (
                    f"A response is a number or has two classes, and {column.name!r} has "
                    f"{len(column.categories)}. Name one against the rest, as in {example} ~ ..."
                )
                raise mistake(self._text, tree.response.place, problem)
            response = Variable(response.position, column, equals=1.0)
        predictors = [self._variable(name) for name in tree.predictors]
        self._require_distinct(tree.names)
        with self._at(tree.predictors[0].place):
            return Regression(self._text.strip(), response, predictors)

    def _variable(self, name: Name, *, number: bool = False) -> Variable:
        with self._at(name.place):
            position = self._schema.position(name.column)
            column = self._schema.columns[position]
            if (number or name.log) and isinstance(column, Categorical):
                example = f"{quoted_name(column.name)}={quoted_value(column.categories[0])}"
                raise SettingsError(
                    f"Column {column.name!r} holds categories, not amounts. Ask for a share, as "
                    f"in share({example}), or declare the column a number in the schema."
                )
            if name.log and isinstance(column, Numeric) and column.maximum <= 0:
                raise SettingsError(f"Column {column.name!r} is never above 0, so it has no log.")
            equals = None if name.equals is None else value_in(column, name.equals)
        return Variable(position, column, name.log, equals)

    def _require_distinct(self, names: Sequence[Name]) -> None:
        seen = set()
        for name in names:
            if name.column in seen:
                problem = f"Column {name.column!r} is named twice. Name it once."
                raise mistake(self._text, name.place, problem)
            seen.add(name.column)

    @contextmanager
    def _at(self, place: int) -> Iterator[None]:
        try:
            yield
        except SettingsError as error:
            raise mistake(self._text, place, error) from None
