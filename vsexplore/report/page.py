"""The report: one HTML page that needs no network, and its figures as files."""

import base64
import json
from functools import cache
from typing import TYPE_CHECKING, Any

import jinja2
import numpy as np
import pandas as pd

from vsexplore.report.curves import curve_figure, decision_figure
from vsexplore.report.people import agreement_figure, gaming_figure, groups_figure
from vsexplore.report.style import png

if TYPE_CHECKING:
    from vsexplore.study.result import Result


def report_files(result: "Result") -> dict[str, str | bytes]:
    """File names and contents."""
    tables = result.tables
    figures = _curves(result)
    if "agreement" in tables and result.summary["task"] == "explore":
        figures["agreement"] = png(agreement_figure(tables["agreement"]))
    if len(tables["groups"]) > 1:
        figures["groups"] = png(groups_figure(tables["groups"]))
    if "gaming" in tables:
        figures["gaming"] = png(gaming_figure(tables["gaming"]))
    page = _render("report.html", result, figures)
    return {f"{name}.png": image for name, image in figures.items()} | {"report.html": page}


def notebook_view(result: "Result") -> str:
    return _render("notebook.html", result, _curves(result))


def _curves(result: "Result") -> dict[str, bytes]:
    figures = {"curve": png(curve_figure(result.curve, result.summary))}
    if result.summary["task"] == "explore" and "diagnostics" in result.tables:
        figures["decision"] = png(decision_figure(result.curve, result.tables, result.summary))
    return figures


def _render(template: str, result: "Result", figures: dict[str, bytes]) -> str:
    sources = {
        name: "data:image/png;base64," + base64.b64encode(image).decode()
        for name, image in figures.items()
    }
    context = {"summary": result.summary, "withheld": result.withheld, "tables": result.tables}
    return _environment().get_template(template).render(figures=sources, **context)


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("vsexplore.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"figure": _figure, "cell": _cell, "merged": _merged, "pretty": _pretty}
    environment.tests["numeric"] = pd.api.types.is_numeric_dtype
    return environment


def _figure(value: Any, spec: str = ",") -> str:
    return "\N{EN DASH}" if pd.isna(value) else format(value, spec)


def _cell(value: Any) -> str:
    """A value of the user's table."""
    if isinstance(value, float | np.floating) and not np.isnan(value):
        return f"{value:,.0f}" if abs(float(value)) >= 1e5 else f"{value:,.5g}"
    return "\N{EN DASH}" if pd.isna(value) is True else str(value)


def _merged(*parts: dict[str, Any]) -> dict[str, Any]:
    return {key: value for part in parts for key, value in part.items()}


def _pretty(value: Any) -> str:
    return json.dumps(value, indent=2, ensure_ascii=False, default=str)
