"""How well a release explains, and that against what it leaks."""

from typing import Any

import numpy as np
import pandas as pd

from vsexplore.data.groups import memberships
from vsexplore.explain.match import Match, Readers, readers
from vsexplore.release.estimates import Estimate, Release
from vsexplore.release.state import ReleaseState
from vsexplore.release.verifier import Finding, Verifier

DESIGNED, MARGIN, EVERYTHING, OTHER = "designed", "margin-distancing", "all candidates", "other"


def explaining(
    verifier: Verifier, finding: Finding
) -> tuple[dict[str, Any], dict[str, pd.DataFrame]]:
    """Entries for the summary, and tables. They are of the release that was judged, safe or not."""
    estimator, kept = verifier.estimator, finding.release.kept
    population, candidates = estimator.population, estimator.candidates
    _, judges = readers(population, candidates, estimator.runtime.seed)
    own, whole = judges.matched(kept), judges.matched(np.ones_like(kept))
    by_group = []
    for attribute, group, members in memberships(population.groups, len(population.table)):
        among = members[judges.rows]
        sides = judges.favourable[among]
        by_group.append(
            {"attribute": attribute, "group": group}
            | {"n_refused": int((~sides).sum()), "n_accepted": int(sides.sum())}
            | Match.of(own[among], sides)._asdict()
            | {"mean_of_candidates": Match.of(whole[among], sides).mean}
        )
    summary = {
        "match": _entry(Match.of(own, judges.favourable)),
        "match_of_candidates": _entry(Match.of(whole, judges.favourable)),
        "shows_both_decisions": len(set(candidates.favourable[kept])) == 2,
    }
    tables = {"match": pd.DataFrame(by_group), "frontier": _frontier(verifier, finding, judges)}
    return summary, {name: table for name, table in tables.items() if len(table)}


def _entry(match: Match) -> dict[str, float | None]:
    return {name: None if np.isnan(share) else share for name, share in match._asdict().items()}


def _frontier(verifier: Verifier, finding: Finding, judges: Readers) -> pd.DataFrame:
    levels = [*(each.release for each in finding.levels), *finding.other_levels]
    kinds = {finding.release: OTHER} | dict.fromkeys(finding.designs, DESIGNED)
    kinds |= {release: EVERYTHING if release.kept.all() else MARGIN for release in levels}
    return pd.DataFrame(
        _row(kind, release, leak, judges)
        | {"chosen": release is finding.release and finding.is_safe}
        for release, kind in kinds.items()
        if (leak := _leak_of(verifier.state(release))) is not None
    )


def _leak_of(state: ReleaseState) -> Estimate | None:
    """The highest of a verdict's figures, or else of the rough ones."""
    measured = [each for each in state.judged or state.taken if np.isfinite(each.value)]
    return max(measured, key=lambda each: each.value, default=None)


def _row(kind: str, release: Release, leak: Estimate, judges: Readers) -> dict[str, Any]:
    match = judges.match(release.kept)
    return {
        "kind": kind,
        "omitted_pct": release.omitted_pct,
        "n_released": len(release),
        "match": match.mean,
        "match_refused": match.refused,
        "match_accepted": match.accepted,
        "leak": leak.value,
        "lower": leak.lower,
        "upper": leak.upper,
        "lies": "invented" if leak.moves.invented else "table",
    }
