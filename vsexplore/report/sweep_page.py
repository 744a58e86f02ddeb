"""A sweep as files, a page and a few lines of text."""

from pathlib import Path
from typing import Any

import pandas as pd
from matplotlib.figure import Figure

from vsexplore._checks import listing
from vsexplore._files import write_atomically
from vsexplore.report.figures.comparison import (
    curves_figure,
    headed,
    margin_region_figure,
    verdicts_figure,
    with_wrapped_variants,
)
from vsexplore.report.figures.people import agreement_figure
from vsexplore.report.figures.style import png
from vsexplore.report.gather import ANSWERS, JUDGE_AGAIN, Sweep, as_judged, judged_level
from vsexplore.report.rendering import render
from vsexplore.report.result import Result
from vsexplore.report.storage import MAY_HOLD_PEOPLE, PRIVATE, PRIVATE_WARNING
from vsexplore.tables.export import write_csv

# The tables that have a figure, each with the column that it needs.
_CURVES = ("curve", "baseline", "lies")
_DRAWN = dict.fromkeys(_CURVES, "value") | {"agreement": "with_model", "groups": "share_of_margin"}
_ROWS_SHOWN = 60


def comparison_file(name: str) -> str:
    """Where the jobs' tables of this name go, in the sweep's folder."""
    return f"{PRIVATE}/comparison.csv" if name in MAY_HOLD_PEOPLE else "comparison.csv"


def save_sweep(directory: Path, sweep: Sweep, name: str, left_out: list[str]) -> list[str]:
    """Write the verdicts, the jobs' tables of this name, and their page. Returns lines to print."""
    table = sweep.gather(name)
    if name in MAY_HOLD_PEOPLE:
        write_atomically(directory / PRIVATE / "README.txt", PRIVATE_WARNING)
    write_csv(table, directory / comparison_file(name))
    studied = _studied(sweep)
    if len(sweep.verdicts) == 0:
        return _save_surveys(directory, sweep, studied, left_out)
    jobs = _described(sweep)
    figures_only = sweep.verdicts.drop(columns=ANSWERS)
    by_job = {job: figures_only.loc[[job]] for job in figures_only.index}
    write_csv(sweep.stacked("verdicts", by_job), directory / "verdicts.csv")

    drawn, notes = name, list(left_out)
    if name == "curve" and not _measured(sweep, "curve") and _measured(sweep, "lies"):
        drawn = "lies"
        notes.append("No job has table pairs, so the figure shows invented lies (task.table=lies).")
    if (jobs["verdict"] == JUDGE_AGAIN).any():
        notes.append(f"A job marked “{JUDGE_AGAIN}” is an earlier version's. Audit its rows.")
    drawings = {"verdicts": verdicts_figure(sweep.verdicts.join(jobs["label"]))}
    if measured := _measured(sweep, drawn):
        drawings["comparison"] = _figure(sweep, drawn, sweep.stacked(drawn, measured))
        if missing := [job for job in sweep.results if job not in measured]:
            notes.append(
                f"The figure of {drawn} has nothing to show for the jobs {listing(missing, 100)}."
            )
    shared = [f"{key}: {text}." for key, text in studied.items() if isinstance(text, str)]
    figures = {key: png(headed(figure, " ".join(shared))) for key, figure in drawings.items()}
    for key, image in figures.items():
        write_atomically(directory / f"{key}.png", image)
    page = render(
        "comparison.html",
        figures,
        studied=studied,
        jobs=jobs,
        notes=notes,
        name=name,
        drawn=drawn,
        file=comparison_file(name),
        n_gathered=len(table),
        is_curve=name in _CURVES,
        excerpt=None if name in MAY_HOLD_PEOPLE else _excerpt(sweep, name),
    )
    write_atomically(directory / "comparison.html", page)
    return [*shared, *_printed(jobs), *notes]


def _save_surveys(
    directory: Path, sweep: Sweep, studied: dict[str, Any], notes: list[str]
) -> list[str]:
    """The page of a sweep that has no verdicts."""
    table = sweep.gather("multiplicity").drop(columns=["variant", "fit_rate"])
    page = render("surveys.html", studied=studied, multiplicity=table, notes=notes)
    write_atomically(directory / "comparison.html", page)
    return [table.drop(columns="problem").round(3).to_string(index=False), *notes]


