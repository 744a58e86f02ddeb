"""Every figure that a committee reads first, against the tables that were saved beside it."""

import json
import math
import re
from dataclasses import replace

import pandas as pd
import pytest
from pages import Page, first_screen, numbers
from runs import CHOSEN, FAR, FEW_DRAWS, KINDS, MODEL, NEAR, VERDICTS, X, run

import vsexplore as vs
from vsexplore.cli.tasks import _printed
from vsexplore.results import page
from vsexplore.results.facts import within_reach

EVERYDAY = {
    *(("scores", "safe"), ("retrained", "safe"), ("audit", "unsafe"), ("earlier", "unsafe")),
    *(("budget", "safe"), ("budget", "inconclusive")),
}
CASES = [
    pytest.param(kind, verdict, marks=() if (kind, verdict) in EVERYDAY else pytest.mark.slow)
    for kind in KINDS
    for verdict in VERDICTS
]
JARGON = "kappa|polytope|sampler|prior|radius|R-hat|draws|n_samples|certainty|withhold more"


@pytest.fixture
def report(tmp_path, monkeypatch):
    """Saves a result, without drawing its figures, and gives the report."""
    monkeypatch.setattr(page, "_figures", lambda *_: {})
    return lambda result: (result.save(tmp_path) / "report.html").read_text(encoding="utf-8")


class Saved:
    """Each method gives the numbers that belong under one heading, in their order."""

    def __init__(self, directory):
        self.summary = json.loads((directory / "summary.json").read_bytes())
        self.tables = {path.stem: pd.read_csv(path) for path in directory.glob("*.csv")}
        self.tables["release"] = vs.load(directory).release  # a list that is unfit has no file
        self.verdict, self.limit = self.summary["verdict"], 100 * self.summary["kappa"]
        self.n_judged, self.everyone = len(self.tables["privacy"]), self.tables["groups"].iloc[0]
        self.n_refused = self.summary["data"]["n_refused"]
        self.n_candidates = len(self.tables["withheld"]) + len(self.tables["release"])
        self.is_blind = self.summary["model"]["description"].startswith("exported scores")
        self.is_played = self.verdict == "safe" or self.summary["task"] == "audit"

    def answer(self):
        ends = {"safe": ["upper"], "unsafe": ["lower"], "inconclusive": ["lower", "upper"]}
        if (budget := self.summary["budget"]) is not None:
            (counts,) = self.tables["tempted"].to_dict("records")
            return [self.n_judged, *(counts[end] for end in ends[self.verdict]), 1000, budget]
        if n_earlier := self.summary["n_published_earlier"] * (self.verdict == "unsafe"):
            return [self.limit, n_earlier, 100 * self.summary["leak_without"]["value"]]
        own = self.tables["diagnostics"].query(f"n_released == {self.n_judged}")
        fresh = own[own["role"].isin(["verdict", "check", "lies"])].drop_duplicates(
            "role", keep="last"
        )
        worst = (fresh if len(fresh) else own).sort_values("upper").iloc[-1]
        wrong = [self.n_wrong()] * bool(self.n_wrong() and self.verdict == "safe")
        before = self.summary["leak_without"]
        known = [self.summary["n_published_earlier"], 100 * before["value"]] if before else []
        known *= self.verdict == "unsafe"
        return [*wrong, self.n_judged, *(100 * worst[ends[self.verdict]]), self.limit, *known]

    def n_wrong(self):
        rows = self.tables["release" if self.verdict == "safe" else "withheld"]
        if "a" not in rows:
            return 0
        return ((MODEL.margin(rows[list(X)]) >= 0) != (rows["decision"] == "accepted")).sum()

    def what_to_do(self):
        found = []
        if advice := self.summary["would_pass"]:
            if advice["radius"] < self.summary["radius"]:
                return [self.n_judged, 100 * advice["radius"] / self.summary["radius"]]
            found = [advice["omitted_pct"], advice["n_released"]]
        if self.summary["budget"] is not None and self.verdict == "unsafe":
            found += [self.n_judged, math.ceil(self.tables["tempted"]["upper"].item())]
        return found

    def wrong_decisions(self):
        return [self.n_wrong()]

    def against_whom(self):
        found = [count for count in [self.summary["n_published_earlier"]] if count]
        if self.verdict == "safe" and (returning := self.summary["returning"]):
            rung = self.rungs().query("applicants == 'returning'")
            found += [100 * rung["best_lie"].item(), 100 * returning["upper"]]
        return found

    def rungs(self):
        return self.tables["disclosures"].query("disclosure == 'this release'")

    def what_it_adds(self):
        found = []
        if tempted := self.summary["tempted"]:
            added, upper, without = (tempted[key] for key in ("added", "upper", "without"))
            in_all = 1000 * self.rungs()["tempted"].iloc[0] / self.n_refused
            assert added - 3 <= in_all <= added + without + 3
            found = [1000, added, upper, without, self.limit]
        if self.is_blind:
            return [added, 1000, upper, self.limit, without]
        more = self.succeed("refitter", -2) - self.succeed("refitter", -1)
        return found + [self.n_refused, more] * bool(more > 0 and self.is_played)

    def how_well_it_explains(self):
        match, whole = self.tables["match"].iloc[0], self.summary["match_of_candidates"]
        assert match["mean_of_candidates"] == pytest.approx(whole["mean"])
        others = [self.n_candidates, 100 * whole["refused"], 100 * whole["accepted"]]
        return [100 * match["refused"], 100 * match["accepted"], *others[: 3 * self.is_thinned()]]

    def is_thinned(self):
        return self.n_judged < self.n_candidates

    def examples(self):
        rows = self.tables["release" if self.verdict == "safe" else "withheld"]
        rest = len(self.tables["withheld"]) if self.verdict == "safe" else self.n_judged
        counts = rows["decision"].value_counts().sort_index()
        return [len(rows), *counts, *[rest] * self.is_thinned()]

    def what_counts_as_a_lie(self):
        return numbers(" ".join(self.summary["data"]["lie_sizes"]))

    def who_is_in_reach(self):
        return [] if self.is_blind else [self.everyone["in_reach"], self.n_refused]

    def the_best_lie(self):
        lie = self.tables.get("riskiest_lies", self.tables.get("pairs")).iloc[0]
        named = numbers(f"{lie['refused_row']} {lie['sentence']}")
        return [*named, 100 * lie["chance_before"], 100 * lie["chance_after"]]

    def succeed(self, applicant, release):
        rows = self.tables["gaming"].query(f"applicant == '{applicant}'").iloc[release]
        scaled = round(rows["flipped"] * self.n_refused / rows["simulated"])
        return min(scaled, self.everyone["in_reach"])

    def who_would_succeed(self):
        if self.is_blind:
            return []
        n_simulated = self.tables["gaming"]["simulated"].iloc[0]
        if self.is_played and "disclosures" in self.tables:
            assert self.rungs()["succeed"].iloc[0] == self.succeed("refitter", -2)
        return [
            *(self.n_refused, self.succeed("refitter", -2)),
            *[self.n_candidates] * (not self.is_played),
            self.succeed("refitter", -1),
            *[count for count in [self.summary["n_published_earlier"]] if count],
            self.succeed("guesser", -1),
            *(self.succeed("cautious", -2), self.succeed("cautious", -1)),
            *[n_simulated] * int(n_simulated < self.n_refused),
        ]

    def privacy(self):
        n_unique = (self.tables["privacy"]["shared_by"] == 1).sum()
        return [n_unique, self.n_judged] if n_unique else [self.summary["privacy"]["blend"]]


