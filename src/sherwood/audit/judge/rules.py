"""Whether the evidence clears a `--fail-on` rule's threshold."""

from collections.abc import Sequence
from typing import Any

from sherwood.audit.judge import wording
from sherwood.audit.judge.assessment import Assessment
from sherwood.audit.judge.changes import worst_first
from sherwood.audit.judge.criteria import Rule

_MOST_CELLS_CITED = 3


def apply_rule(rule: Rule, assessments: Sequence[Assessment], target: str) -> dict[str, Any]:
    """Fire where a figure's interval clears the threshold, or most fits' own intervals do.

    The second catches a source whose fits are all far off, but in different directions.
    """
    cited = []
    unjudged = []
    for assessment in assessments:
        trial = assessment.trial
        if not trial.synthetic:
            continue
        if not assessment.of(rule.measure):
            unjudged.append(trial.key)
        for changes in assessment.of(rule.measure):
            proven, fits = changes.proven_harm(changes.overall), changes.fits_over(rule.threshold)
            over = (proven > rule.threshold) | (fits > 0.5)
            for cell in worst_first(over, proven, changes.rows)[:_MOST_CELLS_CITED]:
                record = trial.key | changes.record(cell)
                record["fits_over"] = round(fits[cell] * len(trial.fits))
                text = wording.sentence(wording.statement(record, target))
                if proven[cell] <= rule.threshold:
                    text += f" {record['fits_over']} of {len(trial.fits)} fits each break the rule."
                cited.append(
                    (proven[cell], record | {"text": f"{wording.setting_name(record)}: {text}"})
                )
    evidence = [record for _, record in sorted(cited, key=lambda pair: -pair[0])]
    return {"rule": str(rule), "fired": bool(evidence), "evidence": evidence, "unjudged": unjudged}
