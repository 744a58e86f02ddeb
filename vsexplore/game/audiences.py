"""The parts of what is published that someone may read. Nobody has to read it all."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from vsexplore.applicants.publication import Publication
from vsexplore.core import Evidence
from vsexplore.game.crowd import Crowd
from vsexplore.game.policy import Policy

EARLIER = "the rows published earlier"
_MOST_ROWS, _MOST_COMPARISONS = 2000, 2000


class Reading(NamedTuple):
    name: str
    evidence: Evidence
    edges: np.ndarray | None = None


def readings(
    publication: Publication, kept: np.ndarray, crowd: Crowd, policy: Policy
) -> Iterator[list[Reading]]:
    """For the earlier rows, the new ones, and both: the rows alone, then without any that look
    mistyped, with their reasons, and with what the augmentation adds. A reader of one may fall back
    on those before it."""
    earlier = publication.shown(np.zeros_like(kept))
    new = publication.shown(kept, earlier=False)
    parts = {EARLIER: earlier, "the release": new}
    if earlier.any() and new.any():
        parts["the release and the earlier rows"] = earlier | new
    for name, shown in parts.items():
        if shown.any():
            written, inferred = publication.written(shown), publication.inferred(shown)
            found = [Reading(name, replace(written, comparisons=None))]
            if not (usual := crowd.could_hold(written.points)).all():
                rows = Evidence(written.points[usual], written.favourable[usual])
                found.append(Reading(f"{name}, less the rows that look mistyped", rows))
            if written.comparisons:
                found.append(Reading(f"{name}, with reasons", written))
            hurdles = publication.reasons.hurdles(shown, len(policy.names))
            if policy.names and hurdles.any():
                found.append(_of_the_score(name, written, hurdles, policy))
            if inferred.size > written.size:
                found.append(Reading(f"{name}, with what they imply", inferred))
            yield found


def _of_the_score(name: str, written: Evidence, hurdles: np.ndarray, policy: Policy) -> Reading:
    """The decisions that the reasons show the score alone to make, and the knock-outs' edges."""
    hurdles = np.where(written.favourable[:, None], 1, hurdles)
    known = hurdles[:, -1] != 0
    rows = Evidence(written.points[known], hurdles[known, -1] > 0, comparisons=written.comparisons)
    edges = policy.edges(written.points, hurdles[:, :-1])
    return Reading(f"{name}, with the knock-outs set apart", rows, edges)


def at_most(
    evidence: Evidence,
    rng: np.random.Generator,
    most_rows: int = _MOST_ROWS,
    most_comparisons: int = _MOST_COMPARISONS,
) -> Evidence:
    """Plain rows and comparisons, and a random choice of them if they are more than these."""
    rows = np.sort(rng.permutation(len(evidence.points))[:most_rows])
    compared = evidence.comparisons
    if compared and len(compared) > most_comparisons:
        compared = compared[np.sort(rng.permutation(len(compared))[:most_comparisons])]
    return Evidence(
        evidence.points[rows], evidence.favourable[rows], rows.tolist(), comparisons=compared
    )
