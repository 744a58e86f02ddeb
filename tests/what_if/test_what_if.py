"""What would change the answer, against separate audits with those settings."""

from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
import pytest
from games import MODEL, SIGNS, SPACE, STEPS, applicants, judged
from lenders import SIGNS as LENDERS_SIGNS
from lenders import lender
from pages import Page, first_screen, numbers

import vsexplore as vs

TABLE = applicants(1200)
ROWS = applicants(20, 1)
BUDGET = 60


@cache
def audited(radius=0.3, kappa=0.3, with_signs=False):
    options = {"kappa": kappa, "applicants": SIGNS if with_signs else None, "gaming": True}
    return judged(ROWS, TABLE, radius=radius, budget=BUDGET, **options)


def counts(radius=0.3, rows=ROWS, **options):
    return judged(rows, TABLE, radius=radius, budget=BUDGET, **options).summary["tempted"]


def assert_agrees(cell, separate):
    """The same players meet the same attackers, so only the bootstrap may differ a little."""
    assert cell.added == pytest.approx(separate["added"], abs=1e-3)
    assert cell.lower <= separate["added"] + 1e-3 and separate["added"] <= cell.upper
    assert cell.upper == pytest.approx(separate["upper"], rel=0.1, abs=2)


@pytest.mark.parametrize("step", [7, pytest.param(1, marks=pytest.mark.slow)])
def test_each_cell_of_the_sensitivity_is_a_separate_audits(step):
    table = audited(with_signs=True).tables["sensitivity"]
    assert {0.1, 0.2, 0.3, 0.45} <= set(table["radius"]) and table["kappa"].nunique() == 5
    for cell in table[::step].itertuples():
        assert_agrees(cell, counts(cell.radius, kappa=cell.kappa, applicants=SIGNS))


def test_each_line_of_the_checks_is_a_separate_audits():
    table = audited(with_signs=True).tables["checks"]
    assert list(table["column"]) == list(STEPS)  # which is the order of their slopes
    for line in table.itertuples():
        separate = counts(space=replace(SPACE, immutable=line.column), applicants=SIGNS)
        assert_agrees(line, separate)
        assert line.without == pytest.approx(separate["without"])


def test_a_kappa_between_the_tenths_has_its_own_column_and_the_verdicts_cell():
    result = audited(kappa=0.35)
    own = result.tables["sensitivity"].query("kappa == 0.35").set_index("radius")
    assert own.loc[0.3, "upper"] == result.summary["tempted"]["upper"]
    assert own.loc[0.2, "added"] == pytest.approx(counts(0.2, kappa=0.35)["added"], abs=1e-3)


@pytest.mark.slow_after_the_first
@pytest.mark.parametrize("radius", [0.02, 0.06])
def test_the_breaking_point_has_a_passing_and_a_failing_side_in_the_users_units(radius):
    result = audited(radius)
    holds, fails = (result.summary["what_if"][side] for side in ("holds", "fails"))
    assert (result.verdict == "safe") == (holds["radius"] >= radius)
    assert counts(holds["radius"])["upper"] <= BUDGET
    size = f"income over- or understated by up to {holds['radius'] * STEPS['income']:,.0f}"
    assert holds["lie"] == size and size in repr(result)
    if result.verdict != "safe":
        assert counts(fails["radius"])["upper"] > BUDGET and fails["radius"] <= radius


@pytest.mark.slow
def test_the_checks_that_it_names_make_the_rows_safe_and_none_can_go():
    result = audited(0.08)
    columns = result.summary["what_if"]["checks"]["columns"]
    assert result.verdict != "safe" and f"{columns[-1]}. They would then add" in repr(result)
    assert counts(0.08, space=replace(SPACE, immutable=columns))["upper"] <= BUDGET
    for column in columns:
        others = [name for name in columns if name != column]
        assert counts(0.08, space=replace(SPACE, immutable=others))["upper"] > BUDGET


def test_a_model_that_is_gamed_with_no_release_is_said_to_be_so_first(tmp_path):
    result = audited(with_signs=True)
    screen = first_screen((result.save(tmp_path) / "report.html").read_text(encoding="utf-8"))
    assert list(screen)[:3] == ["answer", "Gamed already", "What to do"]
    least = result.tables["checks"].sort_values("without").iloc[0]
    expected = [result.summary["tempted"]["without"], 1000, least["without"]]
    assert numbers(screen["Gamed already"]) == pytest.approx(expected, abs=0.051)
    assert f"Verifying {least['column']} would" in screen["Gamed already"]


@pytest.mark.slow
def test_the_earlier_rows_that_it_names_are_those_that_leak(tmp_path):
    """Rows of one decision with far too high a score say little, until refusals are set beside
    them."""
    space, margins = replace(SPACE, mutable="income"), MODEL.margin(TABLE)
    earlier = pd.concat([TABLE[margins > 1.5][:4], TABLE[abs(margins) < 0.2][:8]])
    options = {"space": space, "gaming": True, "published": earlier}
    result = judged(ROWS[:0], TABLE, budget=BUDGET, **options)
    table, found = result.tables["withdrawals"], result.summary["what_if"]["withdraw"]
    assert result.summary["obstacle"] == "known already"
    assert sorted(table["row"]) == list(range(1, 13)) and table["fall"].is_monotonic_decreasing
    assert found["rows"] == table.query("withdraw")["row"].tolist()

    rest = earlier[~np.isin(np.arange(1, 13), found["rows"])]
    separate = counts(rows=rest, space=space)
    assert separate["added"] == pytest.approx(found["added"]) and separate["upper"] <= BUDGET
    text = Page((result.save(tmp_path) / "report.html").read_text(encoding="utf-8")).text
    assert "may be remembered" in text and "may be remembered" in repr(result)
    assert "withdrawals" not in audited(with_signs=True).tables


def test_a_bound_that_is_merely_wide_blames_neither_the_earlier_rows_nor_the_checks():
    options = {"space": replace(SPACE, immutable=list(STEPS)), "published": ROWS[:4]}
    result = judged(ROWS[4:], TABLE[:300], gaming=True, **options)
    assert result.summary["obstacle"] == "undecided" and "withdrawals" not in result.tables
    assert "withdraw" not in repr(result) and "No checks" not in repr(result)


def test_without_the_games_further_tables_nothing_is_played_again():
    result = judged(ROWS, TABLE)
    assert result.summary["what_if"] is None and not {"checks", "sensitivity"} & set(result.tables)


@pytest.mark.slow
def test_on_heloc_with_every_column_open_the_named_checks_give_a_safe_design(shared, tmp_path):
    model, X, space = lender("heloc", shared)
    known = vs.Applicants(signs=LENDERS_SIGNS["heloc"])
    options = {"strategy": "designed", "applicants": known, "baseline": False}
    first = vs.explore(model, X, 0.3, space=space, **options)
    columns = first.summary["what_if"]["checks"]["columns"]
    assert first.verdict != "safe" and 0 < len(columns) < X.shape[1]
    screen = first_screen((first.save(tmp_path) / "report.html").read_text(encoding="utf-8"))
    assert all(name in screen["Checks that would help"] for name in columns)
    verified = replace(space, immutable=columns)
    assert vs.explore(model, X, 0.3, space=verified, gaming=False, **options).verdict == "safe"
