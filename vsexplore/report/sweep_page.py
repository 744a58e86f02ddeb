"""A sweep as files, a page and a few lines of text."""

from pathlib import Path
from typing import Any

import pandas as pd

from vsexplore._checks import listing
from vsexplore._files import write_atomically
from vsexplore.report.figures.comparison import (
    curves_figure,
    margin_region_figure,
    verdicts_figure,
)
from vsexplore.report.figures.people import agreement_figure
from vsexplore.report.figures.style import png
from vsexplore.report.gather import JUDGE_AGAIN, Sweep
from vsexplore.report.rendering import render
from vsexplore.report.storage import MAY_HOLD_PEOPLE, PRIVATE, PRIVATE_WARNING
from vsexplore.tables.export import write_csv

# The tables that have a figure, each with the column that it needs.
_DRAWN = {"curve": "value", "baseline": "value", "lies": "value"}
_DRAWN |= {"agreement": "with_model", "groups": "share_of_margin"}


def comparison_file(name: str) -> str:
    """Where the jobs' tables of this name go, in the sweep's folder."""
    return f"{PRIVATE}/comparison.csv" if name in MAY_HOLD_PEOPLE else "comparison.csv"


def save_sweep(directory: Path, sweep: Sweep, name: str, left_out: list[str]) -> list[str]:
    """Write the verdicts, the jobs' tables of this name, and their page. Returns lines to print."""
    table = sweep.gather(name)
    if name in MAY_HOLD_PEOPLE:
        write_atomically(directory / PRIVATE / "README.txt", PRIVATE_WARNING)
    write_csv(table, directory / comparison_file(name))
    if len(sweep.verdicts) == 0:
        return _save_surveys(directory, sweep, left_out)
    jobs = _described(sweep)
    figures_only = sweep.verdicts.drop(columns=["within_kappa", "verdict"])
    by_job = {job: figures_only.loc[[job]] for job in figures_only.index}
    write_csv(sweep.stacked(by_job), directory / "verdicts.csv")

    drawn, notes = name, list(left_out)
    if name == "curve" and not _measured(sweep, "curve") and _measured(sweep, "lies"):
        drawn = "lies"
        notes.append("No job has table pairs, so the figure shows invented lies (task.table=lies).")
    if (jobs["verdict"] == JUDGE_AGAIN).any():
        notes.append(f"A job marked “{JUDGE_AGAIN}” is an earlier version's. Audit its rows.")
    figures = {"verdicts": png(verdicts_figure(sweep.verdicts.join(jobs["label"])))}
    if measured := _measured(sweep, drawn):
        figures["comparison"] = _figure(sweep, drawn, sweep.stacked(measured))
        if missing := [job for job in sweep.results if job not in measured]:
            notes.append(
                f"The figure of {drawn} has nothing to show for the jobs {listing(missing, 100)}."
            )
    for key, image in figures.items():
        write_atomically(directory / f"{key}.png", image)
    context = {"jobs": jobs, "name": name, "gathered": table, "drawn": drawn, "notes": notes}
    context |= {"file": comparison_file(name), "is_private": name in MAY_HOLD_PEOPLE}
    write_atomically(directory / "comparison.html", render("comparison.html", figures, **context))
    return [*_printed(jobs), *notes]


def _save_surveys(directory: Path, sweep: Sweep, notes: list[str]) -> list[str]:
    """The page of a sweep that has no verdicts."""
    table = sweep.gather("multiplicity").drop(columns=["variant", "fit_rate"])
    page = render("surveys.html", multiplicity=table, notes=notes)
    write_atomically(directory / "comparison.html", page)
    return [table.drop(columns="problem").round(3).to_string(index=False), *notes]


def _measured(sweep: Sweep, name: str) -> dict[str, pd.DataFrame]:
    """What each job has to draw."""
    tables = sweep.tables(name) if name in _DRAWN else {}
    rows = {job: table.dropna(subset=_DRAWN[name]) for job, table in tables.items()}
    return {job: table for job, table in rows.items() if len(table)}


def _figure(sweep: Sweep, name: str, table: pd.DataFrame) -> bytes:
    if name == "groups":
        return png(margin_region_figure(table))
    if name == "agreement":
        widest = table["radius"] == table.groupby("job")["radius"].transform("max")
        return png(agreement_figure(table[widest], by="variant"))
    summaries = [sweep.results[job].summary for job in table["job"].unique()]
    limits = {
        (x["radius"], x["lie_metric"] if name == "lies" else x["metric"], x["kappa"])
        for x in summaries
    }
    return png(curves_figure(table, "invented lie" if name == "lies" else "table pair", limits))


def _described(sweep: Sweep) -> pd.DataFrame:
    """Each job's verdict, as text."""

    def described(job: str, row: Any) -> dict[str, str]:
        unknown = "unsettled" if sweep.results[job].summary.get("distancing") else "-"
        leak = f"{row.leak:.1f} ({row.lower:.1f} to {row.upper:.1f})"
        return {
            "job": job,
            "label": sweep.label(job),
            "within kappa": {True: "yes", False: "no"}.get(row.within_kappa, unknown),
            "certainty": "-" if pd.isna(row.certainty) else f"{row.certainty:.3f}",
            "verdict": row.verdict,
            "obstacle": "-" if pd.isna(row.obstacle) else row.obstacle,
            "rows": f"{row.n_judged:,}",
            "leak (95% bounds)": "-" if pd.isna(row.leak) else leak,
            "budget": "-" if pd.isna(row.limit) else f"{row.limit:g}",
            "match": "-" if pd.isna(row.match) else f"{row.match:.0%}",
        }

    rows = [described(row.Index, row) for row in sweep.verdicts.itertuples()]
    jobs = pd.DataFrame(rows, index=sweep.verdicts.index)
    unasked = (jobs[["within kappa", "certainty"]] == "-").all(axis=None)
    return jobs.drop(columns=["within kappa", "certainty"]) if unasked else jobs


def _printed(jobs: pd.DataFrame) -> list[str]:
    table = jobs.drop(columns="label").assign(settings=jobs["label"])
    cells = [list(table), *table.to_numpy()]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in cells]
