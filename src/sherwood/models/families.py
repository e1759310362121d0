"""The model of PrivBayes: a network whose tables are its families' noisy counts."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from sherwood.arrays import Floats, Ints
from sherwood.encoding.domain import Domain, Marginal, Recoding
from sherwood.models.adjusted import AdjustedNetwork
from sherwood.models.adjusting import adjust
from sherwood.models.counts import (
    column_counts,
    conditional,
    consistent_tables,
    estimated_rows,
    summed_to,
)
from sherwood.models.network import BayesNet
from sherwood.models.tables import Factor, Table, pooled, whole
from sherwood.models.tree import Demands, Estimate, Weights
from sherwood.privacy.scores import Family
from sherwood.privacy.table import Measurement


@dataclass(frozen=True)
class Families:
    sizes: tuple[int, ...]
    copies: tuple[Recoding, ...]
    """Coarser copies of columns, which follow the table's own and may stand in as parents."""
    families: tuple[Family, ...]
    counted: tuple[int, ...]
    """Which measurements are the families' tables. Any others adjust the network afterwards."""

    def estimate(
        self,
        measurements: Sequence[Measurement],
        demands: Demands,
        start: Weights,
        passes: int,
        draws: int,
    ) -> Estimate:
        own = [measurements[at] for at in self.counted]
        joints = consistent_tables(own, dict(enumerate(self.copies, len(self.sizes))))
        # Adjusting multiplies, so it could not bring back a group that noise had wiped out.
        singles = column_counts(measurements, self.sizes) if demands.leading else []
        roots = {(column,): singles[column] + 1 for column in demands.leading}
        held = [
            Table.of(Measurement(m.marginal, joints[m.marginal], m.deviation, m.axes))  # type: ignore[arg-type]
            for m in own
        ]
        others = [m for at, m in enumerate(measurements) if m.axes and at not in self.counted]
        extra = pooled(map(Table.of, others))
        zeros = tuple(
            Factor(tuple(whole(c, self.sizes[c]) for c in marginal), np.where(mask, 0.0, 1.0))
            for marginal, mask in demands.forbidden.items()
        )
        network = AdjustedNetwork(self.network(roots | joints), zeros, demands.leading)
        rows = estimated_rows(measurements)
        return Estimate(adjust(network, held, extra, demands.firm(extra), rows, draws))

    def network(self, joints: Mapping[Marginal, Ints | Floats], *, even: bool = False) -> BayesNet:
        """Divide each table by its parents' counts. With `even`, an empty row is uniform."""
        tables, width = {}, len(self.sizes)
        for family in self.families:
            marginal = next(m for m in joints if set(family.marginal) <= set(m))
            counts = joints[marginal]
            if marginal != family.marginal:
                counts = summed_to(counts, marginal, family.marginal)
            counts = counts.reshape(-1, counts.shape[-1])
            fallback = np.ones(counts.shape[1]) if even else counts.sum(axis=0)
            tables[family] = conditional(counts, fallback)
            for place, copy in enumerate(self.copies, width):
                if copy.column == family.child:
                    tables[Family(place, (family.child,))] = np.eye(copy.size)[[*copy.lookup]]
        sizes = self.sizes + tuple(copy.size for copy in self.copies)
        return BayesNet(Domain(sizes, (0,) * len(sizes)), list(tables), [*tables.values()], width)
