"""Spreads, lies and groups, in which no one person may show."""

import numpy as np
import pandas as pd
import pytest
from borrowers import borrowers, people_of

from vsexplore.privacy.coarsening import POOLED, pooled_groups, public_spread, rounded_lies

TABLE = borrowers(1000)


def spread(incomes, scale):
    income = people_of(TABLE).population.encoding.features[0]
    return public_spread(income, np.array(incomes, dtype=float), scale)


def test_a_spread_is_near_the_usual_one_and_has_two_digits():
    assert spread(TABLE["income"], "standard") == pytest.approx(TABLE["income"].std(), rel=0.1)
    assert spread(TABLE["income"], "standard") % 1000 == 0 and spread(TABLE["income"], "none") == 1


@pytest.mark.parametrize("scale", ["standard", "minmax"])
@pytest.mark.parametrize(
    ("others", "n_own_rows"),
    [(TABLE["income"], 1), (TABLE["income"], 12), (TABLE["income"][:14], 1), ([0] * 999, 1)],
    ids=["one row", "twelve rows", "a short table", "nobody else has any"],
)
def test_a_spread_says_nothing_of_the_top_earner(others, n_own_rows, scale):
    spreads = {spread([*others, *[top] * n_own_rows], scale) for top in (120_000, 940_000)}
    assert len(spreads) == 1


def test_a_lie_is_told_on_a_round_and_usual_profile():
    table = TABLE.copy()
    table.loc[:1] = [[940_000, 15_430, 651], [52_340, 12_210, 633]]
    claimed = table[:2] + np.array([1234.5, -456.7, 0])
    before, after = rounded_lies(people_of(table), table[:2], claimed)
    assert before.to_numpy().tolist() == [[80_000, 15_000, 650], [50_000, 12_000, 630]]
    assert (after - before).to_numpy().tolist() == [[1200, -460, 0]] * 2


def test_an_amount_that_is_claimed_in_place_of_a_code_is_rounded_too():
    table = TABLE.assign(debt=TABLE["debt"].mask(TABLE.index < 50, -9))
    people = people_of(table, special={"debt": [-9]})
    before, after = rounded_lies(people, table[:1], table[:1].assign(debt=15_430))
    assert (before["debt"].item(), after["debt"].item()) == (-9, 15_000)


@pytest.mark.parametrize(
    ("sizes", "expected"),
    [
        ({"a": 990, "b": 10}, {"a": 990, "b": 10}),
        ({"a": 988, "b": 6, "c": 6}, {"a": 988, POOLED: 12}),
        ({"a": 900, "b": 99, "c": 1}, {"a": 900, POOLED: 100}),
        ({"a": 991, "b": 9}, {POOLED: 1000}),
    ],
)
def test_groups_under_ten_are_pooled_until_they_are_ten(sizes, expected):
    groups = pd.DataFrame({"g": np.repeat(list(sizes), list(sizes.values()))}, dtype="category")
    assert pooled_groups(groups, people_of(TABLE))["g"].value_counts().to_dict() == expected


def test_one_person_with_twelve_rows_is_no_group():
    table = pd.concat([TABLE[:300]] * 12, ignore_index=True)
    labels = np.select([table.index % 300 == 0, table.index % 300 < 50], ["c", "b"], "a")
    pooled = pooled_groups(pd.DataFrame({"g": labels}, dtype="category"), people_of(table))
    assert pooled["g"].value_counts().to_dict() == {"a": 3000, POOLED: 600}
