"""The handle through which a generator learns about rows that it never holds."""

import copy
from collections.abc import Hashable, Sequence
from dataclasses import dataclass

import numpy as np

from sherwood.arrays import Codes, Ints, empty_codes
from sherwood.encoding.domain import Domain, Marginal, Recoding
from sherwood.errors import InputError
from sherwood.limits import MOST_ROWS
from sherwood.privacy.budget import Budget, Ledger
from sherwood.privacy.noise import NoiseSource
from sherwood.privacy.scores import Family, Score, ScoreCache, Scorer

ROW_COUNT_SHARE = 0.02


@dataclass(frozen=True)
class Measurement:
    """Noisy counts: safe to keep and to publish."""

    marginal: Marginal
    counts: Ints
    """Shaped like the marginal. A count can be negative."""
    deviation: float
    """The standard deviation of the noise in each cell, or just above it. 0 with no DP."""


class PrivateTable:
    """Charges the ledger before every read, and returns only what a mechanism released.

    Other mechanisms in this package reach the rows through `_read`, which nothing outside may call.
    """

    def __init__(
        self,
        codes: Codes,
        domain: Domain,
        ledger: Ledger,
        noise: NoiseSource,
        cache: ScoreCache | None = None,
    ) -> None:
        if len(codes) > MOST_ROWS:
            raise InputError(f"The table has more than {MOST_ROWS:,} rows. Use a sample of it.")
        self.domain = domain
        self._codes, self._ledger, self._noise = codes, ledger, noise
        self._cache: ScoreCache = {} if cache is None else cache
        self._identities: tuple[Hashable, ...] = tuple(range(len(domain)))
        # A list, so that every view of the table pays for the count once between them.
        self._noisy_rows: list[int] = []

    @property
    def remaining(self) -> Budget:
        """What is left to spend. Its epsilon is inf with no DP."""
        return self._ledger.remaining

    @property
    def rng(self) -> np.random.Generator:
        """Randomness for choices that need no secrecy."""
        return self._noise.public

    def noisy_rows(self) -> int:
        """Estimate the number of rows, as at least 1. Only the first call is charged."""
        if not self._noisy_rows:
            epsilon = ROW_COUNT_SHARE * self._ledger.budget.epsilon
            (total,) = self.measure([()], epsilon, step="Count the rows")
            self._noisy_rows.append(int(np.clip(total.counts, 1, MOST_ROWS)))
        return self._noisy_rows[0]

    def measure(
        self, marginals: Sequence[Marginal], epsilon: float, *, step: str
    ) -> list[Measurement]:
        """Count each marginal. One row moves one cell of each by 1."""
        codes, granted = self._read(step, "discrete Laplace", Budget(epsilon))
        scale = len(marginals) / granted.epsilon
        return [
            Measurement(
                marginal,
                self._noise.laplace(self.domain.count(codes, marginal), scale),
                np.sqrt(2) * scale,
            )
            for marginal in marginals
        ]

    def select(
        self, options: Sequence[Family], score: Score, epsilon: float, *, step: str
    ) -> Family:
        """Pick a family with a high score."""
        codes, granted = self._read(step, "permute-and-flip", Budget(epsilon))
        scores = Scorer(codes, self.domain, self._identities, self._cache).scores(options, score)
        return options[self._noise.permute_and_flip(scores, 2 * score.value / granted.epsilon)]

    def with_columns(self, recodings: Sequence[Recoding]) -> "PrivateTable":
        """Return a view with coarser copies of columns appended, on the same ledger."""
        width = len(self.domain)
        view = copy.copy(self)
        view._codes = empty_codes(len(self._codes), width + len(recodings))
        view._codes[:, :width] = self._codes
        for offset, recoding in enumerate(recodings):
            view._codes[:, width + offset] = recoding.apply(self._codes)
        view._identities += tuple((self._identities[r.column], r.lookup) for r in recodings)
        view.domain = Domain(
            self.domain.sizes + tuple(recoding.size for recoding in recodings),
            self.domain.ordered + (0,) * len(recodings),
        )
        return view

    def _read(self, step: str, mechanism: str, cost: Budget) -> tuple[Codes, Budget]:
        granted = self._ledger.charge(step, mechanism, cost)
        return self._codes, granted
