"""One HTML file that needs no network."""

from collections.abc import Mapping
from functools import cache
from typing import Any

import jinja2
import pandas as pd
import vl_convert

from sherwood.audit.evidence import EVERYONE
from sherwood.audit.judge import wording
from sherwood.report.figures import draw
from sherwood.report.overview import Overview


def render(results: pd.DataFrame, summary: Mapping[str, Any]) -> str:
    sections = draw(results, summary)
    return (
        templates()
        .get_template("report.html")
        .render(
            summary=summary,
            view=Overview(summary),
            sections=sections,
            specs={each.name: each.spec for section in sections for each in section.figures},
        )
    )


@cache
def templates() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("sherwood.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "ensure_ascii": False}
    environment.globals.update(
        words=wording, EVERYONE=EVERYONE, vega=cache(vl_convert.javascript_bundle)
    )
    return environment
