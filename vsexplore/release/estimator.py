"""From a release and a sampler to an estimate of the leak."""

import hashlib
from collections.abc import Callable
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from vsexplore._cache import Arrays
from vsexplore._rows import rows_among
from vsexplore._runtime import Runtime, child_seed
from vsexplore.certainty.bounds import RISK
from vsexplore.certainty.metrics import METRICS, agreement, boundary_certainty
from vsexplore.certainty.votes import Votes, acceptance
from vsexplore.core import Diagnostics, Draws, Evidence, Examples, Moves, Problem, Sampler
from vsexplore.errors import EmptyVersionSpaceError, VsexploreError
from vsexplore.explain.augmentation import Augmentation, Inference, Scene, can_honour
from vsexplore.models.population import Population
from vsexplore.release.estimates import Criterion, Estimate, Release, Sample

_PROBES = 256
_REMEMBERED_SAMPLES = 4
_NO_MODEL = (
    "No model of the class fits the labels that the augmentation adds: near the boundary some "
    "are wrong. Use a smaller augmentation radius, or higher levels."
)


@dataclass(frozen=True, eq=False, kw_only=True)
class LeakEstimator:
    """Measures releases of the same candidates. Threads may share one.

    An estimate depends only on its sample, never on what was measured before, so a run can resume.
    """

    population: Population
    candidates: Examples
    moves: Moves
    sampler: Sampler
    augmentation: Augmentation
    criterion: Criterion
    runtime: Runtime
    repeats: int = 1
    _estimates: dict[object, Arrays] = field(default_factory=dict)
    _draws: dict[object, Draws] = field(default_factory=dict)

    def estimate(self, kept: Any) -> Estimate:
        """The leak if the candidates in the mask `kept` are published. It proves nothing."""
        return self.measure(Sample(Release.of(kept), self.sampler, "trial"))

    def measure(self, sample: Sample, *, repeats: int = 1, risk: float = RISK) -> Estimate:
        moves, n_radii = self.moves, len(self.moves.radii)
        key = (self._identity(sample), repeats, risk)
        if key not in self._estimates:
            self._estimates[key] = self._cached(
                sample,
                lambda: (moves.digest, repeats, risk),
                lambda: self._read(sample, repeats, risk),
            )
        blank = {
            "table": np.full((n_radii, len(METRICS), 3), np.nan),
            "by_repeat": np.empty((0, n_radii, len(METRICS))),
            "agreement": np.full((n_radii, 2), np.nan),
            "worst": np.empty(0, np.intp),
            "worst_table": np.empty((0, 3)),
        }
        arrays = self._estimates[key]
        return Estimate(
            sample=sample,
            moves=moves,
            criterion=self.criterion,
            diagnostics=Diagnostics(**{k: x.item() for k, x in arrays.items() if k not in blank}),
            **{name: arrays.get(name, default) for name, default in blank.items()},
        )

    def rho(self, sample: Sample, points: np.ndarray) -> np.ndarray:
        """The share of the draws that accept each point."""
        return self._cached(
            sample, lambda: points, lambda: {"rho": acceptance(self.draws(sample), points)}
        )["rho"]

    @cached_property
    def scene(self) -> Scene:
        of = self.population
        pool = self.candidates + of.published
        return Scene(pool, of.table, of.model, of.encoding, self.runtime.device)

    @property
    def augmentation_seed(self) -> int:
        return child_seed(self.runtime.seed, "augmentation")

    def shown(self, release: Release) -> np.ndarray:
        """A mask of the scene's pool: the release, and all that was published earlier."""
        if release.kept.shape != (len(self.candidates),) or release.kept.dtype != bool:
            raise VsexploreError(
                f"A release must be a mask of the {len(self.candidates):,} candidates."
            )
        return np.concatenate([release.kept, np.ones(len(self.population.published), dtype=bool)])

    def evidence(self, release: Release, sampler: Sampler) -> Evidence:
        if not can_honour(sampler, self.augmentation):  # only a check gets this far
            return self.scene.pool.evidence(self.shown(release))
        return self._infer(self.shown(release), release.alpha)

    def draws(self, sample: Sample) -> Draws:
        key = self._identity(sample)
        draws = self._draws.get(key) or self._draw(sample)
        self._draws[key] = draws
        for stale in list(self._draws)[:-_REMEMBERED_SAMPLES]:
            self._draws.pop(stale, None)
        return draws

    @cached_property
    def _infer(self) -> Inference:
        return self.augmentation.prepare(self.scene, self.augmentation_seed)

    def _seed(self, sample: Sample) -> int:
        kept = hashlib.sha1(sample.release.kept.tobytes()).hexdigest()
        return child_seed(self.runtime.seed, sample.purpose, kept)

    def _identity(self, sample: Sample) -> tuple[object, ...]:
        return id(sample.sampler), self._seed(sample), sample.release.alpha, sample.effort

    def _cached(
        self, sample: Sample, question: Callable[[], object], answer: Callable[[], Arrays]
    ) -> Arrays:
        if self.runtime.cache.directory is None:
            return answer()
        evidence = self.evidence(sample.release, sample.sampler)
        known = (self.population.model_class, replace(evidence, names=()), len(evidence.names))
        settings = (self._seed(sample), sample.effort, self.moves.digest, self.runtime.device.type)
        key = (sample.sampler, *known, self.population.encoding.stretch, *settings, question())
        return self.runtime.cache.arrays("estimates", key, answer)

    def _draw(self, sample: Sample) -> Draws:
        """Samplers work in the prior's coordinates, and all else in those of distance."""
        evidence, stretch = (
            self.evidence(sample.release, sample.sampler),
            self.population.encoding.stretch,
        )
        probes = self.moves.ends(self.moves.spread(_PROBES)) * stretch
        problem = Problem(
            evidence.stretched(stretch),
            self.population.model_class,
            probes,
            sample.effort,
            self.runtime.device,
        )
        try:
            draws = sample.sampler.sample(problem, self._seed(sample))
            return replace(draws, accepts=lambda points: draws.accepts(points * stretch))
        except EmptyVersionSpaceError:
            if len(evidence.points) == len(evidence.names):
                raise
        # Raises in its turn if the released rows conflict on their own.
        plain = self.scene.pool.evidence(self.shown(sample.release)).stretched(stretch)
        sample.sampler.sample(replace(problem, evidence=plain, effort=0.01), 0)
        return Draws(lambda at: np.empty((len(at), 0), bool), Diagnostics(0, 0, None, 0, _NO_MODEL))

    def _read(self, sample: Sample, repeats: int, risk: float) -> Arrays:
        if len(moves := self.moves) == 0:
            return {"n_draws": np.array(0), "ess": np.array(0)}
        draws, evidence = self.draws(sample), self.evidence(sample.release, sample.sampler)
        diagnostics = draws.diagnostics
        found = {name: np.array(x) for name, x in asdict(diagnostics).items() if x is not None}
        if diagnostics.n_draws < max(2, repeats) or not diagnostics.ess > 0:
            return found | {"problem": np.array(diagnostics.problem or "There were too few draws.")}

        votes = Votes.cast(draws, moves.points, repeats)
        # A tolerance lets models miss rows, but applicants who were told a decision know it.
        n_exact = max(len(evidence.points) - evidence.n_tolerated, len(evidence.names))
        if len(tolerated := evidence.points[n_exact:]):
            votes.settle(rows_among(moves.points, tolerated), moves.favourable)
        certainty = boundary_certainty(moves, votes, diagnostics.ess, risk)
        parts = [votes.repeat(index) for index in range(repeats)] if repeats > 1 else []
        by_repeat = [boundary_certainty(moves, part, part.n_draws) for part in parts]
        found["by_repeat"] = np.array([each.table[..., 0] for each in by_repeat or [certainty]])
        return found | {"agreement": agreement(moves, votes)} | vars(certainty)
