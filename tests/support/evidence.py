"""Evidence made from counts, so that the judge is tested with no generator or classifier."""

import numpy as np
from sherwood.audit.evidence import EVERYONE, Evidence, Outcome, Run, Scene, Tally

from sherwood.audit.judge import Criteria, ReleaseHint, judge
from sherwood.schema.columns import Categorical
from sherwood.schema.schema import Schema

RELEASE = ReleaseHint(("my data.csv",), ("--protect", "group"))


def halves(sizes):
    """Counts by group and class, for groups that each split evenly between two classes."""
    sizes = np.asarray(sizes)
    return np.stack([sizes // 2, sizes - sizes // 2], axis=-1)


def resample(counts, rng, samples=1):
    shares = counts.ravel() / counts.sum()
    return rng.multinomial(round(counts.sum()), shares, samples).reshape(-1, *counts.shape)


class Bench:
    """A real table with the columns `group`, `y` and any `others`, and a perfect classifier."""

    def __init__(self, counts, tested=None, others=0):
        self.counts = np.asarray(counts)
        tested = self.counts if tested is None else np.asarray(tested)
        cells = np.repeat(np.arange(tested.size), tested.ravel())
        self.group, self.label = np.divmod(cells, tested.shape[1])
        self.others = np.random.default_rng(0).integers(4, size=(len(cells), others))
        sizes = {"group": tested.shape[0], "y": tested.shape[1]}
        sizes |= {f"x{index}": 4 for index in range(others)}
        self.schema = Schema(
            tuple(
                Categorical(name=name, categories=tuple(f"{name[0]}{i}" for i in range(size)))
                for name, size in sizes.items()
            )
        )
        test = np.column_stack([self.group, self.label, self.others]).astype(float)
        self.scene = Scene(
            imbalance=None,
            train=test,
            test=test,
            train_sizes=_both(self.counts),
            test_sizes=_both(tested),
            test_groups={EVERYONE: np.zeros_like(self.group), "group": self.group},
            test_classes=self.label,
        )
        self.outcomes = []
        self.add(source="real", kind="real", epsilon=None)

    def add(self, counts=None, correct=1.0, *, source="gen", kind="generator", epsilon=1.0, **rest):
        """Add one fit: by default an exact copy of the real table, with a perfect classifier."""
        counts = self.counts if counts is None else np.asarray(counts)
        tallies = {
            name: Tally(
                sizes=None if kind == "dp-classifier" else sizes, hits=sizes, predicted=sizes
            )
            for name, sizes in _both(counts.reshape(-1, *self.counts.shape)).items()
        }
        run = Run(kind=kind, source=source, epsilon=epsilon, model=len(self.outcomes))
        correct = np.ones(len(self.group)) * correct
        self.outcomes.append(Outcome(run=run, tallies=tallies, correct=correct, **rest))
        return self

    def clear(self):
        del self.outcomes[1:]
        return self

    def evidence(self):
        groups, classes = (column.categories for column in self.schema.columns[:2])
        return Evidence(
            schema=self.schema,
            target="y",
            classes=classes,
            groups={EVERYONE: (EVERYONE,), "group": groups},
            pairs=(),
            scenes=(self.scene,),
            outcomes=tuple(self.outcomes),
        )

    def judge(self, fail_on=(), tolerate=()):
        return judge(self.evidence(), Criteria.parse(fail_on, tolerate), RELEASE)

    def verdict(self):
        return next(each for each in self.judge()["verdicts"] if each["grouping"] == "group")


def alarms(summary):
    """Everything in a summary that says that something is wrong."""
    calm = ("faithful", "inconclusive")
    return [
        *(each for each in summary["verdicts"] if each["verdict"] not in calm),
        *(each for each in summary["findings"] if each["kind"] != "note"),
        *(each for each in summary["rules"] if each["fired"]),
    ]


def _both(counts):
    return {EVERYONE: counts.sum(axis=-2, keepdims=True), "group": counts}
