"""The game's figures for the summary, and its tables. Counts are per 1,000 refused."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from vsexplore.data.groups import memberships
from vsexplore.game.bound import Choice
from vsexplore.game.outcome import Outcome
from vsexplore.recording.study import Study
from vsexplore.report.record import Leak, Play, Tempted

NO_RELEASE, THIS_RELEASE = "no release", "this release"


def leak(study: Study) -> Leak | None:
    if len(study.game.players) == 0:
        return None
    found = study.choice.judgement
    is_within = bool(found.is_safe)
    return {"value": found.value, "lower": found.lower, "upper": found.upper, "within": is_within}


def tempted(study: Study) -> Tempted | None:
    if len(study.game.players) == 0:
        return None
    judgement, outcome = study.choice.judgement, study.choice.judgement.outcome
    earlier = outcome.added_earlier if outcome else None
    return {
        "added": judgement.value,
        "lower": judgement.lower,
        "upper": judgement.upper,
        "without": outcome.without if outcome else None,
        "ceiling": 1000 * float(study.in_reach.mean()),
        "earlier": earlier,
        "new": None if earlier is None else judgement.value - earlier,
    }


def who_gains_most(study: Study) -> Play | None:
    outcome = study.choice.judgement.outcome
    return _side_by_side(outcome, *outcome.worst) if outcome and outcome.added else None


def game_tables(study: Study, *, gaming: bool) -> dict[str, pd.DataFrame]:
    if (outcome := study.choice.judgement.outcome) is None:
        return {}
    pairs = zip(outcome.with_release(), outcome.contest.choices(), strict=True)
    tables = {"attackers": pd.DataFrame(_side_by_side(outcome, *pair) for pair in pairs)}
    if gaming:
        tables["disclosures"] = pd.DataFrame(_ladder(study, outcome))
        tables["gaming"] = pd.DataFrame(_by_group(study, outcome))
    return tables


def _side_by_side(outcome: Outcome, with_it: Choice, without: Choice) -> Play:
    def name(choice: Choice) -> str:
        return "stay honest" if choice.way is None else outcome.contest.played[choice.way].name

    return {
        "kind": with_it.kind,
        "kappa": with_it.kappa,
        "read": "nothing" if with_it.way is None else outcome.read[with_it.way],
        "way": name(with_it),
        "tries": with_it.tries,
        "wins": with_it.wins,
        "way_without": name(without),
        "tries_without": without.tries,
        "wins_without": without.wins,
        "added": with_it.wins - without.wins,
    }


def _at_kappa(choices: list[Choice]) -> list[Choice]:
    return [choice for choice in choices if choice.kappa == choices[0].kappa]


def _ladder(study: Study, outcome: Outcome) -> Iterator[dict[str, Any]]:
    threat, n_judged = study.game.threat, int(study.judged.sum())
    known = "their notice" if threat.notice else "common sense" if threat.signs else "nothing"
    rungs = [(known, 0, outcome.contest.choices())]
    if earlier := outcome.earlier_audiences:
        rungs.append(("the rows published earlier", 0, outcome.with_release(earlier)))
    rungs.append((THIS_RELEASE, n_judged, outcome.with_release()))
    if not study.judged.all():
        whole = study.game.play(np.ones_like(study.judged))
        rungs.append(("all the candidates", len(study.judged), whole.with_release()))
    for name, n_released, choices in rungs:
        for choice in _at_kappa(choices):
            who = {"disclosure": name, "applicants": choice.kind, "n_released": n_released}
            with_it, without = _gaining_most(outcome, choices, choice.kind)
            added = max(with_it.wins - without.wins, 0)
            yield who | {"tries": choice.tries, "wins": choice.wins, "added": added}


def _gaining_most(outcome: Outcome, choices: list[Choice], kind: str) -> tuple[Choice, Choice]:
    """This kind's choice, and that with no release, at the caution at which they gain most."""
    pairs = zip(choices, outcome.contest.choices(), strict=True)
    return max((x for x in pairs if x[0].kind == kind), key=lambda x: x[0].wins - x[1].wins)


def _by_group(study: Study, outcome: Outcome) -> Iterator[dict[str, Any]]:
    """These are counts of the players themselves."""
    contest, population = outcome.contest, study.population
    sides = {NO_RELEASE: contest.choices(), THIS_RELEASE: outcome.with_release()}

    def winners(choice: Choice) -> np.ndarray:
        return contest.tried(choice) * (choice.way is not None and contest.played[choice.way].won)

    for release, choices in sides.items():
        for choice in _at_kappa(choices):
            tried, won = contest.tried(choice), winners(choice)
            added = np.subtract(*map(winners, _gaining_most(outcome, choices, choice.kind)))
            for attribute, group, members in memberships(population.groups, len(population.table)):
                among = members[study.game.players]
                yield {
                    "release": release,
                    "applicant": choice.kind,
                    "attribute": attribute,
                    "group": group,
                    "simulated": int(among.sum()),
                    "could_flip": int(study.in_reach[among].sum()),
                    "tried": round(tried[among].sum()),
                    "flipped": round(won[among].sum()),
                    "added": round(added[among].sum()),
                }
