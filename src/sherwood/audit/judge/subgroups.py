"""Search for badly served subgroups that nobody named.

Half of the test rows choose the suspects and the other half judge them. A search over thousands
of subgroups always finds some that look bad on the rows that it saw.
"""

from collections.abc import Iterator
from itertools import combinations
from typing import Any, TypeAlias

import numpy as np

from sherwood.arrays import Floats, Ints, Mask
from sherwood.audit.evidence import Evidence, Scene
from sherwood.audit.judge import wording
from sherwood.audit.judge.changes import ACCURACY_DROP
from sherwood.audit.judge.findings import RETRAINING_NOISE
from sherwood.audit.judge.scores import Cells, drops
from sherwood.audit.judge.trials import Trial
from sherwood.encoding.bands import Bands

_MOST_COLUMNS = 3
_BEAM = 10
_SUSPECTS = 3
_LEAST_ROWS = 30
_MOST_CELLS_SEARCHED = 1_000_000
_MOST_OVERLAP = 0.5
_GAIN_FROM_A_COLUMN = 1.05

Subgroup: TypeAlias = tuple[int, ...]
"""Conditions that all hold. Each is the number of one band of one column."""


class SubgroupSearch:
    def __init__(self, evidence: Evidence, scene: Scene) -> None:
        self._target = evidence.target
        self._named = {frozenset(grouping.split(",")) for grouping in evidence.groups}
        self._labels: list[tuple[str, str]] = []
        self._place: list[int] = []
        conditions: list[Ints] = []
        for position, column in enumerate(evidence.schema.columns):
            if column.name != evidence.target:
                bands = Bands(column)
                met = len(self._labels) + bands.of(scene.test[:, position])
                self._labels += [(column.name, label) for label in bands.labels]
                self._place += [len(conditions)] * len(bands.labels)
                conditions.append(met.astype(np.int32))
        rows = len(scene.test)
        self._conditions = np.array(conditions, dtype=np.int32).reshape(-1, rows)
        order = np.random.default_rng(0).permutation(rows)
        searched = min(rows // 2, _MOST_CELLS_SEARCHED // max(len(conditions), 1))
        self.searched, self.held_out = np.sort(order[:searched]), np.sort(order[searched:])
        self._searched_conditions = self._conditions[:, self.searched]

    def confirmed(self, trial: Trial) -> Iterator[dict[str, Any]]:
        """Yield the suspects that lose more accuracy than the table does, on the held-out rows."""
        loss = trial.real_correct - trial.correct.mean(axis=0)
        if len(self.searched) < _LEAST_ROWS:
            return
        overall = loss[self.held_out].mean()
        for subgroup in self._suspects(loss[self.searched]):
            rows = self.held_out[self._members(subgroup, self._conditions)[self.held_out]]
            if not len(rows):
                continue
            columns, values = zip(*(self._labels[each] for each in subgroup), strict=True)
            cells = Cells(
                grouping=",".join(columns),
                names=[("|".join(values), None)],
                of_row=np.zeros(len(rows), dtype=np.int64),
                # An estimate from the test rows is close enough for a margin.
                training_rows=np.array([len(rows) * len(trial.scene.train) // len(self.held_out)]),
            )
            real, correct = trial.real_correct[rows], trial.correct[:, rows]
            changes = drops(ACCURACY_DROP, cells, real, correct, trial.risk / _SUSPECTS)
            if changes.overall.low[0] > max(overall, 0) + RETRAINING_NOISE[ACCURACY_DROP]:
                record = trial.key | changes.record(0)
                record["where"] = dict(zip(columns, values, strict=True))
                yield record | {
                    "overall_drop": overall,
                    "text": f"{wording.setting_name(record)}: "
                    + wording.sentence(wording.statement(record, self._target)),
                }

    def _suspects(self, loss: Floats) -> list[Subgroup]:
        """Beam search on how many standard errors a subgroup's loss stands above the mean."""
        excess = loss - loss.mean()
        beam: list[Subgroup] = [()]
        found: dict[Subgroup, float] = {}
        for _ in range(_MOST_COLUMNS):
            narrower = dict(each for parent in beam for each in self._narrowings(parent, excess))
            beam = sorted(narrower, key=lambda each: -narrower[each])[:_BEAM]
            found |= {subgroup: narrower[subgroup] for subgroup in beam}
        suspects: dict[Subgroup, Mask] = {}
        for subgroup in sorted(found, key=lambda each: -found[each]):
            named = frozenset(self._labels[each][0] for each in subgroup) in self._named
            if named or found[subgroup] <= _GAIN_FROM_A_COLUMN * self._wider(subgroup, excess):
                continue
            rows = self._members(subgroup, self._searched_conditions)
            if all((rows & seen).sum() <= _MOST_OVERLAP * rows.sum() for seen in suspects.values()):
                suspects[subgroup] = rows
        return list(suspects)[:_SUSPECTS]

    def _narrowings(self, parent: Subgroup, excess: Floats) -> Iterator[tuple[Subgroup, float]]:
        inside = self._members(parent, self._searched_conditions)
        met = self._searched_conditions[:, inside]
        rows = np.bincount(met.ravel(), minlength=len(self._labels))
        totals = np.bincount(met.ravel(), np.tile(excess[inside], len(met)), len(self._labels))
        usable = (rows >= _LEAST_ROWS) & (rows < inside.sum())
        scores = np.where(usable, totals / np.sqrt(np.maximum(rows, 1)), 0)
        for condition in np.argsort(-scores, kind="stable")[:_BEAM].tolist():
            if scores[condition] > 0:
                yield tuple(sorted((*parent, condition))), float(scores[condition])

    def _wider(self, subgroup: Subgroup, excess: Floats) -> float:
        """The best score with one condition left out: a subgroup must need all of its own."""
        wider = combinations(subgroup, len(subgroup) - 1)
        members = (self._members(each, self._searched_conditions) for each in wider)
        return max(excess[rows].sum() / np.sqrt(rows.sum()) for rows in members)

    def _members(self, subgroup: Subgroup, conditions: Ints) -> Mask:
        inside = np.ones(conditions.shape[1], dtype=bool)
        for condition in subgroup:
            inside &= conditions[self._place[condition]] == condition
        return inside
