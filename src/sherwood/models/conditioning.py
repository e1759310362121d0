"""A network's distribution given that some of its columns have certain codes."""

import math
from collections.abc import Collection, Mapping

import numpy as np

from sherwood.arrays import Mask
from sherwood.errors import SettingsError
from sherwood.models.elimination import Elimination
from sherwood.models.junction import LOG_OF_ZERO, JunctionTree
from sherwood.models.network import BayesNet

_MOST_EXACT_CELLS = 4_000_000
_LEAST_CHANCE = 1e-8


def conditioned(
    network: BayesNet, allowed: Mapping[int, Mask], also: Collection[int] = ()
) -> BayesNet | None:
    """Condition exactly, unless that takes too many cells.

    Only the tables of the ancestors change, and they come first. So do those of `also`.
    """
    pairs = list(zip(network.families, network.tables, strict=True))
    ancestors = {*allowed, *also}
    for family in reversed(network.families):
        if family.child in ancestors:
            ancestors.update(family.parents)
    changed = [(family, table) for family, table in pairs if family.child in ancestors]
    if not changed:
        return network
    marginals = [family.marginal for family, _ in changed]
    elimination = Elimination.greedy(network.domain.sizes, marginals)
    if elimination.cells > _MOST_EXACT_CELLS:
        return None

    chances = np.concatenate([(table * allowed.get(f.child, 1)).ravel() for f, table in changed])
    weights = np.log(chances, where=chances > 0, out=np.full(len(chances), LOG_OF_ZERO))
    families, tables, log_chance = JunctionTree(elimination, marginals).network(weights)
    if log_chance < math.log(_LEAST_CHANCE):
        raise never_met()
    families += [family for family, _ in pairs if family.child not in ancestors]
    tables += [table for family, table in pairs if family.child not in ancestors]
    return BayesNet(network.domain, families, tables, network.width)


def never_met() -> SettingsError:
    return SettingsError(
        "The model never, or almost never, generates a row that meets this condition. "
        "Widen the condition, or drop a part of it."
    )
