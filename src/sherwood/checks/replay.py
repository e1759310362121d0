"""Record and replay: with every mechanism's output frozen, one more row must change nothing.

That shows that the rows reach the model only through mechanisms. Comparing the mechanisms'
inputs then shows that each was given enough noise for what it was charged.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from sherwood.arrays import Floats
from sherwood.checks.neighbours import EXTRA_ROWS, Subject
from sherwood.errors import SherwoodError, collected_warnings
from sherwood.privacy.costs import Exponential, Gaussian, Pure
from sherwood.privacy.ledger import Ledger
from sherwood.privacy.noise import SeededNoise
from sherwood.synthesis.model_file import fingerprint

_ROUNDING = 1e-6
_SINGLE_PRECISION = 1e-3


@dataclass(frozen=True)
class _Call:
    mechanism: str
    scale: float
    charge: int
    """How many charges the ledger held."""
    exact: Any
    output: Any

    def is_like(self, other: "_Call") -> bool:
        def shape(call: _Call) -> tuple[object, ...]:
            return call.mechanism, call.scale, call.charge, np.shape(call.exact)

        return shape(self) == shape(other)


@dataclass(frozen=True)
class _Recording:
    calls: list[_Call]
    ledger: Ledger
    outputs: tuple[str, list[str]]
    """The model's fingerprint, and the warnings."""


def replay(subject: Subject, folder: Path, seed: int = 0) -> list[str]:
    """Return the faults found, as sentences."""
    table = folder / "table.csv"
    recorded = _record(subject, subject.write_table(table), seed, ())
    faults = []
    for name, row in EXTRA_ROWS.items():
        try:
            replayed = _record(subject, subject.write_table(table, row), seed, recorded.calls)
        except SherwoodError as error:
            faults.append(f"With {name}, the release failed: {error}")
            continue
        if fault := _compare(recorded, replayed):
            faults.append(f"With {name}, {fault}.")
    return faults


def _record(subject: Subject, table: Path, seed: int, frozen: Sequence[_Call]) -> _Recording:
    ledger, noise = Ledger(subject.budget), SeededNoise(seed)
    calls: list[_Call] = []

    def tap(mechanism: str, exact: Any, scale: float, output: Any) -> Any:
        call = _Call(mechanism, scale, len(ledger.charges), exact, output)
        twin = frozen[len(calls)] if len(calls) < len(frozen) else call
        calls.append(call)
        return twin.output if twin.is_like(call) else output

    noise.tap = tap
    with collected_warnings(quiet=True) as warnings:
        released = subject.release(table, ledger, noise)
    return _Recording(calls, ledger, (fingerprint(released), warnings))


def _compare(one: _Recording, other: _Recording) -> str | None:
    if len(one.calls) != len(other.calls) or not all(map(_Call.is_like, one.calls, other.calls)):
        return "other mechanisms were called, or with other settings"
    if (one.outputs, one.ledger.charges) != (other.outputs, other.ledger.charges):
        return "the model or a warning changed, though no mechanism's output did"
    if any(call.charge == 0 for call in one.calls):
        return "a mechanism ran before anything was charged"
    if math.fsum(charge.share for charge in one.ledger.charges) > 1 + _ROUNDING:
        return "the charges add up to more than was claimed"
    for number, charge in enumerate(one.ledger.charges, start=1):
        pairs = [(a, b) for a, b in zip(one.calls, other.calls, strict=True) if a.charge == number]
        if _loss(pairs, one.ledger.order) > charge.share * one.ledger.total * (1 + _ROUNDING):
            return f"the step '{charge.step}' had too little noise for its charge"
    return None


def _loss(pairs: Sequence[tuple[_Call, _Call]], order: float) -> float:
    """Add up the divergence that these calls really had on this pair of tables."""
    loss = 0.0
    for call, twin in pairs:
        move = _difference(call.exact, twin.exact)
        if not move.any():
            continue
        if call.mechanism in ("gradient", "votes"):
            # The accountant prices these steps, given that one row moves each by at most 1.
            norm = np.linalg.norm(move, 2 if call.mechanism == "gradient" else np.inf)
            if norm > 1 + _SINGLE_PRECISION:
                return math.inf
        elif call.mechanism in ("gaussian", "threshold"):
            loss += Gaussian(call.scale / float(np.linalg.norm(move))).at(order)
        elif call.mechanism == "exponential":
            loss += Exponential(np.ptp(move) / call.scale).at(order)
        elif call.mechanism == "permute-and-flip":
            loss += Pure(np.ptp(move) / call.scale).at(order)
        else:
            loss += Pure(np.abs(move).sum() / call.scale).at(order)
    return loss


def _difference(one: Any, other: Any) -> Floats:
    if isinstance(one, Mapping):
        return np.array([other.get(key, 0) - one.get(key, 0) for key in {*one, *other}], float)
    return np.ravel(np.asarray(other, dtype=np.float64) - one)