@pytest.mark.parametrize(("kind", "verdict"), CASES)
def test_each_figure_is_the_saved_one(kind, verdict, report, tmp_path):
    html = report(run(kind, verdict))
    screen, saved = first_screen(html), Saved(tmp_path)
    assert saved.verdict == verdict and len(screen) >= 11
    for heading, text in screen.items():
        expected = getattr(saved, heading.lower().replace(" ", "_"))()
        # Shares are rounded to whole percentages, and all else to one decimal.
        rounding = 0.501 if "%" in text else 0.051
        assert numbers(text) == pytest.approx(expected, abs=rounding), heading
    assert not re.search(JARGON, " ".join(screen.values()))

    may_publish = verdict == "safe" and kind != "retrained"
    assert ("are meant for publication" in html) == ("to approve" in html) == may_publish
    assert screen["answer"].startswith("Yes") == (may_publish and kind != "pairs")
    assert ("that works" in screen["answer"]) == (kind not in ("scores", "budget"))
    assert screen["Who is in reach"].startswith("At least") == (kind == "trees")
    assert ("random 5,000" in screen["Who would succeed"]) == (kind == "large")
    assert verdict == "safe" or not re.search("publish release|can then be published", html)


def test_exported_scores_claim_no_success_anywhere(tmp_path):
    result = run("scores", "safe")
    text = Page((result.save(tmp_path) / "report.html").read_text(encoding="utf-8")).text
    assert not re.search("get through|are then accepted|if all try|in reach of a lie", text)
    assert result.tables["disclosures"]["succeed"].isna().all()


