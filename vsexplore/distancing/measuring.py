"""The paper's measurement, from the candidates to a release that is within kappa or is not."""

from collections.abc import Sequence
from copy import deepcopy
from dataclasses import dataclass

from vsexplore.applicants.kinds import ApplicantKind
from vsexplore.applicants.liars import find_liars
from vsexplore.applicants.publication import Publication
from vsexplore.applicants.table_pairs import table_pairs
from vsexplore.core import Sampler
from vsexplore.distancing.advice import what_would_pass
from vsexplore.distancing.criteria import Criterion
from vsexplore.distancing.estimates import Estimate
from vsexplore.distancing.estimator import UNCHECKED_MISFITS, LeakEstimator
from vsexplore.distancing.strategy import Strategy
from vsexplore.distancing.verifier import Finding, Verifier


@dataclass(frozen=True, kw_only=True)
class Question:
    """Whose certainty is measured, of which lies, and how."""

    applicant: ApplicantKind
    invent: bool
    radii: Sequence[float]
    criterion: Criterion
    sampler: Sampler
    checker: Sampler | None
    repeats: int


@dataclass(frozen=True, eq=False)
class Measurement:
    estimator: LeakEstimator
    verifier: Verifier
    finding: Finding
    advice: Estimate | None

    @property
    def within_kappa(self) -> bool | None:
        """None if that is unsettled."""
        return {"safe": True, "unsafe": False}.get(self.finding.verdict)


def measure(
    publication: Publication, question: Question, strategy: Strategy, *, inferred: bool
) -> Measurement:
    """`inferred` says that the candidates' decisions are not the model's own."""
    population, candidates = publication.population, publication.candidates
    if publication.reasons.candidates is not None:
        publication.reasons.candidates.check_possible(question.sampler)
    pairs = table_pairs(population, question.radii, publication.runtime.cache)
    # Pairs are judged for first-time applicants. A returning one goes by their own best lie.
    every_pair = not question.invent and question.applicant.is_returning
    seed = publication.runtime.seed
    estimator = LeakEstimator(
        publication=publication,
        moves=pairs,
        liars=find_liars(
            population, candidates, pairs, seed, invent=question.invent, every_pair=every_pair
        ),
        applicant=question.applicant,
        checker=question.checker,
        sampler=question.sampler,
        criterion=question.criterion,
        repeats=question.repeats,
        inferred=inferred,
    )
    verifier = Verifier(estimator)
    finding = verifier.endorsed(strategy.search(deepcopy(candidates), estimator, verifier))
    advice = None if UNCHECKED_MISFITS in estimator.doubts else what_would_pass(finding, estimator)
    return Measurement(estimator, verifier, finding, advice)
