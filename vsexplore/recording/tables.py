"""A result's tidy tables."""

from collections.abc import Callable, Sequence
from dataclasses import asdict
from typing import Any

import numpy as np
import pandas as pd

from vsexplore.applicants.publication import Publication
from vsexplore.binding.population import Population
from vsexplore.certainty.metrics import METRICS
from vsexplore.certainty.search import difference_table
from vsexplore.core import Examples, Traits
from vsexplore.distancing.estimates import Estimate
from vsexplore.distancing.strategy import Search
from vsexplore.errors import VsexploreError, cause_of
from vsexplore.privacy.coarsening import rounded_lies
from vsexplore.privacy.people import People
from vsexplore.recording.sentences import changes, lie_sentence
from vsexplore.report.certainty_record import Certainty

CURVE_COLUMNS = [
    "omitted_pct",
    "radius",
    "metric",
    "value",
    "lower",
    "upper",
    "n_released",
    "n_pairs",
]


Metric = Callable[[np.ndarray], Any]


def curve(estimates: Sequence[Estimate], own: Metric | None = None) -> pd.DataFrame:
    rows = [
        (each.release.omitted_pct, radius, metric, *figures, len(each.release), n_pairs)
        for each in estimates
        for i, (radius, n_pairs) in enumerate(zip(each.moves.radii, each.moves.counts, strict=True))
        for metric, figures in [*zip(METRICS, each.table[i], strict=True), *_own(own, each, i)]
    ]
    return pd.DataFrame(rows, columns=CURVE_COLUMNS)


def _own(metric: Metric | None, estimate: Estimate, radius: int) -> list[tuple[str, Any]]:
    """The name and the figures of the user's own metric, if there is one. It has no bounds."""
    if metric is None:
        return []
    name = getattr(metric, "__name__", "")
    name = name if name.isidentifier() and name not in METRICS else "own"
    certainties = estimate.values.repeat(estimate.tally[radius])
    try:
        value = float(metric(certainties)) if len(certainties) else np.nan
    except Exception as error:  # a user's function may raise anything
        raise VsexploreError(
            f"metric must turn an array of certainties into one number. {cause_of(error)}."
        ) from error
    return [(name, (value, np.nan, np.nan))]


def estimate_row(estimate: Estimate) -> Certainty:
    """An estimate's certainty, at the verdict's radius and metric."""
    value, lower, upper = (None if np.isnan(x) else x for x in estimate.certainty.tolist())
    return {
        "sampler": Traits.of(estimate.sample.sampler).name,
        "omitted_pct": estimate.release.omitted_pct,
        "n_released": len(estimate.release),
        "value": value,
        "lower": lower,
        "upper": upper,
    }


def estimate_tables(
    search: Search, estimates: Sequence[Estimate], own: Metric | None
) -> dict[str, pd.DataFrame]:
    """All else that the search and the curve's estimates say. Empty tables are left out."""
    radii = estimates[0].moves.radii
    estimates = [estimate for estimate in estimates if len(estimate.moves)]
    levels = estimates if search.levels else []
    taken = [*levels, *search.trials]
    latest = {each.release: each for each in search.trials if each.moves.invented}
    lies = sorted(latest.values(), key=lambda each: each.release.omitted_pct)
    diagnostics = [
        {"role": estimate.role, **estimate_row(estimate), "alpha": estimate.release.alpha}
        | asdict(estimate.diagnostics)
        for estimate in taken
    ]
    agreement = [
        (estimate.release.omitted_pct, radius, *estimate.agreement[i])
        for estimate in estimates
        for i, radius in enumerate(radii)
    ]
    repeats = [
        (estimate.release.omitted_pct, radii[i], METRICS[j], repeat, value)
        for estimate in estimates
        for (repeat, i, j), value in np.ndenumerate(estimate.by_repeat)
        if len(estimate.by_repeat) > 1
    ]
    optional = dict.fromkeys(["value", "lower", "upper", "alpha", "rhat"] if taken else [], float)
    found = {
        "baseline": curve(search.baseline if levels else [], own),
        "lies": curve(lies, own),
        "diagnostics": pd.DataFrame(diagnostics).astype(optional),
        "agreement": pd.DataFrame(agreement, columns=[*CURVE_COLUMNS[:2], "within", "with_model"]),
        "repeats": pd.DataFrame(repeats, columns=[*CURVE_COLUMNS[:3], "repeat", "value"]),
        "search": _differences(radii, levels if search.is_scan else []),
    }
    return {name: table for name, table in found.items() if len(table)}


