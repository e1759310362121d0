"""How good each generator's releases are, as a mean over repeats."""

import argparse
import math
import sys

from benchmarks.cases import Case, adult, published
from benchmarks.fitting import fitted, rows_of
from benchmarks.tables import mean_of, print_table
from sherwood.generators.registry import DEFAULT_GENERATOR
from sherwood.intake import load_tables, to_frame
from sherwood.privacy.noise import SecretNoise, SeededNoise


def cure(options: argparse.Namespace) -> None:
    """Release each table at epsilon 1, with and without protection."""
    for case in [adult(), *published(options)]:
        generators = dict.fromkeys([DEFAULT_GENERATOR, "privbayes"])
        runs = [(name, 1.0, protected) for name in generators for protected in (False, True)]
        _report(case, runs, options.repeats)


def gans(options: argparse.Namespace) -> None:
    """Fit both GANs to Adult at several epsilons."""
    epsilons = (1.0, 10.0, math.inf)
    runs = [(name, epsilon, False) for name in ("dp-wgan", "pate-gan") for epsilon in epsilons]
    _report(adult(), runs, options.repeats)


def _report(case: Case, runs: list[tuple[str, float, bool]], repeats: int) -> None:
    rows = [{"source": "real rows", **case.score(case.train)}]
    for name, epsilon, protected in runs:
        scores = [_release(case, name, epsilon, protected, seed) for seed in range(repeats)]
        source = f"{name}+protect" if protected else name
        rows.append({"source": source, "epsilon": f"{epsilon:g}", **mean_of(scores)})
        print(rows[-1], file=sys.stderr, flush=True)
    print_table(f"{case.name}: {case.target}, by {','.join(case.protect)}", rows)


def _release(case: Case, name: str, epsilon: float, protected: bool, seed: int) -> dict[str, float]:
    """Fit with a release's secret noise. Only an audit's seeded noise can do without DP."""
    focus = {"protect": (tuple(case.protect),), "target": case.target} if protected else {}
    values = load_tables([case.train], schema=case.schema).tables[0].values
    noise = SecretNoise() if math.isfinite(epsilon) else SeededNoise(seed)
    released, seconds = fitted(case.schema, values, epsilon, noise, generator=name, **focus)
    synthetic = to_frame(released.schema, rows_of(released, seed, len(values)))
    return {**case.score(synthetic), "fit (CPU s)": seconds}
