"""The privacy statement of a release, for a privacy officer to read and sign."""

import datetime
import math
import textwrap
from collections.abc import Iterable, Mapping, Sequence

from sherwood.limits import MOST_ROWS
from sherwood.privacy.budget import Budget
from sherwood.privacy.ledger import Charge, Ledger
from sherwood.schema.schema import Schema
from sherwood.synthesis.fitness import built_for
from sherwood.synthesis.ledger_file import FiledLedger
from sherwood.synthesis.settings import FitSettings
from sherwood.version import __version__

_WIDTH = 80
_SIGNATURE = "Reviewed by: ______________________________    Date: ______________\n"
_WEAK_EPSILON = 5

_NOT_REAL = (
    "These rows are not real people, and must not be analysed as if they were. Ordinary "
    "intervals and p-values from them leave out the privacy noise, and will show effects that "
    "are not there. `sherwood estimate` gives intervals that allow for it, from the model file "
    "of a generator that is not a GAN. The release was built to answer what follows. Other "
    "figures rest on the model, and can be wrong in size or in sign."
)

_NOT_COVERED = (
    "Tuning. An audit reads the real rows without privacy. Choosing a generator, an epsilon or "
    "a schema by an audit of these same rows costs privacy that is not counted here, and the "
    "audit's report must not be published.",
    "Releasing again. Every new fit to these people spends more, and the epsilons and deltas add "
    "up, even if only the best of several fits is published. More rows from this model are free.",
    "What is true of many people. The release is meant to show that, and it may say something "
    "about a person whether or not they are in the table.",
    "A refusal to read the file. Broken or suspect quoting, or a file past a limit of size, stops "
    "a release before it starts, and one row can cause that.",
    "Anything but the synthetic rows, the model file and this statement: error messages, "
    "running time, and whoever can read the machine that held the real rows.",
)

_NOISE = (
    "Counts and choices use OpenDP's exact discrete samplers, from its `contrib` tier, which is "
    "not yet vetted. A random pick of rows, and the noise, batches and teachers of a neural "
    "network, come from OpenSSL's cryptographic stream, the noise in floating point. The "
    "operating system keys both. No seed was taken, and none is stored."
)


def write_statement(
    settings: FitSettings,
    ledger: Ledger,
    given: Schema,
    public: Sequence[str],
    cautions: Sequence[str],
) -> str:
    """`given` is the schema as the user gave it, and `cautions` rest on noisy counts alone."""
    labels = {"Release": settings.name, "Purpose": settings.purpose}
    heading = [
        "PRIVACY STATEMENT",
        *(textwrap.fill(f"{label}: {text}", _WIDTH) for label, text in labels.items() if text),
        f"Made on {datetime.date.today()} by Sherwood {__version__}, with {settings.generator}.",
    ]
    sections = {
        "Guarantee": _paragraph(_guarantee(settings, ledger.rows_per_person)),
        "What that means": _paragraph(_meaning(settings.budget)),
        "Fitness for use": f"{_paragraph(_NOT_REAL)}\n{_bullets(built_for(settings))}",
        "Take care": _bullets([*_rows_kept(settings, ledger.rows_per_person), *cautions]),
        "Rules that every row obeys": _bullets(given.rules),
        "Where the budget went": _spending(ledger),
        "All releases from this table": _running_total(ledger),
        "Taken as public": _bullets([*public, *_declarations(given)]),
        "Not covered": _bullets(_NOT_COVERED),
        "Noise": _paragraph(_NOISE),
    }
    body = (f"{title}\n{text}" for title, text in sections.items() if text)
    return "\n\n".join(["\n".join(heading), *body, _SIGNATURE])


def with_checksums(statement: str, checksums: Mapping[str, str]) -> str:
    """Name the files that a signature covers, each with its SHA-256."""
    lines = [f"  {' '.join(name.split())}\n    {digest}" for name, digest in checksums.items()]
    section = "\n".join(["SHA-256 of what was written", *lines])
    body, line, signature = statement.rpartition("Reviewed by:")
    return f"{body}{section}\n\n{line}{signature}"


