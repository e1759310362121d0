"""From the real rows to what every run needs: the split, the imbalances and the groups."""

from dataclasses import dataclass

import numpy as np

from sherwood.arrays import Ints, Mask, Values
from sherwood.audit.evidence import EVERYONE, Scene
from sherwood.audit.groups import Partition
from sherwood.audit.sampling import balanced, held_out, resized, take
from sherwood.audit.settings import AuditSettings
from sherwood.errors import InputError, SettingsError, listed, unknown, warn
from sherwood.limits import MOST_CLASSES, MOST_GROUPS
from sherwood.metrics.groups import cross_count
from sherwood.schema.schema import Schema


@dataclass(frozen=True, kw_only=True)
class RealRows:
    train: Values
    test: Values | None = None
    train_people: Ints | None = None
    test_people: Ints | None = None


@dataclass(frozen=True)
class ComparedFile:
    values: Values
    notes: tuple[str, ...]


class Study:
    """Everything that a run reads. It goes to each worker once."""

    def __init__(
        self,
        schema: Schema,
        settings: AuditSettings,
        real: RealRows,
        files: dict[str, ComparedFile] | None = None,
    ) -> None:
        self.schema, self.settings, self.files = schema, settings, files or {}
        self.classes = Partition(schema, (settings.target,), MOST_CLASSES)
        self.partitions = [
            Partition(schema, names, MOST_GROUPS) for names in ((), *settings.groupings)
        ]
        self._check(real.train)
        self.classifier_rows: Mask | None = None
        """Where not all of a scene's training rows, those that the real classifier may see."""
        train, test = self._split(real)
        self.scenes: dict[float | None, Scene] = {
            share: self._scene(share, *self._imbalanced(train, test, share))
            for share in settings.imbalances
        } or {None: self._scene(None, train, test)}

    def sizes(self, values: Values, classes: Ints) -> dict[str, Ints]:
        """Count each grouping's rows by group and class."""
        return {
            partition.name: cross_count(partition.of(values), classes, self.shape(partition))
            for partition in self.partitions
        }

    def shape(self, partition: Partition) -> tuple[int, int]:
        return len(partition.labels), len(self.classes.labels)

    def _check(self, train: Values) -> None:
        target = self.settings.target
        if any(partition.name == EVERYONE for partition in self.partitions[1:]):
            raise SettingsError(f"Results use {EVERYONE!r} for everyone. Rename that column.")
        if len(self.schema.columns) < 2:
            raise InputError(f"There is no column to predict {target!r} from. Add one.")
        present = [self.classes.labels[index] for index in np.unique(self.classes.of(train))]
        if len(present) < 2:
            raise InputError(
                f"The target {target!r} has only one class, {listed(present)}, so there is "
                "nothing to predict. Choose a column with two or more."
            )

    def _split(self, real: RealRows) -> tuple[Values, Values]:
        if real.test is not None:
            return real.train, _unseen(real.test, real.test_people, real.train_people)
        strata = [self.classes.of(real.train), *(each.of(real.train) for each in self.partitions)]
        is_test = held_out(strata, real.train_people, self._rng(0))
        if not is_test.any() or len(np.unique(strata[0][~is_test])) < 2:
            raise InputError("There are too few rows to set some aside for testing. Add rows.")
        if not self.files:
            return real.train[~is_test], real.train[is_test]
        # The files were made from every real row, so every row sets the sizes to be matched.
        self.classifier_rows = ~is_test
        warn(
            "With no --test, classifiers are scored on a quarter of the real rows. A generator "
            "that saw those rows may look better than it is."
        )
        return real.train, real.train[is_test]

    def _imbalanced(self, train: Values, test: Values, share: float) -> tuple[Values, Values]:
        classes = self.classes.of(train)
        if (name := self.settings.minority_class) is not None:
            by_class = np.bincount(classes, minlength=len(self.classes.labels))
            quotas = resized(by_class, _position(self.classes, name, "class"), share, name)
            return train[take(classes, quotas, self._rng(1))], test

        partition = self.partitions[1]
        sizes = cross_count(partition.of(train), classes, self.shape(partition))
        present = sizes.sum(axis=0) > 0
        minority = self._minority(partition, sizes, balanced(sizes, present))
        quotas = resized(balanced(sizes, present), minority, share, partition.labels[minority])
        test_sizes = cross_count(partition.of(test), self.classes.of(test), sizes.shape)
        if not balanced(test_sizes, present).any():
            raise InputError(f"No group of {partition.name} has test rows of every class.")

        def each_class(values: Values, per_group: Ints) -> Values:
            cells = partition.of(values) * len(present) + self.classes.of(values)
            return values[take(cells, np.outer(per_group, present).ravel(), self._rng(1))]

        return each_class(train, quotas), each_class(test, balanced(test_sizes, present))

    def _minority(self, partition: Partition, sizes: Ints, per_class: Ints) -> int:
        rows = sizes.sum(axis=1)
        minority = int(np.argmin(np.where(rows > 0, rows, np.inf)))
        if self.settings.minority is not None:
            minority = _position(partition, self.settings.minority, f"{partition.name} group")
        if not per_class[minority] or np.count_nonzero(per_class) < 2:
            raise SettingsError(
                f"--imbalance needs {partition.labels[minority]!r} and another group of "
                f"{partition.name} to have training rows of every class. Name another group "
                "with --minority, or put another --group first."
            )
        if lost := [partition.labels[i] for i in np.flatnonzero((rows > 0) & (per_class == 0))]:
            warn(f"Balancing the classes leaves out the groups that lack one: {listed(lost)}.")
        return minority

    def _scene(self, imbalance: float | None, train: Values, test: Values) -> Scene:
        train, test = np.asfortranarray(train), np.asfortranarray(test)
        test_classes = self.classes.of(test)
        return Scene(
            imbalance=imbalance,
            train=train,
            test=test,
            train_sizes=self.sizes(train, self.classes.of(train)),
            test_sizes=self.sizes(test, test_classes),
            test_groups={partition.name: partition.of(test) for partition in self.partitions},
            test_classes=test_classes,
        )

    def _rng(self, purpose: int) -> np.random.Generator:
        return np.random.default_rng([self.settings.seed, purpose])


def _position(partition: Partition, label: str, kind: str) -> int:
    if label not in partition.labels:
        raise unknown(kind, label, partition.labels)
    return partition.labels.index(label)


def _unseen(test: Values, people: Ints | None, train_people: Ints | None) -> Values:
    if people is None or train_people is None:
        return test
    seen = np.isin(people, train_people)
    if seen.all():
        raise InputError("Everyone in the test table is in the training table too. Drop --test.")
    if seen.any():
        warn(f"{seen.sum():,} test rows are of people in the training table, and are left out.")
    return test[~seen]
