"""Choosing a release that is safe to publish, and judging one that is given."""

import os
from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Any

from vsexplore.adapters.scores import Scores
from vsexplore.api.settings import SearchSettings, Settings
from vsexplore.api.steps import run_study
from vsexplore.api.unused import refuse_unknown, refuse_unused
from vsexplore.applicants.kinds import Applicants
from vsexplore.applicants.reasons.method import Reasons
from vsexplore.applicants.reasons.stated import Supplied, split_off_reasons
from vsexplore.binding.population import Population, bind
from vsexplore.core import Explainer, Model, Sampler
from vsexplore.core.strategy import Strategy
from vsexplore.data.space import FeatureSpace
from vsexplore.errors import VsexploreError
from vsexplore.explain.augmentation import Augmentation
from vsexplore.explain.candidates import given_candidates, pick_candidates
from vsexplore.explain.profiles import Profiles, as_profiles
from vsexplore.models.assumed import ClassChoice
from vsexplore.privacy.people import People
from vsexplore.report.result import Result
from vsexplore.samplers.choice import DefaultSampler

RADII = (0.1, 0.2, 0.3)
LEVELS = tuple(range(0, 80, 5))


def explore(
    model: Model,
    X: Any,
    radius: float | Sequence[float] = RADII,
    kappa: float = 0.3,
    seed: int = 0,
    *,
    applicants: Applicants | str | None = None,
    budget: float | None = None,
    reasons: Reasons | None = None,
    explainer: Explainer | str | None = None,
    profiles: Profiles | None = None,
    lies: str = "any",
    sampler: Sampler | str | None = None,
    augmentation: Augmentation | str | None = None,
    space: FeatureSpace | None = None,
    metric: str | Callable[[Any], float] = "max",
    groups: Any = None,
    strategy: Strategy | str = "margin",
    published: Any = None,
    model_class: ClassChoice = None,
    decisions: Hashable | None = None,
    decision_words: Mapping[str, str] | None = None,
    publisher: str | None = None,
    subject: str | None = None,
    check: bool | Sampler = True,
    levels: Sequence[float] = LEVELS,
    alpha: float | Sequence[float] | None = None,
    search: str = "scan",
    min_shown: float = 0.2,
    max_shown: int = 30,
    repeats: int = 1,
    baseline: bool = True,
    allow_real_rows: bool = False,
    gaming: bool = True,
    anchors: bool = False,
    margin_width: float | None = None,
    device: str = "auto",
    cache: str | os.PathLike[str] | None = None,
) -> Result:
    """A release of example decisions from `X`, with a verdict on whether it may be published.

    The verdict comes from a game that refused applicants play against the real model. Without a
    `budget`, the paper's strategies choose the release by the certainty of lies, and say under
    `summary["within_kappa"]` whether it met that measure. A setting that the run would not use is
    an error, unless it has its default value.

    Args:
        model: from `wrap`, or a `LinearModel` or `Scores`.
        X: the applicants, in original units.
        radius: how far an applicant can misreport. With several, the verdict is for the largest.
        kappa: the chance of success above which an applicant lies. The verdict also holds at each
            tenth above it.
        applicants: an `Applicants`, with the signs that are common knowledge and any notice. Its
            `returning`, or `"returning"` alone, says whose certainty is measured.
        budget: how many more in 1,000 refused applicants may win by a lie than with nothing
            published; 20 unless given. If it is given, the strategy searches by the game.
        reasons: the refused examples show these, as `reason_1`, `reason_2` and so on.
        explainer: picks the examples; by default, 300 k-medoids, or for a designed release 600
            random rows.
        profiles: blends and rounds the examples, so that none is a real person's row. A
            designed release blends ten people unless told otherwise.
        lies: whose certainty is measured: `"any"` profile within the radius and the rules of
            `space`, or only other rows of the `"table"`, as in the paper's experiments.
        sampler: draws models from the version space; by default, one that suits the model.
        augmentation: what applicants infer beyond the published rows.
        space: how distance is measured, and which lies are possible.
        metric: `"max"`, `"top5"` or `"mean"` of the lies' certainty. A function of the array of
            certainties is reported in the curve, with no bound, and `"max"` is then held to kappa.
        groups: column names, or a label for each row, to report effects by.
        strategy: `"margin"` withholds by percentile; `"targeted"` then adds rows back;
            `"designed"` finds the few rows that explain best; or a `Strategy`.
        published: rows that were published earlier and cannot be withdrawn.
        model_class: what applicants assume, in place of the model's own kind: `"linear"`,
            `"homogeneous"`, `"mlp"`, a list of hidden widths, `"trees"`, `"scorecard"` or
            `"clones"`.
        decisions: the column of `X` with production's recorded decisions. The run stops if the
            model's differ.
        decision_words: what the public files say in place of `"accepted"` and `"refused"`, under
            those keys.
        publisher: whose decisions these are, for the public page, such as `"Northbank"`.
        subject: what they are about, such as `"applications for a home loan"`.
        check: whether certainties by retraining must also hold for the whole version space; or the
            sampler to check it with.
        levels: the percentages to withhold.
        alpha: absolute cut-offs on the margin score, in place of `levels`.
        search: `"scan"` measures every level, `"bisection"` only those it visits.
        min_shown: the share of each decision's explanations that a targeted release keeps.
        max_shown: the most rows in a designed release.
        repeats: samples at each level. The curve pools them.
        baseline: also measure random removal, or beside a designed release, margin-distancing.
        allow_real_rows: lets rows that give a person away be safe. It is for public data, or for
            people who have consented.
        gaming: also give the game's tables by group and by what is disclosed.
        anchors: also show each published row's anchor.
        margin_width: for group effects, the margin region as a band of margin scores. By default
            it is the rows of boundary pairs.
        device: `"auto"`, `"cpu"` or `"cuda"`.
        cache: a folder in which finished work is kept, so that a run can resume.

    >>> import numpy as np, vsexplore as vs
    >>> X = np.random.default_rng(0).normal(size=(400, 2))
    >>> model = vs.LinearModel([1.0, -0.5], bias=0.2)
    >>> result = vs.explore(model, X, radius=0.3, explainer=vs.KMedoids(20), levels=[0, 75])
    >>> result.summary["within_kappa"], result.summary["omitted_pct"], list(result.judged)
    (True, 75.0, [0, 1, 'decision'])
    >>> result.verdict, len(result.release)
    ('unsafe', 0)
    """
    settings = SearchSettings.among(locals())
    refuse_unused(settings, vars(settings), DEFAULTS)
    population, supplied = _bound(model, X, groups, settings, published=published)
    prototypes = pick_candidates(population, settings.explainer, settings.runtime)
    people = People(population)
    return run_study(people, supplied, as_profiles(prototypes, people, settings.profiles), settings)


