"""Which group and class each row belongs to."""

import itertools

import numpy as np

from sherwood.arrays import Ints, Values
from sherwood.audit.evidence import EVERYONE
from sherwood.schema.schema import Schema
from sherwood.synthesis.recipe import Columns, bands_of


class Partition:
    """Every intersection that the schema allows, so that a group with no rows is still listed."""

    def __init__(self, schema: Schema, names: Columns, most: int) -> None:
        self.name = ",".join(names) or EVERYONE
        self._bands = bands_of(schema, names, most)
        self._positions = [schema.position(name) for name in names]
        parts = [bands.labels for bands in self._bands]
        if len(parts) > 1:
            parts = [tuple(map(_escaped, labels)) for labels in parts]
        self.labels = tuple(map("|".join, itertools.product(*parts))) if parts else (EVERYONE,)

    def of(self, values: Values) -> Ints:
        groups = np.zeros(len(values), dtype=np.int64)
        for position, bands in zip(self._positions, self._bands, strict=True):
            groups = groups * len(bands.labels) + bands.of(values[:, position])
        return groups


def _escaped(label: str) -> str:
    """Keep `a|b` with `c` apart from `a` with `b|c`."""
    return label.replace("\\", "\\\\").replace("|", "\\|")
