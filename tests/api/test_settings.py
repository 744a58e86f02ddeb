"""Settings at the ends of what a number can hold."""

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