def test_a_count_from_a_sample_never_exceeds_those_in_reach(report):
    result = run("retrained", "safe")
    few = result.summary["data"] | {"n_could_flip": 3}
    screen = first_screen(report(replace(result, summary=result.summary | {"data": few})))
    assert "3 would get through with these examples and 3 with none" in screen["Who would succeed"]
    assert within_reach(result.tables["disclosures"], few)["succeed"].max() == 3


def test_rows_published_earlier_get_the_blame_and_a_budget_is_the_way_on(report):
    stated = NEAR.assign(
        decision=["accepted" if x > 0.2 else "refused" for x in MODEL.margin(NEAR)]
    )
    result = vs.audit(MODEL, X, FAR, published=stated, gaming=False, **FEW_DRAWS)
    screen, n_wrong = first_screen(report(result)), ((MODEL.margin(NEAR) - 0.1) ** 2 < 0.01).sum()
    assert "before any new example is published. From the 30 rows" in screen["answer"]
    assert "under a budget" in screen["What to do"] and "set a budget" in repr(result)
    assert f"{n_wrong} of the rows published earlier state" in screen["Wrong decisions"]


@pytest.mark.parametrize(
    ("obstacle", "study", "options", "advice"),
    [
        ("doubt", vs.audit, {"release": FAR.assign(pd=MODEL.margin(FAR))}, "settle the first"),
        ("no lies", vs.audit, {"release": FAR, "radius": 1e-6}, "the model's cut-off"),
        (
            "bisection",
            vs.explore,
            CHOSEN | {"kappa": 0.02, "search": "bisection", "levels": [0, 20, 40, 60]},
            "the full search",
        ),
    ],
    ids=["doubt", "no lies", "bisection"],
)
def test_an_inconclusive_run_gets_advice_for_its_own_cause(
    obstacle, study, options, advice, report
):
    result = study(MODEL, X, **FEW_DRAWS | {"kappa": 0.9, "gaming": False} | options)
    html = report(result)
    screen = first_screen(html)
    assert (result.verdict, result.summary["obstacle"]) == ("inconclusive", obstacle)
    assert advice in screen["What to do"] and not re.search(JARGON, " ".join(screen.values()))
    if obstacle == "doubt":
        assert re.search(r"Check before you sign The column 'pd' of the list may", Page(html).text)


def test_a_lie_from_an_example_that_is_nobody_is_not_put_on_an_applicant(report):
    """The table's only refused applicants are out of reach."""
    table = X[(MODEL.margin(X) > 0) | (MODEL.margin(X) < -1)]
    listed = pd.concat([FAR, NEAR[MODEL.margin(NEAR) < 0][:1].set_axis(["profile 46"])])
    result = vs.audit(MODEL, table, listed, kappa=1, gaming=False, **FEW_DRAWS)
    assert first_screen(report(result))["The best lie"].startswith(
        "Someone like the example “profile 46” reports"
    )


def test_reasons_and_a_notice_are_named_where_the_verdict_says_whom_it_covers(report):
    result = run("budget", "safe")
    reasons = {"count": 4, "reference": "all", "ordered": True}
    applicants = result.summary["applicants"] | {"notice": reasons | {"count": 1}}
    summary = result.summary | {"reasons": reasons, "applicants": applicants}
    assert first_screen(report(replace(result, summary=summary)))["Against whom"].endswith(
        "a notice with the main reason for their own refusal. They also read up to 4 main reasons "
        "(in order) on each refused example."
    )


@pytest.mark.parametrize(("kind", "is_fit"), [("scores", True), ("retrained", False)])
def test_the_console_points_only_to_a_release_that_is_fit_to_publish(kind, is_fit, tmp_path):
    lines = _printed(run(kind, "safe"), tmp_path)
    assert any("release.csv, and" in line for line in lines) == is_fit
    assert lines[0].startswith("SAFE: Not fit to publish") != is_fit
    assert ("can be published" in lines[0]) == is_fit


def test_a_list_with_wrong_decisions_gets_no_public_file_and_its_rows_can_be_found(tmp_path):
    result = run("retrained", "safe")
    assert not list(result.save(tmp_path).glob("release.*"))
    assert vs.load(tmp_path).release.equals(result.release)
    text = Page((tmp_path / "report.html").read_text(encoding="utf-8")).text
    named = re.search(r"Rows ([\d, ]+) of release state", text)[1].split(", ")
    assert len(named) == result.summary["n_misstated"]["release"]
    for row in named:
        opposite = "Refused" if MODEL.margin(X.loc[[int(row)]]) >= 0 else "Accepted"
        assert f" {row} {opposite} " in text.partition("as they stand")[2]
