"""Whether a table gives real people away: by copies of their rows, or to an attack."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from sherwood.arrays import Ints
from sherwood.audit.prepare import Audit
from sherwood.audit.sources import EVERYONE
from sherwood.audit.tables import Split, Table
from sherwood.metrics.copies import Copies
from sherwood.metrics.membership import Groups, Membership, MembershipScore


@dataclass(frozen=True, kw_only=True)
class Disclosed:
    copies: dict[str, Ints]
    """By grouping, shaped (4, groups): rows and copies, then real rows and their twins."""
    attack: MembershipScore | None = None


class DisclosureTask:
    def __init__(self, audit: Audit, split: Split) -> None:
        self._audit, self._split = audit, split
        self._copies = Copies(split.train.values)

    def measure(self, table: Table, *, thorough: bool) -> Disclosed:
        copied, real = self._copies.mask(table.values), self._split.train
        copies = {}
        for name, groups in self._audit.groupings.items():
            scores = self._copies.by_group(
                copied, table.groups[name], real.groups[name], len(groups) + 1
            )
            counts = [(s.rows, s.copies, s.real_rows, s.real_copies) for s in scores[:-1]]
            copies[name] = np.array(counts).T
        attack = self._attack.score(table.values) if thorough and self._attack else None
        return Disclosed(copies=copies, attack=attack)

    @cached_property
    def _attack(self) -> Membership | None:
        audit, train, unseen = self._audit, self._split.train, self._split.unseen
        if unseen is None:
            return None
        groupings = {
            name: Groups(train.groups[name], unseen.groups[name], len(groups))
            for name, groups in audit.groupings.items()
            if name != EVERYONE
        }
        return Membership(
            audit.schema,
            train.values,
            unseen.values,
            groupings,
            people=train.people,
            seed=audit.settings.seed,
        )
