"""Every figure that a committee reads first, against the tables that were saved beside it."""

import json
import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from pages import Page, first_screen, numbers
from runs import (
    FAR,
    KINDS,
    MODEL,
    NEAR,
    OPEN,
    VERDICTS,
    X,
    blocked_by,
    designed,
    measured,
    misstated,
    run,
)

import vsexplore as vs
from vsexplore.cli.tasks import _printed
from vsexplore.report import page

EVERYDAY = {("scores", "safe"), ("blends", "safe"), ("earlier", "unsafe")}
EVERYDAY |= {("audit", verdict) for verdict in VERDICTS}
CASES = [
    pytest.param(kind, verdict, marks=() if (kind, verdict) in EVERYDAY else pytest.mark.slow)
    for kind in KINDS
    for verdict in VERDICTS
]
HEADINGS = {"safe": "Yes: safe", "unsafe": "No: unsafe", "inconclusive": "Not yet"}
# For each obstacle: the verdict, what the answer says, and what the committee is to ask for.
OBSTACLES = {
    "wrong decisions": ("unsafe", "does not make the decision", "correct or remove"),
    "known already": ("unsafe", "the 30 published earlier", "review the rows published earlier"),
    "leak": ("unsafe", "get through", "design a release"),
    "real people": ("unsafe", "can be matched to a real person", "blends of ten people"),
    "doubt": ("inconclusive", "could hide a leak: The column 'pd'", "settle that"),
    "scores": ("inconclusive", "cannot say which lies work", "the model itself"),
    "nobody refused": ("inconclusive", "refuses no row", "the model's cut-off"),
    "undecided": ("inconclusive", "too wide to tell", "design a release"),
}
JARGON = "kappa|polytope|sampler|prior|radius|R-hat|draws|n_samples|certainty|withhold more"
OPTIONAL = {"Breaking point", "Checks that would help", "Whom it fails"}
CONSENT = "public, or used with consent"


@pytest.fixture
def report(tmp_path, monkeypatch):
    """Saves a result, without drawing its figures, and gives the report."""
    monkeypatch.setattr(page, "_figures", lambda *_: {})
    return lambda result: (result.save(tmp_path) / "report.html").read_text(encoding="utf-8")


def with_entries(result, **entries):
    return replace(result, summary=result.summary | entries)


