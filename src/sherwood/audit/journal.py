"""Keep each finished run on disk, so that a stopped audit goes on where it was."""

import json
import shutil
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock, Timeout

from sherwood.audit.evidence import Outcome, Run, Tally
from sherwood.audit.plan import key_of
from sherwood.audit.store import OUTPUTS
from sherwood.errors import InputError
from sherwood.files import atomic, explaining_failure, write_text

_RUNS, _LOCK, _IDENTITY = ".runs", ".lock", "identity.json"
_PER_RUN = ("correct", "column_distances", "pair_distances")


class Journal:
    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def save(self, outcome: Outcome) -> None:
        arrays: dict[str, Any] = {name: getattr(outcome, name) for name in _PER_RUN}
        for index, tally in enumerate(outcome.tallies.values()):
            arrays |= {f"{name}{index}": array for name, array in vars(tally).items()}
        arrays = {name: array for name, array in arrays.items() if array is not None}
        text = json.dumps({"groupings": list(outcome.tallies), "notes": outcome.notes})
        with atomic(self._path(outcome.run)) as scratch, scratch.open("wb") as file:
            np.savez_compressed(file, text=np.array(text), **arrays)

    def load(self, run: Run) -> Outcome | None:
        """Return None for a run that is missing or damaged, and so must be made."""
        try:
            with np.load(self._path(run), allow_pickle=False) as stored:
                text = json.loads(str(stored["text"]))
                tallies = {
                    name: Tally(
                        stored.get(f"sizes{i}"), stored[f"hits{i}"], stored[f"predicted{i}"]
                    )
                    for i, name in enumerate(text["groupings"])
                }
                figures = {name: stored.get(name) for name in _PER_RUN}
        except (OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile):
            return None
        return Outcome(run=run, tallies=tallies, notes=tuple(text["notes"]), **figures)

    def _path(self, run: Run) -> Path:
        return self._folder / f"{key_of(run)}.npz"


@contextmanager
def open_journal(folder: Path, identity: dict[str, Any], *, overwrite: bool) -> Iterator[Journal]:
    """Hold the folder for one audit. `identity` is all that its figures depend on."""
    lock = FileLock(folder / _LOCK, blocking=False)
    with explaining_failure(folder):
        folder.mkdir(parents=True, exist_ok=True)
        try:
            lock.acquire()
        except Timeout:
            raise InputError(
                f"Another audit is writing to {folder}. Wait for it, or choose another --out."
            ) from None
    try:
        _claim(folder, identity, overwrite)
        yield Journal(folder / _RUNS)
    finally:
        lock.release()


def _claim(folder: Path, identity: dict[str, Any], overwrite: bool) -> None:
    runs = folder / _RUNS
    with explaining_failure(folder):
        if overwrite:
            for name in OUTPUTS:
                (folder / name).unlink(missing_ok=True)
            if runs.exists():
                shutil.rmtree(runs)
        elif conflict := _conflict(folder, identity):
            raise InputError(
                f"{folder} holds {conflict}. Choose another --out, or replace it with --overwrite."
            )
        runs.mkdir(exist_ok=True)
    write_text(runs / _IDENTITY, json.dumps(identity))


def _conflict(folder: Path, identity: dict[str, Any]) -> str | None:
    try:
        stored = dict(json.loads((folder / _RUNS / _IDENTITY).read_text(encoding="utf-8")))
    except (OSError, ValueError, TypeError):
        names = [*OUTPUTS, *(f"{_RUNS}/{run.name}" for run in (folder / _RUNS).glob("*.npz"))]
        found = [name for name in names if (folder / name).exists()]
        return f"{found[0]}, and no record of how it was made" if found else None
    changed = [key for key in identity if stored.get(key) != identity[key]]
    return f"an audit made with other {', '.join(changed)}" if changed else None