def _guarantee(settings: FitSettings, rows_per_person: int) -> str:
    unit = (
        "The unit protected is one row, added or removed. One row is taken to be one person: "
        "someone with several rows is protected less."
        if settings.person is None
        else f"The unit protected is one person, added or removed: all rows with one value of "
        f"{settings.person!r}. At most {rows_per_person} of each person's rows were used."
    )
    return (
        "The synthetic rows and the model are differentially private with "
        f"epsilon = {settings.budget.epsilon:.10g} and delta = {settings.budget.delta:.10g}. {unit}"
    )


def _meaning(budget: Budget) -> str:
    certainty = math.ceil(100 / (1 + math.exp(-budget.epsilon)))
    text = (
        "The release would have come out much the same without any one person. Suppose that "
        "someone knows every other row, and gives even odds that a certain person is in the "
        f"table. Having seen the release, they can be at most {certainty}% sure."
    )
    if budget.epsilon > _WEAK_EPSILON:
        text = (
            "Epsilon limits what the release can tell about one person, and at this size the "
            "limit is weak. Someone who knows every other row could, for all that it promises, "
            "become nearly certain that a person is in the table."
        )
    delta = " Delta is the small chance that this limit fails." if budget.delta else ""
    return f"{text}{delta} A smaller epsilon protects more."


def _rows_kept(settings: FitSettings, most: int) -> list[str]:
    if settings.person is None:
        return []
    rows = "row" if most == 1 else f"{most} rows"
    kept = f"Each person's first {rows} in the file"
    if settings.picks_at_random:
        kept = f"{'One' if most == 1 else 'Up to'} {rows} of each person, picked at random,"
    chosen = " Noisy counts chose that number." if settings.rows_per_person == "auto" else ""
    early = "" if settings.picks_at_random else ", and late rows for less than early ones"
    return [
        f"{kept} {'was' if most == 1 else 'were'} kept.{chosen} The release describes those "
        f"rows, not the whole table: people with more rows count for less than they do there"
        f"{early}. Rows that name nobody were left out."
    ]


def _declarations(given: Schema) -> list[str]:
    draft = (
        "The schema was drafted from the real rows, and the user declared it public with "
        "--schema-is-public. Any real extreme, rare value or rule left in it is not protected."
    )
    return [
        *[draft] * given.read_from_rows,
        "Every setting, rule and choice of what to keep or protect, that the table has at most "
        f"{MOST_ROWS:,} rows, and any number of rows asked for. The table's own number of rows "
        "is private: only a noisy count was used.",
    ]


def _spending(ledger: Ledger) -> str:
    steps: dict[str, list[Charge]] = {}
    for charge in ledger.charges:
        steps.setdefault(charge.step, []).append(charge)
    rest = 1 - math.fsum(cost.epsilon for _, cost in ledger.prepaid) / ledger.budget.epsilon
    if not ledger.budget.is_private:
        rest = 1.0
    lines = [_row(1 - rest, f"{step} ({cost.name})") for step, cost in ledger.prepaid]
    for step, charges in steps.items():
        names = "; ".join(dict.fromkeys(charge.cost.name for charge in charges))
        lines.append(_row(rest * math.fsum(each.share for each in charges), f"{step} ({names})"))
    lines.append(_row(1 - rest * ledger.left, "In all"))

    method = "The shares are parts of epsilon, which add up."
    if not ledger.is_pure:
        method = (
            f"The shares are parts of a Renyi divergence of {ledger.total:.4g} at order "
            f"{ledger.order:.4g}, which converts to the guarantee."
        )
    if ledger.rows_per_person > 1:
        method += (
            f" They hold each row to epsilon {ledger.each.epsilon:.4g}, and group privacy carries "
            f"that over a person's {ledger.rows_per_person} rows."
        )
    return "\n".join([*lines, _paragraph(method)])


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
