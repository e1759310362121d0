"""Whether the evidence clears a `--fail-on` rule's threshold."""

from collections.abc import Mapping, Sequence

from sherwood.audit.judge.changes import Changes
from sherwood.audit.judge.criteria import Rule
from sherwood.audit.judge.fits import Fits
from sherwood.audit.summary.judgements import Breach, RuleResult

_MOST_CELLS_CITED = 3


def apply_rule(rule: Rule, proofs: Mapping[Fits, Sequence[Changes]]) -> RuleResult:
    """Fire where a figure's interval clears the threshold, or most fits' own intervals do.

    The second catches a source whose fits are all far off, but in different directions.
    """
    cited, unjudged = [], []
    for fits, every in proofs.items():
        if not fits.synthetic:
            continue
        if not (own := [changes for changes in every if changes.measure == rule.measure]):
            unjudged.append(fits.setting)
        for changes in own:
            proven, part = changes.proven_harm(changes.overall), changes.fits_over(rule.threshold)
            over = (proven > rule.threshold) | (part > 0.5)
            for cell in changes.worst_first(over, proven)[:_MOST_CELLS_CITED]:
                figure, count = changes.figure(cell), round(part[cell] * len(fits.done))
                text = f"{fits.setting.name}: {figure.statement}"
                if proven[cell] <= rule.threshold:
                    text += f" {count} of {len(fits.done)} fits each break the rule."
                breach = Breach(setting=fits.setting, figure=figure, fits_over=count, text=text)
                cited.append((proven[cell], breach))
    evidence = [breach for _, breach in sorted(cited, key=lambda pair: -pair[0])]
    return RuleResult(rule=str(rule), fired=bool(evidence), evidence=evidence, unjudged=unjudged)
