"""Take a prepared study through its runs, its verdicts and its folder."""

from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from pathlib import Path

from sherwood.api.result import AuditResult
from sherwood.audit.evidence import Evidence
from sherwood.audit.executors import Executor
from sherwood.audit.journal import Journal, open_journal
from sherwood.audit.judge import Criteria, ReleaseHint, judge
from sherwood.audit.prepare import RealRows, Study
from sherwood.audit.results import results_table
from sherwood.audit.run import describe, gather_evidence, identity
from sherwood.audit.store import OUTPUTS, REPORT, SCHEMA, write_folder
from sherwood.errors import FitError, warn
from sherwood.files import PathLike, check_outputs
from sherwood.intake import LoadedTable
from sherwood.progress import progress_bar


class Destination:
    def __init__(self, out: PathLike | None, overwrite: bool, inputs: Sequence[object]) -> None:
        self.folder, self._overwrite = None if out is None else Path(out), overwrite
        if self.folder is not None and self.folder.is_dir():
            check_outputs([self.folder / name for name in OUTPUTS], inputs)

    def open(self, study: Study) -> AbstractContextManager[Journal | None]:
        if self.folder is None:
            return nullcontext()
        return open_journal(self.folder, identity(study), overwrite=self._overwrite)


def real_rows(tables: Sequence[LoadedTable]) -> RealRows:
    """Take the training table and, if there is one, the test table."""
    for table in tables:
        for note in table.notes:
            warn(f"{table.name}: {note}" if len(tables) > 1 else note)
    train, test = tables[0], tables[1] if len(tables) > 1 else None
    return RealRows(
        train=train.values,
        train_people=train.people,
        test=None if test is None else test.values,
        test_people=None if test is None else test.people,
    )


def conduct(
    study: Study,
    name: str,
    notes: Sequence[str],
    criteria: Criteria,
    hint: ReleaseHint | None,
    executor: Executor,
    destination: Destination,
    progress: bool,
) -> AuditResult:
    with destination.open(study) as journal:
        with progress_bar("Fitting and scoring", show=progress) as on_progress:
            evidence = gather_evidence(study, executor, journal, on_progress)
        _report_failures(evidence)
        summary = describe(study, evidence.outcomes, name, notes) | judge(evidence, criteria, hint)
        result = AuditResult(results_table(evidence), summary, destination.folder)
        if destination.folder is not None:
            # Even a declared schema has been trimmed to the rows by now, so it counts as a draft.
            replace(study.schema, read_from_rows=True).save(destination.folder / SCHEMA)
            write_folder(destination.folder, result.results, summary)
            result.save_report(destination.folder / REPORT)
    return result


def _report_failures(evidence: Evidence) -> None:
    fits = [each for each in evidence.outcomes if each.run.kind not in ("real", "dp-classifier")]
    failed = [each for each in evidence.outcomes if each.error is not None]
    if not failed:
        return
    first = f"{failed[0].run.source}: {failed[0].error}"
    if all(fit.error is not None for fit in fits):
        raise FitError(f"Every fit failed. The first was {first}")
    warn(f"{len(failed)} of {len(evidence.outcomes)} runs failed, as the report shows. {first}")
