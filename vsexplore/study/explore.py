"""Choosing the largest release that is safe to publish."""

import inspect
import os
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np

from vsexplore._cache import Arrays
from vsexplore._rows import distinct_rows, rows_among
from vsexplore._runtime import child_seed
from vsexplore.data.space import FeatureSpace
from vsexplore.errors import VsexploreError, VsexploreWarning
from vsexplore.explain.augmentation import Augmentation
from vsexplore.explain.base import Explainer
from vsexplore.models.assumed import ClassChoice
from vsexplore.models.base import Model
from vsexplore.samplers.base import Sampler
from vsexplore.study import wording
from vsexplore.study.case import Case, open_case, why_no_pairs
from vsexplore.study.gauge import Reading, Release
from vsexplore.study.inquiry import Finding, Inquiry
from vsexplore.study.options import LEVELS, RADII, Options, Plan, check_compatible
from vsexplore.study.progress import stage
from vsexplore.study.result import Result
from vsexplore.study.sweep import Sweep, level_releases
from vsexplore.study.targeted import widen


def explore(
    model: Model,
    X: Any,
    radius: float | Sequence[float] = RADII,
    kappa: float = 0.3,
    seed: int = 0,
    *,
    explainer: Explainer | str | None = None,
    sampler: Sampler | str | None = None,
    augmentation: Augmentation | str | None = None,
    space: FeatureSpace | None = None,
    metric: str = "max",
    groups: Any = None,
    strategy: str = "margin",
    published: Any = None,
    model_class: ClassChoice = None,
    check: bool | Sampler = True,
    levels: Sequence[float] = LEVELS,
    alpha: float | Sequence[float] | None = None,
    search: str = "scan",
    repeats: int = 1,
    baseline: bool = True,
    gaming: bool = True,
    anchors: bool = False,
    margin_width: float | None = None,
    device: str = "auto",
    cache: str | os.PathLike[str] | None = None,
) -> Result:
    """Pick example decisions from `X`, and find the most that can be published safely.

    Args:
        model: from `wrap`, or a `LinearModel` or `Scores`.
        X: the applicants, in original units.
        radius: how far an applicant can misreport. With several, the verdict is for the largest.
        kappa: the gain in their chance of acceptance above which an applicant misreports.
        explainer: picks the examples; by default, 300 k-medoids.
        sampler: draws models from the version space; by default, one that suits the model.
        augmentation: what applicants infer beyond the published rows.
        space: how distance is measured.
        metric: `"max"`, `"top5"` or `"mean"` of the boundary pairs' certainty.
        groups: column names, or a label for each row, to report effects by.
        strategy: `"margin"` withholds by percentile; `"targeted"` then adds rows back.
        published: rows that were published earlier and cannot be withdrawn.
        model_class: what applicants assume, in place of the model's own kind: `"linear"`,
            `"homogeneous"`, `"mlp"`, a list of hidden widths, or `"clones"`.
        check: whether a verdict by retraining must also hold for the whole version space; or the
            sampler to check it with.
        levels: the percentages to withhold.
        alpha: absolute cut-offs on the margin score, in place of `levels`.
        search: `"scan"` measures every level, `"bisection"` only those it visits.
        repeats: samples at each level. The curve pools them.
        baseline: also measure random removal.
        gaming: also simulate applicants.
        anchors: also show each published row's anchor.
        margin_width: for group effects, the margin region as a band of margin scores. By default
            it is the rows of boundary pairs.
        device: `"auto"`, `"cpu"` or `"cuda"`.
        cache: a folder in which finished work is kept, so that a run can resume.
    """
    options = Options(
        radius, kappa, seed, metric, sampler, augmentation, space, model_class, check, gaming,
        anchors, margin_width, device, cache,
    )  # fmt: skip
    plan = Plan(explainer, strategy, levels, alpha, search, repeats, baseline)
    check_compatible(options, plan)
    return explore_case(
        open_case(model, X, options, groups=groups, published=published), options, plan
    )


