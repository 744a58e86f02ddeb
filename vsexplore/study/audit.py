"""Judging a list of rows that was picked by hand."""

import os
from collections.abc import Sequence
from typing import Any

import numpy as np

from vsexplore._checks import listing
from vsexplore._rows import nearest_distances, positions_among
from vsexplore.data.space import FeatureSpace
from vsexplore.errors import VsexploreError
from vsexplore.explain.augmentation import Augmentation
from vsexplore.models.assumed import ClassChoice
from vsexplore.models.base import Model
from vsexplore.samplers.base import Sampler
from vsexplore.study import wording
from vsexplore.study.case import Case, open_case, why_no_pairs
from vsexplore.study.gauge import Reading, Release
from vsexplore.study.inquiry import Finding, Inquiry
from vsexplore.study.options import RADII, Options
from vsexplore.study.result import Result


def audit(
    model: Model,
    X: Any,
    release: Any,
    radius: float | Sequence[float] = RADII,
    kappa: float = 0.3,
    seed: int = 0,
    *,
    sampler: Sampler | str | None = None,
    augmentation: Augmentation | str | None = None,
    space: FeatureSpace | None = None,
    metric: str = "max",
    groups: Any = None,
    published: Any = None,
    model_class: ClassChoice = None,
    check: bool | Sampler = True,
    gaming: bool = True,
    anchors: bool = False,
    margin_width: float | None = None,
    device: str = "auto",
    cache: str | os.PathLike[str] | None = None,
) -> Result:
    """Judge `release` as it will be published. The other arguments are those of `explore`.

    `release` holds the features in original units, rounded or edited as the public will see them.
    Its `decision` column, if it has one, is what applicants learn; else the model decides on the
    values shown.
    """
    options = Options(
        radius, kappa, seed, metric, sampler, augmentation, space, model_class, check, gaming,
        anchors, margin_width, device, cache,
    )  # fmt: skip
    if release is None:
        raise VsexploreError("audit needs the rows to judge. To have them chosen, use explore.")
    case = open_case(model, X, options, groups=groups, published=published, release=release)
    return audit_case(case, options)


def audit_case(case: Case, options: Options) -> Result:
    inquiry = Inquiry(case, case.proposed, options.sampler_for(case.model_class), options, None)
    everything = Release.of(np.ones(len(case.proposed), dtype=bool))
    positions = positions_among(case.proposed.points, case.table.points)
    _note_counterfactuals(case, positions < 0, options.radius[-1])
    if len(inquiry.boundary) == 0:
        finding = Finding("inconclusive", why_no_pairs(case, options.radius[-1]))
    else:
        readings = inquiry.judge.audit(everything)
        finding = Finding(*_verdict(readings, options), readings[:1], readings)
    return inquiry.result(finding, [everything], positions)


def _verdict(readings: list[Reading], options: Options) -> tuple[str, str]:
    if readings[-1].beyond(options.kappa):
        return "unsafe", wording.unsafe_release(readings[-1], options)
    doubtful = [reading for reading in readings if not reading.within(options.kappa)]
    if doubtful:
        return "inconclusive", wording.undecided(doubtful[-1], options)
    return "safe", wording.safe(readings, options, "rows")


def _note_counterfactuals(case: Case, edited: np.ndarray, radius: float) -> None:
    """An edited row is in no boundary pair, yet it may show a refused applicant where to move."""
    targets = case.proposed[edited & case.proposed.favourable]
    close = nearest_distances(targets.points, case.table.points[~case.table.favourable]) < radius
    if close.any():
        case.notes.append(
            f"The accepted rows {listing(targets.rows.index[close])} are not in the table, so no "
            f"boundary pair counts them, but each is within {radius:g} of a refused applicant, who "
            "could copy it. Add them to the table to count that in."
        )
