"""Any model, held to the noisy counts of the protected groups."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from sherwood.arrays import Codes, State
from sherwood.encoding.domain import Domain, Recoding
from sherwood.generators.base import Model
from sherwood.generators.protection.quotas import Quotas
from sherwood.generators.registry import model_class, model_kind

_INNER = "inner."


@dataclass(frozen=True)
class ProtectedModel:
    inner: Model
    quotas: Quotas

    def sample(self, rows: int, rng: np.random.Generator) -> Codes:
        return self.quotas.fill(self.inner.sample, rows, rng)

    def state(self) -> State:
        inner_settings, inner_arrays = self.inner.state()
        settings = {
            "kind": model_kind(self.inner),
            "inner": inner_settings,
            "columns": [[column.column, list(column.lookup)] for column in self.quotas.columns],
            "margins": [list(margin) for margin in self.quotas.margins],
        }
        arrays = {_INNER + name: array for name, array in inner_arrays.items()}
        cells = np.ascontiguousarray(self.quotas.cells)
        return settings, arrays | {"cells": cells, "shares": self.quotas.shares}

    @classmethod
    def from_state(
        cls, domain: Domain, settings: Mapping[str, Any], arrays: Mapping[str, NDArray[Any]]
    ) -> Self:
        own = {n.removeprefix(_INNER): a for n, a in arrays.items() if n.startswith(_INNER)}
        inner = model_class(settings["kind"]).from_state(domain, settings["inner"], own)
        quotas = Quotas(
            tuple(Recoding(column, tuple(lookup)) for column, lookup in settings["columns"]),
            tuple(map(tuple, settings["margins"])),
            arrays["cells"],
            arrays["shares"],
        )
        _check(quotas, domain)
        return cls(inner, quotas)


def _check(quotas: Quotas, domain: Domain) -> None:
    cells, shares, columns = quotas.cells, quotas.shares, quotas.columns
    if not (shares.ndim == 1 and (shares >= 0).all() and np.isclose(shares.sum(), 1)):
        raise ValueError("the groups' shares are not probabilities")
    if cells.dtype != np.uint16 or cells.shape != (len(shares), len(columns)):
        raise ValueError("the groups do not match their shares")
    if len({recoding.column for recoding in columns} & set(range(len(domain)))) < len(columns):
        raise ValueError("a protected column is unknown or repeated")
    if {axis for margin in quotas.margins for axis in margin} != set(range(len(columns))):
        raise ValueError("the groupings do not match the protected columns")
    for recoding, bands in zip(columns, cells.T, strict=True):
        codes = domain.sizes[recoding.column]
        if len(recoding.lookup) != codes or not set(recoding.lookup) <= set(range(2**16)):
            raise ValueError("a protected column's bands do not match its codes")
        if not np.isin(bands, recoding.lookup).all():
            raise ValueError("a group lies outside its columns")
