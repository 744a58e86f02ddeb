"""A lending table whose ratio follows from two other columns."""

import numpy as np
import pandas as pd
from sklearn.ensemble import GradientBoostingClassifier

import vsexplore as vs

RATIO = {"dti": "100 * debt / income"}
STEPS = {"income": 20_000, "debt": 5000}
LINEAR = vs.LinearModel({"income": -1e-5, "debt": 2e-5, "dti": -0.12}, bias=4.0)


def with_ratio(table, decimals=None):
    ratio = 100 * table["debt"] / table["income"]
    return table.assign(dti=ratio if decimals is None else ratio.round(decimals))


def loans(n=600, seed=0, decimals=None):
    rng = np.random.default_rng(seed)
    amounts = {"income": rng.lognormal(10.8, 0.4, n), "debt": rng.lognormal(9.4, 0.4, n)}
    return with_ratio(pd.DataFrame(amounts).round(2), decimals)


def every_lie(table, row, radius, decimals=None):
    """A dense disc of lies about income and debt, within the table's range."""
    angles = np.linspace(0, 2 * np.pi, 180, endpoint=False)
    circle = np.column_stack([np.cos(angles), np.sin(angles)]) * list(STEPS.values())
    shifts = np.concatenate([share * radius * circle for share in np.linspace(0.9999, 0.1, 7)])
    typed = table[list(STEPS)].to_numpy()
    lies = (typed[row] + shifts).clip(typed.min(axis=0), typed.max(axis=0))
    return with_ratio(pd.DataFrame(lies, columns=list(STEPS)), decimals)


def boosted(table):
    noise = np.random.default_rng(1).logistic(size=len(table)) / 3
    trees = GradientBoostingClassifier(n_estimators=30, max_depth=2, random_state=0)
    return vs.wrap(trees.fit(table, LINEAR.margin(table) + noise > 0), True)
