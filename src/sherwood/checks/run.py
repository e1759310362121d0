"""Run both privacy checks on a release."""

import tempfile
from dataclasses import dataclass
from pathlib import Path

import joblib
import numpy as np

from sherwood.checks.game import ceiling, clues, lower_bound
from sherwood.checks.neighbours import EXTRA_ROWS, Subject
from sherwood.checks.replay import replay
from sherwood.errors import require_whole_number
from sherwood.generators.registry import make_generator
from sherwood.privacy.budget import Budget
from sherwood.progress import progress_bar

_SHORT_TRAINING = 10


@dataclass(frozen=True, kw_only=True)
class Check:
    subject: Subject
    faults: list[str]
    """What record and replay found."""
    lower_bound: float
    ceiling: float

    @property
    def passed(self) -> bool:
        return not self.faults and self.lower_bound <= self.subject.budget.epsilon


def subjects(generators: list[str], budget: Budget) -> list[Subject]:
    """Take each generator plain and protected.

    A network given no options trains briefly: the same mechanism then spends the same budget in
    a time that allows hundreds of fits.
    """
    specs = [
        f"{spec}:steps={_SHORT_TRAINING}"
        if hasattr(make_generator(spec), "steps") and ":" not in spec
        else spec
        for spec in dict.fromkeys(generators)
    ]
    return [Subject(spec, protected, budget) for spec in specs for protected in (False, True)]


def check(subject: Subject, trials: int, jobs: int | None, *, progress: bool = False) -> Check:
    require_whole_number("trials", trials, 20, 20_000)
    if jobs is not None:
        require_whole_number("jobs", jobs, 1, 1024)
    with tempfile.TemporaryDirectory() as name, progress_bar("Playing", show=progress) as bar:
        folder = Path(name)
        faults = replay(subject, folder)
        tables = [
            subject.write_table(folder / "absent.csv"),
            subject.write_table(folder / "present.csv", EXTRA_ROWS["the outsider"]),
        ]
        games = (joblib.delayed(clues)(subject, table) for table in tables * trials)
        seen = []
        for found in joblib.Parallel(jobs or -1, return_as="generator")(games):
            seen.append(found)
            bar(len(seen), 2 * trials)
    delta = subject.budget.delta
    return Check(
        subject=subject,
        faults=faults,
        lower_bound=lower_bound(np.array(seen[0::2]), np.array(seen[1::2]), delta),
        ceiling=ceiling(trials, delta),
    )
