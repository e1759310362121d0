"""The fits of one setting, which are judged together."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from sherwood.arrays import Floats
from sherwood.audit.sources import Setting, Source
from sherwood.audit.tables import Split
from sherwood.audit.tasks import Outcome


@dataclass(frozen=True, kw_only=True, eq=False)
class Fits:
    source: Source
    setting: Setting
    split: Split
    real: Outcome
    done: tuple[Outcome, ...]
    failed: int

    @property
    def synthetic(self) -> bool:
        return self.source.kind != "dp-classifier"

    def sizes(self, grouping: str) -> list[Floats]:
        """Return each fit's counts, shaped (tables, groups, classes)."""
        return [fit.sizes[grouping] for fit in self.done]


def by_setting(splits: dict[float | None, Split], outcomes: Sequence[Outcome]) -> list[Fits]:
    """Group the outcomes: by imbalance, then by source as first seen, then by rising epsilon."""
    real = {each.run.imbalance: each for each in outcomes if each.run.source.kind == "real"}
    runs = defaultdict(list)
    for outcome in outcomes:
        if outcome.run.source.kind != "real":
            runs[outcome.run.setting].append(outcome)
    imbalances, sources = list(splits), list(dict.fromkeys(setting.source for setting in runs))
    return [
        Fits(
            source=runs[setting][0].run.source,
            setting=setting,
            split=splits[setting.imbalance],
            real=real[setting.imbalance],
            done=tuple(run for run in runs[setting] if run.error is None),
            failed=sum(run.error is not None for run in runs[setting]),
        )
        for setting in sorted(
            runs,
            key=lambda s: (imbalances.index(s.imbalance), sources.index(s.source), s.epsilon or 0),
        )
    ]