def explore_case(case: Case, options: Options, plan: Plan) -> Result:
    sampler = options.sampler_for(case.model_class, exact=plan.strategy == "targeted")
    positions = _choose_explanations(case, options, plan.explainer)
    inquiry = Inquiry(case, case.table[positions], sampler, options, plan)
    releases = level_releases(inquiry.gauge.candidates, case.table, plan)
    if len(inquiry.boundary) == 0:
        finding = Finding("inconclusive", why_no_pairs(case, options.radius[-1]))
    else:
        finding = _search(Sweep(inquiry.judge, releases), plan)
    return inquiry.result(finding, releases, positions)


def _choose_explanations(case: Case, options: Options, explainer: Explainer) -> np.ndarray:
    points, seed = case.table.points, child_seed(options.seed, "explainer") % 2**32

    def select() -> Arrays:
        takes_device = "device" in inspect.signature(explainer.select).parameters
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            chosen = explainer.select(
                points, seed, **({"device": options.device} if takes_device else {})
            )
        notes = [str(each.message) for each in caught if each.category is VsexploreWarning]
        return {"positions": np.asarray(chosen), "notes": np.array(notes, dtype=str)}

    with stage("Choosing explanations"):
        key = (explainer, points, seed, options.device.type)
        selection = options.cache.arrays("explanations", key, select)
    for note in selection["notes"].tolist():
        case.notes.append(note)
        warnings.warn(note, VsexploreWarning, stacklevel=4)

    positions = selection["positions"]
    if (
        positions.ndim != 1
        or positions.dtype.kind not in "iu"
        or not np.isin(positions, range(len(points))).all()
    ):
        raise VsexploreError("An explainer's select must return a list of row positions in X.")
    positions = positions[distinct_rows(points[positions])[0]]
    public = rows_among(points[positions], case.earlier.points)
    if public.any():
        case.notes.append(
            f"{public.sum():,} of the explanations chosen were published earlier, and are left out."
        )
    return positions[~public]


def _search(sweep: Sweep, plan: Plan) -> Finding:
    judge, options = sweep.judge, sweep.judge.gauge.options
    proof = sweep.recommend(plan.search)
    details: dict[str, Any] = {"strategy": "margin"}
    if plan.strategy == "targeted":
        nothing = Release.of(np.zeros(len(judge.gauge.candidates), dtype=bool))
        details["n_released_by_margin"] = len(proof[0].release) if proof else None
        if wider := widen(judge, proof[0].release if proof else nothing):
            proof, details["strategy"] = wider, "targeted"
    baseline = sweep.baseline() if plan.baseline else ()
    if proof:
        verdict, reason = "safe", wording.safe(proof, options, "explanations")
    else:
        verdict, reason = _why_not_safe(sweep, plan)
    return Finding(verdict, reason, sweep.visited, proof or (), baseline, details)


def _why_not_safe(sweep: Sweep, plan: Plan) -> tuple[str, str]:
    options, record = sweep.judge.gauge.options, sweep.judge.record

    def last_word(reading: Reading) -> Reading:
        """Any reading that rules the level out; else the latest."""
        readings = [reading, *(later for _, later in record if later.release is reading.release)]
        return next((each for each in readings if each.beyond(options.kappa)), readings[-1])

    readings = [last_word(reading) for reading in sweep.visited]
    open_ = [reading for reading in readings if not reading.beyond(options.kappa)]
    best = min(
        reversed(open_ or readings), key=lambda reading: np.nan_to_num(reading.upper, nan=np.inf)
    )
    if open_:
        return "inconclusive", wording.undecided(best, options)
    if len(readings) < len(sweep.releases):
        return "inconclusive", wording.unvisited(best, options)
    return "unsafe", wording.out_of_reach(best, options, plan, len(sweep.judge.gauge.case.earlier))
