"""The privacy statement of a release, for a privacy officer to read and sign."""

import datetime
import math
import textwrap
from collections.abc import Iterable, Sequence

from sherwood.privacy.budget import Budget
from sherwood.privacy.ledger import Charge, Ledger
from sherwood.synthesis.ledger_file import FiledLedger
from sherwood.version import __version__

_WIDTH = 80

_NOT_COVERED = (
    "Tuning. An audit reads the real rows without privacy. Choosing a generator, an epsilon or "
    "a schema by an audit of these same rows costs privacy that is not counted here, and the "
    "audit's report must not be published.",
    "Releasing again. Every new fit to these people spends more, and the epsilons and deltas add "
    "up, even if only the best of several fits is published. More rows from this model are free.",
    "What is true of many people. The release is meant to show that, and it may say something "
    "about a person whether or not they are in the table.",
    "Anything but the synthetic rows, the model file and this statement: error messages, "
    "running time, and whoever can read the machine that held the real rows.",
)

_NOISE = (
    "Counts and choices use OpenDP's exact discrete samplers, from its `contrib` tier, which is "
    "not yet vetted. Steps that train a neural network take their noise, batches and teachers "
    "from OpenSSL's cryptographic stream, in floating point. The operating system keys both. "
    "No seed was taken, and none is stored."
)


def write_statement(
    *,
    budget: Budget,
    ledger: Ledger,
    generator: str,
    person: str | None,
    rows_per_person: int,
    public: Sequence[str],
) -> str:
    sections = {
        "Guarantee": _guarantee(budget, person, rows_per_person),
        "Where the budget went": _spending(ledger, rows_per_person),
        "All releases from this table": _running_total(ledger),
        "Taken as public": _bullets(public),
        "Not covered": _bullets(_NOT_COVERED),
        "Noise": _paragraph(_NOISE),
    }
    return "\n\n".join(
        [
            "PRIVACY STATEMENT\n"
            f"Made on {datetime.date.today()} by Sherwood {__version__}, with {generator}.",
            *(f"{title}\n{text}" for title, text in sections.items()),
            "Reviewed by: ______________________________    Date: ______________\n",
        ]
    )


def _guarantee(budget: Budget, person: str | None, rows_per_person: int) -> str:
    unit = (
        "The unit protected is one row, added or removed. One row is taken to be one person: "
        "someone with several rows is protected less."
        if person is None
        else f"The unit protected is one person, added or removed: all rows with one value of "
        f"{person!r}. At most {rows_per_person} of each person's rows were used."
    )
    return _paragraph(
        "The synthetic rows and the model are differentially private with "
        f"epsilon = {budget.epsilon:.10g} and delta = {budget.delta:.10g}. {unit}"
    )


def _spending(ledger: Ledger, rows_per_person: int) -> str:
    steps: dict[str, list[Charge]] = {}
    for charge in ledger.charges:
        steps.setdefault(charge.step, []).append(charge)
    lines = []
    for step, charges in steps.items():
        names = " and ".join(dict.fromkeys(charge.cost.name for charge in charges))
        lines.append(_row(math.fsum(charge.share for charge in charges), f"{step} ({names})"))
    return "\n".join([*lines, _row(1 - ledger.left, "In all")])


def _row(share: float, text: str) -> str:
    figure = f"  {share:>6.1%}  "
    return textwrap.fill(text, _WIDTH, initial_indent=figure, subsequent_indent=" " * len(figure))


def _running_total(ledger: Ledger) -> str:
    if not isinstance(ledger, FiledLedger):
        return _paragraph("No ledger was kept, so other releases are not counted here.")
    account = ledger.account
    cap = "no cap" if account.cap.epsilon is None else f"a cap of epsilon {account.cap.epsilon:g}"
    return _paragraph(
        f"This is release {len(account.releases)} in the ledger. Together they have spent "
        f"epsilon = {account.total.epsilon:.10g} and delta = {account.total.delta:.10g}, "
        f"against {cap}."
    )


def _paragraph(text: str) -> str:
    return textwrap.fill(text, _WIDTH, initial_indent="  ", subsequent_indent="  ")


def _bullets(items: Iterable[str]) -> str:
    return "\n".join(
        textwrap.fill(item, _WIDTH, initial_indent="  - ", subsequent_indent="    ")
        for item in items
    )
