"""Audit SmartNoise's generators with Sherwood.

The two pin different versions of OpenDP, mbi and pandas, so SmartNoise runs in a process from its
own environment. A generator that can be imported beside Sherwood needs only `fit` and `sample`.
"""

import io
import json
import subprocess
import weakref
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

import sherwood


@dataclass(frozen=True)
class SmartNoise:
    python: str
    """An interpreter that has smartnoise-synth."""
    method: str = "mst"
    name: str = "smartnoise"

    def fit(
        self,
        table: pd.DataFrame,
        *,
        schema: sherwood.Schema,
        epsilon: float,
        delta: float,
        seed: int,
    ) -> "Fitted":
        """SmartNoise takes no seed, so its results differ from run to run."""
        if epsilon == float("inf"):
            raise ValueError("SmartNoise has no mode without DP. Leave out --epsilon inf.")
        fitted = Fitted(self.python)
        fitted.ask(
            method=self.method,
            epsilon=epsilon,
            delta=delta,
            fields=schema.to_dict()["fields"],
            table=table.to_csv(index=False),
        )
        return fitted


class Fitted:
    def __init__(self, python: str) -> None:
        self._process = subprocess.Popen(
            [python, "-P", Path(__file__).with_name("serve.py")],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )
        weakref.finalize(self, self._process.communicate)

    def sample(self, rows: int) -> pd.DataFrame:
        return pd.read_csv(io.StringIO(self.ask(rows=rows)), dtype=str, keep_default_na=False)

    def ask(self, **request: object) -> str:
        print(json.dumps(request), file=self._process.stdin, flush=True)
        answer = self._process.stdout.readline()
        if not answer:
            raise RuntimeError("SmartNoise stopped. Its own message is on stderr.")
        return json.loads(answer)
