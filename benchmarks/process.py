"""Time a command, with all that it starts."""

import contextlib
import os
import signal
import subprocess
import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass

import psutil

_POLL_SECONDS = 0.1


@dataclass(frozen=True)
class Usage:
    seconds: float
    cpu: float
    """Seconds of CPU, as last seen."""
    gigabytes: float
    """The peak resident memory of the process and its children, added up."""
    timed_out: bool
    output: str


def measure(command: Sequence[object], limit: float = 3600) -> Usage:
    """`limit` is in seconds of CPU, so that a busy machine stops nothing early."""
    with tempfile.TemporaryFile("w+") as log:
        started = time.perf_counter()
        process = psutil.Popen(
            list(map(str, command)), stdout=log, stderr=subprocess.STDOUT, start_new_session=True
        )
        peak, cpu, status = 0, 0.0, None
        try:
            while status is None and cpu < limit:
                with contextlib.suppress(psutil.Error):
                    family = [process, *process.children(recursive=True)]
                    peak = max(peak, sum(member.memory_info().rss for member in family))
                    cpu = max(cpu, sum(sum(member.cpu_times()[:4]) for member in family))
                with contextlib.suppress(psutil.TimeoutExpired):
                    status = process.wait(_POLL_SECONDS)
            seconds = time.perf_counter() - started
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
        log.seek(0)
        output = log.read()
    if status:
        raise RuntimeError(f"{command} failed:\n{output[-2000:]}")
    return Usage(seconds, cpu, peak / 1e9, status is None, output)
