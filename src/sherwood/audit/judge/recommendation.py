"""What to release: the most private setting that is within the tolerances."""

import math
import shlex
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from sherwood.audit.evidence import PROTECTED_SUFFIX
from sherwood.audit.judge import wording
from sherwood.audit.judge.criteria import Rule

Card = dict[str, Any]


@dataclass(frozen=True)
class ReleaseHint:
    """What a `sherwood synth` line for the audited table needs."""

    arguments: tuple[str, ...]
    """The data file, and flags such as `--schema`."""
    protect_arguments: tuple[str, ...] = ()
    """Added for a protected source."""


def recommend(
    scorecards: Sequence[Card], tolerances: Sequence[Rule], release: ReleaseHint | None, target: str
) -> dict[str, Any]:
    candidates = _candidates(scorecards)
    meeting = [cards for cards in candidates if all(card["meets_tolerances"] for card in cards)]
    files = any(card["kind"] == "file" for card in scorecards)
    advice: dict[str, Any] = {
        "source": None,
        "epsilon": None,
        "command": None,
        "closest": None,
        "tolerances": {rule.measure: rule.threshold for rule in tolerances},
    }
    if meeting:
        cards = min(meeting, key=_preference)
        best = min(cards, key=lambda card: card["models_within"])
        name = wording.setting_name(best | {"imbalance": None})
        return advice | {
            "source": best["source"],
            "epsilon": best["epsilon"],
            "command": _command(best, release) if release and best["kind"] == "generator" else None,
            "headline": f"{name} meets the tolerances" if files else f"Use {name}",
            "text": " ".join(_reasons(best, len(meeting), target)),
        }
    advice["headline"] = f"No {'file' if files else 'setting tried'} meets the tolerances"
    fitted = [cards for cards in candidates if all(card["models"] for card in cards)]
    if not fitted:
        cause = "Every setting had fits that failed." if candidates else "No fit was private."
        return advice | {"text": f"{cause} Audit a generator at a finite epsilon that it can fit."}

    def strain(card: Card) -> float:
        return _strain(card, advice["tolerances"])

    closest = min((max(cards, key=strain) for cards in fitted), key=strain)
    opening = [f"The closest is {wording.setting_name(closest)}."] * (len(candidates) > 1)
    text = " ".join(opening + _shortfall(closest, advice["tolerances"], target))
    if not files:
        protected = any(card["source"].endswith(PROTECTED_SUFFIX) for card in scorecards)
        cure = "" if protected else "--protect for the groups that suffer, "
        text += f" Try {cure}another generator or a larger epsilon, or loosen --tolerate."
    keys = ("source", "epsilon", "imbalance")
    return advice | {"closest": {key: closest[key] for key in keys}, "text": text}


def _candidates(scorecards: Sequence[Card]) -> list[list[Card]]:
    """Each releasable setting's cards: for the table as it came, or else for every imbalance."""
    as_it_came = [card for card in scorecards if card["imbalance"] is None]
    settings = defaultdict(list)
    for card in as_it_came or scorecards:
        if card["kind"] != "dp-classifier" and card["epsilon"] != math.inf:
            settings[card["source"], card["epsilon"]].append(card)
    return list(settings.values())


def _preference(cards: list[Card]) -> tuple[float, bool, float, float]:
    return (
        cards[0]["epsilon"] or 0,
        cards[0]["kind"] != "generator",
        -sum(card["models_within"] for card in cards),
        -sum(card["accuracy"] for card in cards),
    )


def _command(card: Card, release: ReleaseHint) -> str:
    generator = card["source"].removesuffix(PROTECTED_SUFFIX)
    protect = release.protect_arguments if generator != card["source"] else ()
    choice = (
        "--generator",
        generator,
        "--epsilon",
        repr(float(card["epsilon"])).removesuffix(".0"),
    )
    output = "synthetic.csv" if "synthetic.csv" not in release.arguments else "release.csv"
    return shlex.join(("sherwood", "synth", *release.arguments, *choice, *protect, "-o", output))


def _reasons(card: Card, meeting: int, target: str) -> list[str]:
    if card["kind"] == "file":
        reasons = [f"Of the {meeting} files that do, it trains the best classifier."] * (
            meeting > 1
        )
    else:
        scope = "" if card["imbalance"] is None else " at every imbalance"
        reasons = [
            f"No smaller epsilon that was tried meets the tolerances{scope}.",
            _fits_within(card),
        ]
    reasons.append(
        f"A classifier trained on it is right for {wording.percent(card['accuracy'])} of the test "
        f"rows, against {wording.percent(card['real_accuracy'])} when trained on the real rows."
    )
    if largest := card["largest_excused"]:
        more = card["excused"] - 1
        reasons.append(
            f"A doubt: {wording.brief_statement(largest, target)}, but with "
            f"{wording.counted(largest['rows'], 'real row')} that may be chance."
        )
        if more:
            reasons.append(f"So may {wording.counted(more, 'more figure')} for smaller groups.")
    if card["kind"] != "generator":
        reasons.append("Its privacy is its maker's claim, which Sherwood has not checked.")
    return reasons


def _strain(card: Card, tolerances: dict[str, float]) -> float:
    """How many times over its tolerance the worst figure is, with a step for each one broken."""
    ratios = [0.0]
    for measure, threshold in tolerances.items():
        if worst := card["worst"][measure]:
            ratios.append(min(worst["harm"] / max(threshold, 1e-6), 1e9))
    return max(ratios) + len(card["broken"])


def _shortfall(card: Card, tolerances: dict[str, float], target: str) -> list[str]:
    reasons = [
        wording.sentence(wording.brief_statement(worst, target))
        for measure, threshold in tolerances.items()
        if (worst := card["worst"][measure]) and worst["harm"] > threshold
    ]
    if card["kind"] != "file":
        reasons.append(_fits_within(card))
    return reasons


def _fits_within(card: Card) -> str:
    fits = wording.counted(card["models"] + card["failed"], "fit")
    return f"Of its {fits}, {card['models_within'] or 'none'} stayed within every tolerance."
