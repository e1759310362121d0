"""What to release: the most private setting that is within the tolerances."""

import math
import shlex
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

from sherwood.audit.evidence import PROTECTED_SUFFIX
from sherwood.audit.judge import wording
from sherwood.audit.judge.changes import DROPS
from sherwood.audit.judge.criteria import Rule

Card: TypeAlias = dict[str, Any]
Limits: TypeAlias = dict[str, float]

_WEAK_EPSILON = 10
_MOST_STRAIN = 20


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
    limits = {rule.measure: rule.threshold for rule in tolerances}
    files = any(card["kind"] == "file" for card in scorecards)
    # A setting that is tried at several imbalances is as good as its worst.
    settings = [
        max(cards, key=lambda card: _rank(card, limits)) for cards in _candidates(scorecards)
    ]
    meeting = [card for card in settings if card["meets_tolerances"]]
    advice: dict[str, Any] = dict.fromkeys(("source", "epsilon", "command", "closest"))
    advice |= {"tolerances": limits, "caveats": []}
    if not meeting:
        return advice | _refusal(settings, limits, target, files=files)

    best = min(meeting, key=_preference)
    name = wording.setting_name(best | {"imbalance": None})
    if files:
        rivals = f"Of the {len(meeting)} files that do, it trains the best classifier."
        reasons = [rivals] * (len(meeting) > 1)
    else:
        scope = "" if best["imbalance"] is None else " at every imbalance"
        reasons = [f"It is the smallest epsilon tried that meets the tolerances{scope}."]
        reasons.append(_fits_within(best))
    reasons.append(
        f"A classifier trained on it is right for {wording.percent(best['accuracy'])} of the test "
        f"rows, against {wording.percent(best['real_accuracy'])} when trained on the real rows."
    )
    return advice | {
        "source": best["source"],
        "epsilon": best["epsilon"],
        "command": _command(best, release) if release and best["kind"] == "generator" else None,
        "headline": f"{name} meets the tolerances" if files else f"Use {name}",
        "text": " ".join(reasons),
        "caveats": list(_caveats(best, settings, limits, target)),
    }


def _candidates(scorecards: Sequence[Card]) -> list[list[Card]]:
    """Each releasable setting's cards: for the table as it came, or else for every imbalance."""
    as_it_came = [card for card in scorecards if card["imbalance"] is None]
    settings = defaultdict(list)
    for card in as_it_came or scorecards:
        if card["kind"] != "dp-classifier" and card["epsilon"] != math.inf:
            settings[card["source"], card["epsilon"]].append(card)
    return list(settings.values())


def _rank(card: Card, limits: Limits) -> tuple[bool, bool, float]:
    """Lower is better: last comes how far over their limits the worst figures are."""
    # The cap keeps an invented group, whose error is infinite, from hiding every other difference.
    strain = len(card["broken"]) + sum(
        min(max(worst["harm"] / max(limit, 1e-6), 1), _MOST_STRAIN)
        if (worst := card["worst"][measure])
        else 1
        for measure, limit in limits.items()
    )
    return not card["models"], not card["meets_tolerances"], strain


def _preference(card: Card) -> tuple[float, bool, int, float]:
    outside = card["kind"] != "generator"
    return card["epsilon"] or 0, outside, -card["models_within"], -card["accuracy"]


def _command(card: Card, release: ReleaseHint) -> str:
    generator = card["source"].removesuffix(PROTECTED_SUFFIX)
    protect = release.protect_arguments if generator != card["source"] else ()
    epsilon = repr(float(card["epsilon"])).removesuffix(".0")
    choice = ("--generator", generator, "--epsilon", epsilon)
    output = "synthetic.csv" if "synthetic.csv" not in release.arguments else "release.csv"
    return shlex.join(("sherwood", "synth", *release.arguments, *choice, *protect, "-o", output))


def _caveats(best: Card, settings: list[Card], limits: Limits, target: str) -> Iterator[str]:
    epsilon = best["epsilon"] or 0
    if epsilon > _WEAK_EPSILON:
        yield f"An epsilon over {_WEAK_EPSILON} promises very little privacy."
    if best["kind"] != "generator":
        yield "Its privacy is its maker's claim, which Sherwood has not checked."
    if smaller := [
        card for card in settings if card["models"] and (card["epsilon"] or 0) < epsilon
    ]:
        nearest = min(smaller, key=lambda card: _rank(card, limits))
        faults = " ".join(_faults(nearest, limits, target)) or _fits_within(nearest)
        yield f"The closest with more privacy is {wording.setting_name(nearest)}. {faults}"
    if largest := best["largest_excused"]:
        rows = "test row" if largest["measure"] in DROPS else "real row"
        more = wording.counted(best["excused"] - 1, "more figure")
        yield (
            f"In doubt: {wording.brief_statement(largest, target)}, but with "
            f"{wording.counted(largest['rows'], rows)} that may be chance."
            + f" So may {more} over a limit."
            * (best["excused"] > 1)
        )


def _refusal(settings: list[Card], limits: Limits, target: str, *, files: bool) -> dict[str, Any]:
    headline = f"No {'file' if files else 'setting tried'} meets the tolerances"
    closest = min(settings, key=lambda card: _rank(card, limits), default=None)
    if closest is None or not closest["models"]:
        cause = "Every private setting failed." if settings else "Only fits with no DP were tried."
        return {"headline": headline, "text": f"{cause} Audit one that can be released."}
    reasons = [f"The closest is {wording.setting_name(closest)}."] * (len(settings) > 1)
    reasons += _faults(closest, limits, target)
    if not files:
        protected = any(card["source"].endswith(PROTECTED_SUFFIX) for card in settings)
        cure = "" if protected else "--protect for the groups that suffer, "
        reasons.append(_fits_within(closest))
        reasons.append(f"Try {cure}another generator or a larger epsilon, or loosen --tolerate.")
    key = {name: closest[name] for name in ("source", "epsilon", "imbalance")}
    return {"headline": headline, "text": " ".join(reasons), "closest": key}


def _faults(card: Card, limits: Limits, target: str) -> list[str]:
    faults, unjudged = [], []
    for measure in card["broken"]:
        worst = card["worst"][measure]
        if worst is None:
            unjudged.append(measure)
        elif worst["harm"] > limits[measure]:
            faults.append(wording.brief_statement(worst, target))
        else:
            faults.append(f"too many single fits are over the limit on {measure}")
    if unjudged:
        faults.append(f"there are too few rows to judge {wording.joined(unjudged)}")
    return list(map(wording.sentence, faults))


def _fits_within(card: Card) -> str:
    fits, within = card["models"] + card["failed"], card["models_within"]
    if fits == 1:
        return "Only one fit was tried, and another may differ."
    # Each fit is held to a limit only where its own rows rule out chance.
    strays = "none" if within == fits else fits - within
    return (
        f"Of its {fits} fits, {strays} {'failed or ' * bool(card['failed'])}clearly broke a limit."
    )
