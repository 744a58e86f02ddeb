"""A run's pages, and their figures as files."""

from collections.abc import Callable
from functools import partial

import pandas as pd
from matplotlib.figure import Figure

from vsexplore.results import headline, narrative
from vsexplore.results.figures.curves import budget_figure, curve_figure, decision_figure
from vsexplore.results.figures.frontier import frontier_figure
from vsexplore.results.figures.people import agreement_figure, gaming_figure, groups_figure
from vsexplore.results.figures.style import png
from vsexplore.results.headline import Summary
from vsexplore.results.narrative import Tables
from vsexplore.results.older import upgraded
from vsexplore.results.public import release_page
from vsexplore.results.rendering import render
from vsexplore.results.words import Words


def report_files(summary: Summary, tables: Tables) -> dict[str, str | bytes]:
    """File names and contents."""
    summary = upgraded(summary, tables)
    words = Words(summary["data"])
    tables = {name: _with_group_labels(name, table, words) for name, table in tables.items()}
    figures = {name: png(draw()) for name, draw in _figures(summary, tables).items()}
    context = {"summary": summary, "tables": tables, "words": words}
    files: dict[str, str | bytes] = {f"{name}.png": image for name, image in figures.items()}
    files["report.html"] = render(
        "report.html", figures, headline=headline, narrative=narrative, **context
    )
    if headline.has_public_files(summary):
        is_ordered = bool((summary.get("reasons") or {}).get("ordered"))
        files["release.html"] = release_page(
            tables["release"], words, summary["data"]["spreads"], ordered_reasons=is_ordered
        )
    return files


def notebook_view(summary: Summary, tables: Tables) -> str:
    summary = upgraded(summary, tables)
    drawings = _figures(summary, tables)
    main = [name for name in ("decision", "curve", "frontier") if name in drawings][:1]
    return render("notebook.html", {name: png(drawings[name]()) for name in main}, summary=summary)


def _figures(summary: Summary, tables: Tables) -> dict[str, Callable[[], Figure]]:
    """How to draw each figure that has something to show."""
    figures: dict[str, Callable[[], Figure]] = {}
    # Without table pairs, the invented lies are all that there is to draw.
    curve = tables["curve"] if summary["data"]["n_pairs"] else tables.get("lies", tables["curve"])
    is_designed = summary.get("strategy") == "designed"  # it has no levels to draw a curve over
    if not is_designed and curve["value"].notna().any():
        figures["curve"] = partial(curve_figure, curve, summary)
        if summary["task"] == "explore":
            draw = budget_figure if "tempted" in tables else decision_figure
            figures["decision"] = partial(draw, tables, summary)
            if "agreement" in tables and tables["agreement"]["with_model"].notna().any():
                figures["agreement"] = partial(agreement_figure, tables["agreement"])
    if len(tables["groups"]) > 1:
        # Under a budget, those in reach are the margin region.
        has_reach = headline.is_reach_known(summary) and not headline.has_budget(summary)
        figures["groups"] = partial(groups_figure, tables["groups"], has_reach=has_reach)
    if "frontier" in tables and (is_designed or len(tables["frontier"]) > 1):
        figures["frontier"] = partial(frontier_figure, tables["frontier"], summary)
    if (played := narrative.played(summary, tables)) is not None:
        figures["gaming"] = partial(gaming_figure, played, summary["data"]["n_refused"])
    return figures


def _with_group_labels(name: str, table: pd.DataFrame, words: Words) -> pd.DataFrame:
    is_grouped = name in ("groups", "gaming", "match")
    return table.assign(attribute=table["attribute"].map(words.label)) if is_grouped else table
