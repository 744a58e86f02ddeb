"""From a release and a sampler to an estimate of the leak."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from vsexplore._cache import Arrays
from vsexplore.applicants.liars import Liars
from vsexplore.certainty.bounds import RISK
from vsexplore.certainty.metrics import METRICS, N_WORST, agreement, boundary_certainty
from vsexplore.certainty.odds import metrics_of
from vsexplore.certainty.votes import Votes
from vsexplore.core import Moves, Sampler, Traits
from vsexplore.distancing.criteria import Criterion
from vsexplore.distancing.estimates import (
    BestLies,
    Estimate,
    Release,
    Sample,
    diagnostics_from,
    read_only,
    stored,
)
from vsexplore.distancing.lies import LieFinder
from vsexplore.distancing.spaces import VersionSpaces
from vsexplore.explain.augmentation import can_honour
from vsexplore.samplers.choice import can_compare
from vsexplore.samplers.diagnostics import rechecked

UNCHECKED_MISFITS = (
    "The sampler keeps models that miss a label, which are no version space, so alone it cannot "
    "show that a release is within kappa. Turn keep_misfits off, or turn on a check that sees all "
    "the evidence."
)


@dataclass(frozen=True, eq=False, kw_only=True)
class LeakEstimator(VersionSpaces):
    """Measures releases of the same candidates. An estimate depends only on its sample."""

    sampler: Sampler
    checker: Sampler | None
    criterion: Criterion
    repeats: int = 1

    @property
    def doubts(self) -> tuple[str, ...]:
        """All that could hide a leak from these certainties."""
        augmentation = self.publication.augmentation
        is_checked = self.checker is not None and can_honour(self.checker, augmentation)
        is_unfit = Traits.of(self.sampler).keep_misfits and not is_checked
        return (*self.population.doubts, *([UNCHECKED_MISFITS] if is_unfit else []))

    def estimate(self, kept: Any) -> Estimate:
        """The leak if the candidates in the mask `kept` are published, by table pairs or invented
        lies, whichever is worse. It guides a search, and is no verdict."""
        release = Release.of(kept)
        pairs = self.measure(Sample(release, self.sampler, "trial"))
        if pairs.beyond or len(self.liars.given(release.kept)) == 0:
            return pairs
        judge = self.lie_judges[-1]
        effort = 1 if judge is self.sampler else Traits.of(judge).pilot_effort
        lies = self.measure_lies(Sample(release, judge, "trial", effort))
        return pairs if len(pairs.moves) and lies.within and not pairs.upper < lies.upper else lies

    def criterion_for(self, *, invented: bool) -> Criterion:
        """Where refused lies cannot be told apart they would dilute an average, so the worst lie
        decides."""
        is_diluted = invented and not self.is_reach_known
        return replace(self.criterion, metric="max") if is_diluted else self.criterion

    @property
    def is_reach_known(self) -> bool:
        """Exported scores cannot tell which invented lies are accepted."""
        return self.population.can_be_asked or not self.liars.invent

    @property
    def lie_judges(self) -> list[Sampler]:
        """The samplers that judge invented lies. Beside a check, the main sampler does so only if
        it is exact, or fits evidence that the check cannot."""
        if self.checker is None:
            return [self.sampler]
        sees_comparisons = can_compare(self.checker) or not self.has_comparisons
        sees_all = sees_comparisons and can_honour(self.checker, self.publication.augmentation)
        both = Traits.of(self.sampler).exact or not sees_all
        return [self.sampler] * both + [self.checker]

    def measure(
        self,
        sample: Sample,
        pairs: Moves | None = None,
        *,
        repeats: int = 1,
        risk: float | None = None,
    ) -> Estimate:
        """The certainty of table pairs, which is always that of a first-time applicant. With the
        `risk` of a verdict, the chains' mixing is also checked on the most certain pairs."""
        moves = self.moves if pairs is None else pairs
        inputs = (moves.digest, repeats, risk)
        arrays = self.cached(sample, inputs, lambda: self._score(sample, moves, repeats, risk))
        return Estimate(
            sample=sample,
            moves=moves,
            criterion=self.criterion,
            diagnostics=diagnostics_from(arrays),
            best=None,
            **_parts(moves, arrays),
        )

    def measure_lies(
        self, sample: Sample, liars: Liars | None = None, *, risk: float | None = None
    ) -> Estimate:
        """Of the best lies, which are chosen on other draws than those of `sample`. Somebody must
        be in reach."""
        liars = (self.liars if liars is None else liars).given(sample.release.kept)
        criterion = self.criterion_for(invented=True)
        finder = LieFinder(self, criterion.plan(len(liars)), criterion.kappa, risk is not None)
        best = finder.find(sample, liars)
        moves = liars.moves(best.lies)
        return Estimate(
            sample=sample,
            moves=moves,
            criterion=criterion,
            diagnostics=best.diagnostics,
            best=best,
            **_parts(moves, _by_applicant(best, moves, risk or RISK)),
        )

    def _score(self, sample: Sample, moves: Moves, repeats: int, risk: float | None) -> Arrays:
        if len(moves) == 0:
            return {"n_draws": np.array(0), "ess": np.array(0)}
        draws = self.draws(sample)
        diagnostics = draws.diagnostics
        if diagnostics.n_draws < max(2, repeats) or not diagnostics.ess > 0:
            return stored(diagnostics, too_few=True)

        votes = Votes.cast(draws, moves.points, repeats)
        self.settle(sample, moves, votes)
        certainty = boundary_certainty(moves, votes, diagnostics.ess, risk or RISK)
        if risk is not None and len(draws.chains):
            diagnostics = rechecked(draws, moves.ends(certainty.worst))
            certainty = boundary_certainty(moves, votes, diagnostics.ess, risk)
        found = stored(diagnostics)
        ends = np.column_stack([moves.refused[certainty.worst], moves.accepted[certainty.worst]])
        found["worst_rho"] = votes.accepting()[ends] / votes.n_draws
        parts = [votes.repeat(index) for index in range(repeats)] if repeats > 1 else []
        by_repeat = [boundary_certainty(moves, part, part.n_draws) for part in parts]
        found["by_repeat"] = np.array([each.table[..., 0] for each in by_repeat or [certainty]])
        return found | {"agreement": agreement(moves, votes)} | vars(certainty)


def _by_applicant(best: BestLies, moves: Moves, risk: float) -> Arrays:
    """The metrics of the best lies, and the most certain of them."""
    if best.odds is None:
        return {}
    odds = best.odds[moves.refused]
    figures = odds.figures(risk)
    worst = np.argsort(-figures[:, 0], kind="stable")[:N_WORST]
    return {
        "table": metrics_of(figures)[None],
        "worst": worst,
        "worst_table": figures[worst],
        "worst_rho": odds[worst].chances,
        "values": figures[:, 0],
        "tally": np.ones((1, len(odds)), np.intp),
    }


def _parts(moves: Moves, measured: Arrays) -> Arrays:
    """An estimate's arrays, which are blank where they were not measured."""
    n_radii = len(moves.radii)
    blank = {
        "table": np.full((n_radii, len(METRICS), 3), np.nan),
        "by_repeat": np.empty((0, n_radii, len(METRICS))),
        "agreement": np.full((n_radii, 2), np.nan),
        "worst": np.empty(0, np.intp),
        "worst_table": np.empty((0, 3)),
        "worst_rho": np.empty((0, 2)),
        "values": np.empty(0),
        "tally": np.empty((n_radii, 0), np.intp),
    }
    return {name: read_only(measured.get(name, default)) for name, default in blank.items()}
