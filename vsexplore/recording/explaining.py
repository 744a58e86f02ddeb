"""How well a release explains, and that against what it leaks."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from vsexplore.data.groups import memberships
from vsexplore.design.search import MARGIN, OTHER, rough_leaks
from vsexplore.distancing.measuring import Measurement
from vsexplore.explain.match import Match, Readers
from vsexplore.recording.study import Study
from vsexplore.report.record import Shares

EVERYTHING = "all candidates"


def shares(match: Match) -> Shares:
    refused, accepted, mean = (None if np.isnan(share) else share for share in match)
    return {"refused": refused, "accepted": accepted, "mean": mean}


def explaining_tables(study: Study) -> dict[str, pd.DataFrame]:
    """They are of the release that was judged, safe or not."""
    measurement, judges = study.measurement, study.judges
    frontier = _by_certainty(measurement, judges) if measurement else _by_the_game(study, judges)
    tables = {"match": pd.DataFrame(_by_group(study)), "frontier": pd.DataFrame(frontier)}
    return {name: table for name, table in tables.items() if len(table)}


def _by_group(study: Study) -> Iterator[dict[str, Any]]:
    population, judges = study.population, study.judges
    own, whole = judges.matched(study.judged), judges.matched(np.ones_like(study.judged))
    for attribute, group, members in memberships(population.groups, len(population.table)):
        among = members[judges.rows]
        sides = judges.favourable[among]
        yield {
            "attribute": attribute,
            "group": group,
            "n_refused": int((~sides).sum()),
            "n_accepted": int(sides.sum()),
            **Match.of(own[among], sides)._asdict(),
            "mean_of_candidates": Match.of(whole[among], sides).mean,
        }


def _by_the_game(study: Study, judges: Readers) -> Iterator[dict[str, Any]]:
    """Releases that were judged in full have bounds. The search's others meet the quick attackers,
    and those that serve only for comparison meet all, since many rows teach the slow ones most."""
    choice, game = study.choice, study.game
    judgements = {**choice.bounded, choice.trial: choice.judgement}
    tried = choice.tried or [choice.trial]
    leaks = rough_leaks(game, tried) + rough_leaks(game, choice.compared, quick=False)
    for trial, rough in zip([*tried, *choice.compared], leaks, strict=True):
        leak = (rough, np.nan, np.nan)
        if judgement := judgements.get(trial):
            leak = (judgement.value, judgement.lower, judgement.upper)
        yield _row(trial.kind, trial.kept, trial.omitted_pct, leak, judges) | {
            "n_decisions": np.nan if trial.n_decisions is None else trial.n_decisions,
            "chosen": trial is choice.trial and study.verdict == "safe",
        }


def _by_certainty(measurement: Measurement, judges: Readers) -> Iterator[dict[str, Any]]:
    """Each release has the highest of its confirming figures, or else of its rough ones."""
    search, finding = measurement.search, measurement.finding
    kinds = {finding.release: OTHER} | {level.release: MARGIN for level in search.levels}
    for release, kind in kinds.items():
        history = search.history(release)
        if measured := [x for x in history.judged or history.estimates if np.isfinite(x.value)]:
            worst = max(measured, key=lambda each: each.value)
            yield _row(kind, release.kept, release.omitted_pct, worst.certainty, judges) | {
                "lies": "invented" if worst.moves.invented else "table",
                "chosen": release is finding.release and finding.is_safe,
            }


def _row(
    kind: str, kept: np.ndarray, omitted_pct: float, leak: Any, judges: Readers
) -> dict[str, Any]:
    match = judges.match(kept)
    return {
        "kind": EVERYTHING if kind == MARGIN and kept.all() else kind,
        "omitted_pct": omitted_pct,
        "n_released": int(kept.sum()),
        "match": match.mean,
        "match_refused": match.refused,
        "match_accepted": match.accepted,
        **dict(zip(("leak", "lower", "upper"), leak, strict=True)),
    }
