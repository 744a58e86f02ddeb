"""Fair access to explanations, by group (Yan & Zhang, section 6.3), and their anchors."""

import numpy as np
import pandas as pd

from vsexplore._rows import nearest_distances, rows_among
from vsexplore.applicants.liars import could_flip
from vsexplore.data.groups import memberships
from vsexplore.explain.anchors import Anchors
from vsexplore.release.estimates import Release
from vsexplore.release.estimator import LeakEstimator
from vsexplore.results.tables import beside


def access_tables(
    estimator: LeakEstimator,
    release: Release,
    positions: np.ndarray,
    anchors: bool,
    margin_width: float | None,
) -> dict[str, pd.DataFrame]:
    """`positions` are the candidates' rows in the table, or -1."""
    population, pool, shown = estimator.population, estimator.scene.pool, estimator.shown(release)
    table, found = population.table, {}
    means = {
        "distance_to_any": nearest_distances(table.points, pool.points),
        "distance_to_published": nearest_distances(table.points, pool.points[shown]),
    }
    counted = estimator.augmentation if isinstance(estimator.augmentation, Anchors) else None
    if (anchors or counted) and shown.any():
        balls = (counted or Anchors()).balls(estimator.scene, estimator.augmentation_seed)[shown]
        means["inside_an_anchor"] = balls.contain(table.points)
        reach = [balls[[i]].contain(table.points).mean() for i in range(len(balls.radii))]
        centres = population.encoding.decode(balls.centres).set_axis(pool.rows.index[shown])
        stated = population.decisions.stated(centres, pool.favourable[shown])
        described = beside(stated, {"radius": balls.radii, "share_inside": reach})
        found["anchors"] = described.iloc[np.lexsort(balls.centres.T[::-1])]

    in_reach, scale = could_flip(estimator.liars, estimator.moves), estimator.liars.scale
    if margin_width is not None:
        in_margin, margin_scale = np.abs(table.margins) < margin_width, 1.0
    elif estimator.criterion.n_examined is None:
        in_margin, margin_scale = rows_among(table.points, estimator.moves.points), 1.0
    else:  # a budget has no table pairs
        in_margin, margin_scale = in_reach, scale
    explained, withheld = positions[positions >= 0], positions[(positions >= 0) & ~release.kept]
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
