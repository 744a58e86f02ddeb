"""The bound on the newly tempted, where it is hardest to keep."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from vsexplore.certainty.odds import Odds, newly_tempted

KAPPA, DRAWS = 0.3, 2000


def returning(gained, counted=DRAWS):
    gained = np.asarray(gained)
    never = np.zeros(len(gained), dtype=bool)
    return Odds(
        counted + 0 * gained, 0 * gained, gained, 0 * gained, counted + 0.0 * gained, never, never
    )


@pytest.mark.parametrize("n_tempted", [1, 10])
@pytest.mark.parametrize("n_examined", [100, 50])
def test_the_upper_bound_keeps_its_risk_when_all_are_barely_newly_tempted(n_tempted, n_examined):
    rng, n_missed, n_runs = np.random.default_rng(0), 0, 400
    for _ in range(n_runs):
        is_tempted = rng.permutation(100)[:n_examined] < n_tempted
        given, without = (
            returning(rng.binomial(DRAWS, is_tempted * (KAPPA + shift))) for shift in (1e-9, -1e-9)
        )
        n_missed += (
            newly_tempted(given, without, KAPPA, n_examined, 100, 0.2).upper < 10 * n_tempted
        )
    assert n_missed <= 0.25 * n_runs
    assert n_missed >= 0.1 * n_runs or n_examined < 100  # and it wastes little


@given(st.lists(st.tuples(st.integers(0, 50), st.integers(0, 50)), max_size=30), st.integers(0, 99))
def test_the_count_lies_within_its_bounds_and_the_misled_earn_no_credit(gains, n_unexamined):
    after, before = np.reshape(gains, (-1, 2)).astype(int).T
    odds = returning(after, 50), returning(before, 50)
    found = newly_tempted(*odds, KAPPA, 40, 40 + n_unexamined, 0.05)
    assert found.added == 25 * ((after > 15) & (before <= 15)).sum()
    assert found.without == 25 * (before > 15).sum() and found.lower <= found.added <= found.upper


def test_a_sample_with_nobody_tempted_leaves_room_for_some():
    none = returning([0] * 20)
    assert newly_tempted(none, none, KAPPA, 1000, 1000, 0.05).upper == 0
    upper = newly_tempted(none, none, KAPPA, 1000, 10**6, 0.05).upper
    assert upper == pytest.approx(1000 * (1 - 0.025 ** (1 / 1000)), rel=0.01)
