"""The options that every command which reads a table shares."""

import functools
import inspect
from collections.abc import Callable
from typing import Annotated, Any

import typer

from sherwood.tables.options import ReadOptions

_FLAGS: dict[str, tuple[Any, str, str | None, str]] = {
    "header": (bool, "--header/--no-header", None, "Whether the first row names the columns."),
    "separator": (str, "--separator", "CHAR", "What separates cells: a character, tab or space."),
    "encoding": (str, "--encoding", "NAME", "The text's encoding, such as cp1252, if not UTF-8."),
    "sheet": (str, "--sheet", "NAME", "The sheet of a workbook, by name or by number from 1."),
    "skip_rows": (int, "--skip-rows", "N", "How many lines stand above the table."),
    "decimal": (str, "--decimal", "MARK", "The decimal mark: '.' or ','."),
    "date_order": (str, "--date-order", "ORDER", "Whether 01/02/2024 is dmy or mdy."),
}


def with_read_options(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command the input flags, and hand them to it as one `reading` keyword."""
    signature = inspect.signature(command, eval_str=True)
    parameters = [each for each in signature.parameters.values() if each.name != "reading"]
    for name, (kind, flag, metavar, text) in _FLAGS.items():
        option = typer.Option(
            flag, metavar=metavar, help=text, rich_help_panel="Input file", show_default=False
        )
        parameters.append(
            inspect.Parameter(
                name,
                inspect.Parameter.KEYWORD_ONLY,
                default=None,
                annotation=Annotated[kind | None, option],
            )
        )

    @functools.wraps(command)
    def run(**arguments: Any) -> None:
        reading = ReadOptions(**{name: arguments.pop(name) for name in _FLAGS})
        command(**arguments, reading=reading)

    run.__signature__ = signature.replace(parameters=parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {each.name: each.annotation for each in parameters}
    return run
