"""From a release and a sampler to an estimate of the leak."""

import hashlib
from collections.abc import Callable
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from vsexplore._cache import Arrays
from vsexplore._rows import rows_among
from vsexplore._runtime import Runtime, child_seed, in_parallel
from vsexplore.applicants.liars import Liars
from vsexplore.binding.population import Population
from vsexplore.certainty.bounds import RISK
from vsexplore.certainty.metrics import METRICS, agreement, boundary_certainty, top_count
from vsexplore.certainty.votes import Rho, Votes
from vsexplore.core import Diagnostics, Draws, Evidence, Examples, Moves, Problem, Sampler, Traits
from vsexplore.errors import EmptyVersionSpaceError, VsexploreError
from vsexplore.explain.augmentation import Augmentation, Inference, Scene, can_honour
from vsexplore.release.estimates import BASELINE, Criterion, Estimate, Release, Sample, read_only
from vsexplore.samplers.diagnostics import rechecked

_PROBES = 256
_CLIMBED = 300
_REMEMBERED_SAMPLES = 6
_NO_SEARCH = "There were no draws on which to search for lies. Take more."
_NO_MODEL_OF_PROFILES = (
    "No model of the class fits the profiles' inferred decisions. Round less, or use higher levels."
)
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
    """The table's pairs."""
    liars: Liars
    sampler: Sampler
    checker: Sampler | None
    augmentation: Augmentation
    criterion: Criterion
    runtime: Runtime
    repeats: int = 1
    inferred: bool = False
    """Whether the candidates' decisions are inferred. If no model fits them, the release fails
    and the run goes on."""
    _results: dict[object, Arrays] = field(default_factory=dict, init=False)
    _draws: dict[object, Draws] = field(default_factory=dict, init=False)

    def estimate(self, kept: Any) -> Estimate:
        """The leak if the candidates in the mask `kept` are published, by table pairs or invented
        lies, whichever is worse. It guides a search, and is no verdict."""
        release = Release.of(kept)
        pairs = self.measure(Sample(release, self.sampler, "trial"))
        if len(self.liars) == 0 or pairs.beyond:
            return pairs
        judge = self.lie_judges[-1]
        effort = 1 if judge is self.sampler else Traits.of(judge).pilot_effort
        lies = self.measure_lies(Sample(release, judge, "trial", effort))
        return pairs if len(pairs.moves) and lies.within and not pairs.upper < lies.upper else lies

    def criterion_for(self, *, invented: bool) -> Criterion:
        """Exported scores cannot tell which invented lies are accepted. The refused ones would
        dilute an average, so there the worst lie decides."""
        unknown = invented and self.liars.invent and not self.population.can_be_asked
        return replace(self.criterion, metric="max") if unknown else self.criterion

    @property
    def lie_judges(self) -> list[Sampler]:
        """The samplers that judge invented lies. Beside a check, the main sampler does so only if
        it is exact, or fits evidence that the check cannot."""
        if self.checker is None:
            return [self.sampler]
        both = Traits.of(self.sampler).exact or not can_honour(self.checker, self.augmentation)
        return [self.sampler] * both + [self.checker]

    def measure(
        self,
        sample: Sample,
        moves: Moves | None = None,
        *,
        repeats: int = 1,
        risk: float | None = None,
    ) -> Estimate:
        """The certainty of `moves`, by default the table's pairs. With the `risk` of a verdict,
        the chains' mixing is also checked on the most certain moves."""
        moves = self.moves if moves is None else moves
        n_radii = len(moves.radii)
        blank = {
            "table": np.full((n_radii, len(METRICS), 3), np.nan),
            "by_repeat": np.empty((0, n_radii, len(METRICS))),
            "agreement": np.full((n_radii, 2), np.nan),
            "worst": np.empty(0, np.intp),
            "worst_table": np.empty((0, 3)),
            "worst_rho": np.empty((0, 2)),
        }
        inputs = (moves.digest, repeats, risk)
        arrays = self._cached(sample, inputs, lambda: self._score(sample, moves, repeats, risk))
        return Estimate(
            sample=sample,
            moves=moves,
            criterion=self.criterion_for(invented=moves.invented),
            diagnostics=Diagnostics(**{k: x.item() for k, x in arrays.items() if k not in blank}),
            **{name: read_only(arrays.get(name, default)) for name, default in blank.items()},
        )

    def measure_lies(
        self, sample: Sample, liars: Liars | None = None, *, risk: float | None = None
    ) -> Estimate:
        """The certainty of the best lies. They are chosen on other draws than those of `sample`."""
        liars = self.liars if liars is None else liars
        for_search = self.search_sample(sample)
        n_climbed = max(
            _CLIMBED, 2 * top_count(self.criterion_for(invented=True).metric, len(liars))
        )

        def search() -> Arrays:
            both = in_parallel(self.draws, [for_search, sample] if len(liars) else [])
            if not both or both[0].diagnostics.n_draws == 0:
                return {"lies": liars.flips, "searched": np.array(False)}
            lies = liars.best_lies(Rho(both[0]), n_climbed, self._seed(for_search))
            return {"lies": lies, "searched": np.array(True)}

        fixed = (self.population.model, liars.rules.encoding)
        found = self._cached(for_search, (liars.digest, n_climbed), search, fixed)
        estimate = self.measure(sample, liars.moves(found["lies"]), risk=risk)
        problem = estimate.diagnostics.problem or ("" if found["searched"] else _NO_SEARCH)
        return replace(estimate, diagnostics=replace(estimate.diagnostics, problem=problem))

    def search_sample(self, like: Sample) -> Sample:
        return replace(like, purpose="lie search", effort=Traits.of(like.sampler).pilot_effort)

    @cached_property
    def scene(self) -> Scene:
        bound, device = self.population, self.runtime.device
        pool = self.candidates + bound.published
        return Scene(pool, bound.table, bound.model, bound.encoding, device)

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
        if not can_honour(sampler, self.augmentation):  # a check then sees the rows alone
            return self.scene.pool.evidence(self.shown(release))
        return self._infer(self.shown(release), release.alpha)

    def draws(self, sample: Sample) -> Draws:
        key = self._identity(sample)
        draws = self._draws.get(key) or self._draw(sample)
        if sample.purpose != BASELINE:  # those are used once, and would evict the verdict's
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

    @cached_property
    def _probes(self) -> np.ndarray:
        moves = self.moves if len(self.moves) else self.liars.moves(self.liars.flips)
        return moves.ends(moves.spread(_PROBES)) * self.population.encoding.stretch

    def _cached(
        self, sample: Sample, inputs: object, compute: Callable[[], Arrays], fixed: object = None
    ) -> Arrays:
        """Computed once in a run, and once for all runs that share a cache. `fixed` holds further
        inputs, which differ only between runs."""
        own_key, cache = (self._identity(sample), inputs), self.runtime.cache
        if own_key not in self._results:
            evidence = self.evidence(sample.release, sample.sampler)
            known = (self.population.model_class, replace(evidence, names=()), len(evidence.names))
            space = (self.population.encoding.stretch, self._probes, self.runtime.device.type)
            key = (sample.sampler, *known, *space, self._seed(sample), sample.effort, inputs)
            self._results[own_key] = cache.arrays("estimates", (key, fixed), compute)
        return self._results[own_key]

    def _draw(self, sample: Sample) -> Draws:
        """Samplers work in the prior's coordinates, so points are stretched on their way in."""
        evidence = self.evidence(sample.release, sample.sampler)
        stretch = self.population.encoding.stretch
        problem = Problem(
            evidence.stretched(stretch),
            self.population.model_class,
            self._probes,
            sample.effort,
            self.runtime.device,
        )
        try:
            draws = sample.sampler.sample(problem, self._seed(sample))
            scale = np.append(stretch, 1)[:, None]
            return replace(
                draws,
                accepts=lambda points: draws.accepts(points * stretch),
                weights=None if draws.weights is None else draws.weights * scale,
            )
        except EmptyVersionSpaceError:
            if self.inferred:
                return _no_draws(_NO_MODEL_OF_PROFILES)
            if len(evidence.points) == len(evidence.names):
                raise
        # Before the augmentation is blamed: this raises if the released rows alone conflict.
        plain = self.scene.pool.evidence(self.shown(sample.release)).stretched(stretch)
        sample.sampler.sample(replace(problem, evidence=plain, effort=0.01), 0)
        return _no_draws(_NO_MODEL)

    def _score(self, sample: Sample, moves: Moves, repeats: int, risk: float | None) -> Arrays:
        if len(moves) == 0:
            return {"n_draws": np.array(0), "ess": np.array(0)}
        draws, evidence = self.draws(sample), self.evidence(sample.release, sample.sampler)
        diagnostics = draws.diagnostics
        if diagnostics.n_draws < max(2, repeats) or not diagnostics.ess > 0:
            problem = diagnostics.problem or "There were too few draws."
            return _as_arrays(replace(diagnostics, problem=problem))

        votes = Votes.cast(draws, moves.points, repeats)
        # A tolerance lets models miss rows, but applicants who were told a decision know it.
        n_exact = max(len(evidence.points) - evidence.n_tolerated, len(evidence.names))
        if len(tolerated := evidence.points[n_exact:]):
            votes.settle(rows_among(moves.points, tolerated), moves.favourable)
        certainty = boundary_certainty(moves, votes, diagnostics.ess, risk or RISK)
        if risk is not None and len(draws.chains):
            diagnostics = rechecked(draws, moves.ends(certainty.worst))
            certainty = boundary_certainty(moves, votes, diagnostics.ess, risk)
        found = _as_arrays(diagnostics)
        ends = np.column_stack([moves.refused[certainty.worst], moves.accepted[certainty.worst]])
        found["worst_rho"] = votes.accepting()[ends] / votes.n_draws
        parts = [votes.repeat(index) for index in range(repeats)] if repeats > 1 else []
        by_repeat = [boundary_certainty(moves, part, part.n_draws) for part in parts]
        found["by_repeat"] = np.array([each.table[..., 0] for each in by_repeat or [certainty]])
        return found | {"agreement": agreement(moves, votes)} | vars(certainty)


def _no_draws(problem: str) -> Draws:
    return Draws(lambda at: np.empty((len(at), 0), bool), Diagnostics(0, 0, None, 0, problem))


def _as_arrays(diagnostics: Diagnostics) -> Arrays:
    return {name: np.array(x) for name, x in asdict(diagnostics).items() if x is not None}
