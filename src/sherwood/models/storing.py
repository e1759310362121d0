"""A marginal model as JSON and named arrays, and back, with a check of all that is read."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sherwood.arrays import State
from sherwood.encoding.domain import Domain, Marginal, Recoding
from sherwood.models.adjusted import AdjustedNetwork
from sherwood.models.elimination import Elimination
from sherwood.models.families import Families
from sherwood.models.network import BayesNet
from sherwood.models.tables import Axes, Factor, columns_of
from sherwood.models.tree import Demands, Estimate, Tree
from sherwood.privacy.scores import Family
from sherwood.privacy.table import Measurement


def written(
    shape: Tree | Families, demands: Demands, measured: Sequence[Measurement], estimate: Estimate
) -> State:
    settings, arrays = estimate.network.network.state()
    known: dict[Recoding, int] = {}

    def numbered(axes: Iterable[Recoding]) -> list[int]:
        return [known.setdefault(axis, len(known)) for axis in axes]

    def stored(name: str, tables: Iterable[tuple[Axes, NDArray[Any]]]) -> None:
        settings[name] = []
        for at, (axes, values) in enumerate(tables):
            settings[name].append(numbered(axes))
            arrays[f"{name}{at}"] = values

    stored("factors", estimate.network.factors)
    stored("weights", estimate.weights.items())
    stored("counts", ((each.axes, np.asarray(each.counts)) for each in measured))
    arrays |= {f"forbidden{at}": mask for at, mask in enumerate(demands.forbidden.values())}
    if isinstance(shape, Tree):
        separators = shape.elimination.separators.items()
        settings["mergings"], settings["counted"] = numbered(shape.mergings), shape.counted
        settings["cliques"] = [[column, *sorted(others)] for column, others in separators]
    else:
        settings["copies"], settings["counted"] = numbered(shape.copies), list(shape.counted)
    return settings | {
        "measured": [[list(each.marginal), float(each.deviation)] for each in measured],
        "losable": estimate.losable,
        "leading": list(demands.leading),
        "kept": [list(marginal) for marginal in demands.kept],
        "forbidden": [list(marginal) for marginal in demands.forbidden],
        "axes": [[axis.column, list(axis.lookup)] for axis in known],
    }, arrays


def read(
    domain: Domain, settings: Mapping[str, Any], arrays: Mapping[str, NDArray[Any]]
) -> tuple[Tree | Families, Demands, tuple[Measurement, ...], Estimate]:
    network = BayesNet.from_state(domain, settings, arrays)
    known = [Recoding(column, tuple(lookup)) for column, lookup in settings["axes"]]

    def columns(marginal: Sequence[int], width: int = len(domain)) -> Marginal:
        distinct = len(set(marginal) & set(range(width))) == len(marginal)
        _require(distinct, "a column is unknown or repeated")
        return tuple(marginal)

    def axes_of(numbers: Sequence[int], sizes: Sequence[int]) -> Axes:
        axes = tuple(known[number] for number in numbers)
        columns(columns_of(axes), len(sizes))
        for axis in axes:
            fits = len(axis.lookup) == sizes[axis.column] and set(axis.lookup) <= set(range(2**16))
            _require(fits, "an axis does not match its column")
        return axes

    def tables(name: str, sizes: Sequence[int]) -> Iterable[tuple[Axes, NDArray[Any]]]:
        for at, numbers in enumerate(settings[name]):
            axes, values = axes_of(numbers, sizes), arrays[f"{name}{at}"]
            fits = values.shape == tuple(axis.size for axis in axes) and np.isfinite(values).all()
            _require(fits, "a table does not match its axes")
            yield axes, values

    order = [family.child for family in network.families]
    factors = tuple(Factor(*table) for table in tables("factors", network.domain.sizes))
    for axes, values in factors:
        ranks = [*map(order.index, columns_of(axes))]
        _require(ranks == sorted(ranks) != [], "a column is adjusted by a later one")
        _require(((values >= 0) & (values < 1e6)).all(), "a factor is out of range")

    both = zip(settings["measured"], tables("counts", domain.sizes), strict=True)
    measured = tuple(Measurement(tuple(m), c, float(noise), a) for (m, noise), (a, c) in both)
    _require(measured != () and all(m.deviation >= 0 for m in measured), "its noise is not stated")
    forbidden = {
        columns(marginal): arrays[f"forbidden{at}"].astype(bool)
        for at, marginal in enumerate(settings["forbidden"])
    }
    fits = all(mask.shape == domain.shape(marginal) for marginal, mask in forbidden.items())
    _require(fits, "a rule's cells do not match its columns")
    kept, leading = tuple(map(columns, settings["kept"])), columns(settings["leading"])

    shape: Tree | Families
    if "mergings" in settings:
        mergings = axes_of(settings["mergings"], domain.sizes)
        separators = {c: frozenset(columns(others)) for c, *others in settings["cliques"]}
        sizes = tuple(merging.size for merging in mergings)
        shape = Tree(mergings, Elimination(sizes, separators), int(settings["counted"]))
        whole = columns_of(mergings) == tuple(sorted(separators)) == tuple(range(len(domain)))
        cells = sum(table.size for table in network.tables)
        _require(whole and shape.elimination.cells <= cells, "the tree does not match the network")
    else:
        sizes = domain.sizes
        families = tuple(
            Family(*family) for family in network.families if family.child < len(sizes)
        )
        shape = Families(
            sizes, axes_of(settings["copies"], sizes), families, (*settings["counted"],)
        )
    adjusted = AdjustedNetwork(network, factors, leading)
    return (
        shape,
        Demands(leading=leading, kept=kept, forbidden=forbidden),
        measured,
        Estimate(adjusted, dict(tables("weights", sizes)), float(settings["losable"])),
    )


def _require(condition: bool | np.bool_, fault: str) -> None:
    if not condition:
        raise ValueError(fault)
