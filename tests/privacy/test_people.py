"""Counting people, and blending different ones."""

import numpy as np
import pandas as pd
import pytest
from borrowers import AMOUNTS, LINEAR, borrowers, candidates_of, people_of, reading
from scipy.spatial.distance import cdist
from scipy.stats.mstats import winsorize

import vsexplore as vs

PEOPLE = borrowers(300)
STEPS = {"income": 12_000, "debt": 4000, "score": 50}
TEN = vs.Profiles()


def snapshots(drift):
    """Twelve rows for each person, whose amounts move by this share of a step."""
    table = pd.concat([PEOPLE.assign(id=[f"A{n}" for n in PEOPLE.index])] * 12, ignore_index=True)
    noise = np.random.default_rng(1).normal(size=(len(table), 3)) * list(STEPS.values())
    return table.assign(**(table[AMOUNTS] + drift * noise).round())


def n_people(people, rows):
    return len(people.distinct(np.array(rows), len(rows)))


@pytest.mark.parametrize(("drift", "identifiers"), [(0, []), (0.003, []), (0.5, ["id"])])
def test_repeats_near_repeats_and_rows_with_one_identifier_count_once(drift, identifiers):
    people = people_of(snapshots(drift)[AMOUNTS + identifiers], identifiers=identifiers)
    rows = np.flatnonzero(np.arange(3600) % 300 < 10)
    assert people.distinct(rows, 50).tolist() == list(range(10))
    assert not people.are_few(rows) and people.are_few(rows[rows % 300 < 9])


def test_different_people_are_seldom_taken_for_one():
    assert n_people(people_of(PEOPLE), range(300)) >= 0.97 * 300


@pytest.mark.parametrize(
    "values",
    [np.arange(300) % 5, pd.Timestamp("2024") + pd.to_timedelta(np.arange(300) % 50, "D"), None],
    ids=["branch", "date", "missing"],
)
def test_an_identifier_that_names_no_person_joins_nobody(values):
    people = people_of(PEOPLE.assign(id=values), identifiers=["id"])
    assert n_people(people, range(0, 300, 25)) == 12


@pytest.mark.parametrize("identifiers", [[], ["id"]])
def test_a_blend_is_of_ten_people_though_each_has_twelve_rows(identifiers):
    people = people_of(snapshots(0)[AMOUNTS + identifiers], identifiers=identifiers, steps=STEPS)
    scaled = PEOPLE / list(STEPS.values())
    members = PEOPLE.to_numpy()[cdist(scaled[:30], scaled).argsort(axis=1)[:, 3:31:3]]
    expected = [winsorize(own, (0.2, 0.2), axis=0).mean(axis=0) for own in members]
    rows = candidates_of(people, TEN, range(30)).rows
    # The others have a person more, as two were too alike, or the blend was too like someone.
    assert (cdist(expected, rows, "chebyshev").min(axis=1) <= 0.5).mean() > 0.7
    assert rows.merge(PEOPLE).empty


def test_nine_people_make_no_blend_of_ten_however_many_rows_they_have():
    table = pd.concat([PEOPLE[:9]] * 12, ignore_index=True)
    with pytest.raises(vs.VsexploreError, match="No blend of 10 people"):
        candidates_of(people_of(table), TEN, range(9))


def test_an_outlier_leaves_no_trace_in_any_blend():
    def blends(income):
        table = borrowers(1000)
        table.loc[999, "income"] = income
        return candidates_of(people_of(table, steps=STEPS), TEN, [999, *range(100)]).rows

    rows, second = blends(940_000), borrowers(1000)["income"].nlargest(2).iloc[1]
    assert rows.index[0] == "profile 1" and rows["income"].max() < second
    doubled = blends(1_880_000)  # Its own neighbours may then come in another order.
    assert rows[1:].equals(doubled[1:])
    assert rows["income"].iloc[0] == pytest.approx(doubled["income"].iloc[0], rel=0.02)


def test_a_blend_shows_only_categories_that_ten_people_have():
    rng, table = np.random.default_rng(0), borrowers()
    firms = np.where(rng.random(1500) < 0.07, table.index + 100, rng.integers(0, 80, 1500))
    table["employer"] = [f"Firm {number}" for number in firms]
    people = people_of(table, reading("employer"))
    rows = candidates_of(people, TEN, np.flatnonzero(firms >= 100)).rows
    assert len(rows) > 80 and rows["employer"].map(table["employer"].value_counts()).min() >= 10


def test_a_blend_pairs_no_categories_that_never_meet():
    rng, table = np.random.default_rng(0), borrowers(800)
    table["grade"] = rng.choice(list("ABCDEFG"), 800)
    table["sub_grade"] = table["grade"] + rng.integers(1, 6, 800).astype(str)
    steps = {name: step / 10 for name, step in STEPS.items()}  # so that neighbours' grades differ
    people = people_of(table, reading("grade", "sub_grade"), steps=steps)
    rows = candidates_of(people, TEN, range(150)).rows
    assert len(rows) > 130 and (rows["grade"] == rows["sub_grade"].str[0]).all()


def test_rare_categories_that_are_not_published_stop_no_blend():
    table = PEOPLE.assign(street=[f"Street {n % 60}" for n in PEOPLE.index])
    model = vs.wrap(lambda rows: LINEAR.margin(rows[AMOUNTS]), 1)
    rows = candidates_of(people_of(table, model), TEN, range(30)).rows
    assert rows[AMOUNTS].equals(candidates_of(people_of(PEOPLE), TEN, range(30)).rows)


def test_a_huge_blend_is_refused_before_any_work():
    assert vs.Profiles().blend == 10 and vs.Profiles(200).blend == 200
    with pytest.raises(vs.VsexploreError, match="1,000,000 people is too large"):
        vs.Profiles(blend=10**6)
