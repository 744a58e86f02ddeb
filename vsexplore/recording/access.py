"""Fair access to explanations, by group (Yan & Zhang, section 6.3), and their anchors."""

import numpy as np
import pandas as pd

from vsexplore._rows import nearest_distances, rows_among
from vsexplore.data.groups import memberships
from vsexplore.explain.anchors import Anchors
from vsexplore.recording.study import Study
from vsexplore.recording.tables import beside


def access_tables(
    study: Study, anchors: bool, margin_width: float | None
) -> dict[str, pd.DataFrame]:
    publication, positions = study.publication, study.candidates.positions
    population, pool, shown = (
        study.population,
        publication.scene.pool,
        publication.shown(study.chosen),
    )
    table, found = population.table, {}
    means = {
        "distance_to_any": nearest_distances(table.points, pool.points),
        "distance_to_published": nearest_distances(table.points, pool.points[shown]),
    }
    counted = publication.augmentation if isinstance(publication.augmentation, Anchors) else None
    if (anchors or counted) and shown.any():
        balls = (counted or Anchors()).balls(publication.scene, publication.augmentation_seed)[
            shown
        ]
        means["inside_an_anchor"] = balls.contain(table.points)
        reach = [balls[[i]].contain(table.points).mean() for i in range(len(balls.radii))]
        centres = population.encoding.decode(balls.centres).set_axis(pool.rows.index[shown])
        stated = population.as_published(centres, pool.favourable[shown])
        described = beside(stated, {"radius": balls.radii, "share_inside": reach})
        found["anchors"] = described.iloc[np.lexsort(balls.centres.T[::-1])]

    if study.measurement:
        in_reach, scale = study.measurement.in_reach, 1.0
        in_margin = rows_among(table.points, study.measurement.pairs.points)
    else:
        players = study.game.players
        in_margin = in_reach = np.isin(np.arange(len(table)), players[study.in_reach])
        scale = (~table.favourable).sum() / max(len(players), 1)
    margin_scale = scale
    if margin_width is not None:
        in_margin, margin_scale = np.abs(table.margins) < margin_width, 1.0
    explained, withheld = positions[positions >= 0], positions[(positions >= 0) & ~study.chosen]
    rows = [
        {
            "attribute": attribute,
            "group": group,
            "people": int(members.sum()),
            "share_of_people": members.mean(),
            "in_margin": round(margin_scale * in_margin[members].sum()),
            "share_of_margin": members[in_margin].mean() if in_margin.any() else np.nan,
            "explanations": int(members[explained].sum()),
            "withheld": int(members[withheld].sum()),
            **{name: values[members].mean() for name, values in means.items()},
            "in_reach": round(scale * in_reach[members].sum()),
        }
        for attribute, group, members in memberships(population.groups, len(in_margin))
    ]
    return found | {"groups": pd.DataFrame(rows)}
