"""`sherwood schema`: draft a schema from a table."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from sherwood.cli.reading import with_read_options
from sherwood.tables.options import ReadOptions

if TYPE_CHECKING:
    from sherwood.schema.columns import Field
    from sherwood.schema.schema import Schema

_MOST_CATEGORIES_SHOWN, _MOST_RULES_SHOWN = 4, 20


@with_read_options
def schema(
    data: Annotated[
        Path, typer.Argument(metavar="DATA", help="A CSV, Excel, Parquet, Stata, SPSS or SAS file.")
    ],
    out: Annotated[
        Path | None, typer.Option("--out", "-o", metavar="FILE", help="Where to write the draft.")
    ] = None,
    person: Annotated[
        str | None, typer.Option(metavar="COL", help="The column that identifies people.")
    ] = None,
    *,
    reading: ReadOptions,
) -> None:
    """Guess each column's kind and values, and draft a schema to review."""
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    from sherwood.errors import warn
    from sherwood.files import check_outputs
    from sherwood.intake import load_tables
    from sherwood.rules import suggest

    check_outputs([out] if out else [], [data])
    loaded = load_tables([data], options=reading, person=person, rows_per_person=None)
    (table,) = loaded.tables
    for note in table.notes:
        warn(note)
    guesses = Table("Column", "Guess", "Values", "Why", box=None, pad_edge=False)
    for column in guesses.columns:
        column.overflow = "fold"
    for field in loaded.schema.fields:
        cells = (field.name, *_summary(field), loaded.reasons[field.name])
        guesses.add_row(*(Text(printable(cell)) for cell in cells))
    console = Console(markup=False, highlight=False, emoji=False)
    console.print(guesses)
    if suggested := suggest(loaded.schema, table.values)[:_MOST_RULES_SHOWN]:
        console.print(
            "\nEvery row obeys these rules. If the codebook agrees with one, put it in the "
            'schema\'s "sherwood": {"rules": [...]}, and every released row will obey it too.',
            soft_wrap=True,
        )
        for rule in suggested:
            console.print(printable(f"  {json.dumps(rule, ensure_ascii=False)}"), soft_wrap=True)
    if out and (copy := _save(loaded.schema, out)):
        console.print(
            printable(f"Replaced {out}, and kept what it held as {copy}."), soft_wrap=True
        )
    console.print(
        f"\nThis draft was read from the rows ({len(table.values):,} of them), so it holds real "
        "extremes and rare values. Neither it nor any rule above is public. "
        + (f"Review {printable(str(out))}." if out else "Save it with -o schema.json."),
        soft_wrap=True,
    )


def _save(draft: "Schema", path: Path) -> Path | None:
    """Return the name of a copy, if the file held something else."""
    from sherwood.files import explaining_failure, keep_copy

    with explaining_failure(path):
        differs = path.exists() and path.read_bytes() != draft.to_json().encode()
    copy = keep_copy(path) if differs else None
    draft.save(path)
    return copy


def _summary(field: "Field") -> tuple[str, str]:
    import numpy as np

    from sherwood.schema.columns import Categorical, Numeric
    from sherwood.tables.cells import spell

    if not isinstance(field, Categorical | Numeric):
        return "left out", ""
    gaps = f"; gaps as {field.missing[0] or 'blanks'}" if field.missing else ""
    if isinstance(field, Categorical):
        shown = [text[:30] for text in field.categories[:_MOST_CATEGORIES_SHOWN]]
        shown += ["..."] * (len(field.categories) > _MOST_CATEGORIES_SHOWN)
        kind = "boolean" if field.type == "boolean" else "category"
        return kind, (", ".join(shown) + gaps).removeprefix("; ")
    spelt = spell(np.array([field.minimum, field.maximum, *field.spikes]), field)
    low, high, *spikes = spelt.texts.take(spelt.index).to_pylist()
    return field.type, f"{low} to {high}{'; often ' * bool(spikes)}{', '.join(spikes)}{gaps}"


def printable(text: str) -> str:
    """Show control characters, which a terminal would otherwise obey."""
    return "".join(each if each.isprintable() else repr(each)[1:-1] for each in text)