def _studied(sweep: Sweep) -> dict[str, str | dict[str, list[str]]]:
    """Under each heading, the text that all jobs share, or else each text with its jobs."""
    studied: dict[str, dict[str, list[str]]] = {}
    for job, result in sweep.results.items():
        summary: Any = result.summary
        source = summary["record"].get("config", {}).get("data", {})
        table = Path(source.get("path") or source.get("_target_", "unnamed").split(".")[-1]).name
        own = {"Model": summary["model"]["description"], "Data": table}
        if isinstance(result, Result):
            own["Data"] += f", {summary['data']['n_rows']:,} rows"
            own["Judged at radius"] = f"{summary['radius']:g}"
            own["Kappa"] = f"{summary['kappa']:g}"
        for key, text in own.items():
            studied.setdefault(key, {}).setdefault(text, []).append(job)
    return {key: next(iter(x)) if len(x) == 1 else x for key, x in studied.items()}


def _excerpt(sweep: Sweep, name: str) -> pd.DataFrame:
    """The rows that the page shows, in equal shares. It has each job's settings further up."""
    tables = sweep.tables(name)
    for job, result in sweep.results.items():
        if job in tables and name in _CURVES and isinstance(result, Result):
            tables[job] = tables[job][as_judged(name, tables[job], result.summary)]
    share = max(_ROWS_SHOWN // len(tables), 1)
    rows = sweep.stacked(name, {job: table[:share] for job, table in tables.items()})
    # The job comes first, and then its variant and its settings.
    rows = rows.drop(columns=rows.columns[1 : 2 + sweep.varied.shape[1]])
    rows = rows.dropna(axis="columns", how="all")
    return rows.round(dict.fromkeys(["value", "lower", "upper"], 3))


def _measured(sweep: Sweep, name: str) -> dict[str, pd.DataFrame]:
    """What each job has to draw."""
    tables = sweep.tables(name) if name in _DRAWN else {}
    rows = {job: table.dropna(subset=_DRAWN[name]) for job, table in tables.items()}
    return {job: table for job, table in rows.items() if len(table)}


def _figure(sweep: Sweep, name: str, table: pd.DataFrame) -> Figure:
    table = with_wrapped_variants(table)
    if name == "groups":
        return margin_region_figure(table)
    if name == "agreement":
        widest = table["radius"] == table.groupby("job")["radius"].transform("max")
        return agreement_figure(table[widest], by="variant")
    summaries = [sweep.results[job].summary for job in table["job"].unique()]
    limits = {
        (x["radius"], x["lie_metric"] if name == "lies" else x["metric"], x["kappa"])
        for x in summaries
    }
    return curves_figure(table, "invented lie" if name == "lies" else "table pair", limits)


def _described(sweep: Sweep) -> pd.DataFrame:
    """Each job's verdict, as text."""

    def described(job: str, row: Any) -> dict[str, str]:
        summary: Any = sweep.results[job].summary
        unknown, level = "unsettled" if summary["distancing"] else "-", judged_level(summary)
        leak = f"{row.leak:.1f} ({row.lower:.1f} to {row.upper:.1f})"
        return {
            "job": job,
            "label": sweep.label(job),
            "within kappa": {True: "yes", False: "no"}.get(row.within_kappa, unknown),
            "certainty": "-" if pd.isna(row.certainty) else f"{row.certainty:.3f}",
            "verdict": row.verdict,
            "obstacle": "-" if pd.isna(row.obstacle) else row.obstacle,
            "rows": f"{row.n_judged:,}",
            "withheld": "-" if level is None else f"{level:.3g}%",
            "leak (95% bounds)": "-" if pd.isna(row.leak) else leak,
            "budget": "-" if pd.isna(row.limit) else f"{row.limit:g}",
            "match": "-" if pd.isna(row.match) else f"{row.match:.0%}",
        }

    rows = [described(row.Index, row) for row in sweep.verdicts.itertuples()]
    jobs = pd.DataFrame(rows, index=sweep.verdicts.index)
    unasked = (jobs[["within kappa", "certainty"]] == "-").all(axis=None)
    return jobs.drop(columns=["within kappa", "certainty", "withheld"]) if unasked else jobs


def _printed(jobs: pd.DataFrame) -> list[str]:
    table = jobs.drop(columns="label").assign(settings=jobs["label"])
    cells = [list(table), *table.to_numpy()]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in cells]
