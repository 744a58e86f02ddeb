"""Designed releases of real lending tables."""

import numpy as np
import pytest
from borrowers import candidates_of
from lenders import lender

import vsexplore as vs
from vsexplore.binding.population import bind
from vsexplore.design.designer import Designer
from vsexplore.explain.match import readers
from vsexplore.privacy.exposure import Examiner
from vsexplore.privacy.people import People

pytestmark = [pytest.mark.slow, pytest.mark.parametrize("name", ["hmeq", "heloc"])]
NEAR, UNCOMMON = 0.01, 0.05  # of a column's spread, and of the applicants


def designed(people, candidates, seed):
    designer = Designer(readers(people.population, candidates, seed)[0], max_shown=30)
    allowed = np.ones(len(candidates), dtype=bool)
    return candidates.rows[designer.design(allowed, np.random.default_rng(seed))]


def gaps(column, shown):
    """(applicants, examples): in spreads, up to one. Categories and gaps are equal or not."""
    both_missing = column.isna().to_numpy()[:, None] & shown.isna().to_numpy()
    if column.dtype.kind not in "if":
        own, other = (x.to_numpy(object, na_value=None) for x in (column, shown))
        return 1.0 * (own[:, None] != other)
    apart = abs(column.to_numpy(float)[:, None] - shown.to_numpy(float)) / column.std()
    return np.fmin(apart, 1) * ~both_missing


def guessed_right(table, release):
    """For each applicant, how often a column is guessed from the example nearest on all the others.
    A common value earns nothing, as it could be guessed without any release."""
    apart = np.array([gaps(table[name], release[name]) for name in table])
    nearest = (np.square(apart).sum(axis=0) - np.square(apart)).argmin(axis=2)
    errors = np.take_along_axis(apart, nearest[..., None], axis=2)[..., 0]
    shares = np.array([x.map(x.value_counts(normalize=True)) for _, x in table.items()], float)
    return ((errors <= NEAR) & (shares < UNCOMMON)).sum(axis=0) / (shares < UNCOMMON).sum(0).mean()


def guessed_for_the_nearest(table, release):
    """For each example, the mean error when each of its columns is taken for that of the applicant
    who is nearest to it on all the others. A blend gives most away about those."""
    apart = np.array([gaps(table[name], release[name]) for name in table])
    nearest = (np.square(apart).sum(axis=0) - np.square(apart)).argmin(axis=1)
    return np.take_along_axis(apart, nearest[:, None], axis=1)[:, 0].mean(axis=0)


@pytest.mark.parametrize(
    ("profiles", "leaks"), [(vs.Profiles(), False), (None, True)], ids=["blends", "real"]
)
def test_only_real_prototypes_help_to_guess_a_column_of_those_in_the_table(
    shared, name, profiles, leaks
):
    model, table, space = lender(name, shared)
    inside, outside, errors = [], [], []
    for seed in range(3):
        is_in = np.random.default_rng(seed).permutation(len(table)) < len(table) // 2
        people = People(bind(model, table[is_in], space))
        release = designed(people, candidates_of(people, profiles, seed=seed), seed)
        right = guessed_right(table, release)
        inside.extend(right[is_in])
        outside.extend(right[~is_in])
        errors.append([guessed_for_the_nearest(table[x], release).mean() for x in (is_in, ~is_in)])
    error = np.sqrt(np.var(inside) / len(inside) + np.var(outside) / len(outside))
    z = (np.mean(inside) - np.mean(outside)) / error
    print(f"{name}: {np.mean(inside):.2%} in the table, {np.mean(outside):.2%} held out, z {z:.1f}")
    error_inside, error_outside = np.mean(errors, axis=0)
    print(f"nearest: off by {error_inside:.2f} in the table, and by {error_outside:.2f} held out")
    assert (z > 3) == leaks and (error_inside < 0.7 * error_outside) == leaks


def test_no_design_of_twenty_is_refused_for_privacy(shared, name):
    people = People(bind(*lender(name, shared)))
    for seed in range(20):
        if seed % 5 == 0:  # Making the candidates takes most of the time.
            candidates = candidates_of(people, vs.Profiles(), seed=seed)
        release = designed(people, candidates, seed)
        assert len(release) >= 6 and set(Examiner(people).findings(release)) == {""}
