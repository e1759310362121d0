"""Keep each finished run on disk, so that a stopped audit goes on where it was."""

import json
from pathlib import Path
from typing import Any

import numpy as np

from sherwood.audit.run.plan import key_of
from sherwood.audit.sources import Run
from sherwood.audit.summary.plain import from_plain, to_plain
from sherwood.audit.tasks import Outcome
from sherwood.files import atomic

_ARRAY = ""
"""The key that stands for an array in a run's JSON. No grouping has this name."""


class Journal:
    def __init__(self, folder: Path, identity: str) -> None:
        self._folder, self._identity = folder, identity

    def save(self, outcome: Outcome) -> None:
        arrays: dict[str, Any] = {}

        def set_aside(array: object) -> dict[str, str]:
            arrays[name := str(len(arrays))] = array
            return {_ARRAY: name}

        text = json.dumps([self._identity, to_plain(outcome)], default=set_aside)
        with atomic(self._path(outcome.run)) as scratch, scratch.open("wb") as file:
            np.savez_compressed(file, text=np.frombuffer(text.encode(), np.uint8), **arrays)

    def load(self, run: Run) -> Outcome | None:
        """Return None for a run that must be made: it is missing, damaged or another's."""
        try:
            with self._path(run).open("rb") as file, np.load(file, allow_pickle=False) as stored:
                identity, plain = json.loads(
                    stored["text"].tobytes(),
                    object_hook=lambda each: stored[each[_ARRAY]] if _ARRAY in each else each,
                )
            outcome: Outcome = from_plain(Outcome, plain)
        # A changed byte can surface from zlib, zipfile, the tokenizer or NumPy, as any error.
        except Exception:
            return None
        return outcome if (identity, outcome.run) == (self._identity, run) else None

    def _path(self, run: Run) -> Path:
        return self._folder / f"{key_of(run)}.npz"