DEFAULTS = {**(explore.__kwdefaults__ or {}), "sampler": DefaultSampler()}
"""The value of each keyword that is left out."""


def audit(
    model: Model,
    X: Any,
    release: Any,
    radius: float | Sequence[float] = RADII,
    kappa: float = 0.3,
    seed: int = 0,
    *,
    applicants: Applicants | str | None = None,
    budget: float | None = None,
    reasons: Reasons | None = None,
    lies: str = "any",
    sampler: Sampler | str | None = None,
    augmentation: Augmentation | str | None = None,
    space: FeatureSpace | None = None,
    metric: str | Callable[[Any], float] = "max",
    groups: Any = None,
    published: Any = None,
    model_class: ClassChoice = None,
    decisions: Hashable | None = None,
    decision_words: Mapping[str, str] | None = None,
    publisher: str | None = None,
    subject: str | None = None,
    check: bool | Sampler = True,
    allow_real_rows: bool = False,
    gaming: bool = True,
    anchors: bool = False,
    margin_width: float | None = None,
    device: str = "auto",
    cache: str | os.PathLike[str] | None = None,
    **for_explore: Any,
) -> Result:
    """The verdict on `release` as it will be published.

    The other arguments are those of `explore`. Any that choose rows must have their default values.

    `release` holds the features in original units, rounded or edited as the public will see them.
    Its `decision` column, if it has one, is what applicants learn; else the model decides on the
    values shown. Likewise its columns `reason_1`, `reason_2` and so on, once `reasons` says how
    they were made.

    >>> import numpy as np, vsexplore as vs
    >>> X = np.random.default_rng(0).normal(size=(400, 2))
    >>> model = vs.LinearModel([1.0, -0.5], bias=0.2)
    >>> vs.audit(model, X, X[:200], budget=20).verdict
    'unsafe'
    """
    settings = Settings.among(locals())
    refuse_unknown(for_explore)
    refuse_unused(settings, vars(settings) | for_explore, DEFAULTS)
    if release is None:
        raise VsexploreError("audit needs the rows to judge. To have them chosen, use explore.")
    population, supplied = _bound(model, X, groups, settings, published=published, release=release)
    return run_study(People(population), supplied, given_candidates(population), settings)


def _bound(
    model: Model, X: Any, groups: Any, settings: Settings, **lists: Any
) -> tuple[Population, Supplied]:
    """Columns of reasons are set aside if they are public already, or if the settings say how they
    were made. Any others stay, and are in doubt as a score is."""
    tables, supplied = {"X": X, **lists}, {}
    has_logged = isinstance(model, Scores) and (settings.reasons or settings.applicants.notice)
    for name in [*(lists if settings.reasons else ["published"]), *(["X"] if has_logged else ())]:
        tables[name], supplied[name] = split_off_reasons(tables[name], name)
    space, choice, recorded = settings.space, settings.class_choice, settings.decisions
    X, options = tables.pop("X"), {"groups": groups, "decision_words": settings.decision_words}
    return bind(model, X, space, choice, recorded=recorded, **options, **tables), supplied
