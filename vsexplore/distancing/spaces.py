"""The version spaces of a study: from a release and an applicant to evidence, and to draws."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from vsexplore._cache import Arrays
from vsexplore._rows import rows_among
from vsexplore._runtime import Runtime, child_seed
from vsexplore.applicants.kinds import ApplicantKind
from vsexplore.applicants.liars import Liars
from vsexplore.applicants.publication import Publication
from vsexplore.binding.population import Population
from vsexplore.certainty.votes import Votes
from vsexplore.core import Diagnostics, Draws, Evidence, Examples, Moves
from vsexplore.distancing.estimates import BASELINE, Release, Sample
from vsexplore.errors import EmptyVersionSpaceError, VsexploreError
from vsexplore.explain.augmentation import can_honour
from vsexplore.samplers.choice import can_compare

_PROBES = 256
_REMEMBERED_SAMPLES = 8
_NO_MODEL_OF_PROFILES = (
    "No model of the class fits the profiles' inferred decisions. Round less, or use higher levels."
)
_NO_MODEL = (
    "No model of the class fits the labels that the augmentation adds: near the boundary some "
    "are wrong. Use a smaller augmentation radius, or higher levels."
)


@dataclass(frozen=True, eq=False, kw_only=True)
class VersionSpaces:
    """Draws for releases of the same candidates. Threads may share one.

    Draws depend only on their sample, never on what was drawn before, so a run can resume.
    """

    publication: Publication
    moves: Moves
    """The table's pairs."""
    liars: Liars
    applicant: ApplicantKind
    """Whose certainty is measured."""
    inferred: bool = False
    """Whether the candidates' decisions are inferred. If no model fits them, the release fails
    and the run goes on."""
    _results: dict[object, Arrays] = field(default_factory=dict, init=False)
    _draws: dict[object, Draws] = field(default_factory=dict, init=False)

    @property
    def population(self) -> Population:
        return self.publication.population

    @property
    def candidates(self) -> Examples:
        return self.publication.candidates

    @property
    def runtime(self) -> Runtime:
        return self.publication.runtime

    @cached_property
    def nothing(self) -> Release:
        """The empty release."""
        return Release.of(np.zeros(len(self.candidates), dtype=bool))

    @property
    def has_comparisons(self) -> bool:
        return bool(self.publication.reasons or self.applicant.signs)

    def applicant_of(self, sample: Sample) -> ApplicantKind:
        return sample.applicant or self.applicant

    def evidence(self, sample: Sample, *, augmented: bool = True) -> Evidence:
        """A check sees no more of it than it can fit."""
        publication = self.publication
        shown = publication.shown(sample.release.kept)
        if augmented and can_honour(sample.sampler, publication.augmentation):
            published = publication.inferred(shown, sample.release.alpha)
        else:
            published = publication.written(shown)
        evidence = self.applicant_of(sample).informed(published)
        return evidence if can_compare(sample.sampler) else replace(evidence, comparisons=None)

    def draws(self, sample: Sample) -> Draws:
        key = self._identity(sample)
        draws = self._draws.get(key) or self._draw(sample)
        # These are used once, and would evict the verdict's.
        if sample.purpose != BASELINE and self.applicant_of(sample).outcomes is None:
            self._draws[key] = draws
        for stale in list(self._draws)[:-_REMEMBERED_SAMPLES]:
            self._draws.pop(stale, None)
        return draws

    def seed_of(self, sample: Sample) -> int:
        kept = hashlib.sha1(sample.release.kept.tobytes()).hexdigest()
        return child_seed(self.runtime.seed, sample.purpose, kept)

    def cached(
        self, sample: Sample, inputs: object, compute: Callable[[], Arrays], fixed: object = None
    ) -> Arrays:
        """Computed once in a run, and once for all runs that share a cache. `fixed` holds further
        inputs, which differ only between runs."""
        own_key, cache = (self._identity(sample), inputs), self.runtime.cache
        if own_key not in self._results:
            evidence = self.evidence(sample)
            known = (self.population.model_class, replace(evidence, names=()), len(evidence.names))
            encoding = self.population.encoding
            device = self.runtime.device_for(self.population.model_class).type
            space = (encoding.stretch, encoding.derived, encoding.valid, self._probes, device)
            key = (sample.sampler, *known, *space, self.seed_of(sample), sample.effort, inputs)
            self._results[own_key] = cache.arrays("estimates", (key, fixed), compute)
        return self._results[own_key]

    def settle(self, sample: Sample, moves: Moves, votes: Votes) -> None:
        """A tolerance lets models miss rows, but applicants who were told a decision know it."""
        evidence = self.evidence(sample)
        n_exact = max(len(evidence.points) - evidence.n_tolerated, len(evidence.names))
        if len(tolerated := evidence.points[n_exact:]):
            votes.settle(rows_among(moves.points, tolerated), moves.favourable)

    def _identity(self, sample: Sample) -> tuple[object, ...]:
        known = self.applicant_of(sample).knowledge
        return id(sample.sampler), self.seed_of(sample), sample.release.alpha, sample.effort, known

    @cached_property
    def _probes(self) -> np.ndarray:
        moves = self.moves if len(self.moves) else self.liars.moves(self.liars.flips)
        return moves.ends(moves.spread(_PROBES))

    def _draw(self, sample: Sample) -> Draws:
        evidence, prior = self.evidence(sample), self.publication.prior(sample.sampler)
        try:
            return prior.given(evidence, self.seed_of(sample), sample.effort, self._probes)
        except VsexploreError as error:
            if self.applicant_of(sample).outcomes is not None:  # the run can do without these
                return _no_draws(str(error))
            if not isinstance(error, EmptyVersionSpaceError):
                raise
            if self.inferred:
                return _no_draws(
                    _NO_MODEL_OF_PROFILES + (f" {error}" if evidence.comparisons else "")
                )
            if len(evidence.points) == len(evidence.names):
                raise
        # Before the augmentation is blamed: this raises if the rest conflicts without it.
        prior.given(self.evidence(sample, augmented=False), 0, 0.01, self._probes)
        return _no_draws(_NO_MODEL)


def _no_draws(problem: str) -> Draws:
    return Draws(lambda at: np.empty((len(at), 0), bool), Diagnostics(0, 0, None, 0, problem))
