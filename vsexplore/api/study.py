"""Choosing a release that is safe to publish, and judging one that is given."""

import os
from collections.abc import Hashable, Sequence
from copy import deepcopy
from dataclasses import replace
from typing import Any

from vsexplore.adapters.scores import Scores
from vsexplore.api.settings import SearchSettings, Settings
from vsexplore.applicants.kinds import Applicant, Applicants, applicant_of
from vsexplore.applicants.liars import Liars, find_liars, sample_liars
from vsexplore.applicants.reasons.method import Reasons
from vsexplore.applicants.reasons.shown import ShownReasons
from vsexplore.applicants.reasons.stated import Supplied, split_off_reasons
from vsexplore.applicants.table_pairs import table_pairs
from vsexplore.binding.population import Population, bind
from vsexplore.core import Examples, Explainer, Model, Moves, Sampler, Traits
from vsexplore.data.space import FeatureSpace
from vsexplore.errors import VsexploreError
from vsexplore.explain.augmentation import Augmentation, can_honour
from vsexplore.explain.candidates import Candidates, given_candidates, pick_candidates
from vsexplore.explain.profiles import Profiles, as_profiles
from vsexplore.models.assumed import ClassChoice
from vsexplore.release.advice import what_would_pass
from vsexplore.release.disclosures import disclosures
from vsexplore.release.estimator import LeakEstimator
from vsexplore.release.notices import some_letters
from vsexplore.release.strategy import Audit, Strategy
from vsexplore.release.verifier import Verifier
from vsexplore.results.building import AUDIT, EXPLORE, ResultBuilder, Task
from vsexplore.results.result import Result

