"""A study, from the candidates to a result: choose rows, judge them, and record what ran."""

import operator
from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from vsexplore._progress import stage
from vsexplore._runtime import prefetching
from vsexplore.api.settings import SearchSettings, Settings
from vsexplore.applicants.kinds import applicant_of, declared_signs
from vsexplore.applicants.publication import Publication
from vsexplore.applicants.reasons.given import Reasoner
from vsexplore.applicants.reasons.shown import ShownReasons
from vsexplore.applicants.reasons.stated import Supplied
from vsexplore.binding.population import Population
from vsexplore.certainty.bounds import RISK
from vsexplore.design import strategies
from vsexplore.design.own_strategy import by_own_strategy
from vsexplore.design.search import OTHER, Selection, Trial
from vsexplore.distancing.criteria import Criterion
from vsexplore.distancing.judges import Judges
from vsexplore.distancing.measuring import Measurement, Question, measure
from vsexplore.errors import EmptyVersionSpaceError
from vsexplore.explain.candidates import Candidates
from vsexplore.game.judging import judge
from vsexplore.game.playing import Game, Threat
from vsexplore.privacy.coarsening import pooled_groups
from vsexplore.privacy.exposure import Examiner
from vsexplore.recording.building import build_result
from vsexplore.recording.provenance import Inputs
from vsexplore.recording.study import Study
from vsexplore.report.result import Result
from vsexplore.samplers.choice import exact_sampler
from vsexplore.what_if.answers import Answers, what_if

_NO_VERSION_SPACE = (
    "No model of the class fits both today's decisions and all that was published earlier, so no "
    "certainty was measured. The verdict does not need it."
)


def run_study(
    examiner: Examiner,
    supplied: Supplied,
    candidates: Candidates,
    settings: Settings,
    inputs: Inputs,
) -> Result:
    people, population = examiner.people, examiner.people.population
    if settings.anchors:
        population.encoding.check_nothing_follows()
    reasons = ShownReasons.of(settings.reasons, population, candidates.examples, supplied)
    is_search = isinstance(settings, SearchSettings)
    reasons, candidates = reasons.without_blanks(candidates, can_choose=is_search)
    groups = None if population.groups is None else pooled_groups(population.groups, people)
    population = replace(population, doubts=(*population.doubts, *reasons.doubts), groups=groups)
    publication = Publication(
        population, candidates.examples, reasons, settings.augmentation, settings.runtime
    )
    game = Game.of(publication, _threat(population, supplied, settings))
    measurement, notes = None, []
    if settings.asks_kappa:
        try:
            with prefetching(operator.call, _for_the_record(game, settings)):
                measurement = _measured(publication, candidates, settings)
        except EmptyVersionSpaceError:
            if not _may_be_stale(publication):
                raise
            notes.append(_NO_VERSION_SPACE)
    if measurement is not None:
        choice = _judged(game, measurement)
    else:
        game, choice = _chosen_by_the_game(game, settings)
    study = Study(
        task="explore" if is_search else "audit",
        candidates=candidates,
        game=game,
        choice=choice,
        measurement=measurement,
        answers=_answers(game, choice, settings),
        people=people,
        exposed=examiner.findings(candidates.examples[choice.judgement.kept].rows),
        allow_real_rows=settings.allow_real_rows,
        notes=notes,
    )
    return build_result(study, vars(settings), inputs)


def _for_the_record(game: Game, settings: Settings) -> Iterator[Callable[[], object]]:
    """The game's work that the record will need whichever rows are chosen. It is mostly Python's,
    so it fits beside the samplers' compiled loops. The game remembers it."""
    # A user's own parts may call their model, which must see one thread at a time.
    parts = (getattr(settings, x, None) for x in ("strategy", "sampler", "check", "augmentation"))
    packages = {type(part).__module__.partition(".")[0] for part in parts}
    if game.can_be_played and packages <= {"builtins", "vsexplore"}:
        yield lambda: game.in_reach
        if settings.gaming:
            yield lambda: game.play(np.ones(len(game.publication.candidates), dtype=bool))


def _answers(game: Game, choice: Selection, settings: Settings) -> Answers | None:
    """What would change the verdict of an audit or a design."""
    is_design_or_audit = not isinstance(settings, SearchSettings) or settings.strategy == "designed"
    if not (is_design_or_audit and settings.gaming):
        return None
    best = choice.tried[0] if choice.tried else choice.trial
    return what_if(game, choice.judgement, None if best is choice.trial else best.kept)


def _threat(population: Population, supplied: Supplied, settings: Settings) -> Threat:
    notice = settings.applicants.notice
    return Threat(
        radius=settings.radius[-1],
        kappa=settings.kappa,
        budget=settings.allowed_wins,
        signs=declared_signs(settings.applicants, population),
        notice=notice and Reasoner.of(notice, population, supplied.get("X")),
        sampler=exact_sampler(population.model_class),
        risk=settings.risk,
    )


def _may_be_stale(publication: Publication) -> bool:
    """Whether today's model does not bear out all that was published earlier."""
    population, earlier = publication.population, publication.reasons.earlier
    has_other_reasons = earlier is not None and earlier.may_be_stale
    return has_other_reasons or population.n_misstated(population.published) > 0


def _measured(publication: Publication, candidates: Candidates, settings: Settings) -> Measurement:
    population = publication.population
    applicant = applicant_of(settings.applicants, population)
    compared = bool(applicant.signs or publication.reasons)
    sampler, checker = settings.judges_for(population.model_class, compared=compared)
    repeats = getattr(settings, "repeats", 1)
    question = Question(
        applicant=applicant,
        invent=settings.lies == "any",
        radii=settings.radius,
        criterion=Criterion(settings.bounded_metric, settings.kappa),
        judges=Judges(sampler, checker, repeats, publication.augmentation, compared),
    )
    return measure(publication, question, settings.built_strategy(), inferred=candidates.inferred)


def _judged(game: Game, measurement: Measurement) -> Selection:
    """The players are those whose certainty chose the release, so the bound pays for all that the
    search measured."""
    release, risk = measurement.finding.release, RISK / measurement.search.n_tried
    with stage(f"Playing the game against {len(release):,} rows"):
        judgement = judge(game, release.kept, risk)
    strategy = measurement.search.strategy
    return Selection(strategy, Trial(OTHER, release.kept, release.omitted_pct), judgement)


def _chosen_by_the_game(game: Game, settings: Settings) -> tuple[Game, Selection]:
    """The game that gave the verdict, and the release."""
    if not isinstance(settings, SearchSettings):
        whole = Trial.of(OTHER, np.ones(len(game.publication.candidates), dtype=bool))
        with stage(f"Playing the game against {len(whole.kept):,} rows"):
            return game, Selection("", whole, judge(game, whole.kept))
    if settings.strategy == "designed":
        return game, strategies.designed(game, settings.max_shown, baseline=settings.baseline)
    if settings.strategy == "targeted":
        return game, strategies.targeted(game, settings.levels, settings.alpha, settings.min_shown)
    if settings.strategy == "margin":
        bisection = settings.search == "bisection"
        return game, strategies.by_margin(
            game, settings.levels, settings.alpha, bisection=bisection
        )
    return by_own_strategy(game, settings.strategy)