class Saved:
    """Each method gives the numbers that belong under one heading, in their order."""

    def __init__(self, directory):
        self.summary = json.loads((directory / "summary.json").read_bytes())
        self.tables = {path.stem: pd.read_csv(path) for path in directory.rglob("*.csv")}
        self.verdict, self.counts = self.summary["verdict"], self.summary["tempted"]
        self.n_judged, self.everyone = len(self.tables["judged"]), self.tables["groups"].iloc[0]
        self.n_refused = self.summary["data"]["n_refused"]
        self.n_candidates = len(self.tables["withheld"]) + len(self.tables.get("release", ()))
        self.n_earlier = self.summary["n_published_earlier"]
        self.players = self.tables["gaming"].iloc[0]
        attackers = self.tables["attackers"]
        self.worst = attackers.loc[attackers["added"].idxmax()]
        self.without = attackers.query(f"kappa == {self.summary['kappa']}")["wins_without"].max()

    def answer(self):
        ends = ["upper"] if self.verdict == "safe" else ["lower", "upper"]
        shown = [self.n_judged, *filter(None, [self.n_earlier])]
        bounds = [self.counts[end] for end in ends]
        return [*shown, self.worst["added"], 1000, *bounds, self.summary["budget"]]

    def what_to_do(self):
        return []

    def not_checked_against_production(self):
        return []

    def checks_that_would_help(self):
        fewest = self.summary["what_if"]["checks"]
        if fewest is None:
            return []
        assert fewest["upper"] <= self.summary["budget"]
        assert set(fewest["columns"]) <= set(self.tables["checks"]["column"])
        return [fewest["added"], fewest["upper"]]

    def breaking_point(self):
        cells, found = self.tables["sensitivity"].set_index(["radius", "kappa"]), []
        for side in ("holds", "fails", "fails_below", "fails_if_bolder"):
            if at := self.summary["what_if"][side]:
                cell = cells.loc[at["radius"], at["kappa"]]
                assert (cell["upper"] <= self.summary["budget"]) == (side == "holds")
                share = 100 * at["radius"] / self.summary["radius"]
                size = [share] * (share != 100) + numbers(cell["lie"])
                found += [100 * at["kappa"]] if side == "fails_if_bolder" else size
                found += [] if side == "holds" else [cell["added"], cell["upper"]]
        return found

    def whom_it_fails(self):
        match = self.tables["match"].iloc[0][["refused", "accepted"]]
        return [100 * (1 - share) for share in match if share < 0.7]

    def least_typical(self):
        typical = self.tables["typical"]
        gaps = (typical["share"] - typical["share_of_people"]).abs()
        row = typical.iloc[0]
        assert gaps[0] == pytest.approx(gaps.max())
        return [*numbers(row["value"]), row["examples"], row["of"], 100 * row["share_of_people"]]

    def for_scale(self):
        ceiling = 1000 * self.players["could_flip"] / self.players["simulated"]
        assert self.worst["wins"] <= ceiling + 1e-6
        earlier = self.counts["earlier"]
        parts = [earlier, self.worst["added"] - earlier] if self.n_earlier else []
        return [self.without, 1000, *parts, ceiling, 1000]

    def against_whom(self):
        return [100 * self.summary["kappa"]]

    def taken_as_verified(self):
        return []

    def privacy(self):
        n_exposed = self.tables["privacy"]["finding"].notna().sum()
        return [self.n_judged, n_exposed] if n_exposed else [self.summary["privacy"]["blend"]]

    def how_well_it_explains(self):
        match, whole = self.tables["match"].iloc[0], self.summary["match_of_candidates"]
        assert match["mean_of_candidates"] == pytest.approx(whole["mean"])
        others = [self.n_candidates, 100 * whole["refused"], 100 * whole["accepted"]]
        return [100 * match["refused"], 100 * match["accepted"], *others[: 3 * self.is_thinned()]]

    def is_thinned(self):
        return self.n_judged < self.n_candidates

    def examples(self):
        counts = self.tables["judged"]["decision"].value_counts().sort_index()
        return [self.n_judged, *counts, *[self.n_candidates - self.n_judged] * self.is_thinned()]

    def what_counts_as_a_lie(self):
        return numbers(" ".join(self.summary["data"]["lie_sizes"]))

    def who_is_in_reach(self):
        sample = [count for count in [self.players["simulated"]] if count < self.n_refused]
        return [self.everyone["in_reach"], self.n_refused, *sample]

    def who_gains_most(self):
        caution, tries, wins, without = self.worst[["kappa", "tries", "wins", "wins_without"]]
        return [100 * caution, tries, 1000, wins, without]


@pytest.mark.parametrize(("kind", "verdict"), CASES)
def test_each_figure_is_the_saved_one(kind, verdict, report, tmp_path):
    html = report(run(kind, verdict))
    screen, saved = first_screen(html), Saved(tmp_path)
    assert saved.verdict == verdict and len(screen.keys() - OPTIONAL) == 13
    is_audit = saved.summary["task"] == "audit"
    assert ("Breaking point" in screen) == is_audit
    assert ("Checks that would help" in screen) == (is_audit and verdict != "safe")
    for heading, text in screen.items():
        expected = getattr(saved, heading.lower().replace(" ", "_"))()
        # Shares are rounded to whole percentages, and all else to one decimal.
        rounding = 0.501 if "%" in text else 0.051
        assert numbers(text) == pytest.approx(expected, abs=rounding), heading
    assert not re.search(JARGON, " ".join(screen.values()))

    is_safe = verdict == "safe"
    assert screen["answer"].startswith(HEADINGS[verdict])
    assert ("are meant for publication" in html) == ("to approve" in html) == is_safe
    assert ("can then be published" in html) == (tmp_path / "release.html").exists() == is_safe
    is_searched = kind in ("trees", "scores")
    assert ("as far as a search can find" in screen["For scale"]) == is_searched
    assert screen["Who is in reach"].startswith("At least") == is_searched
    assert (CONSENT in screen["Privacy"]) == (kind != "blends")
    assert screen["Privacy"].startswith("No example is a real person") == (kind == "blends")
    if is_safe:
        assert ("random 5,000" in screen["Who is in reach"]) == (kind == "large")


