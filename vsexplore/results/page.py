"""The report and the page for applicants, which need no network, and the figures as files."""

import base64
import hashlib
from typing import Any

import numpy as np
import pandas as pd

from vsexplore.results import headline, narrative
from vsexplore.results.figures.curves import budget_figure, curve_figure, decision_figure
from vsexplore.results.figures.frontier import frontier_figure
from vsexplore.results.figures.people import agreement_figure, gaming_figure, groups_figure
from vsexplore.results.figures.style import png
from vsexplore.results.headline import Summary
from vsexplore.results.narrative import Tables
from vsexplore.results.rendering import render
from vsexplore.results.sentences import shown


class _Words:
    """What readers call a column or a code. The files keep the table's own names and values."""

    def __init__(self, summary: Summary) -> None:
        self._labels = summary["data"].get("labels", {})
        self._codes = {name: dict(x) for name, x in summary["data"].get("codes", {}).items()}

    def label(self, name: object) -> str:
        return str(self._labels.get(str(name), name))

    def cells(self, rows: pd.DataFrame, exact: bool) -> list[tuple[str, ...]]:
        # An array keeps a float32 as it is, where pandas would widen 24.4 to 24.399999618.
        columns = [(self._codes.get(str(name), {}), rows[name].array) for name in rows]
        spell = _exact if exact else shown
        return list(
            zip(*([codes.get(x) or spell(x) for x in own] for codes, own in columns), strict=True)
        )

    def with_group_labels(self, name: str, table: pd.DataFrame) -> pd.DataFrame:
        is_grouped = name in ("groups", "gaming")
        return table.assign(attribute=table["attribute"].map(self.label)) if is_grouped else table


def report_files(summary: Summary, tables: Tables) -> dict[str, str | bytes]:
    """File names and contents."""
    words = _Words(summary)
    tables = {name: words.with_group_labels(name, table) for name, table in tables.items()}
    figures = _curves(summary, tables)
    if "agreement" in tables and "decision" in figures:
        figures["agreement"] = png(agreement_figure(tables["agreement"]))
    if len(tables["groups"]) > 1:
        figures["groups"] = png(groups_figure(tables["groups"]))
    if "frontier" not in figures and len(tables.get("frontier", ())) > 1:
        figures["frontier"] = png(frontier_figure(tables["frontier"], summary))
    if "gaming" in tables:
        figures["gaming"] = png(gaming_figure(tables["gaming"]))
    page = _render("report.html", summary, tables, figures)
    pages = {"report.html": page}
    if summary["verdict"] == "safe":
        pages["release.html"] = _release_page(tables["release"], words)
    return {f"{name}.png": image for name, image in figures.items()} | pages


def _release_page(release: pd.DataFrame, words: _Words) -> str:
    """It is given the release and its words alone, so it can show nothing else."""
    script = render("sort.js")
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    return render("release.html", release=release, words=words, script=script, digest=digest)


def notebook_view(summary: Summary, tables: Tables) -> str:
    return _render("notebook.html", summary, tables, _curves(summary, tables))


def _curves(summary: Summary, tables: Tables) -> dict[str, bytes]:
    if summary.get("strategy") == "designed":  # it has no levels to draw a curve over
        return (
            {"frontier": png(frontier_figure(tables["frontier"], summary))}
            if "frontier" in tables
            else {}
        )
    # Without table pairs, the invented lies are all that there is to draw.
    curve = tables["curve"] if summary["data"]["n_pairs"] else tables.get("lies", tables["curve"])
    figures = {"curve": png(curve_figure(curve, summary))}
    if summary["task"] == "explore" and "diagnostics" in tables:
        figures["decision"] = png(
            budget_figure(tables["tempted"], summary)
            if "tempted" in tables
            else decision_figure(tables["curve"], tables, summary)
        )
    return figures


def _render(template: str, summary: Summary, tables: Tables, figures: dict[str, bytes]) -> str:
    context = {"headline": headline, "narrative": narrative, "withheld": tables["withheld"]}
    return render(
        template, figures, summary=summary, tables=tables, words=_Words(summary), **context
    )


def _exact(value: Any) -> str:
    """A published value, to its last digit."""
    if isinstance(value, float | np.floating) and not np.isnan(value):
        return np.format_float_positional(value, trim="-")
    return "" if pd.isna(value) is True else str(value)
