"""The summary's entries that let the pages speak plainly."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from vsexplore._rows import positions_among
from vsexplore.adapters.base import margins_from
from vsexplore.binding.population import Population
from vsexplore.core import Examples
from vsexplore.data.encoding import Encoding, Numeric
from vsexplore.release.estimator import LeakEstimator
from vsexplore.release.grounds import Grounds
from vsexplore.results.tables import figure_row

_SPREAD_DIGITS = 3


def about_the_verdict(grounds: Grounds) -> dict[str, Any]:
    population = grounds.estimator.population
    return {
        "n_judged": len(grounds.finding.release),
        "leak": grounds.deciding and figure_row(grounds.deciding),
        "leak_without": grounds.without and figure_row(grounds.without),
        "obstacle": grounds.obstacle,
        "doubts": list(population.doubts),
        "n_misstated": {
            "release": _n_misstated(population.proposed, population),
            "published": _n_misstated(population.published, population),
        },
    }


def about_the_data(estimator: LeakEstimator) -> dict[str, Any]:
    encoding = estimator.population.encoding
    codes = {
        str(feature.name): [[*each] for each in special.items()]
        for feature in encoding.visible.features
        if (special := getattr(feature, "special", None))
    }
    return {
        "reach": _reach(estimator),
        "labels": {str(name): encoding.label(name) for name in encoding.labels},
        "codes": codes,
        "spreads": _spreads(encoding),
        "decisions": list(estimator.population.decisions.words),
    }


def within_reach(ladder: pd.DataFrame, data: Mapping[str, Any]) -> pd.DataFrame:
    """The ladder, without successes that cannot be known. By chance, a count that is scaled up
    from a sample can also exceed the applicants who are in reach."""
    if data["reach"] == "unknown":
        return ladder.assign(succeed=np.nan, best_tenth_succeed=np.nan)
    most = data["n_could_flip"] if data["reach"] == "exact" else None
    return ladder.assign(**ladder[["tempted", "succeed"]].clip(upper=most))


def _reach(estimator: LeakEstimator) -> str:
    """How far the count of applicants in reach can be trusted. Unless the model is linear in what
    they type, a search can miss someone's only working lie."""
    population = estimator.population
    if not estimator.is_reach_known:
        return "unknown"
    if estimator.liars.invent and (population.encoding.formulas or not population.is_linear):
        return "at least"
    return "exact"


def _spreads(encoding: Encoding) -> dict[str, float | None]:
    """Of the columns that count in the match's distance. Categories have none."""
    return {
        str(each.name): float(f"{each.unit:.{_SPREAD_DIGITS}g}")
        if isinstance(each, Numeric)
        else None
        for each in encoding.features
        if each.width and each.name not in encoding.formulas
    }


def _n_misstated(listed: Examples, population: Population) -> int:
    """How many state a decision that the model does not make. Exported scores know only the
    table's rows."""
    if population.can_be_asked and len(listed):
        made = margins_from(population.model, listed.rows) >= 0
    else:
        rows = positions_among(listed.points, population.table.points)
        made = np.where(rows < 0, listed.favourable, population.table.favourable[rows])
    return int((made != listed.favourable).sum())
