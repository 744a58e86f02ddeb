import torch
from hypothesis import given
from hypothesis import strategies as st

from vsexplore.samplers.linear.constraints import Cone


def crowded_cone(seed, dims, n_curved):
    """Thousands of constraints round the first axis, and points on both sides of them."""
    generator = torch.Generator().manual_seed(seed)
    rows, spans, points = (
        torch.randn(count, dims, generator=generator, dtype=torch.float64)
        for count in (3000, n_curved, 200)
    )
    rows[:, 0] = rows[:, 0].abs() + 0.5
    inside = torch.eye(dims, dtype=torch.float64)[0]
    return Cone(rows, spans.abs().clamp_max(2) / 8), inside, inside + 0.12 * points


cones = st.builds(crowded_cone, st.integers(0, 10**6), st.integers(2, 6), st.sampled_from([0, 900]))


def slack_by_definition(cone, points):
    needed = (points[:, None] * cone.spans).norm(dim=2)
    return points @ cone.rows.T - torch.nn.functional.pad(needed, (cone.n_flat, 0))


@given(cones)
def test_screening_misses_no_broken_constraint(case):
    cone, _, points = case
    expected = slack_by_definition(cone, points).amin(1) >= 0
    assert expected.any()
    assert not expected.all()
    assert torch.equal(cone.contains(points), expected)


@given(cones)
def test_an_exit_lies_inside_and_its_plane_cuts_off_only_what_is_outside(case):
    cone, inside, points = case
    fits = cone.contains(points)
    outside = points[~fits]
    share, index = cone.first_exit(inside, outside)
    assert slack_by_definition(cone, torch.lerp(inside, outside, share[:, None])).min() > -1e-12
    planes = cone.planes(index, outside)
    assert ((planes * outside).sum(1) < 0).all()
    assert (points[fits] @ planes.T >= 0).all()
