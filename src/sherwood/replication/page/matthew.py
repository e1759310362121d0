"""The tables about the Matthew effect: what PATE-GAN spent, what causes it, and what cures it."""

from collections.abc import Callable, Sequence
from statistics import median
from typing import Any

from sherwood.audit.sources import protected_name
from sherwood.audit.wording import epsilon_label
from sherwood.replication import grid
from sherwood.replication.cells import Cell
from sherwood.replication.page.tables import markdown

_NOT_RUN = "Not run: add `--setting {}`."


def reached(audits: Sequence[dict[str, Any]]) -> str:
    by_asked: dict[float, list[float]] = {}
    for audit in audits:
        if audit["source"] == grid.PATE_GAN and "setting" not in audit:
            for asked, epsilon in audit.get("reached", ()):
                by_asked.setdefault(asked, []).append(epsilon)
    if not by_asked:
        return f"`{grid.PATE_GAN}` was not run with DP."
    rows = (
        [f"{asked:g}", str(len(fits)), *(f"{pick(fits):.1f}" for pick in (min, median, max))]
        for asked, fits in sorted(by_asked.items())
    )
    return markdown(["Epsilon asked for", "Fits", "Least reached", "Median", "Most"], rows)


def causes(cells: Sequence[Cell]) -> str:
    scene = ("adult", "S3", grid.CAUSES_SHARE)
    found = {(cell.source, cell.epsilon): cell for cell in cells if cell.scene == scene}
    changes = {name: change.text for name, change in grid.CHANGES.items()}
    if not any(source in changes for source, _ in found):
        return _NOT_RUN.format(grid.CAUSES)
    measures: dict[str, Callable[[Cell], str]] = {
        "Women's size ratio": lambda cell: f"{cell.size_ratio:.2f}",
        "Invented dependence, nats": lambda cell: f"{cell.information:.3f}",
        "Accuracy": lambda cell: f"{cell.accuracy:.2f}",
    }
    names = {grid.PATE_GAN: "None", **changes, grid.OUR_PATE_GAN: f"`{grid.OUR_PATE_GAN}`"}
    rows = []
    for source, text in names.items():
        curve = [found.get((source, epsilon)) for epsilon in grid.CAUSES_EPSILONS]
        if any(curve):
            shown = (" / ".join(show(c) if c else "-" for c in curve) for show in measures.values())
            rows.append([text, *shown])
    at = " / ".join(map(epsilon_label, grid.CAUSES_EPSILONS))
    return (
        f"Adult with women at {grid.CAUSES_SHARE:.0%}, where sex says nothing of income. Means at "
        f"epsilon {at}.\n\n{markdown(['Change', *measures], rows)}"
    )


def cure(cells: Sequence[Cell]) -> str:
    own = [cell for cell in cells if cell.setting in (f"{grid.CURE}-S2", f"{grid.CURE}-S4")]
    measures: dict[str, Callable[[Cell], str]] = {
        "Size ratio": lambda cell: f"{cell.size_ratio:.2f}",
        "Size error": lambda cell: f"{cell.size_error:.0%}",
        "Small units' score": lambda cell: f"{cell.small_score:.2f}",
        "Accuracy": lambda cell: f"{cell.accuracy:.2f}",
    }
    rows = []
    found = {(cell.dataset, cell.source, cell.epsilon): cell for cell in own}
    for first in own:
        if not (twin := found.get((first.dataset, protected_name(first.source), first.epsilon))):
            continue
        pair = [first, twin]
        real = first.as_real()
        names = grid.DATA_SETS[first.dataset].title, f"`{first.source}`"
        figures = (" / ".join(map(show, [*pair, real])) for show in measures.values())
        rows.append([*names, epsilon_label(first.epsilon), *figures])
    if not rows:
        return _NOT_RUN.format(grid.CURE)
    table = markdown(["Data", "Generator", "Epsilon", *measures], rows)
    return f"Means without protection / with it / on the real rows.\n\n{table}"
