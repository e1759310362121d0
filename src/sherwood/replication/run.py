"""Make one of the study's audits, in an ordinary audit folder."""

from pathlib import Path

from sherwood.audit.executors import Executor
from sherwood.audit.journal import open_journal
from sherwood.audit.judge import Criteria, judge
from sherwood.audit.prepare import Study
from sherwood.audit.results import results_table
from sherwood.audit.run import OnProgress, describe, gather_evidence, identity
from sherwood.audit.store import SUMMARY, read_folder, write_folder
from sherwood.errors import collected_warnings, warn
from sherwood.replication.digits import draw_digits
from sherwood.replication.grid import CURE, DATA_SETS
from sherwood.replication.loaders import Data
from sherwood.replication.plan import Task

AUDITS = "audits"


def run_task(
    task: Task, data: Data, out: Path, executor: Executor, overwrite: bool, on_progress: OnProgress
) -> None:
    """Leave the page to `sherwood report`: few of the study's many audits are ever opened."""
    folder = out / AUDITS / task.folder
    with collected_warnings() as notes:
        study = Study(data.schema, task.settings_for(data), data.rows)
    with open_journal(folder, identity(study), overwrite=overwrite) as journal:
        if (folder / SUMMARY).is_file() and not read_folder(folder)[1]["failed_fits"]:
            return
        evidence = gather_evidence(study, executor, journal, on_progress)
        summary = describe(study, evidence.outcomes, DATA_SETS[task.dataset].title, notes)
        summary |= judge(evidence, Criteria())
        summary["study"] = {"dataset": task.dataset, "level": task.level, "source": task.source}
        if task.scene == CURE:
            summary["study"]["setting"] = CURE
        if task.shows_digits:
            summary["study"]["digits"] = draw_digits(study)
        write_folder(folder, results_table(evidence), summary)
    if failed := summary["failed_fits"]:
        warn(f"{len(failed)} of {task.fits} fits failed in {folder}: {failed[0]['error']}")