RADII = (0.1, 0.2, 0.3)
LEVELS = tuple(range(0, 80, 5))
_UNCHECKED_MISFITS = (
    "The sampler keeps models that miss a label, which are no version space, so alone it cannot "
    "show that a release is safe. Turn keep_misfits off, or turn on a check that sees all the "
    "evidence."
)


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
    metric: str = "max",
    groups: Any = None,
    strategy: Strategy | str = "margin",
    published: Any = None,
    model_class: ClassChoice = None,
    decisions: Hashable | None = None,
    check: bool | Sampler = True,
    levels: Sequence[float] = LEVELS,
    alpha: float | Sequence[float] | None = None,
    search: str = "scan",
    min_shown: float = 0.2,
    max_shown: int = 30,
    repeats: int = 1,
    baseline: bool = True,
    gaming: bool = True,
    anchors: bool = False,
    margin_width: float | None = None,
    device: str = "auto",
    cache: str | os.PathLike[str] | None = None,
) -> Result:
    """Pick example decisions from `X`, and find a release of them that is safe to publish.

    Args:
        model: from `wrap`, or a `LinearModel` or `Scores`.
        X: the applicants, in original units.
        radius: how far an applicant can misreport. With several, the verdict is for the largest.
        kappa: the gain in their chance of acceptance above which an applicant misreports.
        applicants: whom the verdict is about: `"returning"`, or an `Applicants`. By default they
            have not applied yet, and do not know which way any column counts.
        budget: in place of `metric`, how many in 1,000 refused applicants the release may newly
            tempt: give a lie that gains more than kappa, where they had none without it.
        reasons: the refused examples show these, as `reason_1`, `reason_2` and so on.
        explainer: picks the examples; by default, 300 k-medoids, or for a designed release 600
            random rows.
        profiles: blends and rounds the examples, so that none is a real person's row.
        lies: `"any"` counts every profile within the radius and the rules of `space`; `"table"`
            only other rows of the table, as the paper's experiments do.
        sampler: draws models from the version space; by default, one that suits the model.
        augmentation: what applicants infer beyond the published rows.
        space: how distance is measured, and which lies are possible.
        metric: `"max"`, `"top5"` or `"mean"` of the lies' certainty.
        groups: column names, or a label for each row, to report effects by.
        strategy: `"margin"` withholds by percentile; `"targeted"` then adds rows back;
            `"designed"` finds the few rows that explain best; or a `Strategy`.
        published: rows that were published earlier and cannot be withdrawn.
        model_class: what applicants assume, in place of the model's own kind: `"linear"`,
            `"homogeneous"`, `"mlp"`, a list of hidden widths, `"trees"`, `"scorecard"` or
            `"clones"`.
        decisions: the column of `X` with production's recorded decisions. The run stops if the
            model's differ.
        check: whether a verdict by retraining must also hold for the whole version space; or the
            sampler to check it with.
        levels: the percentages to withhold.
        alpha: absolute cut-offs on the margin score, in place of `levels`.
        search: `"scan"` measures every level, `"bisection"` only those it visits.
        min_shown: the share of each decision's explanations that a targeted release keeps.
        max_shown: the most rows in a designed release.
        repeats: samples at each level. The curve pools them.
        baseline: also measure random removal, or beside a designed release, margin-distancing.
        gaming: also simulate applicants.
        anchors: also show each published row's anchor.
        margin_width: for group effects, the margin region as a band of margin scores. By default
            it is the rows of boundary pairs.
        device: `"auto"`, `"cpu"` or `"cuda"`.
        cache: a folder in which finished work is kept, so that a run can resume.

    >>> import numpy as np, vsexplore as vs
    >>> X = np.random.default_rng(0).normal(size=(400, 2))
    >>> model = vs.LinearModel([1.0, -0.5], bias=0.2)
    >>> result = vs.explore(model, X, radius=0.3, explainer=vs.KMedoids(20), levels=[0, 75])
    >>> result.verdict, result.summary["omitted_pct"], list(result.release)
    ('safe', 75.0, [0, 1, 'decision'])
    """
    settings = SearchSettings.among(locals())
    population, supplied = _bound(model, X, groups, settings, published=published)
    prototypes = pick_candidates(population, settings.explainer, settings.runtime)
    candidates = as_profiles(prototypes, population, profiles)
    strategy = settings.built_strategy()
    return _study(EXPLORE, population, supplied, candidates, strategy, settings, repeats)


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
    metric: str = "max",
    groups: Any = None,
    published: Any = None,
    model_class: ClassChoice = None,
    decisions: Hashable | None = None,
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
    values shown. Likewise its columns `reason_1`, `reason_2` and so on, once `reasons` says how
    they were made.

    >>> import numpy as np, vsexplore as vs
    >>> X = np.random.default_rng(0).normal(size=(400, 2))
    >>> model = vs.LinearModel([1.0, -0.5], bias=0.2)
    >>> vs.audit(model, X, X[abs(X[:, 0]) > 2]).verdict, vs.audit(model, X, X[:200]).verdict
    ('safe', 'unsafe')
    """
    settings = Settings.among(locals())
    if release is None:
        raise VsexploreError("audit needs the rows to judge. To have them chosen, use explore.")
    population, supplied = _bound(model, X, groups, settings, published=published, release=release)
    return _study(AUDIT, population, supplied, given_candidates(population), Audit(), settings)


def _bound(
    model: Model, X: Any, groups: Any, settings: Settings, **lists: Any
) -> tuple[Population, Supplied]:
    """Columns of reasons are set aside where the settings say how they were made. Any others stay,
    and are in doubt as a score is."""
    tables, supplied = {"X": X, **lists}, {}
    has_logged = isinstance(model, Scores) and (settings.reasons or settings.applicants.notice)
    for name in [*(lists if settings.reasons else ()), *(["X"] if has_logged else ())]:
        tables[name], supplied[name] = split_off_reasons(tables[name], name)
    space, choice, recorded = settings.space, settings.class_choice, settings.decisions
    X = tables.pop("X")
    return bind(model, X, space, choice, recorded=recorded, groups=groups, **tables), supplied


def _study(
    task: Task,
    population: Population,
    supplied: Supplied,
    candidates: Candidates,
    strategy: Strategy,
    settings: Settings,
    repeats: int = 1,
) -> Result:
    if settings.anchors:
        population.encoding.check_nothing_follows()
    applicant, reasons = applicant_of(settings.applicants, population, supplied.get("X")), None
    compared = applicant.has_comparisons or settings.reasons is not None
    sampler, checker = settings.judges_for(population.model_class, compared=compared)
    if settings.reasons is not None:
        reasons = ShownReasons.of(settings.reasons, population, candidates.examples, supplied)
        population = replace(population, doubts=(*population.doubts, *reasons.doubts))
        for given in reasons.parts:
            given.check_possible(sampler)
    is_checked = checker is not None and can_honour(checker, settings.augmentation)
    if never_safe := Traits.of(sampler).keep_misfits and not is_checked:
        population = replace(population, doubts=(*population.doubts, _UNCHECKED_MISFITS))
    pairs, liars = _lies_to_judge(population, candidates.examples, applicant, settings)
    if applicant.notice is not None:
        some_letters(applicant.notice, liars).check_possible(sampler)
    estimator = LeakEstimator(
        population=population,
        candidates=candidates.examples,
        moves=pairs,
        liars=liars,
        applicant=applicant,
        reasons=reasons,
        checker=checker,
        sampler=sampler,
        augmentation=settings.augmentation,
        criterion=settings.criterion,
        runtime=settings.runtime,
        repeats=repeats,
        inferred=candidates.inferred,
    )
    verifier = Verifier(estimator)
    finding = verifier.endorsed(strategy.search(deepcopy(candidates.examples), estimator, verifier))
    advice = None if never_safe else what_would_pass(finding, estimator)
    beside = disclosures(verifier, finding, task.whole, task.safe, simulate=settings.gaming)
    builder = ResultBuilder(task, candidates, estimator, verifier, finding, advice, beside)
    return builder.build(vars(settings))


def _lies_to_judge(
    population: Population, candidates: Examples, applicant: Applicant, settings: Settings
) -> tuple[Moves, Liars]:
    """The table pairs that must pass, and those whose best lies must."""
    radii, seed, invent = settings.radius, settings.seed, settings.lies == "any"
    n_examined = settings.criterion.n_examined
    no_pairs = Moves.none(radii, population.encoding.dims)
    if n_examined is not None and invent:
        size = int(min(n_examined, len(population.table)))
        return no_pairs, sample_liars(population, candidates, radii[-1], size, seed)
    pairs = table_pairs(population, radii, settings.runtime.cache)
    # Pairs are judged for first-time applicants, by a metric. All else goes by each one's best.
    every_pair = not invent and (n_examined is not None or applicant.is_returning)
    liars = find_liars(population, candidates, pairs, seed, invent=invent, every_pair=every_pair)
    return (pairs, liars) if n_examined is None else (no_pairs, liars.among(liars.examined))
