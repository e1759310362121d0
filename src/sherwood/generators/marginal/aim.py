"""AIM (McKenna, Mullins, Sheldon and Miklau 2022): keep counting the tables that fit worst."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from sherwood.arrays import Codes, Floats
from sherwood.encoding.domain import Domain, Marginal
from sherwood.generators.base import FitContext
from sherwood.generators.marginal.graphical import (
    CHOOSE,
    MOST_CANDIDATES,
    GraphicalModel,
    GraphicalSettings,
    affordable,
)
from sherwood.generators.marginal.steering import Steering
from sherwood.generators.settings import require_range
from sherwood.models.network import BayesNet
from sherwood.privacy.table import Pick, PrivateTable

_COLUMNS_SHARE = 0.1
_TARGET_SHARE = 0.25
_TABLES_PER_COLUMN = 4
_STEERING_WEIGHT = 3
_MEAN_ABSOLUTE_NOISE = math.sqrt(2 / math.pi)
_ROWS_TO_ESTIMATE = (10_000, 30_000)
_CELLS_TO_ESTIMATE = 30_000_000


@dataclass(frozen=True, kw_only=True)
class AIM(GraphicalSettings):
    most_cells: int = 50_000
    """The most cells in the model's junction tree, beyond those of its single columns."""
    rounds: int = 30
    """The most times that tables are chosen and the model refitted."""

    def __post_init__(self) -> None:
        super().__post_init__()
        require_range(self, "rounds", 1, 1_000)

    def fit(self, private: PrivateTable, context: FitContext) -> BayesNet:
        for_columns, to_choose, to_count = self.shares(private, _COLUMNS_SHARE)
        steering = Steering.of(context.focus)
        model = GraphicalModel(private, steering.columns, for_columns)
        most_cells = model.elimination.cells + self.most_cells
        if by_target := _by_target(model.domain, steering, self.most_cells):
            model.measure(by_target, _TARGET_SHARE * to_count)
            model.refit(passes=1)

        workload = _workload(len(model.domain), steering)
        if options := affordable(workload, model.domain, self.most_cells, private.rng):
            rounds = _Rounds(model, steering, options, (to_choose, private.left - to_choose))
            tables = _TABLES_PER_COLUMN * len(model.domain)
            picks = math.ceil(tables / self.rounds)
            left, part = 1.0, picks / tables
            while left > 0:
                part = part if left >= 2 * part else left
                left -= part
                # Early rounds may not fill the model, or later ones could add nothing to it.
                if not rounds.play(picks, part, most_cells - left * self.most_cells):
                    part *= 2
                context.progress(1 - left)
        model.refit()
        return model.network()


class _Rounds:
    def __init__(
        self,
        model: GraphicalModel,
        steering: Steering,
        options: Sequence[Marginal],
        shares: tuple[float, float],
    ) -> None:
        self._table, self._model, self._steering = model.table, model, steering
        self._options, self._rng = options, model.table.rng
        self._shares = shares
        self._holds = np.zeros((len(options), len(model.domain)), dtype=bool)
        for holds, option in zip(self._holds, options, strict=True):
            holds[list(option)] = True

    def play(self, picks: int, part: float, most_cells: float) -> bool:
        """Spend this part of the budget. Return whether the model moved by more than the noise."""
        model, options = self._model, self._options
        to_choose, to_count = (share * part / picks for share in self._shares)
        deviation = self._table.deviation(to_count)
        rows = int(np.clip(_CELLS_TO_ESTIMATE // len(options), *_ROWS_TO_ESTIMATE))
        drawn, scale = model.merged_network().sample(rows, self._rng), model.rows / rows
        estimates = [
            scale * model.domain.count(drawn, option).astype(np.float64) for option in options
        ]
        # The error that noise would leave anyway, and that drawing rows has put in the estimate.
        noise = [np.sqrt(deviation**2 + scale * estimate).sum() for estimate in estimates]
        penalties = _MEAN_ABSOLUTE_NOISE * np.array(noise)
        pick = self._table.worst_fitted(
            [*map(model.merged, options)], estimates, self._weights(drawn), penalties, step=CHOOSE
        )

        chosen = self._choose(pick, picks, to_choose, most_cells)
        if not chosen:
            return True
        deviation = model.measure([options[index] for index in chosen], picks * to_count)
        model.refit(passes=1)
        fitted = model.fitted()
        moved = sum(np.abs(fitted[options[i]] - estimates[i].ravel()).sum() for i in chosen)
        cells = sum(estimates[index].size for index in chosen)
        return bool(moved > _MEAN_ABSOLUTE_NOISE * deviation * cells)

    def _choose(self, pick: Pick, picks: int, share: float, most_cells: float) -> list[int]:
        """Pick tables that share no column but the target, and that fit the model together."""
        elimination, options = self._model.elimination, self._options
        most_cells = max(most_cells, elimination.cells)
        eligible = np.array([elimination.cells_including(o) <= most_cells for o in options])
        chosen = []
        for _ in range(picks):
            if not eligible.any():
                break
            index = pick(eligible, share)
            eligible[index] = False
            if (wider := elimination.including(options[index])).cells <= most_cells:
                chosen.append(index)
                elimination = wider
                # Until the refit, the estimates of tables that overlap this one are out of date.
                own = [c for c in options[index] if c not in self._steering.target]
                eligible &= ~self._holds[:, own].any(axis=1)
        return chosen

    def _weights(self, drawn: Codes) -> Floats:
        """Favour tables over the target, the groups, and the columns that tell of the target.

        If two such columns are modelled as independent, a classifier counts their evidence twice.
        """
        domain, steering = self._model.domain, self._steering
        matters = np.zeros(len(domain))
        for target in steering.target:
            for column in set(range(len(domain))) - {target}:
                joint = domain.count(drawn, (column, target))
                independent = np.outer(joint.sum(axis=1), joint.sum(axis=0)) / len(drawn)
                matters[column] = np.abs(joint - independent).sum()
        matters /= max(matters.max(), 1)
        matters[list(steering.columns)] = 1
        least_two = np.array([sorted(matters[list(option)])[:2] for option in self._options])
        return 1 + _STEERING_WEIGHT * np.sqrt(least_two.prod(axis=1))


def _by_target(domain: Domain, steering: Steering, most_cells: int) -> list[Marginal]:
    """Pair the target with each column, the smallest first, within half of the model's cells."""
    columns = set(range(len(domain))) - set(steering.target)
    pairs = [tuple(sorted((t, c))) for t in steering.target for c in columns if domain.sizes[c] > 1]
    pairs.sort(key=domain.cells)
    return pairs[: np.searchsorted(np.cumsum([*map(domain.cells, pairs)]), most_cells / 2)]


def _workload(width: int, steering: Steering) -> list[Marginal]:
    """List every pair, and every pair with the target or, in a wide table, those with a group."""
    pairs = list(itertools.combinations(range(width), 2))
    few = 2 * len(pairs) <= MOST_CANDIDATES / 4
    bases = [pair for pair in pairs if few or set(pair) & set(steering.protected)]
    return sorted({*pairs, *(tuple(sorted({*pair, *steering.target})) for pair in bases)})


DEFAULT = AIM()
