"""Choosing a release that is safe to publish, and judging one that is given."""

import inspect
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import pandas as pd

from vsexplore._runtime import one_blas_thread
from vsexplore.adapters.scores import Scores
from vsexplore.api.plain import as_plain
from vsexplore.api.settings import SEARCH_ONLY, SHARED, SearchSettings, Settings
from vsexplore.api.steps import run_study
from vsexplore.api.unused import refuse_unknown, refuse_unused
from vsexplore.applicants.reasons.stated import Supplied, split_off_reasons
from vsexplore.binding.population import Population, bind
from vsexplore.core import Model
from vsexplore.data.groups import group_names
from vsexplore.errors import VsexploreError
from vsexplore.explain.candidates import given_candidates, pick_candidates
from vsexplore.explain.profiles import as_profiles
from vsexplore.privacy.exposure import Examiner
from vsexplore.privacy.people import People
from vsexplore.recording.provenance import Inputs, Sources
from vsexplore.report.result import Result
from vsexplore.tables.digest import sha256
from vsexplore.tables.frames import as_frame

_LABELS_OF = "row of the table with SHA-256 "
_Function = TypeVar("_Function", bound=Callable[..., Result])


def _with_keywords_of(kind: type[Settings]) -> Callable[[_Function], _Function]:
    """Shows each keyword and its default in the function's signature, as `help` prints it."""

    def decorate(function: _Function) -> _Function:
        signature = inspect.signature(function)
        *positional, _ = signature.parameters.values()
        every = inspect.signature(kind).parameters.values()
        keywords = [each for each in every if each.kind is each.KEYWORD_ONLY]
        vars(function)["__signature__"] = signature.replace(parameters=positional + keywords)
        return function

    return decorate


@_with_keywords_of(SearchSettings)
def explore(
    model: Model,
    X: Any,
    radius: float | Sequence[float] = Settings.radius,
    kappa: float = Settings.kappa,
    seed: int = Settings.seed,
    **keywords: Any,
) -> Result:
    """A release of example decisions from `X`, with a verdict on whether it may be published.

    The verdict comes from a game that refused applicants play against the real model. Without a
    `budget`, the paper's strategies choose the release by the certainty of lies, and say under
    `summary["within_kappa"]` whether it met that measure. A setting that the run would not use is
    an error, unless it has its default value. In place of an object such as a `FeatureSpace`, a
    setting may be a mapping of its options, as in `result.settings`.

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
        risk: the most chance that the verdict's upper bound is too low. A search of many releases
            takes less by itself, and `result.settings` hands that on.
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
        gaming: also give the game's tables by group and by what is disclosed, and for a design or
            an audit, what would change the answer.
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
    refuse_unknown("explore", keywords)
    settings = SearchSettings(radius, kappa, seed, **keywords)
    refuse_unused(settings, vars(settings))
    return study(model, X, None, settings, Sources())


@_with_keywords_of(Settings)
def audit(
    model: Model,
    X: Any,
    release: Any,
    radius: float | Sequence[float] = Settings.radius,
    kappa: float = Settings.kappa,
    seed: int = Settings.seed,
    **keywords: Any,
) -> Result:
    """The verdict on `release` as it will be published.

    The other arguments are those of `explore`. Any that choose rows must have their default values.
    To judge a list as an earlier run judged its own, give `**result.settings`.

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
    refuse_unknown("audit", keywords)
    shared = {name: value for name, value in keywords.items() if name in SHARED}
    settings = Settings(radius, kappa, seed, **shared)
    refuse_unused(settings, keywords | vars(settings))
    if release is None:
        raise VsexploreError("audit needs the rows to judge. To have them chosen, use explore.")
    return study(model, X, release, settings, Sources())


def study(model: Model, X: Any, release: Any, settings: Settings, sources: Sources) -> Result:
    """A search for a release under `SearchSettings`, and otherwise an audit of `release`."""
    _check_whose_labels(settings.groups, X)
    with one_blas_thread():
        population, supplied = _bound(model, X, release, settings)
        inputs = _inputs(as_frame(X), release, population, settings, sources)
        examiner = Examiner(People(population))
        if isinstance(settings, SearchSettings):
            prototypes = pick_candidates(population, settings.explainer, settings.runtime)
            candidates = as_profiles(prototypes, examiner, settings.profiles)
        else:
            candidates = given_candidates(population)
        return run_study(examiner, supplied, candidates, settings, inputs)


def _check_whose_labels(groups: Any, X: Any) -> None:
    """Labels that an earlier run's settings hand on are of that run's people."""
    name = str(groups.index.name) if isinstance(groups, pd.DataFrame) else ""
    if name.startswith(_LABELS_OF) and name != _LABELS_OF + sha256(as_frame(X)):
        raise VsexploreError(
            "The groups in these settings are labels for the rows of another table. Give this "
            "table's, as in settings | {'groups': labels}, or None."
        )


def _bound(model: Model, X: Any, release: Any, settings: Settings) -> tuple[Population, Supplied]:
    """Columns of reasons are set aside if they are public already, or if the settings say how they
    were made. Any others stay, and are in doubt as a score is."""
    tables = {"X": X, "published": settings.published, "release": release}
    has_logged = isinstance(model, Scores) and (settings.reasons or settings.applicants.notice)
    has_reasons = {"X": has_logged, "published": True, "release": settings.reasons}
    supplied = {}
    for name in filter(has_reasons.get, has_reasons):
        tables[name], supplied[name] = split_off_reasons(tables[name], name)
    population = bind(
        model,
        space=settings.space,
        model_class=settings.class_choice,
        recorded=settings.decisions,
        groups=settings.groups,
        decision_words=settings.decision_words,
        **tables,
    )
    return population, supplied


def _inputs(
    X: pd.DataFrame, release: Any, population: Population, settings: Settings, sources: Sources
) -> Inputs:
    """The settings are recorded as an audit needs them, with what the strategy only implied."""
    digest = sha256(X)
    judging = {name: getattr(settings, name) for name in SHARED if name != "cache"}
    judging["published"] = _as_table(settings.published, "published")
    judging["groups"] = group_names(settings.groups, X) or None
    if judging["groups"] is None and population.groups is not None:
        index = X.index.to_flat_index().rename(_LABELS_OF + digest)
        judging["groups"] = population.groups.set_axis(index)
    if not settings.asks_kappa:
        judging["budget"] = settings.allowed_wins
    if settings.needs_exact:
        judging["sampler"] = settings.sampler_for(population.model_class)
    if isinstance(settings, SearchSettings):
        choice = {name: getattr(settings, name) for name in SEARCH_ONLY}
    else:
        choice = {"release": _as_table(release, "release")}
    aside: dict[str, Any] = {}
    return Inputs(
        data_sha256=digest,
        settings=as_plain(judging, aside),
        choice=as_plain(choice, aside),
        aside=aside,
        sources=sources,
    )


def _as_table(rows: Any, name: str) -> pd.DataFrame | None:
    if rows is None:
        return None
    return as_frame(rows, name) if len(rows) else pd.DataFrame()
