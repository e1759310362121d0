"""The summary, arranged as the page and the terminal show it."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from typing import Any, TypeAlias

from sherwood.audit.evidence import EVERYONE, PROTECTED_SUFFIX
from sherwood.audit.judge import wording

Record: TypeAlias = Mapping[str, Any]

_MOST_FINDINGS_LISTED = 600
_MOST_GROUPS_LISTED = 1_500
_STALENESS = 0.6
"""What a finding is still worth to a reader for each one like it that is already listed."""


def _key(record: Record) -> tuple[Any, ...]:
    return record["source"], record["epsilon"], record["imbalance"]


class Overview:
    def __init__(self, summary: Record) -> None:
        self.summary = summary
        self.target: str = summary["settings"]["target"]
        self.imbalances = [scene["imbalance"] for scene in summary["real_sizes"]]
        self.groupings = list(dict.fromkeys(each["grouping"] for each in summary["verdicts"]))
        self._cards = {_key(card): card for card in summary["scorecards"]}
        self._fidelity = {_key(each): each for each in summary["fidelity"]}
        self._verdicts = {(*_key(each), each["grouping"]): each for each in summary["verdicts"]}
        self._findings = defaultdict(list)
        for finding in summary["findings"]:
            self._findings[_key(finding)].append(finding)

    def cards(self, imbalance: float | None) -> list[Record]:
        """The scorecards of the sources that make tables."""
        return [
            card
            for card in self._cards.values()
            if card["imbalance"] == imbalance and card["kind"] != "dp-classifier"
        ]

    def cards_by_source(self, imbalance: float | None) -> dict[str, list[Record]]:
        sources = defaultdict(list)
        for card in self.cards(imbalance):
            sources[card["source"]].append(card)
        return dict(sources)

    def verdict(self, card: Record, grouping: str) -> Record:
        return self._verdicts[*_key(card), grouping]

    def fidelity(self, card: Record) -> Record | None:
        return self._fidelity.get(_key(card))

    def findings(self, card: Record) -> list[Record]:
        return self._findings[_key(card)]

    @property
    def findings_per_setting(self) -> int:
        return max(_MOST_FINDINGS_LISTED // max(len(self._cards), 1), 1)

    def is_recommended(self, card: Record) -> bool:
        advice = self.summary["recommendation"]
        return _key(card)[:2] == (advice["source"], advice["epsilon"])

    def featured(self) -> Record | None:
        """The card of the recommended setting or, failing one, of the closest."""
        if closest := self.summary["recommendation"]["closest"]:
            return self._cards[_key(closest)]
        cards = [card for card in self._cards.values() if self.is_recommended(card)]
        return min(cards, key=lambda card: card["models_within"], default=None)

    def remaining_findings(self) -> list[Record]:
        """What the recommended setting still gets wrong."""
        return [finding for finding in self.summary["findings"] if self.is_recommended(finding)]

    def top_findings(self, most: int) -> list[Record]:
        """The worst findings, without repeating one harm at every epsilon or for one source."""
        waiting: dict[tuple[Any, ...], Record] = {}
        for finding in self.summary["findings"]:
            topic = finding["detail"] if finding["kind"] == "note" else finding["grouping"]
            waiting.setdefault((finding["source"], finding["kind"], topic), finding)
        chosen: list[Record] = []

        def news(harm: tuple[Any, ...]) -> float:
            repeats = sum(
                (each["source"] == harm[0]) + 2 * (each["kind"] == harm[1]) for each in chosen
            )
            return waiting[harm]["severity"] * _STALENESS**repeats

        while waiting and len(chosen) < most:
            chosen.append(waiting.pop(max(waiting, key=news)))
        return sorted(chosen, key=lambda finding: -finding["severity"])

    def protection(self, imbalance: float | None) -> dict[str, list[tuple[Record, Record]]]:
        """For each generator, pair its plain settings with their protected twins."""
        pairs = defaultdict(list)
        for plain in self.cards(imbalance):
            twin = self._cards.get((plain["source"] + PROTECTED_SUFFIX, *_key(plain)[1:]))
            if plain["kind"] != "file" and twin and plain["models"] and twin["models"]:
                pairs[plain["source"]].append((plain, twin))
        return dict(pairs)

    def subgroups(self) -> list[tuple[Record, int]]:
        """Each subgroup's worst confirmed loss, and in how many other settings it was confirmed."""
        found = defaultdict(list)
        for record in self.summary["subgroups"]:
            found[tuple(record["where"].items())].append(record)
        return [(worst, len(others)) for worst, *others in found.values()]

    def failures(self) -> list[tuple[str, str, int]]:
        """Each failed setting with its error, and how many of its fits failed that way."""
        failed = self.summary["failed_fits"]
        counts = Counter((wording.setting_name(fit), fit["error"]) for fit in failed)
        return [(name, error, count) for (name, error), count in counts.items()]

    def real_groups(self, imbalance: float | None, grouping: str) -> tuple[list[Record], int]:
        """List a grouping's groups, smallest first, and count those left off the list."""
        scene = self.summary["real_sizes"][self.imbalances.index(imbalance)]
        groups = list(self._real_groups(scene["groupings"][grouping], grouping == EVERYONE))
        groups.sort(key=lambda group: (group["train"] + group["test"] == 0, group["train"]))
        most = _MOST_GROUPS_LISTED // (len(self.imbalances) * len(scene["groupings"]))
        return groups[:most], max(len(groups) - most, 0)

    def _real_groups(self, sizes: Record, by_class: bool) -> Iterator[Record]:
        classes = self.summary["classes"]
        if by_class:
            for name, train, test in zip(classes, sizes["train"][0], sizes["test"][0], strict=True):
                reason = "" if test else "Recall: no test rows"
                yield {"name": name, "train": train, "test": test, "undefined": reason}
            return
        for name, train, test in zip(sizes["groups"], sizes["train"], sizes["test"], strict=True):
            untested = [label for label, rows in zip(classes, test, strict=True) if not rows]
            which = wording.joined(untested) if len(untested) < 4 else f"{len(untested)} classes"
            reason = f"Recall of {which}: no test rows" if untested else ""
            if not any(test):
                reason = "Every score: no test rows"
            yield {"name": name, "train": sum(train), "test": sum(test), "undefined": reason}
