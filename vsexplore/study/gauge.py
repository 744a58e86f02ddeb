"""Measuring one release with one sampler."""

import hashlib
from dataclasses import asdict, dataclass, replace

import joblib
import numpy as np

from vsexplore._cache import Arrays
from vsexplore._rows import rows_among
from vsexplore._runtime import child_seed
from vsexplore.certainty.boundary import Boundary
from vsexplore.certainty.bounds import RISK
from vsexplore.certainty.metrics import METRICS, agreement, boundary_certainty
from vsexplore.certainty.votes import Votes, acceptance
from vsexplore.errors import EmptyVersionSpaceError
from vsexplore.explain.augmentation import Examples, FullRegion, Scene
from vsexplore.samplers.base import Diagnostics, Draws, Evidence, Problem, Sampler
from vsexplore.samplers.posterior import Posterior
from vsexplore.study.case import Case
from vsexplore.study.options import Options

_PROBES = 256
_NO_MODEL = (
    "No model of the class fits the labels that the augmentation adds: near the boundary some "
    "are wrong. Use a smaller augmentation radius, or higher levels."
)


@dataclass(frozen=True, eq=False)
class Release:
    kept: np.ndarray
    """A mask of the candidates that are published."""
    omitted_pct: float
    alpha: float | None = None

    @classmethod
    def of(cls, kept: np.ndarray, alpha: float | None = None) -> "Release":
        return cls(kept, 100 * float(np.mean(~kept)) if len(kept) else 0.0, alpha)

    def __len__(self) -> int:
        return int(self.kept.sum())


@dataclass(frozen=True, eq=False)
class Reading:
    """What one set of draws says of one release. Without draws, the values are NaN."""

    release: Release
    sampler: Sampler
    diagnostics: Diagnostics
    table: np.ndarray  # (radii, metrics, 3): value, lower, upper
    metric: str
    by_repeat: np.ndarray  # (repeats, radii, metrics)
    agreement: np.ndarray  # (radii, 2)
    worst: np.ndarray  # pair indices
    worst_table: np.ndarray  # (worst, 3)
    rho: np.ndarray  # (watched points,)

    @property
    def value(self) -> float:
        return float(self.table[-1, METRICS.index(self.metric), 0])

    @property
    def lower(self) -> float:
        return float(self.table[-1, METRICS.index(self.metric), 1])

    @property
    def upper(self) -> float:
        return float(self.table[-1, METRICS.index(self.metric), 2])

    def within(self, kappa: float) -> bool:
        return not self.diagnostics.problem and self.upper <= kappa

    def beyond(self, kappa: float) -> bool:
        return not self.diagnostics.problem and self.lower > kappa


