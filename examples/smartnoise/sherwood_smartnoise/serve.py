"""Runs in SmartNoise's environment: one line of JSON asks for a fit, each later one for rows."""

import io
import json
import sys

import pandas as pd
from snsynth import Synthesizer
from snsynth.transform import BinTransformer, LabelTransformer, TableTransformer

BINS = 10


def serve() -> None:
    # SmartNoise prints its progress, which must not mix with the answers.
    answers, sys.stdout = sys.stdout, sys.stderr
    request = json.loads(input())
    table = pd.read_csv(io.StringIO(request["table"]), dtype=str, keep_default_na=False)
    fields = {field["name"]: field for field in request["fields"]}
    transformers = []
    for name in table:
        limits = fields[name].get("constraints", {})
        if fields[name]["type"] in ("integer", "number") and "minimum" in limits:
            table[name] = pd.to_numeric(table[name]).astype(float)
            low, high, gaps = limits["minimum"], limits["maximum"], table[name].isna().any()
            transformers.append(BinTransformer(bins=BINS, lower=low, upper=high, nullable=gaps))
        else:
            transformers.append(LabelTransformer())
    synthesizer = Synthesizer.create(
        request["method"], epsilon=request["epsilon"], delta=request["delta"]
    )
    synthesizer.fit(table, transformer=TableTransformer(transformers))
    print(json.dumps("fitted"), file=answers, flush=True)
    for line in sys.stdin:
        made = synthesizer.sample(json.loads(line)["rows"])
        print(json.dumps(made.to_csv(index=False)), file=answers, flush=True)


if __name__ == "__main__":
    serve()
