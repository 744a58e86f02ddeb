"""The billiard walk in torch, against the compiled kernel on the very same paths."""

import numpy as np
import pytest
import torch

from vsexplore.samplers.linear import billiard
from vsexplore.samplers.linear.cone import draw_directions
from vsexplore.samplers.linear.constraints import Cone, unit
from vsexplore.samplers.linear.rounded_cone import RoundedCone


def walked(rounded, start, **options):
    generator = torch.Generator().manual_seed(0)
    return billiard.billiard_walk(rounded, start, 2, 2.0, generator, **options)


@pytest.mark.parametrize("most_bounces", [3, 1000])
@pytest.mark.parametrize("is_curved", [False, True])
def test_its_paths_end_where_the_kernels_do(is_curved, most_bounces, monkeypatch):
    monkeypatch.setattr(billiard, "_most_bounces", lambda *_: most_bounces)
    rng = np.random.default_rng(0)
    planes = unit(torch.tensor(np.c_[np.ones(6), 0.5 * rng.normal(size=(6, 3))]))
    curved = Cone(planes[:2], torch.full((2, 4), 0.3, dtype=torch.float64)) if is_curved else None
    axes = torch.diag(torch.tensor([0.5, 0.4, 0.3, 0.6], dtype=torch.float64))
    rounded = RoundedCone.of(planes[2:], axes, curved)
    start = rounded.from_weights(torch.tensor([[0.5, 0, 0, 0]] * 200, dtype=torch.float64))
    compiled, batched = walked(rounded, start), walked(rounded, start, in_torch=True)
    is_alike = ((compiled - batched).norm(dim=2) < 1e-3).all(1)
    has_stayed = (batched[:, 0] == start).all(1)
    assert is_alike.all() and has_stayed.any() == (most_bounces == 3) and not has_stayed.all()


def test_it_mixes_on_a_narrow_cone_without_the_kernel(device, monkeypatch):
    monkeypatch.delattr(billiard, "_compiled")
    rng = np.random.default_rng(0)
    points = np.c_[rng.normal(size=(500, 11)), np.ones(500)]
    walls = torch.tensor(points * np.sign(points @ rng.normal(size=12))[:, None], device=device)
    draws, diagnostics, _ = draw_directions(Cone.polyhedral(walls), 2000, 0, in_torch=True)
    assert not diagnostics.problem and diagnostics.ess > 1000 and (draws @ walls.T >= 0).all()