@pytest.mark.parametrize("obstacle", OBSTACLES)
def test_each_obstacle_is_named_with_its_own_remedy_and_nothing_is_public(
    obstacle, report, tmp_path
):
    result, (verdict, finding, remedy) = blocked_by(obstacle), OBSTACLES[obstacle]
    html = report(result)
    screen = first_screen(html)
    assert (result.verdict, result.summary["obstacle"]) == (verdict, obstacle)
    assert screen["answer"].startswith(HEADINGS[verdict]) and finding in screen["answer"]
    assert screen["What to do"].startswith("Publish nothing") and remedy in screen["What to do"]
    assert not re.search(JARGON, f"{screen['answer']} {screen['What to do']}")
    assert not re.search(r"\bnan\b", Page(html).text + repr(result))

    assert "nothing to publish" in html and "to approve" not in html
    assert result.release.empty and result.summary["n_released"] == 0 < len(result.judged)
    assert not list(tmp_path.glob("release.*"))
    assert not any(line.startswith("Release:") for line in _printed(result, tmp_path))


def test_it_says_that_nothing_could_have_failed_only_where_the_budget_is_above_the_ceiling(report):
    assert "nothing could have failed" in first_screen(report(run("audit", "safe")))["For scale"]
    assert "nothing could have failed" in repr(run("audit", "safe"))
    empty = vs.audit(MODEL, X, FAR[:0], 0.5, budget=20)
    assert empty.verdict == "safe" and empty.summary["tempted"]["ceiling"] > 300
    for result in (empty, run("audit", "unsafe"), run("audit", "inconclusive")):
        assert "could have failed" not in report(result) + repr(result)


def test_with_common_sense_some_get_through_with_no_examples(report, tmp_path):
    applicants = vs.Applicants(signs={"a": "up", "b": "down"})
    result = vs.audit(MODEL, X, FAR, applicants=applicants, budget=1000, **OPEN)
    screen, saved = first_screen(report(result)), Saved(tmp_path)
    assert numbers(screen["For scale"])[0] == pytest.approx(saved.without, abs=0.051)
    assert saved.without > 100
    if saved.worst["wins_without"] < saved.without - 1:
        theirs = pytest.approx(saved.worst["wins_without"], abs=0.051)
        assert numbers(screen["For scale"])[2] == theirs
    assert screen["Against whom"].endswith("They know which way these count: a, b.")


@pytest.mark.parametrize(
    ("space", "expected"),
    [
        (vs.FeatureSpace(), "No column,"),
        (vs.FeatureSpace(mutable=["a"], labels={"c": "Years in work"}), "b, Years in work."),
        (vs.FeatureSpace(immutable=["b"]), "b."),
    ],
    ids=["none", "mutable", "immutable"],
)
def test_the_columns_that_are_taken_as_verified_are_named(space, expected, report):
    result = vs.audit(MODEL, X, FAR, budget=1000, space=space, gaming=False, **OPEN)
    assert first_screen(report(result))["Taken as verified"].startswith(expected)
    assert f"Taken as verified: {expected}" in repr(result)


def test_with_nobody_refused_no_column_is_called_verified(report):
    text = " ".join(first_screen(report(blocked_by("nobody refused"))).values())
    assert not re.search("Every column|No column can be changed", text)


def test_real_rows_pass_only_by_a_declaration_that_the_report_states(report):
    refused, allowed = blocked_by("real people"), run("audit", "safe")
    assert refused.summary["leak"]["within"] and allowed.summary["privacy"]["n_real"] == len(FAR)
    assert CONSENT not in report(refused)
    assert "profiles=vs.Profiles()" in repr(refused) and "allow_real_rows=True" in repr(refused)
    assert CONSENT in first_screen(report(allowed))["Privacy"] and CONSENT in repr(allowed)


def test_scores_that_no_model_imitates_claim_no_success_anywhere(tmp_path):
    result = blocked_by("scores")
    html = (result.save(tmp_path) / "report.html").read_text(encoding="utf-8")
    screen = first_screen(html)
    assert not re.search("get through|ceiling|could be accepted", " ".join(screen.values()))
    assert "cannot be known" in screen["Who is in reach"] and "but in reach of a lie" not in html
    assert not {"attackers", "disclosures", "gaming", "checks"} & set(result.tables)
    assert result.summary["data"]["n_could_flip"] is None and "margin region" not in Page(html).text
    assert result.tables["groups"][["in_margin", "in_reach"]].isna().all(axis=None)
    assert "prior:" not in Page(html).text  # Nobody played, so no attacker had one.


def test_scores_that_a_model_imitates_say_so(report):
    assert "that imitates them does" in report(run("scores", "safe"))


