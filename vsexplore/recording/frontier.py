"""How well each release that was tried explains, against what it leaks."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from vsexplore.design.search import MARGIN, OTHER, Trial, rough_leaks
from vsexplore.distancing.measuring import Measurement
from vsexplore.explain.match import Readers
from vsexplore.recording.study import Study

EVERYTHING = "all candidates"


def frontier(study: Study) -> pd.DataFrame:
    measurement, judges = study.measurement, study.judges
    rows = _by_certainty(measurement, judges) if measurement else _by_the_game(study, judges)
    return pd.DataFrame(rows)


def _by_the_game(study: Study, judges: Readers) -> Iterator[dict[str, Any]]:
    """Releases that were judged in full have bounds. Those that only the slow attackers ruled out,
    and those that serve for comparison, meet all the attackers; the others meet the quick ones."""
    choice, game, budget = study.choice, study.game, study.game.threat.budget
    judgements = {**choice.bounded, choice.trial: choice.judgement}
    tried = list(choice.tried or [choice.trial])
    visited = tried[: tried.index(choice.trial)] if choice.judgement.is_safe else tried
    leaks = dict(zip(tried, rough_leaks(game, tried), strict=True))
    in_full = [*(trial for trial in visited if leaks[trial] <= budget), *choice.compared]
    leaks.update(zip(in_full, rough_leaks(game, in_full, quick=False), strict=True))

    def fate(trial: Trial) -> str:
        if trial is choice.trial:
            return "judged"
        if trial in choice.compared:
            return "compared"
        if trial in judgements and not judgements[trial].is_safe:
            return "leak too high" if judgements[trial].value > budget else "bound too high"
        return "leak too high" if leaks[trial] > budget else "ranked lower"

    for trial, rough in leaks.items():
        leak = (rough, np.nan, np.nan)
        if judgement := judgements.get(trial):
            leak = (judgement.value, judgement.lower, judgement.upper)
        yield _row(trial.kind, trial.kept, trial.omitted_pct, leak, judges) | {
            "n_decisions": np.nan if trial.n_decisions is None else trial.n_decisions,
            "chosen": trial is choice.trial and study.verdict == "safe",
            "fate": fate(trial),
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
