"""What an audit is asked to do."""

import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from sherwood.audit.outside import Outside
from sherwood.classifiers.estimator import describe
from sherwood.errors import SettingsError, require_whole_number
from sherwood.generators.base import Generator
from sherwood.privacy.budget import DEFAULT_DELTA, checked_budget
from sherwood.synthesis.recipe import Columns, check_delta

DEFAULT_GENERATORS = ("privbayes",)
STUDY_EPSILONS = (0.01, 0.1, 1.0, 10.0, 100.0, math.inf)
_MOST_REPEATS = 1000


@dataclass(frozen=True, kw_only=True)
class AuditSettings:
    target: str
    groups: tuple[Columns, ...] = ()
    generators: dict[str, Generator | Outside] = field(default_factory=dict)
    """By the name that each has in the results."""
    epsilons: tuple[float, ...] = ()
    imbalances: tuple[float, ...] = ()
    minority: str | None = None
    """The group of the first grouping that `imbalances` resize: by default the smallest."""
    minority_class: str | None = None
    """The class that `imbalances` resize, in place of a group."""
    protect: tuple[Columns, ...] = ()
    models: int = 10
    samples: int = 10
    seed: int = 0
    delta: float = DEFAULT_DELTA
    rows_per_person: int = 1
    discover: tuple[str, ...] = ()
    """Columns whose domain each fit must find under DP, as a release with no schema would."""
    classifier: Any = None
    dp_classifier: bool = True

    def __post_init__(self) -> None:
        for epsilon in self.epsilons:
            checked_budget(epsilon, self.delta, allow_no_dp=True)
        for name in ("models", "samples"):
            require_whole_number(name, getattr(self, name), 1, _MOST_REPEATS)
        require_whole_number("seed", self.seed, 0, 2**63 - 1)
        for name, generator in self.generators.items():
            if not isinstance(generator, Outside):
                check_delta(name, generator, self.delta)
        self._check_imbalance()

    @property
    def groupings(self) -> tuple[Columns, ...]:
        """Every grouping that is measured: protected ones always are."""
        asked = set(map(frozenset, self.groups))
        return self.groups + tuple(each for each in self.protect if frozenset(each) not in asked)

    @property
    def named_columns(self) -> Columns:
        return tuple(dict.fromkeys([self.target, *(n for each in self.groupings for n in each)]))

    def to_json(self) -> dict[str, Any]:
        return {
            **{name: int(v) if isinstance(v, np.integer) else v for name, v in vars(self).items()},
            "groups": [",".join(columns) for columns in self.groupings],
            "protect": [",".join(columns) for columns in self.protect],
            "generators": list(self.generators),
            "epsilons": list(map(json_epsilon, self.epsilons)),
            "imbalances": list(self.imbalances),
            "discover": list(self.discover),
            "classifier": None if self.classifier is None else describe(self.classifier),
        }

    def _check_imbalance(self) -> None:
        for share in self.imbalances:
            if not 0 < share <= 0.5:
                raise SettingsError(
                    f"The imbalance is {share:g}, but it is the minority's share of the rows. "
                    "Use a number above 0 and up to 0.5, such as 0.1."
                )
        named = [name for name in (self.minority, self.minority_class) if name is not None]
        if len(named) == 2:
            raise SettingsError("Give --minority or --minority-class, not both.")
        if named and not self.imbalances:
            raise SettingsError(f"Give --imbalance too: the share that {named[0]!r} is to have.")
        if self.imbalances and not self.groups and self.minority_class is None:
            raise SettingsError(
                "--imbalance needs someone to resize. Give --group, or --minority-class."
            )


def json_epsilon(epsilon: float | None) -> float | str | None:
    """JSON has no infinity."""
    return "inf" if epsilon == math.inf else epsilon