def test_rows_published_earlier_get_the_blame(report):
    result = blocked_by("known already")
    screen, n_wrong = first_screen(report(result)), ((MODEL.margin(NEAR) - 0.1) ** 2 < 0.01).sum()
    earlier, new = numbers(screen["For scale"])[2:4]
    assert earlier > 200 > new and "use up the budget on their own" in repr(result)
    assert f"{n_wrong} of the rows published earlier state" in screen["Wrong decisions"]


def test_a_model_that_was_not_checked_against_production_is_named_so_at_once(report, tmp_path):
    heading, unchecked = "Not checked against production", run("audit", "safe")
    assert list(first_screen(report(unchecked)))[:3] == ["answer", "What to do", heading]
    assert any(line.startswith(heading) for line in _printed(unchecked, tmp_path))

    logged = X.assign(made=np.where(MODEL.margin(X) >= 0, "approved", "declined"))
    checked = vs.audit(MODEL, logged, FAR, budget=1000, decisions="made", gaming=False, **OPEN)
    quality = {"accuracy": 0.9, "auc": 0.9}
    trained_here = with_entries(unchecked, model=unchecked.summary["model"] | quality)
    for result in (checked, trained_here):
        assert heading not in report(result) + " ".join(_printed(result, tmp_path))


def test_a_doubt_is_the_first_thing_to_check(report):
    text = Page(report(blocked_by("doubt"))).text
    assert re.search(r"Check before you sign The column 'pd' of the list may", text)


def test_a_release_within_kappa_is_not_called_safe_for_that(report, tmp_path):
    result = measured(0.7, allow_real_rows=True)
    html = report(result)
    screen, (first, *others) = first_screen(html), _printed(result, tmp_path)
    assert result.summary["within_kappa"] is True and result.verdict == "unsafe"
    assert screen["answer"].startswith("No: unsafe") and repr(result).startswith("UNSAFE")
    assert "Within kappa." in Page(html).text and "kappa" not in screen["What to do"]
    assert "within kappa, and yet unsafe" in html and not list(tmp_path.glob("release.*"))
    assert first.startswith("WITHIN KAPPA: ") and others[0].startswith("UNSAFE: ")


def test_blends_alone_are_not_the_remedy_where_the_leak_fails_too(report):
    result = run("audit", "inconclusive")
    screen = first_screen(report(with_entries(result, verdict="unsafe", obstacle="real people")))
    assert "design a release, of blends" in screen["What to do"]


def test_a_design_offers_the_signs_to_declare_and_a_smaller_radius(report):
    result = designed()
    assert result.verdict == "safe" and "vs.Applicants(signs={'a': 'up'" in repr(result)
    failed = with_entries(result, verdict="unsafe", obstacle="leak", would_pass=None)
    failed = replace(failed, release=result.release[:0])
    assert first_screen(report(failed))["What to do"].endswith("columns could be verified.")
    advised = with_entries(failed, would_pass={"radius": result.summary["radius"] / 4})
    assert "held lies to 25% of the size" in first_screen(report(advised))["What to do"]


def test_reasons_and_a_notice_are_named_where_the_verdict_says_whom_it_covers(report):
    result = run("audit", "safe")
    reasons = {"count": 4, "reference": "all", "ordered": True}
    applicants = result.summary["applicants"] | {"notice": reasons | {"count": 1}}
    screen = first_screen(report(with_entries(result, reasons=reasons, applicants=applicants)))
    assert screen["Against whom"].endswith(
        "a notice with the main reason for their own refusal. They can also read up to 4 main "
        "reasons (in order) on each refused example."
    )


def test_the_console_points_to_a_safe_release(tmp_path):
    lines = _printed(run("audit", "safe"), tmp_path)
    assert lines[0].startswith("SAFE: ") and f"{tmp_path / 'release.csv'}, and" in lines[-1]


def test_the_rows_with_wrong_decisions_can_be_found(report, tmp_path):
    result, stated = blocked_by("wrong decisions"), misstated(NEAR)
    named = re.search(r"Rows (.{,200}?) of release state", Page(report(result)).text)[1]
    wrong = np.flatnonzero((MODEL.margin(NEAR) >= 0) != (stated["decision"] == "accepted"))
    assert len(wrong) == result.summary["n_misstated"]["release"]
    assert numbers(named)[: len(wrong)] == list(wrong + 1)
    assert vs.load(tmp_path).judged.sort_index()["decision"].equals(stated["decision"])
