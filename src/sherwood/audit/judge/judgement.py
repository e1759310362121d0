"""Put every judgement together, as plain JSON values."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from sherwood.audit.evidence import Evidence, Scene
from sherwood.audit.judge.assessment import assess
from sherwood.audit.judge.criteria import Criteria
from sherwood.audit.judge.fidelity import fidelity
from sherwood.audit.judge.findings import findings
from sherwood.audit.judge.intervals import FALSE_ALARM_RATE
from sherwood.audit.judge.recommendation import ReleaseHint, recommend
from sherwood.audit.judge.rules import apply_rule
from sherwood.audit.judge.scorecards import scorecard
from sherwood.audit.judge.subgroups import SubgroupSearch
from sherwood.audit.judge.trials import Trial, gather

_DRAFT = (
    "The schema was read from the real rows. Before a release, edit it to hold public bounds and "
    "categories only and add --schema-is-public, or drop --schema and pay for them from epsilon."
)


def judge(
    evidence: Evidence, criteria: Criteria, release: ReleaseHint | None = None
) -> dict[str, Any]:
    trials, target = gather(evidence), evidence.target
    assessments = [assess(evidence, trial) for trial in trials]
    # An alarm needs proof, but a doubt is enough to withhold a recommendation. So scorecards
    # allow for the groups of one grouping, and not for every figure in the report.
    wary = (assess(evidence, replace(trial, risk=FALSE_ALARM_RATE)) for trial in trials)
    cards = [scorecard(each, criteria.tolerances, target) for each in wary]
    tables = [trial for trial in trials if trial.synthetic and trial.fits]
    advice = recommend(cards, criteria.tolerances, release, target)
    if advice["command"] and release and "--schema" in release.arguments:
        advice["caveats"] = [_DRAFT] * evidence.schema.read_from_rows + advice["caveats"]
    subgroups = _subgroups(evidence, tables)
    return _plain(
        {
            "recommendation": advice,
            "rules": [apply_rule(rule, assessments, target) for rule in criteria.fail_on],
            "false_alarm_rate": FALSE_ALARM_RATE,
            "verdicts": [verdict for each in assessments for verdict in each.verdicts],
            "findings": findings(assessments, subgroups, target),
            "subgroups": subgroups,
            "scorecards": cards,
            "fidelity": [fidelity(evidence, trial) for trial in tables],
            "classes": evidence.classes,
        }
    ) | {"real_sizes": [_real_sizes(evidence, scene) for scene in evidence.scenes]}


def _subgroups(evidence: Evidence, trials: list[Trial]) -> list[dict[str, Any]]:
    found: list[dict[str, Any]] = []
    for scene in evidence.scenes:
        search = SubgroupSearch(evidence, scene)
        for trial in trials:
            if trial.scene is scene:
                found.extend(search.confirmed(trial))
    return sorted(found, key=lambda record: -record["interval"][0])


def _real_sizes(evidence: Evidence, scene: Scene) -> dict[str, Any]:
    """Each group's real rows by class, which tell why a figure is undefined."""
    return {
        "imbalance": scene.imbalance,
        "groupings": {
            grouping: {
                "groups": list(names),
                "train": scene.train_sizes[grouping].tolist(),
                "test": scene.test_sizes[grouping].tolist(),
            }
            for grouping, names in evidence.groups.items()
        },
    }


def _plain(value: Any) -> Any:
    """JSON has no infinity, so it becomes the text "inf", which `float` reads back."""
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, np.generic):
        value = value.item()
    return str(value) if isinstance(value, float) and math.isinf(value) else value
