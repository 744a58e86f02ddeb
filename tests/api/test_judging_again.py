"""`result.settings` makes an audit judge as the run did, before and after the run is saved."""

import json
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest
from cases import linear_case
from loans import LINEAR, RATIO, STEPS, loans

import vsexplore as vs
from vsexplore.explain.pool import Pool
from vsexplore.report import page

MODEL, X = linear_case(300)
FAR = X[abs(MODEL.margin(X)) > 1.2]
FEW = {"explainer": vs.KMedoids(10), "levels": [0, 50], "baseline": False}
DESIGN = {"strategy": "designed", "explainer": Pool(12), "max_shown": 6, "baseline": False}
QUICK = {"gaming": False}
JUDGEMENT = ("verdict", "obstacle", "leak", "tempted", "radius", "kappa", "budget", "applicants")


@pytest.fixture(autouse=True)
def without_pages(monkeypatch):
    monkeypatch.setattr(page, "report_files", lambda *_: {"report.html": ""})


def judgement(result):
    return {key: result.summary[key] for key in JUDGEMENT}


def test_a_run_is_judged_again_with_every_setting_and_shows_nobody(tmp_path):
    table = loans(300).rename(index="Jane Doe {}".format)
    table["outcome"] = np.where(LINEAR.margin(table) >= 0, "granted", "denied")
    person = table.iloc[7, :3]
    space = vs.FeatureSpace(
        steps=STEPS, derived=RATIO, limits={"debt": (0, None)}, special={"debt": {-9: "unknown"}}
    )
    keywords = {
        "space": space,
        "applicants": vs.Applicants(signs={"debt": "down"}, notice=vs.Reasons(1)),
        "reasons": vs.Reasons(2, reference=person),
        "groups": np.where(np.arange(300) % 3, "north", "south"),
        "published": table.iloc[:2, :3],
        "decisions": "outcome",
        "decision_words": {"accepted": "granted"},
        "model_class": "linear",
        "augmentation": vs.GaussianBall(0.05, n_draws=2),
    }
    rows = table.iloc[10:18, :3]
    result = vs.audit(LINEAR, table, rows, 0.4, 0.2, 5, **keywords, **QUICK)
    loaded = vs.load(result.save(tmp_path))
    again = vs.audit(LINEAR, table, rows, **loaded.settings)
    assert judgement(again) == judgement(result) and result.summary["tempted"]["added"] > 0
    assert again.summary["record"]["settings"] == result.summary["record"]["settings"]
    assert again.summary["within_kappa"] is None and again.summary["n_published_earlier"] == 2
    pd.testing.assert_frame_equal(again.judged, result.judged)
    pd.testing.assert_series_equal(
        again.tables["groups"]["group"], result.tables["groups"]["group"]
    )
    assert vs.FeatureSpace(**loaded.settings["space"]) == space
    assert loaded.settings["reasons"]["reference"].iloc[0].tolist() == person.tolist()

    shared = [x for x in tmp_path.rglob("*.*") if x.is_file() and x.parent.name != "private"]
    for path in shared:
        text = pd.read_parquet(path).to_csv() if path.suffix == ".parquet" else path.read_text()
        secrets = ("Jane Doe", str(person["income"]), str(table["income"].iloc[0]))
        assert not any(secret in text for secret in secrets), path


@pytest.mark.slow
def test_a_designed_run_is_judged_again_by_the_game_alone():
    result = vs.explore(MODEL, X, 0.001, **DESIGN, **QUICK)
    again = vs.audit(MODEL, X, result.judged, **result.settings)
    assert judgement(again) == judgement(result)
    assert (again.summary["within_kappa"], again.summary["budget"]) == (None, 20)


def test_the_bound_stays_as_wide_as_the_search_made_it():
    """Else a run's inconclusive rows could pass, merely by being judged once more."""
    search = {"radius": 0.5, "profiles": vs.Profiles(), **FEW, **QUICK, "levels": range(20)}
    result = vs.explore(MODEL, X, budget=1000, **search)
    alone = vs.audit(MODEL, X, result.judged, 0.5, budget=1000, **QUICK).summary["leak"]["upper"]
    assert alone < result.summary["leak"]["upper"]
    between = (alone + result.summary["leak"]["upper"]) / 2
    again = vs.audit(MODEL, X, result.judged, **result.settings | {"budget": between})
    assert again.verdict == "inconclusive"
    assert again.summary["leak"]["upper"] == result.summary["leak"]["upper"]


def test_the_papers_question_is_asked_again_of_columns_without_names(tmp_path):
    model, table = vs.LinearModel([1.0, -0.5, 0.25], 0.2), X.to_numpy()
    space = vs.FeatureSpace(immutable=[2], steps={0: 2.0})
    options = {"space": space, "sampler": vs.Polytope(500), "metric": "top5", "lies": "table"}
    result = vs.audit(model, table, table[:8], 0.3, 0.9, published=table[8:11], **options, **QUICK)
    settings = vs.load(result.save(tmp_path)).settings
    again = vs.audit(model, table, table[:8], **settings)
    assert judgement(again) == judgement(result) and settings["space"]["steps"] == {0: 2.0}
    assert len(result.curve) and again.curve.equals(result.curve)


