"""A lending table in which every row is recognisable, and quick ways to examine lists of it."""

import numpy as np
import pandas as pd

import vsexplore as vs
from vsexplore.binding.population import bind
from vsexplore.explain.candidates import Candidates
from vsexplore.explain.pool import Pool
from vsexplore.explain.profiles import as_profiles
from vsexplore.privacy.exposure import Examiner
from vsexplore.privacy.people import People

AMOUNTS = ["income", "debt", "score"]
LINEAR = vs.LinearModel({"income": 1 / 12_000, "debt": -0.7 / 4000, "score": 0.01}, -7.3)
# No leak can exceed this budget, so privacy alone decides the verdict.
ANY_LEAK = {"budget": 1000, "radius": 0.05, "gaming": False, "model_class": "linear"}


def borrowers(n=1500, seed=0):
    rng = np.random.default_rng(seed)
    return pd.DataFrame(
        {
            "income": rng.normal(50_000, 12_000, n).round(-1),
            "debt": rng.normal(15_000, 4000, n).round(-1),
            "score": rng.normal(650, 50, n).round(),
        }
    )


def reading(*categories):
    """The linear model, which also reads these columns of categories."""

    def margin(rows):
        letters = (rows[name].map(lambda x: sum(map(ord, x)) % 7 - 3) for name in categories)
        return LINEAR.margin(rows[AMOUNTS]) + 0.1 * sum(x.astype(float) for x in letters)

    return vs.wrap(margin, favourable=1, output="logit")


def people_of(table, model=LINEAR, **space):
    return People(bind(model, table, vs.FeatureSpace(**space), "linear"))


def findings(table, rows, model=LINEAR, **space):
    return Examiner(people_of(table, model, **space)).findings(rows).tolist()


def candidates_of(people, profiles, positions=None, seed=0):
    """The profiles of these rows, or else of the pool from which a release is designed."""
    table = people.population.table
    if positions is None:
        positions = Pool().select(table.points, seed, favourable=table.favourable)
    positions = np.array(positions)
    return as_profiles(Candidates(table[positions], positions), Examiner(people), profiles).examples


def explore(model, table, k=40, **options):
    quick = ANY_LEAK | {"explainer": vs.KMedoids(k), "levels": [0], "baseline": False}
    return vs.explore(model, table, **quick | options)
