"""A sweep's tables and figures, from runs in memory."""

from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest
from pages import Page
from runs import measured, run

import vsexplore as vs
from vsexplore.report import sweep_page
from vsexplore.report.figures.comparison import curves_figure
from vsexplore.report.gather import Sweep
from vsexplore.report.sweep_page import save_sweep

OLDER = Path(__file__).parents[1] / "compatibility" / "runs"


def sweep(*results):
    names = [str(number) for number in range(len(results))]
    return Sweep(dict(zip(names, results, strict=True)), {name: {"a": name} for name in names})


def test_no_column_of_a_users_is_replaced():
    result = run("audit", "safe")
    result = replace(result, release=result.release.rename(columns={"b": "job"}))
    table = sweep(result, result).gather("release")
    ours = ["vsexplore_job", "variant", "a_setting", "within_kappa", "verdict"]
    assert list(table)[:7] == [*ours, "a", "job"]
    assert table["job"].tolist() == 2 * result.release["job"].tolist()


def test_runs_of_older_releases_keep_their_answer_on_kappa_and_must_be_judged_again():
    verdicts = sweep(*(vs.load(OLDER / x) for x in ("957fd18", "1662e13", "1624a0c"))).verdicts
    assert (verdicts["verdict"] == "judge again").all() and not verdicts["n_released"].any()
    assert verdicts["within_kappa"].tolist() == [True, True, None]  # the last had a budget
    assert verdicts["certainty"][:2].tolist() == pytest.approx([0.3132, 0.4904], abs=1e-4)
    assert verdicts["leak"].isna().all() and verdicts["n_judged"].tolist() == [6, 5, 6]
    assert verdicts["match"].isna().tolist() == [True, True, False]


def test_a_figure_says_which_lies_it_shows_and_draws_kappa_where_it_applies():
    table = sweep(measured(0.7), measured(0.02)).gather("curve")
    worst, *others = curves_figure(table, "table pair", {(0.5, "max", 0.25)}).axes
    assert worst.get_title() == "Worst table pair (max)"
    limits = [line.get_ydata()[0] for line in worst.lines if line.get_label() == "kappa = 0.25"]
    assert limits == [0.25]
    assert [len(axis.lines) for axis in others] == [2, 2]


def test_a_verdict_stands_only_beside_the_release_that_was_judged(tmp_path):
    result = measured(0.7)
    own = result.curve
    others = [own.assign(omitted_pct=0.0, n_released=20), own.assign(radius=0.25)]
    curve = pd.concat([*others, own])
    jobs = sweep(replace(result, curve=curve, tables=result.tables | {"baseline": curve}))
    save_sweep(tmp_path, jobs, "curve", [])
    for table in (jobs.gather("curve"), pd.read_csv(tmp_path / "comparison.csv")):
        (row,) = table.dropna(subset=["verdict", "within_kappa"], how="all").itertuples()
        assert (row.omitted_pct, row.radius, row.metric, len(table)) == (50, 0.5, "max", 9)
        assert (row.verdict, row.within_kappa) == (result.verdict, result.summary["within_kappa"])
    assert (tmp_path / "comparison.html").read_text("utf-8").count(f"<td>{result.verdict}<") == 1
    for name in ("baseline", "withheld", "diagnostics"):
        assert jobs.gather(name)["verdict"].isna().tolist() == [True] * len(jobs.tables(name)["0"])
    assert set(jobs.gather("judged")["verdict"]) == {result.verdict}


def test_the_page_names_the_model_the_data_and_the_radius(tmp_path):
    result = measured(0.7)
    record = result.summary["record"] | {"config": {"data": {"path": "in/Q1 <b>.csv"}}}
    jobs = [
        replace(result, summary=result.summary | {"record": record, "radius": x}) for x in (0.5, 1)
    ]
    printed = save_sweep(tmp_path, sweep(*jobs, jobs[0]), "groups", [])
    model = result.summary["model"]["description"]
    assert printed[:2] == [f"Model: {model}.", "Data: Q1 <b>.csv, 600 rows."]
    assert (
        f"Model {model} Data Q1 <b>.csv, 600 rows Judged at radius 0.5 (jobs 0, 2); 1 (job 1)"
    ) in Page((tmp_path / "comparison.html").read_text("utf-8")).text


def long_sweep():
    """Its settings differ only at the end of a long text."""
    settings = {job: {"model.path": "models/retail_cards/" * 6 + f"v{job}.json"} for job in "01"}
    return Sweep({"0": measured(0.7), "1": measured(0.02)}, settings)


@pytest.mark.parametrize("name", ["curve", "agreement", "groups"])
def test_long_settings_stay_whole_and_within_the_figures(name, tmp_path, monkeypatch):
    drawn = []
    monkeypatch.setattr(sweep_page, "png", lambda figure: drawn.append(figure) or b"")
    jobs = long_sweep()
    save_sweep(tmp_path, jobs, name, [])
    verdicts, figure = drawn
    for each, labels in [
        (verdicts, verdicts.axes[0].get_yticklabels()),
        (figure, figure.legends[0].get_texts()),
    ]:
        each.draw_without_rendering()
        texts = "".join(label.get_text() for label in labels).replace("\n", "")
        assert jobs.label("0") in texts and jobs.label("1") in texts
        assert "600 rows" in each.get_suptitle().replace("\n", " ")
        for text in (*labels, *each.texts):
            assert all(each.bbox.contains(*corner) for corner in text.get_window_extent().corners())
        assert each.axes[0].get_window_extent().height > each.dpi / 2


def test_a_wide_table_fits_on_paper_and_the_page_passes_axe(tmp_path, visit, violations):
    jobs = long_sweep()
    save_sweep(tmp_path, jobs, "diagnostics", [])
    page = visit(tmp_path / "comparison.html", width=680)  # A4, within its margins
    assert violations(page) == []
    page.emulate_media(media="print")
    assert page.evaluate("document.documentElement.scrollWidth") == 680
    filled = jobs.tables("diagnostics")["0"].dropna(axis="columns", how="all")
    assert len(filled.columns) > 11 and set(filled) <= set(page.locator("th").all_inner_texts())
