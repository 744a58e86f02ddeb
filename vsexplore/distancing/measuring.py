"""The paper's measurement, from the candidates to a release that is within kappa or is not."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from vsexplore.applicants.kinds import ApplicantKind
from vsexplore.applicants.liars import could_flip, find_liars
from vsexplore.applicants.publication import Publication
from vsexplore.applicants.table_pairs import table_pairs
from vsexplore.core import Moves
from vsexplore.distancing.advice import what_would_pass
from vsexplore.distancing.criteria import Criterion
from vsexplore.distancing.estimates import Estimate, Release, Trials
from vsexplore.distancing.estimator import LeakEstimator
from vsexplore.distancing.judges import Judges
from vsexplore.distancing.looks import pilot_of_pairs, worse_pilot
from vsexplore.distancing.slices import SliceOfLevels, slice_of_levels
from vsexplore.distancing.spaces import VersionSpaces
from vsexplore.distancing.strategy import Search, Searcher
from vsexplore.distancing.verifier import Finding, Verifier

_PROBES = 256


@dataclass(frozen=True, kw_only=True)
class Question:
    """Whose certainty is measured, of which lies, and how."""

    applicant: ApplicantKind
    invent: bool
    radii: Sequence[float]
    criterion: Criterion
    judges: Judges


@dataclass(frozen=True, eq=False, kw_only=True)
class Measurement:
    """All that was measured. Nothing in it can measure more."""

    question: Question
    lie_criterion: Criterion
    pairs: Moves
    in_reach: np.ndarray
    """A mask of the table: the applicants for whom an accepted lie was found."""
    search: Search
    is_in_doubt: bool
    """Whether something could hide a leak from these certainties."""
    curve: Trials
    """The table's pairs at each level, or else against the one release."""
    without: Estimate | None
    """A rough figure with no new row, where a release fails and applicants knew something
    before it."""
    advice: Estimate | None
    slice: SliceOfLevels | None

    @property
    def finding(self) -> Finding:
        return self.search.finding

    @property
    def estimates(self) -> Trials:
        """Every one that the record shows."""
        others = filter(None, [self.without, self.advice])
        return (*self.curve, *self.search.trials, *self.search.baseline, *others)

    @property
    def within_kappa(self) -> bool | None:
        """None if that is unsettled."""
        return {"safe": True, "unsafe": False}.get(self.finding.verdict)

    @property
    def obstacle(self) -> str | None:
        """None if the release is within kappa. docs/runs.md says what each one means."""
        deciding = self.finding.deciding
        if self.finding.is_safe:
            return None
        if deciding is None:
            return "no lies"
        if deciding.diagnostics.problem or np.isnan(deciding.value):
            return "draws"
        if deciding.within:
            return "doubt" if self.is_in_doubt else "unconfirmed"
        if self.without is not None and self.without.beyond:
            return "known already"
        if not deciding.beyond:
            return "undecided"
        return "leak" if self.finding.verdict == "unsafe" else "bisection"


def measure(
    publication: Publication, question: Question, searcher: Searcher, *, inferred: bool
) -> Measurement:
    """`inferred` says that the candidates' decisions are not the model's own."""
    estimator = _estimator(publication, question, inferred)
    search = searcher.run(publication, estimator, Verifier(estimator))
    has_misfits = question.judges.has_unchecked_misfits
    is_in_doubt = has_misfits or bool(publication.population.doubts)
    if search.finding.is_safe and is_in_doubt:
        search = replace(search, finding=replace(search.finding, verdict="inconclusive"))
    return Measurement(
        question=question,
        lie_criterion=estimator.lie_criterion,
        pairs=estimator.pairs,
        in_reach=could_flip(estimator.liars, estimator.pairs),
        search=search,
        is_in_doubt=is_in_doubt,
        advice=None if has_misfits else what_would_pass(estimator, search),
        curve=search.levels or (_pairs_against_release(estimator, search),),
        without=_leak_without(publication, estimator, search.finding),
        slice=slice_of_levels(publication.population, estimator, search.levels),
    )


def _estimator(publication: Publication, question: Question, inferred: bool) -> LeakEstimator:
    population, runtime, applicant = publication.population, publication.runtime, question.applicant
    if publication.reasons.candidates is not None:
        publication.reasons.candidates.check_possible(question.judges.sampler)
    pairs = table_pairs(population, question.radii, runtime.cache)
    liars = find_liars(
        population,
        publication.candidates,
        pairs,
        runtime.seed,
        invent=question.invent,
        # Pairs are judged for first-time applicants. A returning one goes by their own best lie.
        every_pair=not question.invent and applicant.is_returning,
    )
    watched = pairs if len(pairs) else liars.moves(liars.flips)
    spaces = VersionSpaces(publication, applicant, watched.ends(watched.spread(_PROBES)), inferred)
    return LeakEstimator(spaces, question.judges, pairs, liars, question.criterion)


def _pairs_against_release(estimator: LeakEstimator, search: Search) -> Estimate:
    found = search.on_release(invented=False)
    return found[0] if found else pilot_of_pairs(estimator, search.finding.release)


def _leak_without(
    publication: Publication, estimator: LeakEstimator, finding: Finding
) -> Estimate | None:
    applicant, earlier = estimator.spaces.applicant, publication.population.published
    knew_something = len(earlier) or applicant.is_returning or len(applicant.signs)
    has_failed = finding.deciding is not None and not finding.deciding.within
    if not (has_failed and knew_something):
        return None
    found = worse_pilot(estimator, Release.of(np.zeros(len(publication.candidates), dtype=bool)))
    return found if found is not None and np.isfinite(found.value) else None
