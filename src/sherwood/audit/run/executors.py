"""Where runs are made: on this machine's cores, or on a Dask cluster."""

import os
from collections.abc import Generator, Sequence
from concurrent.futures import BrokenExecutor, CancelledError
from dataclasses import dataclass
from typing import Any

import joblib

from sherwood.audit.prepare import Audit
from sherwood.audit.run.worker import forget, make_run
from sherwood.audit.sources import Run
from sherwood.audit.tasks import Outcome
from sherwood.errors import FitError, SettingsError, require_whole_number
from sherwood.version import __version__

_MOST_JOBS = 1024
_CONNECT_SECONDS = 10
_WORKER_SECONDS = 60
_GOES_ON = "Finished runs are kept: run the same audit again, and it will go on."


@dataclass(frozen=True)
class Executor:
    jobs: int | None = None
    scheduler: str | None = None

    def __post_init__(self) -> None:
        if self.jobs is not None:
            require_whole_number("jobs", self.jobs, 1, _MOST_JOBS)

    def outcomes(self, audit: Audit, runs: Sequence[Run]) -> Generator[Outcome, None, None]:
        """Yield each run's outcome as it finishes."""
        if self.scheduler is not None:
            return _on_cluster(audit, runs, self.scheduler)
        return _on_cores(audit, runs, min(self.jobs or joblib.cpu_count(), len(runs)))


def _on_cores(audit: Audit, runs: Sequence[Run], jobs: int) -> Generator[Outcome, None, None]:
    # joblib starts workers afresh, which JAX needs, and maps each large array into them once.
    with joblib.parallel_config(
        "loky", inner_max_num_threads=1, max_nbytes="100K", initializer=_use_one_xla_thread
    ):
        parallel = joblib.Parallel(jobs, return_as="generator_unordered", batch_size=1)
        try:
            yield from parallel(joblib.delayed(make_run)(audit, run) for run in runs)
        except BrokenExecutor as error:
            raise FitError(
                f"A worker was killed, perhaps for want of memory. Try fewer --jobs. {_GOES_ON}"
            ) from error
        finally:
            forget()


def _use_one_xla_thread() -> None:
    os.environ["PJRT_NPROC"] = "1"


def _on_cluster(audit: Audit, runs: Sequence[Run], address: str) -> Generator[Outcome, None, None]:
    try:
        from distributed import Client, KilledWorker, as_completed
    except ImportError:
        raise SettingsError(
            "--scheduler needs Dask. In Sherwood's source folder, run: pip install '.[dask]'"
        ) from None
    try:
        client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError, TypeError) as error:
        raise SettingsError(
            f"Cannot reach a Dask scheduler at {address}: {error}. Check --scheduler."
        ) from None
    with client:
        _check_workers(client, address)
        shared = client.scatter(audit, broadcast=True, hash=False)
        pending = {
            client.submit(make_run, shared, run, pure=False, priority=-order): run
            for order, run in enumerate(runs)
        }
        try:
            for future in as_completed(list(pending), loop=client.loop):
                run = pending.pop(future)
                try:
                    yield future.result()
                except KilledWorker:
                    yield Outcome(run=run, error="Every worker that tried this fit died.")
        except (CancelledError, OSError) as error:
            raise FitError(f"The cluster at {address} was lost. {_GOES_ON}") from error
        client.run(forget, on_error="ignore")


def _check_workers(client: Any, address: str) -> None:
    try:
        client.wait_for_workers(1, timeout=_WORKER_SECONDS)
    except TimeoutError:
        raise SettingsError(f"The scheduler at {address} has no workers. Start one.") from None
    found = client.get_versions(packages=["sherwood"])["workers"]
    for worker, versions in found.items():
        if versions["packages"].get("sherwood") != __version__:
            raise SettingsError(f"Install Sherwood {__version__} on the worker at {worker}.")
