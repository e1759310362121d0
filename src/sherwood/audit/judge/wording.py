"""Figures as a steward would say them. The summary, the page and the terminal share these."""

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from sherwood.audit.judge.changes import DEPENDENCE_CHANGE, SIZE_ERROR

Record = Mapping[str, Any]

_LONGEST_VALUE = 80
_PART_OF_GROUP = re.compile(r"((?:\\.|[^|\\])*)\|", re.DOTALL)
"""An intersection's name joins its parts with bars, and escapes a part's own with backslashes."""


def percent(share: float) -> str:
    """Keep two digits of a small share, which would otherwise read as 0%."""
    value = 100 * share
    if abs(value) >= 1 or value == 0:
        return f"{value:,.1f}".removesuffix(".0") + "%"
    return np.format_float_positional(value, precision=2, fractional=False, trim="-") + "%"


def points(difference: float, sign: str = "") -> str:
    return f"{round(100 * difference, 1) + 0.0:{sign}.1f}"


def counted(number: int, noun: str, plural: str | None = None) -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def joined(parts: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(parts[:-1]), *parts[-1:]]))


def epsilon_label(epsilon: float | str) -> str:
    return "no DP" if math.isinf(float(epsilon)) else f"{float(epsilon):g}"


def setting_name(record: Record) -> str:
    """Name a source with its epsilon and imbalance: `privbayes at epsilon 1`."""
    name, epsilon = record["source"], record["epsilon"]
    if epsilon is not None:
        name += " with no DP" if math.isinf(float(epsilon)) else f" at epsilon {float(epsilon):g}"
    if record.get("imbalance") is not None:
        name += f" (minority at {percent(record['imbalance'])})"
    return name


def group_name(grouping: str, group: str) -> str:
    columns = grouping.split(",")
    values = [re.sub(r"\\(.)", r"\1", part) for part in _PART_OF_GROUP.findall(group + "|")]
    if len(columns) == 1 or len(columns) != len(values):
        columns, values = [grouping], [group]
    return _conditions(zip(columns, values, strict=True))


def _conditions(pairs: Iterable[tuple[str, str]]) -> str:
    return ", ".join(f'{column} "{_shortened(value)}"' for column, value in pairs)


def _shortened(value: str) -> str:
    return value if len(value) <= _LONGEST_VALUE else f"{value[:_LONGEST_VALUE]}..."


def subject(record: Record, target: str) -> str:
    """Name whom, or what, a figure is about."""
    if record["measure"] == DEPENDENCE_CHANGE:
        return f"{record['grouping']} and {target}"
    if "where" in record:
        return _conditions(record["where"].items())
    parts = [] if record["group"] is None else [group_name(record["grouping"], record["group"])]
    if record["class"] is not None:
        parts.append(_conditions([(target, record["class"])]))
    return ", ".join(parts) or "everyone"


def amount(measure: str, harm: float | str) -> str:
    """State a harm briefly, with a lost score as a negative change."""
    harm = float(harm)
    if measure == DEPENDENCE_CHANGE:
        return f"{harm:.4f} nats"
    if measure == SIZE_ERROR:
        return "invented" if math.isinf(harm) else f"{100 * harm:,.{int(harm < 0.095)}f}%"
    return f"{points(-harm, '+')} pts"


def sentence(words: str) -> str:
    return f"{words[:1].upper()}{words[1:]}."


def statement(record: Record, target: str) -> str:
    """Say what happened to one figure, and how sure that is, with no full stop."""
    measure, who = record["measure"], subject(record, target)
    real, synthetic = record["real"], record["synthetic"]
    low, high = record["interval"]
    if measure == SIZE_ERROR:
        return _size_statement(record, f"the group {who}")
    if measure == DEPENDENCE_CHANGE:
        return (
            f"the link between {who} is {dependence_word(real, synthetic)}: mutual information "
            f"goes from {real:.4f} to {synthetic:.4f} nats (a change of {low:+.4f} to {high:+.4f})"
        )
    return (
        f"{measure.removesuffix('-drop')} for {who} falls from {percent(real)} to "
        f"{percent(synthetic)} (by {points(low)} to {points(high)} points, on "
        f"{counted(record['rows'], 'test row')})"
    )


def brief_statement(record: Record, target: str) -> str:
    """Say how large a scorecard's worst harm is, with no interval."""
    measure, who, harm = record["measure"], subject(record, target), record["harm"]
    if measure == DEPENDENCE_CHANGE:
        return f"the link between {who} is off by {amount(measure, harm)}"
    if measure != SIZE_ERROR:
        return f"{measure.removesuffix('-drop')} for {who} falls by {points(harm)} points"
    if record["real"] == 0 or record["synthetic"] == 0:
        return f"the group {who} is {'lost' if record['real'] else 'invented'}"
    return f"the size of {who} is off by {amount(measure, harm)}"


def dependence_word(real: float, synthetic: float) -> str:
    if synthetic > real:
        return "invented" if real < synthetic / 10 else "exaggerated"
    return "erased" if synthetic < real / 10 else "weakened"


def _size_statement(record: Record, who: str) -> str:
    real, synthetic = record["real"], record["synthetic"]
    if real == 0:
        return f"{who} is invented: it has no real rows but {percent(synthetic)} of synthetic ones"
    if synthetic == 0:
        return (
            f"{who} is lost: it has {counted(record['rows'], 'real row')} ({percent(real)}) "
            "and no synthetic ones"
        )
    low, high = (f"{1 + bound:,.{2 if bound < 9 else 0}f}" for bound in record["interval"])
    return (
        f"{who} {'is inflated' if synthetic > real else 'shrinks'} from {percent(real)} to "
        f"{percent(synthetic)} of rows ({low} to {high} times its real share)"
    )
