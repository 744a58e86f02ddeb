"""A sweep's tables and figures, from runs in memory."""

from dataclasses import replace
from pathlib import Path

import pytest
from runs import measured, run

import vsexplore as vs
from vsexplore.report.figures.comparison import curves_figure
from vsexplore.report.gather import Sweep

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
