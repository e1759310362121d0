"""Which tables matter most to the people whom a fit protects."""

from dataclasses import dataclass
from typing import Self

from sherwood.encoding.domain import Marginal
from sherwood.generators.base import Focus


@dataclass(frozen=True)
class Steering:
    target: Marginal = ()
    """The target's column, if there is one."""
    protected: Marginal = ()

    @classmethod
    def of(cls, focus: Focus | None) -> Self:
        if focus is None:
            return cls()
        target = tuple(r.column for r in focus.target.columns) if focus.target else ()
        protected = {r.column for grouping in focus.groupings for r in grouping.columns}
        return cls(target, tuple(sorted(protected - set(target))))

    @property
    def columns(self) -> Marginal:
        return self.target + self.protected
