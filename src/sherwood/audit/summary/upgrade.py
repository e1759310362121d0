"""Fill in what a summary of format 1 left to its reader."""

import copy
from typing import Any

from sherwood.audit import wording
from sherwood.audit.sources import protected_name
from sherwood.audit.summary.judgements import Figure
from sherwood.audit.summary.plain import from_plain


def from_format_1(document: dict[str, Any]) -> dict[str, Any]:
    document = copy.deepcopy(document)
    generators = document["settings"]["generators"]
    protected = {protected_name(name): name for name in generators}
    records = [*document["findings"], *document["subgroups"]]
    records += [each for rule in document["rules"] for each in rule["evidence"]]
    for card in document["scorecards"]:
        card["generator"] = protected.get(card["source"], card["source"])
        card["protected"] = card["source"] in protected
        for measure, worst in card["worst"].items():
            if worst:
                records.append(worst)
                worst["stops"] = measure in card["broken"]
        records += filter(None, [card["largest_excused"]])
    for record in records:
        if "measure" in record:
            figure = from_plain(Figure, record)
            low, high = figure.interval
            figure = wording.described(figure, document["settings"]["target"], record.get("where"))
            record.setdefault("harm", abs(figure.effect))
            record |= {"subject": figure.subject, "statement": figure.statement}
            record["sure"] = low > 0 or high < 0
    for card in document["scorecards"]:
        stopping = filter(None, (card["worst"][measure] for measure in card["broken"]))
        card["faults"] = [each["statement"] for each in stopping]
    advice = document["recommendation"]
    advice["review"] = next((c for c in advice["caveats"] if "--schema-is-public" in c), None)
    return document
