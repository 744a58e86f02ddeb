"""The version spaces of a study: from a release and an applicant to evidence, and to draws."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np

from vsexplore._cache import Arrays
from vsexplore._rows import rows_among
from vsexplore._runtime import child_seed
from vsexplore.applicants.kinds import ApplicantKind
from vsexplore.applicants.publication import Publication
from vsexplore.certainty.votes import Votes
from vsexplore.core import Draws, Evidence, Moves
from vsexplore.distancing.estimates import BASELINE, Sample
from vsexplore.errors import EmptyVersionSpaceError, VsexploreError
from vsexplore.explain.augmentation import can_honour
from vsexplore.samplers.choice import can_compare
from vsexplore.samplers.diagnostics import no_draws

_REMEMBERED_SAMPLES = 8
_NO_MODEL_OF_PROFILES = (
    "No model of the class fits the profiles' inferred decisions. Round less, or use higher levels."
)
_NO_MODEL = (
    "No model of the class fits the labels that the augmentation adds: near the boundary some "
    "are wrong. Use a smaller augmentation radius, or higher levels."
)


@dataclass(frozen=True, eq=False)
class VersionSpaces:
    """Draws for releases of the same candidates. Threads may share one.

    Draws depend only on their sample, never on what was drawn before, so a run can resume.
    """

    publication: Publication
    applicant: ApplicantKind
    """Whose certainty is measured."""
    probes: np.ndarray
    """The pairs of points on which samplers take their diagnostics."""
    inferred: bool
    """Whether the candidates' decisions are inferred. If no model fits them, the release fails
    and the run goes on."""
    _results: dict[object, Arrays] = field(default_factory=dict, init=False)
    _draws: dict[object, Draws] = field(default_factory=dict, init=False)

    @property
    def seed(self) -> int:
        return self.publication.runtime.seed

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
        return child_seed(self.seed, sample.purpose, kept)

    def cached(
        self, sample: Sample, inputs: object, compute: Callable[[], Arrays], fixed: object = None
    ) -> Arrays:
        """Computed once in a run, and once for all runs that share a cache. `fixed` holds further
        inputs, which differ only between runs."""
        own_key = (self._identity(sample), inputs)
        if own_key not in self._results:
            population, runtime = self.publication.population, self.publication.runtime
            evidence, encoding = self.evidence(sample), population.encoding
            known = (population.model_class, replace(evidence, names=()), len(evidence.names))
            device = runtime.device_for(population.model_class).type
            space = (encoding.stretch, encoding.derived, encoding.valid, self.probes, device)
            key = (sample.sampler, *known, *space, self.seed_of(sample), sample.effort, inputs)
            self._results[own_key] = runtime.cache.arrays("estimates", (key, fixed), compute)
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

    def _draw(self, sample: Sample) -> Draws:
        evidence, prior = self.evidence(sample), self.publication.prior(sample.sampler)
        try:
            return prior.given(evidence, self.seed_of(sample), sample.effort, self.probes)
        except VsexploreError as error:
            if self.applicant_of(sample).outcomes is not None:  # the run can do without these
                return no_draws(str(error))
            if not isinstance(error, EmptyVersionSpaceError):
                raise
            if self.inferred:
                cause = f" {error}" if evidence.comparisons else ""
                return no_draws(_NO_MODEL_OF_PROFILES + cause)
            if len(evidence.points) == len(evidence.names):
                raise
        # Before the augmentation is blamed: this raises if the rest conflicts without it.
        prior.given(self.evidence(sample, augmented=False), 0, 0.01, self.probes)
        return no_draws(_NO_MODEL)
