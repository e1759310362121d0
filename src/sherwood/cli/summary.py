"""An audit's answer, in a screenful."""

import re
from collections.abc import Iterable
from typing import TYPE_CHECKING

from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from sherwood.audit.judge import wording
from sherwood.audit.store import REPORT
from sherwood.report.overview import Overview, Record

if TYPE_CHECKING:
    from sherwood.api.result import AuditResult

_FINDINGS_SHOWN = 3
_GROUPINGS_SHOWN = 3
_STYLES = {"robin-hood": "blue", "matthew": "red", "mixed": "magenta", "faithful": "green"}
_CONTROL_CHARACTERS = re.compile(r"[\x00-\x1f\x7f-\x9f]")


def print_summary(result: "AuditResult") -> None:
    console = Console(highlight=False)
    view, summary = Overview(result.summary), result.summary
    for imbalance in view.imbalances:
        if imbalance is not None:
            console.print(f"Minority at {wording.percent(imbalance)}", style="bold")
        _table(console, view, imbalance)
    console.print(
        "\nrobin-hood: the gap between large and small groups shrank. matthew: it grew.\n"
        f"A classifier trained on the real rows has accuracy {_real_accuracy(view)}.",
        style="dim",
    )
    if hidden := view.groupings[_GROUPINGS_SHOWN:]:
        console.print(_text(f"The report also has verdicts for {'; '.join(hidden)}.", "dim"))
    findings = [finding["text"] for finding in view.top_findings(_FINDINGS_SHOWN)]
    _list(console, "Worst findings", findings)
    failures = [f"{name}, {count} failed: {error}" for name, error, count in view.failures()]
    _list(console, "Failed fits", failures[:_FINDINGS_SHOWN])
    advice = summary["recommendation"]
    console.print(Text("\n") + _text(advice["headline"] + ".", "bold"), _text(advice["text"]))
    if advice["command"]:
        # A wrapped command could not be pasted.
        console.print(_text(f"  {advice['command']}", "cyan"), soft_wrap=True)
    _list(console, "Bear in mind", advice["caveats"])
    for rule in summary["rules"]:
        _rule(console, rule)
    console.print("\nThese figures come from the real rows and are not differentially private.")
    if result.folder is not None:
        console.print(_text(f"Report: {result.folder / REPORT}", "bold"), soft_wrap=True)


def _table(console: Console, view: Overview, imbalance: float | None) -> None:
    """Give each source a heading, and a line for each epsilon. Further groupings are left out."""
    groupings = view.groupings[:_GROUPINGS_SHOWN]

    def line(first: str, *cells: Text) -> Table:
        widths = (9, *[14] * len(groupings), 9, 11)
        table = Table.grid(
            *(Column(width=width, overflow="fold") for width in widths), padding=(0, 1)
        )
        table.add_row(first, *cells)
        return table

    private = view.summary["kind"] == "audit"
    # The space lets a long heading wrap between its columns' names.
    names = (grouping.replace(",", ", ") for grouping in groupings)
    headings = map(_text, (*names, "accuracy", "tolerances"))
    console.print(line("  epsilon" if private else "", *headings), style="dim")
    for source, cards in view.cards_by_source(imbalance).items():
        console.print(_text(source, "bold"))
        for card in cards:
            words = [view.verdict(card, grouping)["verdict"] for grouping in groupings]
            words = words if card["models"] else [""] * len(words)
            console.print(
                line(
                    f"  {wording.epsilon_label(card['epsilon'])}" if private else "",
                    *(_text(word, _STYLES.get(word, "dim")) for word in words),
                    Text(f"{card['accuracy']:.1%}" if card["models"] else ""),
                    _outcome(card),
                )
            )


def _outcome(card: Record) -> Text:
    if not card["models"]:
        return Text("fits failed", "red")
    return Text("met", "green") if card["meets_tolerances"] else Text("not met")


def _real_accuracy(view: Overview) -> str:
    cards = [view.cards(imbalance)[0] for imbalance in view.imbalances]
    return ", ".join(f"{card['real_accuracy']:.1%}" for card in cards)


def _rule(console: Console, rule: Record) -> None:
    if rule["fired"]:
        evidence = [each["text"] for each in rule["evidence"][:_FINDINGS_SHOWN]]
        _list(console, f"Rule {rule['rule']} FIRED", evidence, "bold red")
        return
    unjudged = wording.counted(len(rule["unjudged"]), "setting")
    doubt = f", but {unjudged} gave it nothing to judge" if rule["unjudged"] else ""
    console.print(Text("\n") + _text(f"Rule {rule['rule']} did not fire{doubt}."))


def _list(console: Console, title: str, lines: Iterable[str], style: str = "bold") -> None:
    items = Table.grid(padding=(0, 1))
    items.add_column()
    items.add_column(overflow="fold")
    for line in lines:
        items.add_row("-", _text(line))
    if items.row_count:
        console.print(Text(f"\n{title}", style), items)


def _text(words: str, style: str = "") -> Text:
    """Users' text is neither markup nor a command to the terminal."""
    return Text(_CONTROL_CHARACTERS.sub(" ", words), style)
