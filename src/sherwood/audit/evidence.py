"""What an audit has seen, in counts. Results and verdicts are both derived from it."""

from dataclasses import dataclass, field
from typing import Literal, TypeAlias

from sherwood.arrays import Floats, Ints, Values
from sherwood.schema.schema import Schema

REAL = "real"
DP_CLASSIFIER = "dp-classifier"
EVERYONE = "all"
PROTECTED_SUFFIX = "+protect"

SourceKind: TypeAlias = Literal["real", "dp-classifier", "generator", "outside-generator", "file"]


@dataclass(frozen=True)
class Tally:
    """One grouping's counts. Each array is shaped (samples, groups, classes)."""

    sizes: Ints | None
    """Rows of the training or synthetic table. None for the DP classifier, which makes no table."""
    hits: Ints
    """Test rows of the class that were predicted rightly."""
    predicted: Ints
    """Test rows that were predicted to be of the class."""


@dataclass(frozen=True, kw_only=True)
class Run:
    """Names one fitted model: a piece of evidence independent of the others."""

    kind: SourceKind
    source: str
    epsilon: float | None = None
    imbalance: float | None = None
    model: int | None = None


@dataclass(frozen=True, kw_only=True)
class Outcome:
    """What one run's samples showed. A run that failed has an `error` and no figures."""

    run: Run
    tallies: dict[str, Tally] = field(default_factory=dict)
    """By grouping, `EVERYONE` included."""
    correct: Floats | None = None
    """For each test row, the share of this run's classifiers that predicted it rightly."""
    column_distances: Floats | None = None
    """For each column, the total variation distance of the first sample from the real rows."""
    pair_distances: Floats | None = None
    """The same for each of `Evidence.pairs`."""
    notes: tuple[str, ...] = ()
    """Warnings and oddities, as sentences: a blank column, a table with one class."""
    error: str | None = None


@dataclass(frozen=True, kw_only=True)
class Scene:
    """The real rows at one imbalance, or as they came where that is None."""

    imbalance: float | None
    train: Values
    test: Values
    train_sizes: dict[str, Ints]
    """By grouping: rows in each group and class."""
    test_sizes: dict[str, Ints]
    test_groups: dict[str, Ints]
    """By grouping: each test row's group."""
    test_classes: Ints


@dataclass(frozen=True, kw_only=True)
class Evidence:
    schema: Schema
    target: str
    classes: tuple[str, ...]
    groups: dict[str, tuple[str, ...]]
    """Each grouping's group names, empty groups included. `EVERYONE` comes first."""
    pairs: tuple[tuple[int, int], ...]
    scenes: tuple[Scene, ...]
    outcomes: tuple[Outcome, ...]
    """Each scene has one of kind `real`."""
