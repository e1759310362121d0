"""Print figures as Markdown tables."""

import statistics
from collections.abc import Mapping, Sequence


def print_table(title: str, rows: Sequence[Mapping[str, object]]) -> None:
    names = list(dict.fromkeys(name for row in rows for name in row))
    lines = [names, ["---"] * len(names), *([_cell(row.get(n)) for n in names] for row in rows)]
    print(
        f"### {title}\n", *(f"| {' | '.join(line)} |" for line in lines), "", sep="\n", flush=True
    )


def mean_of(repeats: Sequence[Mapping[str, float]]) -> dict[str, float]:
    return {name: statistics.fmean(each[name] for each in repeats) for name in repeats[0]}


def spread(seconds: Sequence[float]) -> str:
    """Show the median, and the range if there was more than one run."""
    middle = f"{statistics.median(seconds):.3g}"
    return f"{middle} ({min(seconds):.3g} to {max(seconds):.3g})" if len(seconds) > 1 else middle


def _cell(value: object) -> str:
    if isinstance(value, float):
        return f"{value:.3f}" if abs(value) < 1 else f"{value:.3g}"
    return "" if value is None else str(value)
