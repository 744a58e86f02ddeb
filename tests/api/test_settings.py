"""Settings that are refused, and those at the ends of what a number can hold."""

import inspect

import pytest
import torch
from cases import linear_case, quick_explore

import vsexplore as vs


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ({"radius": 1e300}, r"radius is 1e\+300, and the limit is 1e\+30"),
        ({"radius": [0.1, 1e31]}, r"radius is 1e\+31"),
        ({"radius": 10**400}, "radius must be a finite number"),
        ({"margin_width": 10**400}, "margin_width must be a finite number"),
        ({"levels": range(10**30)}, "levels must be .* at most 100, not 101"),
    ],
)
def test_a_setting_that_is_too_large_is_named(setting, message):
    with pytest.raises(vs.VsexploreError, match=message):
        quick_explore(*linear_case(100), **setting)


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize(("radius", "within"), [(1e30, False), (5e-324, None)])
def test_the_furthest_radii_that_are_allowed_get_an_answer(radius, within):
    assert (
        quick_explore(*linear_case(100), radius=radius, levels=[0]).summary["within_kappa"]
        is within
    )


@pytest.mark.parametrize("device", ["cuda", torch.device("cuda", 0)], ids=str)
def test_a_missing_gpu_is_named(device, monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    with pytest.raises(vs.VsexploreError, match="finds no GPU"):
        quick_explore(*linear_case(100), device=device)


@pytest.mark.parametrize("name", ["gaming", "anchors", "baseline", "allow_real_rows", "check"])
def test_a_text_is_no_flag(name):
    with pytest.raises(vs.VsexploreError, match=f"{name} must be True.* False"):
        vs.explore(*linear_case(100), **{name: "false"})


@pytest.mark.parametrize(
    ("run", "unused"),
    [
        ({}, {"max_shown": 6}),
        ({"strategy": "targeted"}, {"max_shown": 6}),
        ({}, {"min_shown": 0.5}),
        ({"alpha": 0.1}, {"levels": [10]}),
        ({"strategy": "targeted", "budget": 20}, {"search": "bisection"}),
        ({"strategy": "designed"}, {"levels": [10]}),
        ({"strategy": "designed"}, {"alpha": 0.1}),
        ({"strategy": "designed"}, {"search": "bisection"}),
        ({"strategy": "designed"}, {"sampler": "polytope"}),
        ({"budget": 20}, {"lies": "table"}),
        ({"budget": 20}, {"metric": "mean"}),
        ({"budget": 20}, {"repeats": 2}),
        ({"applicants": vs.Applicants(notice=vs.Reasons(2))}, {"check": vs.Posterior()}),
    ],
)
def test_a_setting_that_would_have_no_effect_is_refused_before_any_work(run, unused):
    with pytest.raises(vs.VsexploreError, match=f"^{next(iter(unused))}=.* would have no effect"):
        vs.explore(None, None, **run, **unused)


def test_every_default_may_be_spelled_out_in_any_run():
    model, X = linear_case(100)
    parameters = list(inspect.signature(vs.explore).parameters.values())[2:]
    defaults = {each.name: each.default for each in parameters}
    defaults |= {"budget": 1000, "levels": list(range(0, 80, 5))}
    spelled_out = vs.audit(model, X, X[:4], **defaults).summary["tempted"]
    assert spelled_out == vs.audit(model, X, X[:4], budget=1000).summary["tempted"]


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ({"baseline": False}, "baseline=False would have no effect: an audit judges"),
        ({"explainer": vs.KMedoids(5)}, "explainer=.* only explore chooses"),
        ({"budget": 20, "sampler": "forest"}, "sampler=.* no certainty is measured"),
        ({"budjet": 20}, "no setting 'budjet'. Did you mean 'budget'"),
    ],
)
def test_an_audit_names_what_it_does_not_take(setting, message):
    model, X = linear_case(100)
    with pytest.raises(vs.VsexploreError, match=message):
        vs.audit(model, X, X[:4], **setting)


@pytest.mark.parametrize("name", ["publisher", "subject"])
@pytest.mark.parametrize("given", [" ", 7, ["Northbank"]])
def test_the_public_page_is_signed_only_with_words(name, given):
    with pytest.raises(vs.VsexploreError, match=f"^{name} must be words"):
        vs.explore(None, None, **{name: given})


def test_the_publisher_and_the_subject_reach_the_page():
    model, X = linear_case(100)
    said = {"publisher": "Northbank", "subject": "applications for a home loan"}
    assert vs.audit(model, X, X[:4], budget=20, **said).summary["page"].items() >= said.items()
