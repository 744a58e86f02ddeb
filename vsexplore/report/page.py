"""A run's pages, and their figures as files."""

from collections.abc import Callable
from functools import partial

import pandas as pd
from matplotlib.figure import Figure

from vsexplore.report import headline, narrative, what_if
from vsexplore.report.figures.curves import curve_figure, decision_figure
from vsexplore.report.figures.frontier import frontier_figure
from vsexplore.report.figures.people import agreement_figure, gaming_figure, groups_figure
from vsexplore.report.figures.sensitivity import sensitivity_figure
from vsexplore.report.figures.slices import levels_figure
from vsexplore.report.figures.style import png
from vsexplore.report.narrative import Tables
from vsexplore.report.public import public_page
from vsexplore.report.record import Record, public_tables
from vsexplore.report.rendering import render
from vsexplore.report.words import Words

Drawings = dict[str, Callable[[], Figure]]

# For each table that names the user's columns, where it does so.
_NAMING_COLUMNS = dict.fromkeys(["groups", "gaming", "match"], "attribute")
_NAMING_COLUMNS |= dict.fromkeys(["checks", "typical"], "column")


def report_files(summary: Record, tables: Tables) -> dict[str, str | bytes]:
    """File names and contents."""
    if summary["judge_again"]:
        return _pages("outdated.html", _curves(summary, tables), summary=summary)
    words = Words(summary["data"])
    tables = {name: _with_labels(name, table, words) for name, table in tables.items()}
    context = {"summary": summary, "tables": tables, "words": words}
    files = _pages(
        "report.html", _figures(summary, tables), narrative=narrative, what_if=what_if, **context
    )
    if public_tables(summary):
        files["release.html"] = public_page(summary, tables["release"])
    return files


def _pages(template: str, drawings: Drawings, **context: object) -> dict[str, str | bytes]:
    """The report, and its figures as files."""
    figures = {name: png(draw()) for name, draw in drawings.items()}
    report = render(template, figures, headline=headline, **context)
    return {f"{name}.png": image for name, image in figures.items()} | {"report.html": report}


def notebook_view(summary: Record, tables: Tables) -> str:
    drawings = {} if summary["judge_again"] else _figures(summary, tables)
    main = [name for name in ("decision", "frontier", "gaming") if name in drawings][:1]
    figures: dict[str, bytes] = {name: png(drawings[name]()) for name in main}
    return render("notebook.html", figures, summary=summary, headline=headline)


def _curves(summary: Record, tables: Tables) -> Drawings:
    # Without table pairs, the invented lies are all that there is to draw.
    curve = tables["curve"] if summary["data"]["n_pairs"] else tables.get("lies", tables["curve"])
    return {"curve": partial(curve_figure, curve, summary)} if curve["value"].notna().any() else {}


def _figures(summary: Record, tables: Tables) -> Drawings:
    """How to draw each figure that has something to show."""
    figures = _curves(summary, tables)
    if figures and summary["task"] == "explore":
        figures["decision"] = partial(decision_figure, tables, summary)
        if "agreement" in tables and tables["agreement"]["with_model"].notna().any():
            figures["agreement"] = partial(agreement_figure, tables["agreement"])
    if axes := summary["slice"]:
        figures["slice"] = partial(levels_figure, tables["slice"], axes["labels"])
    if len(tables["groups"]) > 1:
        # Without table pairs, those in reach are the margin region already.
        has_reach = summary["data"]["reach"] != "unknown" and summary["distancing"] is not None
        figures["groups"] = partial(groups_figure, tables["groups"], has_reach=has_reach)
    if len(tables.get("frontier", ())) > 1:
        figures["frontier"] = partial(frontier_figure, tables["frontier"], summary)
    if "sensitivity" in tables:
        figures["sensitivity"] = partial(sensitivity_figure, tables["sensitivity"], summary)
    if "attackers" in tables and (counts := summary["tempted"]):
        figures["gaming"] = partial(gaming_figure, tables["attackers"], counts["ceiling"])
    return figures


def _with_labels(name: str, table: pd.DataFrame, words: Words) -> pd.DataFrame:
    key = _NAMING_COLUMNS.get(name)
    return table if key is None else table.assign(**{key: table[key].map(words.label)})
