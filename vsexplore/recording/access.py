"""Fair access to explanations, by group (Yan & Zhang, section 6.3), and their anchors."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from vsexplore._rows import nearest_distances, nearest_rows, rows_among
from vsexplore.data.groups import memberships
from vsexplore.explain.anchors import Anchors
from vsexplore.recording.study import Study
from vsexplore.recording.tables import beside

_MOST_AVERAGED = 200_000


def access_tables(
    study: Study, anchors: bool, margin_width: float | None
) -> dict[str, pd.DataFrame]:
    publication, population = study.publication, study.population
    table, pool, shown = population.table, publication.scene.pool, publication.shown(study.chosen)
    is_averaged = np.zeros(len(table), dtype=bool)
    for _, _, members in memberships(population.groups, len(table)):
        is_averaged[_averaged(members)] = True
    averaged = table.points[is_averaged]

    def distances_to(rows: np.ndarray) -> np.ndarray:
        each = np.full(len(table), np.nan)
        each[is_averaged] = nearest_distances(averaged, rows)
        return each

    to_judged = distances_to(pool.points[publication.shown(study.judged)])
    distances = {
        "distance_to_any": distances_to(pool.points),
        "distance_to_published": to_judged if study.was_found else distances_to(pool.points[shown]),
        "distance_to_judged": to_judged,
    }
    found, shares = {}, {}
    counted = publication.augmentation if isinstance(publication.augmentation, Anchors) else None
    if (anchors or counted) and shown.any():
        balls = (counted or Anchors()).balls(publication.scene, publication.augmentation_seed)
        balls = balls[shown]
        shares["inside_an_anchor"] = balls.contain(table.points)
        reach = [balls[[i]].contain(table.points).mean() for i in range(len(balls.radii))]
        centres = population.encoding.decode(balls.centres).set_axis(pool.rows.index[shown])
        stated = population.as_published(centres, pool.favourable[shown])
        described = beside(stated, {"radius": balls.radii, "share_inside": reach})
        found["anchors"] = described.iloc[np.lexsort(balls.centres.T[::-1])]
    return found | {"groups": pd.DataFrame(_by_group(study, distances, shares, margin_width))}


def _by_group(
    study: Study,
    distances: dict[str, np.ndarray],
    shares: dict[str, np.ndarray],
    margin_width: float | None,
) -> Iterator[dict[str, Any]]:
    """`shares` hold a figure for each applicant, and `distances` for each who is averaged."""
    table, owners, in_reach = study.population.table, _owners(study), _in_reach(study)
    if margin_width is not None:
        in_margin = np.abs(table.margins) < margin_width
    elif study.measurement:
        in_margin = rows_among(table.points, study.measurement.pairs.points)
    else:
        in_margin = in_reach
    for attribute, group, members in memberships(study.population.groups, len(table)):
        n_in_margin, n_in_reach = in_margin[members].sum(), in_reach[members].sum()
        averaged = _averaged(members)
        yield {
            "attribute": attribute,
            "group": group,
            "people": int(members.sum()),
            "share_of_people": members.mean(),
            "in_margin": _whole(n_in_margin),
            "share_of_margin": n_in_margin / in_margin.sum() if in_margin.sum() > 0 else np.nan,
            "explanations": int(members[owners].sum()),
            "judged": int(members[owners[study.judged]].sum()),
            "withheld": int(members[owners[~study.chosen]].sum()),
            **{name: values[averaged].mean() for name, values in distances.items()},
            **{name: values[members].mean() for name, values in shares.items()},
            "in_reach": _whole(n_in_reach),
        }


def _averaged(members: np.ndarray) -> np.ndarray:
    """The rows whose distances a group averages: all, or a fixed random choice of many."""
    rows = np.flatnonzero(members)
    if len(rows) <= _MOST_AVERAGED:
        return rows
    return np.random.default_rng(0).choice(rows, _MOST_AVERAGED, replace=False)


def _whole(count: float) -> float:
    return count if np.isnan(count) else round(count)


def _owners(study: Study) -> np.ndarray:
    """For each candidate, the applicant whose group it counts for: the one whom it was made from,
    or else the nearest."""
    owners, table = study.candidates.positions.copy(), study.population.table
    if (is_nobodys := owners < 0).any():
        likeness, points = study.population.encoding.likeness, study.candidates.examples.points
        owners[is_nobodys] = nearest_rows(points[is_nobodys] * likeness, table.points * likeness)
    return owners


def _in_reach(study: Study) -> np.ndarray:
    """For each applicant who played and is in reach, how many of the refused they stand for. It is
    NaN for all if no model can say which lies work."""
    table, players = study.population.table, study.game.players
    counts = np.zeros(len(table))
    if len(players) == 0:
        return counts
    if not study.game.can_be_played:
        return np.full(len(table), np.nan)
    counts[players[study.in_reach]] = (~table.favourable).sum() / len(players)
    return counts