def test_a_targeted_run_hands_on_the_exact_sampler_that_it_took():
    result = vs.explore(MODEL, X, 0.2, 1.0, strategy="targeted", **FEW | {"levels": [0]})
    assert result.settings["sampler"]["_target_"] == "vsexplore.Polytope"
    assert result.settings["budget"] is None


def test_a_setting_can_be_replaced_and_the_result_keeps_its_own():
    earlier = FAR[:3].copy()
    result = vs.audit(MODEL, X, FAR[3:9], budget=50, published=earlier, **QUICK)
    earlier.iloc[0] = 0.0
    handed = result.settings["published"]
    handed.iloc[1] = 0.0
    result.settings["space"]["immutable"].append("a")
    assert (
        result.settings["published"].equals(FAR[:3]) and not result.settings["space"]["immutable"]
    )
    again = vs.audit(MODEL, X, FAR[3:9], **result.settings | {"published": FAR[9:14]})
    assert (again.summary["n_published_earlier"], again.summary["budget"]) == (5, 50)


@dataclass(frozen=True)
class Wider(vs.GaussianBall):
    pass


def is_small(rows):
    return rows["a"] < 10


@pytest.mark.parametrize(
    ("own", "place", "value"),
    [
        ({"space": vs.FeatureSpace(valid=is_small)}, r"\['space'\]\['valid'\]", is_small),
        ({"augmentation": Wider(n_draws=2)}, r"\['augmentation'\]", Wider(n_draws=2)),
    ],
    ids=["function", "object"],
)
def test_what_is_not_saved_must_be_given_again(own, place, value, tmp_path):
    result = vs.audit(MODEL, X, FAR[:6], budget=50, **QUICK, **own)
    assert judgement(vs.audit(MODEL, X, FAR[:6], **result.settings)) == judgement(result)
    settings = vs.load(result.save(tmp_path)).settings
    with pytest.raises(vs.VsexploreError, match=f"not saved .* Give it again, .*settings{place} ="):
        vs.audit(MODEL, X, FAR[:6], **settings)
    if "space" in own:
        settings["space"]["valid"] = value
    else:
        settings["augmentation"] = value
    assert judgement(vs.audit(MODEL, X, FAR[:6], **settings)) == judgement(result)


def test_a_saved_run_can_name_only_the_packages_own_classes(tmp_path):
    summary = (
        vs.audit(MODEL, X, FAR[:6], budget=50, **QUICK).save(tmp_path / "run") / "summary.json"
    )
    stored = json.loads(summary.read_text())
    call = {"_target_": "os.mkdir", "path": str(tmp_path / "made")}
    stored["record"]["settings"]["augmentation"] = call
    summary.write_text(json.dumps(stored))
    with pytest.raises(vs.VsexploreError, match=r"augmentation\._target_ must be one of"):
        vs.audit(MODEL, X, FAR[:6], **vs.load(tmp_path / "run").settings)
    assert not (tmp_path / "made").exists()


def test_a_mistyped_option_in_a_mapping_is_named():
    with pytest.raises(vs.VsexploreError, match=r"space has no option 'imutable'\. Did you mean"):
        vs.audit(MODEL, X, FAR, space={"imutable": ["a"]})


@pytest.mark.slow
def test_two_quarters(tmp_path):
    first_table, second_table = loans(300, seed=0), loans(300, seed=1)
    space = vs.FeatureSpace(steps=STEPS, derived=RATIO, mutable=["debt"])
    draft = vs.explore(LINEAR, first_table, 0.1, budget=300, space=space, **DESIGN, **QUICK)
    assert draft.verdict == "safe", draft

    struck = draft.release.drop(draft.release.index[0])
    vs.audit(LINEAR, first_table, struck, **draft.settings).save(tmp_path / "q1")
    public = vs.read_table(tmp_path / "q1" / "release.csv")
    assert len(public) == len(draft.release) - 1

    retrained = vs.LinearModel({"income": -1e-5, "debt": 2e-5, "dti": -0.121}, bias=4.02)
    settings = vs.load(tmp_path / "q1").settings | {"published": public}
    second = vs.explore(retrained, second_table, **DESIGN, **settings)
    assert (second.verdict, second.summary["n_published_earlier"]) == ("safe", len(public))
    assert (second.summary["radius"], second.summary["budget"]) == (0.1, 300)
    assert second.summary["data"]["verified"] == draft.summary["data"]["verified"] == ["income"]
    assert second.release.merge(public).empty
    assert vs.load(second.save(tmp_path / "q2")).settings["published"].equals(public)
