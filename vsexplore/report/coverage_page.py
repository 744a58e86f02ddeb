"""Coverage as files, a page and a few lines of text."""

from pathlib import Path

import numpy as np
import pandas as pd

from vsexplore._checks import listing
from vsexplore._files import write_atomically
from vsexplore.coverage.bounds import KINDS
from vsexplore.coverage.summary import CoverageComparison
from vsexplore.report.figures.coverage import N_LOWEST, coverage_figure, is_flat
from vsexplore.report.figures.style import png
from vsexplore.report.rendering import render
from vsexplore.tables.export import write_csv


def save_coverage(directory: Path, comparison: CoverageComparison) -> list[str]:
    """Write the two tables, the figure and `coverage.html`. Returns lines to print."""
    rows = pd.concat(comparison.tables, names=["model"])
    rows.index.names = [name or "row" for name in rows.index.names]
    write_csv(rows, directory / "coverage.csv", index=True)
    write_csv(comparison.summary, directory / "coverage_summary.csv")

    summary, least = comparison.summary, comparison.lowest(N_LOWEST)
    summary = summary.assign(
        **{end: _ranges(summary, f"{end}_") for end in ("infimum", "supremum")}
    )
    lowest = least[["label", "centred", "estimate"]].reset_index(drop=True)
    lowest = lowest.assign(
        model=least.index.get_level_values(0),
        row=list(least.index.droplevel(0)),
        bounds=_ranges(least),
    )
    everywhere = summary[summary["pointwise"] == "infinite"].itertuples()
    infinite = ", ".join(f"{x.model} (read as {x.classifier})" for x in everywhere) or "none"
    image = png(coverage_figure(comparison))
    context = {"summary": summary, "lowest": lowest, "infinite": infinite}
    page = render("coverage.html", {"coverage": image}, is_flat=is_flat(comparison), **context)
    write_atomically(directory / "coverage.png", image)
    write_atomically(directory / "coverage.html", page)
    return [*_described(comparison, summary, lowest), f"Proved infinite at every row: {infinite}."]


def _described(
    comparison: CoverageComparison, summary: pd.DataFrame, lowest: pd.DataFrame
) -> list[str]:
    lines = []
    for name, table in comparison.tables.items():
        counts = table["kind"].value_counts()
        kinds = ", ".join(f"{counts[kind]:,} {kind}" for kind in KINDS if kind in counts)
        lines.append(f"{name} ({table['method'].iloc[0]}), rows by coverage: {kinds}")
        lines += [
            f"  {line.classifier + ':':9} {line.pointwise}; infimum {line.infimum}, "
            f"supremum {line.supremum}"
            for line in summary[summary["model"] == name].itertuples()
        ]
        if table["estimate"].notna().any():
            lines.append(f"  median estimate, not certified: {table['estimate'].median():.3g}")
        if rows := lowest["row"][lowest["model"] == name].tolist():
            lines.append(f"  lowest coverage: rows {listing(rows)}")
    return lines


def _ranges(table: pd.DataFrame, prefix: str = "") -> list[str]:
    return list(map(_between, table[f"{prefix}lower"], table[f"{prefix}upper"]))


def _between(lower: float, upper: float) -> str:
    if np.isnan(lower):
        return "undefined"
    low, high = (f"{x:.3g}".replace("inf", "infinite") for x in (lower, upper))
    return low if low == high else f"at least {low}" if np.isinf(upper) else f"{low} to {high}"
