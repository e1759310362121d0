"""Make one run. A worker keeps what its runs have in common."""

import secrets
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cache

from threadpoolctl import ThreadpoolController

from sherwood.arrays import Codes, Values
from sherwood.audit.evidence import PROTECTED_SUFFIX, Outcome, Run
from sherwood.audit.outside import Outside
from sherwood.audit.plan import seed_of
from sherwood.audit.prepare import Study
from sherwood.audit.scoring import Scorer
from sherwood.errors import SherwoodError, collected_warnings, warn
from sherwood.generators.base import Generator
from sherwood.intake import discovery_for_audit
from sherwood.privacy.budget import Budget
from sherwood.privacy.ledger import Ledger
from sherwood.privacy.noise import SeededNoise
from sherwood.privacy.scores import ScoreCache
from sherwood.synthesis.recipe import Recipe, is_published


@dataclass(frozen=True)
class Job:
    study: Study
    token: str = field(default_factory=secrets.token_hex)
    """Tells a worker that this copy of the study is the one that it has already prepared."""


class _Workbench:
    def __init__(self, study: Study) -> None:
        self._study = study
        self._scorer = cache(lambda imbalance: Scorer(study, study.scenes[imbalance]))
        self._encoded: dict[tuple[float | None, str], tuple[Recipe, Codes, ScoreCache]] = {}
        self.threads = ThreadpoolController()

    def outcome(self, run: Run) -> Outcome:
        settings, scorer = self._study.settings, self._scorer(run.imbalance)
        noise = SeededNoise(seed_of(run, settings.seed))
        seed = int(noise.public.integers(2**31))
        if run.kind == "real":
            return scorer.real(run, seed)
        if run.epsilon is None:
            file = self._study.files[run.source]
            for note in file.notes:
                warn(note)
            return scorer.synthetic(run, [file.values], seed)
        budget = Budget(run.epsilon, settings.delta).per_row(settings.rows_per_person)
        if run.kind == "dp-classifier":
            return scorer.private(run, budget, noise)
        generator = settings.generators[run.source.removesuffix(PROTECTED_SUFFIX)]
        if isinstance(generator, Outside):
            train = self._study.scenes[run.imbalance].train
            tables = generator.tables(self._study.schema, train, budget, settings.samples, seed)
        else:
            tables = self._tables(
                run, run.epsilon, generator, Ledger(Budget(run.epsilon, settings.delta)), noise
            )
        return scorer.synthetic(run, tables, seed)

    def _tables(
        self, run: Run, epsilon: float, generator: Generator, ledger: Ledger, noise: SeededNoise
    ) -> Iterator[Values]:
        study, settings = self._study, self._study.settings
        train = study.scenes[run.imbalance].train
        focus = (settings.protect, settings.target) if run.source.endswith(PROTECTED_SUFFIX) else ()
        found, key = None, (run.imbalance, run.source)
        ledger.open(settings.rows_per_person, pure=is_published(generator))
        if settings.discover:
            found = discovery_for_audit(
                study.schema, train, settings.discover, ledger, noise, settings.rows_per_person
            )
            recipe = Recipe(found.schema, generator, *focus)
            codes, scores = recipe.codec.encode(found.values), None
        else:
            if key not in self._encoded:
                recipe = Recipe(study.schema, generator, *focus)
                self._encoded[key] = (recipe, recipe.codec.encode(train), {})
            recipe, codes, scores = self._encoded[key]
        model, _ = recipe.fit(codes, ledger, noise, epsilon=epsilon, cache=scores)
        for _ in range(settings.samples):
            values = recipe.codec.decode(model.sample(len(train), noise.public), noise.public)
            yield values if found is None else found.restore(values)


_workbenches: dict[str, _Workbench] = {}


def make_run(job: Job, run: Run) -> Outcome:
    """Never raises for a fit that fails: the outcome says why, and the other runs go on."""
    workbench = _workbenches.get(job.token) or _Workbench(job.study)
    forget()
    _workbenches[job.token] = workbench
    # More BLAS threads would sum in another order, and results would depend on --jobs.
    with collected_warnings(quiet=True) as notes, workbench.threads.limit(limits=1):
        try:
            outcome = workbench.outcome(run)
        except SherwoodError as error:
            outcome = Outcome(run=run, error=str(error))
        except Exception as error:
            outcome = Outcome(run=run, error=f"{type(error).__name__}: {error}")
    return replace(outcome, notes=tuple(notes))


def forget() -> None:
    """Let go of the real rows."""
    _workbenches.clear()
