"""Show how far a long job has come, on stderr."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn

_FIRST_LINE_SECONDS = 3.0
_LONGEST_SILENCE_SECONDS = 120.0


@contextmanager
def progress_bar(label: str, *, show: bool) -> Iterator[Callable[[float, float], None]]:
    """Yield a function of the work done and the work in all.

    A terminal gets a bar. A log gets a line early, and then ever fewer.
    """
    console = Console(stderr=True, quiet=not show, markup=False, highlight=False)
    is_live = console.is_terminal or console.is_jupyter
    columns = (
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        TaskProgressColumn(),
        TextColumn("{task.fields[left]}"),
    )
    with Progress(*columns, console=console, transient=True, disable=not (show and is_live)) as bar:
        task = bar.add_task(label, total=None, left="")
        # The pace is timed from the second report: the first step also pays for imports.
        reports: list[tuple[float, float]] = []
        next_line = _FIRST_LINE_SECONDS

        def update(done: float, total: float) -> None:
            nonlocal next_line
            if len(reports) < 2:
                reports.append((time.monotonic(), done))
            since, done_then = reports[-1]
            elapsed, left = time.monotonic() - since, ""
            if done_then < done < total:
                left = f"about {duration(elapsed * (total - done) / (done - done_then))} left"
            bar.update(task, completed=done, total=total, left=left)
            if not is_live and left and elapsed >= next_line:
                console.print(f"{label}: {done / total:.0%}, {left}")
                next_line = elapsed + min(2 * elapsed, _LONGEST_SILENCE_SECONDS)

        yield update


def duration(seconds: float) -> str:
    if seconds < 90:
        return f"{max(seconds, 1):.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"
