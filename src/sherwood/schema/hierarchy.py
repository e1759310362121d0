"""Which categories are kin, so that a rare one can be pooled with others like it."""

from collections.abc import Iterable
from dataclasses import dataclass

_MOST_LEVELS = 10


@dataclass(frozen=True, kw_only=True)
class Hierarchy:
    """Families by the first characters of a code, or by a map."""

    prefixes: tuple[int, ...] = ()
    """Lengths, shortest first."""
    parents: tuple[tuple[str, str], ...] = ()
    """Each category or family, with the family that it belongs to."""

    def lineages(self, categories: Iterable[str]) -> list[tuple[str, ...]]:
        """Return each category's families, broadest first. Kin share the start of a lineage."""
        if self.prefixes:
            return [tuple(text[:length] for length in self.prefixes) for text in categories]
        parents = dict(self.parents)
        families = set(parents.values())

        def lineage(text: str) -> tuple[str, ...]:
            line = [text]
            while parents.get(line[-1], line[-1]) != line[-1]:
                line.append(parents[line[-1]])
                if len(line) > _MOST_LEVELS + 1:
                    raise ValueError(
                        f"the hierarchy above {text!r} runs in a circle, or past {_MOST_LEVELS} "
                        "levels. Map each category to its family, and each family to a broader one"
                    )
            return tuple(reversed(line if text in families else line[1:]))

        return [lineage(text) for text in categories]
