"""Draw rows from a released model, a chunk at a time. None of it costs privacy."""

from collections.abc import Iterator, Sequence

import numpy as np

from sherwood import rules
from sherwood.arrays import Values
from sherwood.generators.conditioning import Search, sampler_where
from sherwood.rules import algebra, cells
from sherwood.rules.narrowing import Narrowing
from sherwood.rules.repair import Repair
from sherwood.rules.tree import Node
from sherwood.synthesis.conditions import Where, condition_of
from sherwood.synthesis.gaps import fill_gaps
from sherwood.synthesis.model_file import Released

_CELLS_IN_CHUNK = 4_000_000


def chunks(released: Released, rows: int, where: Where, seed: int | None) -> Iterator[Values]:
    """Yield `rows` rows that obey the rules and meet `where`."""
    rng = np.random.default_rng(seed)
    sampler = RowSampler(released, where, rng)
    chunk_rows = _CELLS_IN_CHUNK // len(released.schema.columns)
    for start in range(0, rows, chunk_rows):
        chunk = sampler.draw(min(chunk_rows, rows - start))
        yield (
            released.weighting.applied(chunk, rng, released.rows / rows, whole=not where)
            if released.weighting
            else chunk
        )


class RowSampler:
    """Codes from the model, to values, to values that obey the rules, to the real columns."""

    def __init__(self, released: Released, where: Where, rng: np.random.Generator) -> None:
        self._codec, self._shape, self._rng = released.encoding, released.shape, rng
        self._rules = rules.of(released.schema)
        self._condition = condition_of(released.schema, where, released.weight)
        demands: Sequence[Node] = ()
        if self._condition:
            demands = algebra.demands(self._shape.rewritten(self._condition.node))
        allowed = cells.allowed(demands, self._codec)
        self._codes = sampler_where(released.model, allowed, rng)
        self._filled = [at for at in released.filled if at not in allowed]
        self._narrowing = Narrowing(demands, self._codec)
        asked = {at for demand in demands for at in demand.columns}
        quotas = getattr(released.model, "quotas", None)
        protected = [recoding.column for recoding in quotas.columns] if quotas else []
        self._repair = Repair(self._shape.schema.columns, self._shape.clauses, {*asked, *protected})
        self._search = Search(self._some, "so they are repeated")

    def draw(self, rows: int) -> Values:
        return self._search.sample(rows, self._rng)

    def _some(self, rows: int, rng: np.random.Generator) -> Values:
        """Draw rows, and return those that meet the condition."""
        codes = self._codes(rows, rng)
        for position in self._filled:
            fill_gaps(codes, self._codec, position, rng)
        values = self._codec.decode(codes, rng)
        self._narrowing.apply(codes, values, rng)
        unmended = self._repair.mend(values, rng)
        values = self._shape.restored(values)
        kept = self._rules.obeyed(values) if self._shape.derived else np.ones(rows, dtype=bool)
        kept[unmended] = False
        if self._condition:
            return values[kept & self._condition.meets(values)]
        if not kept.all():
            # A fit that is paid for must give rows, however tangled its rules are.
            ruled = sorted(map(self._shape.schema.position, self._rules.names))
            donors = (values[kept] if kept.any() else self._rules.examples)[:, ruled]
            values[np.ix_(~kept, np.array(ruled))] = rng.choice(donors, rows - kept.sum())
        return values
