"""Fields to a Frictionless Table Schema."""

import json
from collections.abc import Sequence
from typing import Any

from sherwood.schema.columns import (
    CALENDAR_TYPES,
    Categorical,
    Field,
    Numeric,
    Omitted,
    Spelling,
    Undeclared,
)
from sherwood.schema.durations import duration_text
from sherwood.schema.moments import to_iso

FORMAT_VERSION = 2
_SINCE_VERSION_2 = {"repeats", "hierarchy", "zone", "period", "labels", "missingCodes", "gapShares"}
_LINE_WIDTH = 100


def write_document(
    fields: Sequence[Field], read_from_rows: bool, separator: str | None, rules: Sequence[str]
) -> dict[str, Any]:
    """Write the oldest version that can say it all, so that older releases read what they can."""
    entries = [_pruned(_field(field)) for field in fields]
    newer = rules or any(
        entry.get("type") == "duration" or _SINCE_VERSION_2 & entry.get("sherwood", {}).keys()
        for entry in entries
    )
    own = {
        "version": 2 if newer else 1,
        "readFromRows": read_from_rows,
        "separator": separator,
        "rules": list(rules) or None,
    }
    return _pruned({"sherwood": own, "fields": entries})


def editable_json(node: Any, indent: str = "") -> str:
    """Indent JSON, but keep on one line whatever fits there."""
    flat = json.dumps(node, ensure_ascii=False)
    if len(indent) + len(flat) <= _LINE_WIDTH or not isinstance(node, dict | list):
        return flat
    inner = indent + "  "
    if isinstance(node, list):
        ends, lines = "[]", [editable_json(item, inner) for item in node]
    else:
        ends = "{}"
        lines = [f"{editable_json(key)}: {editable_json(node[key], inner)}" for key in node]
    return f"{ends[0]}\n{inner}" + f",\n{inner}".join(lines) + f"\n{indent}{ends[1]}"


def _field(field: Field) -> dict[str, Any]:
    if isinstance(field, Omitted):
        return {"name": field.name, "sherwood": {"omit": True, "repeats": field.repeats or None}}
    required = field.required if isinstance(field, Undeclared) else not field.missing
    domain = _categories(field) if isinstance(field, Categorical) else _line(field)
    domain["constraints"] = {"required": required or None, **domain.get("constraints", {})}
    own, book = domain.setdefault("sherwood", {}), field.codebook
    if not isinstance(field, Numeric) and (kin := field.hierarchy):
        own["hierarchy"] = list(kin.prefixes) or dict(kin.parents)
    own |= {"labels": dict(book.labels), "missingCodes": list(book.missing) or None}
    if not isinstance(field, Undeclared):
        own["gapShares"] = list(field.gap_shares) or None
    assumed = not isinstance(field, Undeclared) and field.gaps_assumed
    marks = None if assumed else list(field.missing) or None
    named = {"name": field.name, "title": book.title or None, "type": field.type}
    return {**named, "missingValues": marks, **domain}


def _categories(column: Categorical) -> dict[str, Any]:
    if column.type == "boolean":
        false, true = (
            [category, *(alias for alias, meant in column.aliases if meant == category)]
            for category in column.categories
        )
        return {"falseValues": false, "trueValues": true}
    listed = [int(text) if column.type == "integer" else text for text in column.categories]
    return {"constraints": {"enum": listed}, "sherwood": {"aliases": dict(column.aliases)}}


def _line(field: Numeric | Undeclared) -> dict[str, Any]:
    def point(value: float | None) -> str | float | None:
        if value is None:
            return None
        if field.type in CALENDAR_TYPES:
            return to_iso(value, field.type)
        if field.type == "duration":
            return duration_text(value, places=6 * bool(value % 1))
        return int(value) if value == int(value) and abs(value) < 2**53 else float(value)

    spelling = field.spelling or Spelling()
    own: dict[str, Any] = {}
    if isinstance(field, Numeric):
        own["decimals"] = field.decimals if field.decimals or field.type == "number" else None
        own["spikes"] = [point(spike) for spike in field.spikes] or None
        own["cuts"] = [point(cut) for cut in field.cuts] or None
    return {
        "format": spelling.format or None,
        "decimalChar": spelling.decimal if spelling.decimal != "." else None,
        "groupChar": spelling.thousands or None,
        "constraints": {"minimum": point(field.minimum), "maximum": point(field.maximum)},
        "sherwood": {
            **own,
            "bands": [point(band) for band in field.bands] or None,
            "bins": field.bins,
            "places": spelling.places or None,
            "prefix": spelling.prefix or None,
            "suffix": spelling.suffix or None,
            "zone": spelling.zone or None,
            "period": spelling.period or None,
        },
    }


def _pruned(node: dict[str, Any]) -> dict[str, Any]:
    """Drop the keys that say nothing."""
    inner = {key: _pruned(item) if isinstance(item, dict) else item for key, item in node.items()}
    return {key: item for key, item in inner.items() if item is not None and item != {}}
