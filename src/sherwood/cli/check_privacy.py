"""`sherwood check-privacy`."""

from typing import Annotated

import typer

from sherwood.cli import options
from sherwood.errors import SettingsError, warn

_SMALLEST_EPSILON = 0.01


def check_privacy(
    generator: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="By default the one that synth uses. Repeatable."),
    ] = None,
    epsilon: Annotated[float, typer.Option(metavar="E", help="The claim to test.")] = 1.0,
    delta: options.Delta = options.DELTA,
    trials: Annotated[
        int, typer.Option(metavar="N", help="Releases from each of the two tables.")
    ] = 200,
    jobs: options.Jobs = None,
) -> None:
    """Attack Sherwood's own releases of a made-up table, and compare the leak with the claim."""
    from sherwood.checks.game import CONFIDENCE
    from sherwood.checks.run import check, subjects
    from sherwood.generators.registry import DEFAULT_GENERATOR
    from sherwood.privacy.budget import checked_budget

    budget = checked_budget(epsilon, delta, allow_no_dp=False)
    if epsilon < _SMALLEST_EPSILON:
        raise SettingsError(
            f"The game's table grows as epsilon falls. Use {_SMALLEST_EPSILON} or more."
        )
    checks = []
    for subject in subjects(generator or [DEFAULT_GENERATOR], budget):
        checks.append(result := check(subject, trials, jobs, progress=True))
        typer.echo(
            f"{'PASS' if result.passed else 'FAIL'}  {subject.generator}"
            f"{' with --protect' if subject.protected else ''}: claimed epsilon {epsilon:g}, "
            f"measured lower bound {result.lower_bound:.2f}; "
            f"replay {'failed' if result.faults else 'passed'}"
        )
        for fault in result.faults:
            typer.echo(f"      {fault}")
    ceiling = checks[0].ceiling
    typer.echo(
        f"\nEach bound holds with {CONFIDENCE:.1%} confidence. With {trials} trials a side,\n"
        f"a total leak would show as {ceiling:.2f}. A bound under the claim does not prove it."
    )
    if ceiling <= epsilon:
        warn("With so few trials the game cannot exceed this claim. Raise --trials.")
    if not all(result.passed for result in checks):
        raise typer.Exit(1)
