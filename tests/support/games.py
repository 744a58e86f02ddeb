"""A made-up lender whose true leaks are easy to work out, and the game at that lender."""

import numpy as np
import pandas as pd

import vsexplore as vs
from vsexplore._cache import Cache
from vsexplore._runtime import CPU, Runtime
from vsexplore.applicants.kinds import declared_signs
from vsexplore.applicants.publication import Publication
from vsexplore.applicants.reasons.shown import ShownReasons
from vsexplore.binding.population import bind
from vsexplore.explain.augmentation import NoAugmentation
from vsexplore.game.playing import Game, Threat
from vsexplore.samplers.choice import exact_sampler

STEPS = {"income": 12_000, "debt": 4_000, "score": 50}
SLOPES = np.array([1, -0.7, 0.5])  # by step
MEANS = np.array([50_000, 15_000, 650])
WEIGHTS = SLOPES / list(STEPS.values())
# It refuses 30% of applicants.
MODEL = vs.LinearModel(
    dict(zip(STEPS, WEIGHTS, strict=True)), 0.5244 * np.linalg.norm(SLOPES) - WEIGHTS @ MEANS
)
SPACE = vs.FeatureSpace(steps=STEPS, limits=dict.fromkeys(STEPS, (None, None)))
SIGNS = vs.Applicants(signs={"income": "up", "debt": "down"})


def applicants(n=1500, seed=0):
    values = np.random.default_rng(seed).normal(MEANS, list(STEPS.values()), (n, 3))
    return pd.DataFrame(values, columns=list(STEPS))


def with_refused(n_refused, seed):
    """Applicants as they come, until so many have been refused."""
    table = applicants(4 * n_refused + 200, seed)
    return table[: np.flatnonzero(MODEL.margin(table) < 0)[n_refused - 1] + 1]


def true_ceiling(table, radius):
    """Per 1,000 refused. The best lie raises the margin by the radius times the slopes' length."""
    margins = MODEL.margin(table)
    return 1000 * np.mean(margins[margins < 0] > -radius * np.linalg.norm(SLOPES))


def judged(rows, table=None, model=MODEL, radius=0.3, **options):
    """An audit by the game alone."""
    options = {"budget": 20, "space": SPACE, "allow_real_rows": True, "gaming": False} | options
    return vs.audit(model, applicants() if table is None else table, rows, radius, **options)


def game_of(rows, table, model=MODEL, space=SPACE, radius=0.3, known=None, model_class=None):
    population = bind(model, table, space, model_class, release=rows)
    runtime, reasons = Runtime(0, CPU, Cache(None)), ShownReasons(None, None, ())
    publication = Publication(population, population.proposed, reasons, NoAugmentation(), runtime)
    signs = declared_signs(known or vs.Applicants(), population)
    return Game.of(
        publication, Threat(radius, 0.3, 20, signs, None, exact_sampler(population.model_class))
    )
