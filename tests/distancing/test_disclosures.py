"""What stands beside a verdict, and who counts as an applicant."""

import re

import numpy as np
import pandas as pd
import pytest
from cases import RAW, linear_case, quick_explore

import vsexplore as vs
from vsexplore.applicants import gaming
from vsexplore.results import headline, narrative

MODEL, X = linear_case()
RELEASE = X[abs(MODEL.margin(X)) > 0.8][:20]
SMALL = {"sampler": vs.Polytope(1000), "space": RAW}


@pytest.fixture(scope="module")
def audited():
    return vs.audit(MODEL, X, RELEASE, 0.3, 0.43, **SMALL)


def test_a_default_verdict_says_whom_it_does_not_cover(audited, tmp_path):
    returning = vs.audit(MODEL, X, RELEASE, 0.3, 0.43, applicants="returning", **SMALL)
    figure = returning.summary["lie_certainty"][0]["value"]
    assert (audited.verdict, returning.verdict) == ("safe", "unsafe")
    assert (
        audited.summary["returning"]["value"] == figure and returning.summary["returning"] is None
    )
    assert re.search(
        f"safe for first-time applicants only.*{figure:.3f}.*returning=true", repr(audited)
    )
    report = (audited.save(tmp_path) / "report.html").read_text(encoding="utf-8")
    assert "Safe for first-time applicants only" in report and "their own refusal" in report
    assert vs.load(tmp_path).summary == audited.summary

    roomy = vs.audit(MODEL, X, RELEASE, 0.3, 0.9, gaming=False, **SMALL)
    assert "only" not in repr(roomy) and f"{figure:.3f}" in repr(roomy)
    assert headline.decision(roomy.summary)[0] == "Yes: safe to publish"


def test_the_ladder_agrees_with_closed_forms_and_with_gaming(audited):
    ladder = audited.tables["disclosures"].drop_duplicates("disclosure").set_index("disclosure")
    rungs = ["nothing", "common sense", "their own refusal", "this release", "100 pooled outcomes"]
    assert list(ladder.index) == rungs
    # With nothing published, the chance is the angle between the two profiles, over pi.
    assert ladder["best_lie"]["their own refusal"] == pytest.approx(0.3 / np.pi, abs=0.06)
    assert ladder["best_lie"]["this release"] == audited.summary["lie_certainty"][0]["value"]
    assert ladder["tempted"]["this release"] == 0 < ladder["tempted"]["100 pooled outcomes"]

    margins = MODEL.margin(X)
    by_equal_steps = ((margins < 0) & (margins > -0.3 * 1.75 / 3**0.5)).sum()
    flipped = audited.tables["gaming"].set_index(["release", "applicant"])["flipped"]["no release"]
    assert ladder["succeed"]["common sense"] == flipped["refitter"] >= by_equal_steps
    assert ladder["succeed"]["nothing"] == flipped["guesser"] < by_equal_steps / 2
    assert ladder["best_tenth_succeed"]["common sense"] > 0.5


def test_counts_from_a_sample_are_scaled_and_say_so(audited, monkeypatch):
    monkeypatch.setattr(gaming, "_MAX_APPLICANTS", 130)
    result = vs.audit(MODEL, X, RELEASE, 0.3, 0.43, **SMALL)
    some, whole = (each.tables["disclosures"] for each in (result, audited))
    assert set(some["examined"]) == {130}
    assert some["succeed"][3] == pytest.approx(whole["succeed"][3], rel=0.35)
    facts = dict(narrative.facts(result.summary, result._frames))
    assert re.search(
        f"{some['succeed'][3]:.0f} would.*from a random 130", facts["Who would succeed"]
    )


@pytest.mark.parametrize(
    "options",
    [{}, {"lies": "table"}, {"applicants": "returning", "lies": "table"}, {"budget": 1000}],
    ids=["any", "table", "returning", "budget"],
)
def test_explore_and_audit_judge_the_same_applicants(options):
    """A withheld blend is nobody, and a published one is no real applicant."""
    options = options | SMALL | {"kappa": 1, "radius": 0.4}
    explored = quick_explore(MODEL, X, levels=[60], profiles=vs.Profiles(blend=5), **options)
    audit = vs.audit(MODEL, X, explored.release, gaming=False, **options)
    assert ("lies" in explored.tables) == ("lies" in audit.tables)
    if "lies" in audit.tables:
        first, second = (each.tables["lies"][["value", "n_pairs"]] for each in (explored, audit))
        pd.testing.assert_frame_equal(first, second, check_exact=False, atol=0.05)
        named = set(explored.tables["riskiest_lies"]["refused_row"])
        assert not named & set(explored.withheld.index)
    if "budget" in options:
        assert first["n_pairs"][0] == explored.summary["data"]["n_could_flip"]
