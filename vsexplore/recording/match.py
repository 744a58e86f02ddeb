"""How well the rows that were judged explain, for everyone and by group."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import binomtest, hypergeom

from vsexplore.certainty.bounds import RISK
from vsexplore.data.groups import memberships
from vsexplore.explain.match import Match
from vsexplore.recording.study import Study
from vsexplore.report.record import MatchGap, Shares

_DECISIONS = {"refused": False, "accepted": True}
_CLEAR_GAP = 0.1


def shares(match: Match) -> Shares:
    refused, accepted, mean = (None if np.isnan(share) else share for share in match)
    return {"refused": refused, "accepted": accepted, "mean": mean}


def match_table(study: Study) -> pd.DataFrame:
    return pd.DataFrame(_by_group(study))


def _by_group(study: Study) -> Iterator[dict[str, Any]]:
    population, judges = study.population, study.judges
    own, whole = study.matched
    for attribute, group, members in memberships(population.groups, len(population.table)):
        among = members[judges.rows]
        sides = judges.favourable[among]
        row: dict[str, Any] = {
            "attribute": attribute,
            "group": group,
            "n_refused": int((~sides).sum()),
            "n_accepted": int(sides.sum()),
            **Match.of(own[among], sides)._asdict(),
            "mean_of_candidates": Match.of(whole[among], sides).mean,
        }
        for decision, favourable in _DECISIONS.items():
            ends = _interval(own[among][sides == favourable])
            row[f"{decision}_lower"], row[f"{decision}_upper"] = ends
        yield row


def _interval(matched: np.ndarray) -> tuple[float, float]:
    """Wilson's, at 95%."""
    if len(matched) == 0:
        return np.nan, np.nan
    return tuple(binomtest(int(matched.sum()), len(matched)).proportion_ci(method="wilson"))


def clear_gaps(table: pd.DataFrame) -> list[MatchGap]:
    """The groups whose match is ten points or more below that of the others with their decision,
    the widest gap first. Fisher's exact test holds the chance of any false alarm to 5%."""
    everyone, groups = table.iloc[0], table.iloc[1:].to_dict("records")
    gaps: list[MatchGap] = []
    for decision in _DECISIONS:
        n_all, match_of_all = everyone[f"n_{decision}"], everyone[decision]
        for row in (row for row in groups if 0 < row[f"n_{decision}"] < n_all):
            n_own, match = row[f"n_{decision}"], row[decision]
            matched, all_matched = round(n_own * match), round(n_all * match_of_all)
            others = float((all_matched - matched) / (n_all - n_own))
            chance = hypergeom.cdf(matched, n_all, all_matched, n_own)
            if others - match >= _CLEAR_GAP and chance < RISK / (len(_DECISIONS) * len(groups)):
                gaps.append(
                    {
                        "attribute": row["attribute"],
                        "group": row["group"],
                        "decision": decision,
                        "match": match,
                        "others": others,
                    }
                )
    return sorted(gaps, key=lambda gap: gap["match"] - gap["others"])
