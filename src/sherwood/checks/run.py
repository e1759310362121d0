"""Run every privacy check on a release."""

import tempfile
from dataclasses import dataclass
from pathlib import Path

import joblib
import numpy as np

from sherwood.checks import game
from sherwood.checks.canaries import canary_bound
from sherwood.checks.neighbours import PLAIN, USES, Subject
from sherwood.checks.recording import Secret, record
from sherwood.checks.replay import replay
from sherwood.checks.residuals import Residuals, residuals
from sherwood.errors import require_whole_number
from sherwood.privacy.budget import Budget
from sherwood.progress import progress_bar

_SHORT_TRAINING = 10
_GAMES_FALSE_ALARMS = 5e-4
"""For all the games of a run. The other tests together take less than the rest of 1 in 1,000."""


@dataclass(frozen=True, kw_only=True)
class Check:
    subject: Subject
    faults: list[str]
    """What record and replay found."""
    residuals: Residuals
    canaries: float | None
    game: float
    """This and `canaries` are lower bounds on epsilon."""
    ceiling: float

    @property
    def lower_bound(self) -> float:
        return max(self.game, self.canaries or 0)

    @property
    def passed(self) -> bool:
        sound = not self.faults and not self.residuals.faults
        return sound and self.lower_bound <= self.subject.budget.epsilon


def subjects(generators: list[str], budget: Budget) -> list[Subject]:
    """Take each generator plain and protected.

    A network given no options trains briefly: the same mechanism then spends the same budget in
    a time that allows hundreds of fits.
    """
    specs = [
        f"{spec}:steps={_SHORT_TRAINING}"
        if Subject(spec, False, budget).is_network and ":" not in spec
        else spec
        for spec in dict.fromkeys(generators)
    ]
    return [Subject(spec, protected, budget) for spec in specs for protected in (False, True)]


def replay_faults(subject: Subject, folder: Path) -> list[str]:
    path, faults = folder / "table.csv", list[str]()
    for use in USES:
        faults += replay(subject.release(path, use), subject.neighbours(path, use), subject.budget)
    return faults


def secret_residuals(subject: Subject, folder: Path) -> Residuals:
    releases = (subject.release(folder / "table.csv", use) for use in USES)
    recordings = (record(release, subject.budget, Secret()) for release in releases)
    return residuals(call for recording in recordings for call in recording.calls)


def game_bound(
    subject: Subject, folder: Path, trials: int, jobs: int | None, doubt: float, progress: bool
) -> float:
    releases = [
        subject.release(folder / "absent.csv"),
        subject.release(folder / "present.csv", PLAIN, PLAIN.added["the outsider"]),
    ]
    rounds = (joblib.delayed(game.clues)(each, subject.budget) for each in releases * trials)
    seen = []
    with progress_bar("Playing", show=progress) as bar:
        for found in joblib.Parallel(jobs or -1, return_as="generator")(rounds):
            seen.append(found)
            bar(len(seen), 2 * trials)
    return game.lower_bound(np.array(seen[0::2]), np.array(seen[1::2]), subject.budget.delta, doubt)


def check(
    subject: Subject, trials: int, jobs: int | None, *, games: int = 1, progress: bool = False
) -> Check:
    """`games` is how many subjects the run has, which share its chance of a false alarm."""
    require_whole_number("trials", trials, 20, 20_000)
    if jobs is not None:
        require_whole_number("jobs", jobs, 1, 1024)
    doubt = _GAMES_FALSE_ALARMS / games
    with tempfile.TemporaryDirectory() as name:
        return Check(
            subject=subject,
            game=game_bound(subject, Path(name), trials, jobs, doubt, progress),
            faults=replay_faults(subject, Path(name)),
            residuals=secret_residuals(subject, Path(name)),
            canaries=None if subject.protected else canary_bound(subject),
            ceiling=game.ceiling(trials, subject.budget.delta, doubt),
        )
