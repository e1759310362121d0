"""Which runs an audit makes, and each one's seed."""

import dataclasses
import hashlib
import json
import math

import numpy as np

from sherwood.audit.evidence import DP_CLASSIFIER, PROTECTED_SUFFIX, REAL, Run, SourceKind
from sherwood.audit.outside import Outside
from sherwood.audit.prepare import Study


def sources(study: Study) -> dict[str, SourceKind]:
    settings = study.settings
    kinds: dict[str, SourceKind] = {REAL: "real"}
    if settings.dp_classifier and any(map(math.isfinite, settings.epsilons)):
        kinds[DP_CLASSIFIER] = "dp-classifier"
    for name, generator in settings.generators.items():
        if isinstance(generator, Outside):
            kinds[name] = "outside-generator"
            continue
        kinds[name] = "generator"
        if settings.protect:
            kinds[name + PROTECTED_SUFFIX] = "generator"
    return kinds | dict.fromkeys(study.files, "file")


def plan(study: Study) -> list[Run]:
    """List the runs in the order of the results."""
    runs = []
    for imbalance in study.scenes:
        for source, kind in sources(study).items():
            if kind in ("real", "file"):
                runs.append(Run(kind=kind, source=source, imbalance=imbalance))
                continue
            runs += [
                Run(kind=kind, source=source, epsilon=epsilon, imbalance=imbalance, model=model)
                for epsilon in study.settings.epsilons
                for model in range(study.settings.models)
                if kind != "dp-classifier" or math.isfinite(epsilon)
            ]
    return runs


def key_of(run: Run) -> str:
    return hashlib.sha256(json.dumps(dataclasses.astuple(run)).encode()).hexdigest()[:24]


def seed_of(run: Run, seed: int) -> np.random.SeedSequence:
    """Depends on the run's name alone, so not on which worker takes it or what else is run."""
    return np.random.SeedSequence([seed, int(key_of(run), 16)])
