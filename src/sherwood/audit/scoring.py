"""Score tables and classifiers against one scene's real rows."""

from collections.abc import Iterable, Sequence
from functools import cached_property

import numpy as np

from sherwood.arrays import Codes, Ints, Values
from sherwood.audit.evidence import Outcome, Run, Scene, Tally
from sherwood.audit.prepare import Study
from sherwood.classifiers.design import Design
from sherwood.classifiers.estimator import Estimator
from sherwood.classifiers.logistic import Logistic, PrivateLogistic
from sherwood.encoding.codec import Codec
from sherwood.errors import FitError, warn
from sherwood.metrics.fidelity import distances, pairs_to_compare
from sherwood.metrics.groups import cross_count
from sherwood.privacy.budget import Budget
from sherwood.privacy.ledger import Ledger
from sherwood.privacy.noise import SeededNoise
from sherwood.schema.schema import Schema

_SCORING_BINS = 10


def scoring_codec(schema: Schema) -> Codec:
    """One yardstick for every source, whatever bins its generator used."""
    return Codec(schema, _SCORING_BINS, refined=False)


class Scorer:
    def __init__(self, study: Study, scene: Scene) -> None:
        self._study, self._scene = study, scene
        self._codec = scoring_codec(study.schema)
        self._domain = self._codec.domain
        target = study.schema.position(study.settings.target)
        self._features = tuple(c for c in range(len(self._domain)) if c != target)
        self._pairs = pairs_to_compare(self._domain)
        self._real_codes = self._codec.encode(scene.train)
        self._test = self._design(self._codec.encode(scene.test))

    def real(self, run: Run, seed: int) -> Outcome:
        rows = self._study.classifier_rows
        train = self._scene.train if rows is None else self._scene.train[rows]
        design, classes = self._design(self._codec.encode(train)), self._study.classes.of(train)
        predictions = self._classifier(seed).predict(design, classes, self._test)
        return self._outcome(run, [predictions], [self._scene.train_sizes])

    def private(self, run: Run, budget: Budget, noise: SeededNoise) -> Outcome:
        classifier = PrivateLogistic(*self._real_design, len(self._study.classes.labels))
        predictions = [
            classifier.predict(Ledger(budget), noise, self._test)
            for _ in range(self._study.settings.samples)
        ]
        return self._outcome(run, predictions, [])

    def synthetic(self, run: Run, tables: Iterable[Values], seed: int) -> Outcome:
        classifier = self._classifier(seed)
        predictions, sizes, first_codes = [], [], None
        for values in tables:
            if not len(values):
                raise FitError("The synthetic table has no usable rows.")
            codes, classes = self._codec.encode(values), self._study.classes.of(values)
            first_codes = codes if first_codes is None else first_codes
            sizes.append(self._study.sizes(values, classes))
            if (classes == classes[0]).all():
                label = self._study.classes.labels[classes[0]]
                warn(f"A table has only the class {label!r}, so its classifier always says that.")
                predictions.append(np.full(self._test.rows, classes[0]))
            else:
                predictions.append(classifier.predict(self._design(codes), classes, self._test))
        return self._outcome(run, predictions, sizes, first_codes)

    @cached_property
    def _real_design(self) -> tuple[Design, Ints]:
        return self._design(self._real_codes), self._study.classes.of(self._scene.train)

    def _design(self, codes: Codes) -> Design:
        return Design(codes, self._domain, self._features)

    def _classifier(self, seed: int) -> Logistic | Estimator:
        template = self._study.settings.classifier
        return Logistic() if template is None else Estimator(template, seed)

    def _outcome(
        self,
        run: Run,
        predictions: Sequence[Ints],
        sizes: Sequence[dict[str, Ints]],
        codes: Codes | None = None,
    ) -> Outcome:
        truth = self._scene.test_classes
        right = np.stack(predictions) == truth
        tallies = {}
        for name, groups in self._scene.test_groups.items():
            shape = self._scene.test_sizes[name].shape
            tallies[name] = Tally(
                sizes=np.stack([sample[name] for sample in sizes]) if sizes else None,
                hits=np.stack([cross_count(groups[hit], truth[hit], shape) for hit in right]),
                predicted=np.stack([cross_count(groups, said, shape) for said in predictions]),
            )
        if codes is None:
            return Outcome(run=run, tallies=tallies, correct=right.mean(axis=0))
        columns = [(column,) for column in range(len(self._domain))]
        return Outcome(
            run=run,
            tallies=tallies,
            correct=right.mean(axis=0),
            column_distances=distances(self._domain, self._real_codes, codes, columns),
            pair_distances=distances(self._domain, self._real_codes, codes, self._pairs),
        )