def _differences(radii: Sequence[float], estimates: Sequence[Estimate]) -> pd.DataFrame:
    levels = [estimate.release.omitted_pct for estimate in estimates]
    parts = {}
    for j, metric in enumerate(METRICS):
        for i, radius in enumerate(radii):
            values = np.array([estimate.table[i, j, 0] for estimate in estimates])
            if np.isfinite(values).sum() > 1:
                parts[metric, radius] = difference_table(levels, values)
    stacked = pd.concat(parts, names=["metric", "radius", None]) if parts else None
    return pd.DataFrame() if stacked is None else stacked.reset_index([0, 1]).reset_index(drop=True)


def published(publication: Publication, kept: np.ndarray) -> pd.DataFrame:
    """Sorted by value, since the table's own order may give away the scores."""
    examples, reasons = publication.candidates[kept], publication.reasons.candidates
    rows = publication.population.as_published(examples.rows, examples.favourable)
    rows = rows if reasons is None else rows.assign(**reasons[kept].columns())
    return rows.iloc[np.lexsort((*examples.points.T[::-1], ~examples.favourable))]


def withheld(population: Population, rest: Examples, reason: str) -> pd.DataFrame:
    """Nearest the boundary first."""
    rest = rest[np.argsort(np.abs(rest.margins), kind="stable")]
    margins = np.where(np.isfinite(rest.margins), rest.margins, np.nan)
    stated = population.as_published(rest.rows, rest.favourable)
    return beside(stated, {"margin": margins, "reason": np.full(len(rest), reason)})


def beside(rows: pd.DataFrame, columns: dict[str, Any]) -> pd.DataFrame:
    """Adds our columns without ever replacing one of the user's."""
    rows = rows.copy()
    for name, values in columns.items():
        while name in rows.columns:
            name = f"vsexplore_{name}"
        rows[name] = values
    return rows


def riskiest_pairs(people: People, estimate: Estimate) -> pd.DataFrame:
    moves, table = estimate.moves, people.population.table
    refused, accepted = (
        table[moves.rows[side[estimate.worst]]] for side in (moves.refused, moves.accepted)
    )
    labels = {
        "refused_row": [str(name) for name in refused.rows.index],
        "accepted_row": [str(name) for name in accepted.rows.index],
    }
    return _riskiest(labels, estimate, people, refused.rows, accepted.rows)


def riskiest_lies(people: People, estimate: Estimate) -> pd.DataFrame:
    assert estimate.best is not None and estimate.moves.values is not None
    liars, moves, values = estimate.best.liars, estimate.moves, estimate.moves.values
    encoding = liars.rules.encoding
    who, ends = moves.refused[estimate.worst], moves.accepted[estimate.worst]
    rows = (encoding.rows(values[side]) for side in (who, ends))
    table = _riskiest({"refused_row": list(liars.labels[who])}, estimate, people, *rows)
    table["in_table"] = np.isin(who, liars.of_row)  # or else it is an example that nobody equals
    return table.drop_duplicates(ignore_index=True)


def _riskiest(
    labels: dict[str, list[str]],
    estimate: Estimate,
    people: People,
    before: pd.DataFrame,
    after: pd.DataFrame,
) -> pd.DataFrame:
    start, end = estimate.moves.ends(estimate.worst).swapaxes(0, 1)
    encoding = people.population.encoding
    found, rounded = changes(encoding, before, after), rounded_lies(people, before, after)
    return pd.DataFrame(
        {
            **labels,
            "distance": np.linalg.norm(start - end, axis=1),
            **dict(zip(("value", "lower", "upper"), estimate.worst_table.T, strict=True)),
            "change": ["; ".join("{}: {} to {}".format(*part) for part in each) for each in found],
            **dict(zip(("chance_before", "chance_after"), estimate.worst_rho.T, strict=True)),
            "sentence": list(map(lie_sentence, changes(encoding, *rounded))),
        }
    )
