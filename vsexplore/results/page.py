"""The report: one HTML page that needs no network, and its figures as files."""

import base64
import json
import operator
from collections.abc import Mapping
from functools import cache
from typing import Any

import jinja2
import numpy as np
import pandas as pd

from vsexplore.results.figures.curves import curve_figure, decision_figure
from vsexplore.results.figures.people import agreement_figure, gaming_figure, groups_figure
from vsexplore.results.figures.style import png

Summary = Mapping[str, Any]
Tables = Mapping[str, pd.DataFrame]


def report_files(summary: Summary, tables: Tables) -> dict[str, str | bytes]:
    """File names and contents."""
    figures = _curves(summary, tables)
    if "agreement" in tables and summary["task"] == "explore":
        figures["agreement"] = png(agreement_figure(tables["agreement"]))
    if len(tables["groups"]) > 1:
        figures["groups"] = png(groups_figure(tables["groups"]))
    if "gaming" in tables:
        figures["gaming"] = png(gaming_figure(tables["gaming"]))
    page = _render("report.html", summary, tables, figures)
    return {f"{name}.png": image for name, image in figures.items()} | {"report.html": page}


def notebook_view(summary: Summary, tables: Tables) -> str:
    return _render("notebook.html", summary, tables, _curves(summary, tables))


def _curves(summary: Summary, tables: Tables) -> dict[str, bytes]:
    figures = {"curve": png(curve_figure(tables["curve"], summary))}
    if summary["task"] == "explore" and "diagnostics" in tables:
        figures["decision"] = png(decision_figure(tables["curve"], tables, summary))
    return figures


def _render(template: str, summary: Summary, tables: Tables, figures: dict[str, bytes]) -> str:
    sources = {
        name: "data:image/png;base64," + base64.b64encode(image).decode()
        for name, image in figures.items()
    }
    context = {"summary": summary, "withheld": tables["withheld"], "tables": tables}
    return _environment().get_template(template).render(figures=sources, **context)


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("vsexplore.results"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "figure": _figure,
        "cell": _cell,
        "merged": operator.or_,
        "pretty": _pretty,
    }
    environment.tests["numeric"] = pd.api.types.is_numeric_dtype
    return environment


def _figure(value: Any, spec: str = ",") -> str:
    return "\N{EN DASH}" if pd.isna(value) else format(value, spec)


def _cell(value: Any) -> str:
    """A value of the user's table."""
    if isinstance(value, float | np.floating) and not np.isnan(value):
        return f"{value:,.0f}" if abs(float(value)) >= 1e5 else f"{value:,.5g}"
    return "\N{EN DASH}" if pd.isna(value) is True else str(value)


def _pretty(value: Any) -> str:
    return json.dumps(value, indent=2, ensure_ascii=False, default=str)