class Gauge:
    """Measures releases of the same candidates, on the same boundary. Threads may share one.

    A reading depends only on the release, the sampler and the `purpose`, never on what was
    measured before. So a run can resume, and readings with different purposes are independent.
    """

    def __init__(
        self,
        case: Case,
        candidates: Examples,
        boundary: Boundary,
        watched: np.ndarray,
        options: Options,
    ) -> None:
        self.case, self.candidates, self.boundary = case, candidates, boundary
        self.options, self._watched = options, watched
        pool = candidates + case.earlier
        self.scene = Scene(pool, case.table, case.model, case.encoding, options.device)
        self.augmentation_seed = child_seed(options.seed, "augmentation")
        self._infer = options.augmentation.prepare(self.scene, self.augmentation_seed)
        self._probes = boundary.ends(boundary.spread(_PROBES))
        self._readings: dict[tuple[object, ...], Reading] = {}
        cached = options.cache.directory is not None
        self._digest = joblib.hash((boundary, watched)) if cached else ""

    def shown(self, release: Release) -> np.ndarray:
        """A mask of the pool: the release, and all that was published earlier."""
        return np.concatenate([release.kept, np.ones(len(self.case.earlier), dtype=bool)])

    def evidence(self, release: Release, sampler: Sampler) -> Evidence:
        if isinstance(sampler, Posterior) and isinstance(self.options.augmentation, FullRegion):
            return self.scene.pool.evidence(self.shown(release))  # the most that it can fit
        return self._infer(self.shown(release), release.alpha)

    def draw(self, release: Release, sampler: Sampler, purpose: str, effort: float) -> Draws:
        evidence = self.evidence(release, sampler)
        problem = Problem(
            evidence, self.case.model_class, self._probes, effort, self.options.device
        )
        try:
            return sampler.sample(problem, self._seed(release, purpose))
        except EmptyVersionSpaceError:
            if len(evidence.points) == len(evidence.names):
                raise
        # Raises in its turn if the released rows conflict on their own.
        plain = self.scene.pool.evidence(self.shown(release))
        sampler.sample(replace(problem, evidence=plain, effort=0.01), 0)
        return Draws(lambda at: np.empty((len(at), 0), bool), Diagnostics(0, 0, None, 0, _NO_MODEL))

    def measure(
        self,
        release: Release,
        sampler: Sampler,
        purpose: str,
        *,
        effort: float = 1,
        repeats: int = 1,
        risk: float = RISK,
    ) -> Reading:
        settings = (self._seed(release, purpose), release.alpha, effort, repeats, risk)
        if (key := (id(sampler), *settings)) not in self._readings:
            evidence = self.evidence(release, sampler)

            def compute() -> Arrays:
                draws = self.draw(release, sampler, purpose, effort * repeats)
                return self._read(draws, evidence, repeats, risk)

            known = (self.case.model_class, replace(evidence, names=()), len(evidence.names))
            content = (sampler, *known, self._digest, self.options.device.type)
            arrays = self.options.cache.arrays("readings", (*content, *settings), compute)
            self._readings[key] = self._reading(release, sampler, arrays)
        return replace(self._readings[key], release=release)

    def _seed(self, release: Release, purpose: str) -> int:
        return child_seed(
            self.options.seed, purpose, hashlib.sha1(release.kept.tobytes()).hexdigest()
        )

    def _read(self, draws: Draws, evidence: Evidence, repeats: int, risk: float) -> Arrays:
        boundary, diagnostics = self.boundary, draws.diagnostics
        found = {name: np.array(x) for name, x in asdict(diagnostics).items() if x is not None}
        if diagnostics.n_draws < max(2, repeats) or not diagnostics.ess > 0:
            return found | {"problem": np.array(diagnostics.problem or "There were too few draws.")}

        votes = Votes.cast(draws, boundary.points, repeats)
        # A tolerance lets models miss rows, but applicants who were told a decision know it.
        n_exact = max(len(evidence.points) - evidence.n_tolerated, len(evidence.names))
        tolerated = evidence.points[n_exact:]
        if len(tolerated):
            votes.settle(rows_among(boundary.points, tolerated), boundary.favourable)
        certainty = boundary_certainty(boundary, votes, diagnostics.ess, risk)
        parts = [votes.repeat(index) for index in range(repeats)] if repeats > 1 else []
        by_repeat = [boundary_certainty(boundary, part, part.n_draws) for part in parts]
        found["by_repeat"] = np.array([each.table[..., 0] for each in by_repeat or [certainty]])
        found["agreement"] = agreement(boundary, votes)
        found["rho"] = acceptance(draws, self._watched)
        return found | vars(certainty)

    def _reading(self, release: Release, sampler: Sampler, arrays: Arrays) -> Reading:
        n_radii = len(self.boundary.radii)
        blank = {
            "table": np.full((n_radii, len(METRICS), 3), np.nan),
            "by_repeat": np.empty((0, n_radii, len(METRICS))),
            "agreement": np.full((n_radii, 2), np.nan),
            "worst": np.empty(0, np.intp),
            "worst_table": np.empty((0, 3)),
            "rho": np.full(len(self._watched), np.nan),
        }
        diagnostics = Diagnostics(
            **{name: x.item() for name, x in arrays.items() if name not in blank}
        )
        found = {name: arrays.get(name, default) for name, default in blank.items()}
        return Reading(release, sampler, diagnostics, metric=self.options.metric, **found)
