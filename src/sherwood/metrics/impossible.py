"""Rows that break a declared rule, or hold a pair of values that real rows clearly avoid."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from sherwood import rules
from sherwood.arrays import Ints, Mask, Values
from sherwood.metrics.cells import cells_of, column_pairs
from sherwood.schema.schema import Schema

EXPECTED_ROWS = 50
"""A pair is impossible if no real row has it, though independence would give it to this many."""
_MOST_CAUSES = 10


@dataclass(frozen=True, kw_only=True)
class ImpossibleScore:
    rows: int
    impossible: int

    @property
    def share(self) -> float:
        return self.impossible / self.rows if self.rows else np.nan


@dataclass(frozen=True, kw_only=True)
class ImpossiblePair:
    columns: tuple[str, str]
    share: float
    """Of synthetic rows. A row can hold several impossible pairs."""
    example: tuple[str, str]
    """The commonest impossible values of the two columns."""
    rule: str | None
    """A simple rule that would forbid most of these rows, if there is one."""


@dataclass(frozen=True, kw_only=True)
class BrokenRule:
    rule: str
    columns: tuple[str, ...]
    share: float


@dataclass(frozen=True, kw_only=True)
class Causes:
    """Each list is cut short, and starts with what most rows suffer from."""

    pairs: tuple[ImpossiblePair, ...]
    declared: tuple[BrokenRule, ...]
    to_declare: tuple[BrokenRule, ...]
    """Rules that every real row keeps. Until one is declared, breaking it is not counted."""


class ImpossibleRows:
    def __init__(self, schema: Schema, real: Values) -> None:
        self._schema, self._real = schema, real
        self._cells = cells_of(schema, real)
        coded = [cells.of(real[:, at]) for at, cells in enumerate(self._cells)]
        counts = [np.bincount(c, minlength=s.size) for c, s in zip(coded, self._cells, strict=True)]
        # A rarer value is in no impossible pair. Merging those keeps wide columns' tables small.
        self._common = [np.flatnonzero(count >= EXPECTED_ROWS) for count in counts]
        self._places = [np.full(len(count), np.sum(count >= EXPECTED_ROWS)) for count in counts]
        for places, common in zip(self._places, self._common, strict=True):
            places[common] = np.arange(len(common))
        placed = [places[cells] for places, cells in zip(self._places, coded, strict=True)]
        sizes = [np.append(n[common], 0) for n, common in zip(counts, self._common, strict=True)]

        self._forbidden: dict[tuple[int, int], Mask] = {}
        for first, second in column_pairs(len(coded)):
            if sizes[first].max() * sizes[second].max() < EXPECTED_ROWS * max(len(real), 1):
                continue
            forbidden = np.outer(sizes[first], sizes[second]) >= EXPECTED_ROWS * len(real)
            forbidden.ravel()[placed[first] * len(sizes[second]) + placed[second]] = False
            if forbidden.any():
                self._forbidden[first, second] = forbidden

    def mask(self, values: Values) -> Mask:
        impossible = ~rules.of(self._schema).obeyed(values)
        for pair, cells in self._pair_cells(values):
            impossible |= self._forbidden[pair].take(cells)
        return impossible

    def score(self, values: Values) -> ImpossibleScore:
        return ImpossibleScore(rows=len(values), impossible=int(self.mask(values).sum()))

    def causes(self, values: Values) -> Causes:
        """Slower than `score`, so meant for one table of each setting."""
        pairs, unmet = [], _broken(self._suggested, values)
        for (first, second), cells in self._pair_cells(values):
            forbidden = self._forbidden[first, second]
            hit = forbidden.take(cells)
            if hit.any():
                row, column = divmod(np.bincount(cells[hit]).argmax(), forbidden.shape[1])
                names = (self._schema.names[first], self._schema.names[second])
                own = (each.rule for each in unmet if each.columns == names)
                pairs.append(
                    ImpossiblePair(
                        columns=names,
                        share=float(hit.mean()),
                        example=(self._label(first, row), self._label(second, column)),
                        rule=next(own, None),
                    )
                )
        pairs.sort(key=lambda pair: -pair.share)
        paired = {frozenset(pair.columns) for pair in pairs}
        others = [each for each in unmet if frozenset(each.columns) not in paired]
        return Causes(
            pairs=tuple(pairs[:_MOST_CAUSES]),
            declared=tuple(_broken(rules.of(self._schema), values)[:_MOST_CAUSES]),
            to_declare=tuple(others[:_MOST_CAUSES]),
        )

    @cached_property
    def _suggested(self) -> rules.Rules:
        return rules.Rules(replace(self._schema, rules=rules.suggest(self._schema, self._real)))

    def _pair_cells(self, values: Values) -> Iterator[tuple[tuple[int, int], Ints]]:
        placed = {
            at: self._places[at].take(self._cells[at].of(values[:, at]))
            for at in {at for pair in self._forbidden for at in pair}
        }
        for (first, second), forbidden in self._forbidden.items():
            yield (first, second), placed[first] * forbidden.shape[1] + placed[second]

    def _label(self, position: int, place: int) -> str:
        return self._cells[position].label(self._common[position][place])


def _broken(given: rules.Rules, values: Values) -> list[BrokenRule]:
    shares = given.broken(values).mean(axis=0) if len(values) else np.zeros(len(given.texts))
    return [
        BrokenRule(rule=given.texts[at], columns=given.columns_of(at), share=float(shares[at]))
        for at in np.argsort(-shares, kind="stable")
        if shares[at]
    ]
