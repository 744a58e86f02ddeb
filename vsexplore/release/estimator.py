"""From a release and a sampler to an estimate of the leak."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from vsexplore._cache import Arrays
from vsexplore._runtime import child_seed
from vsexplore.applicants.liars import Liars
from vsexplore.applicants.personal import LIGHT_SEARCH, SearchPlan
from vsexplore.certainty.bounds import RISK
from vsexplore.certainty.metrics import METRICS, N_WORST, agreement, boundary_certainty
from vsexplore.certainty.odds import Tempted, metrics_of, newly_tempted
from vsexplore.certainty.votes import Votes
from vsexplore.core import Moves, Sampler, Traits
from vsexplore.explain.augmentation import can_honour
from vsexplore.release.criteria import Criterion, Metric
from vsexplore.release.estimates import (
    BestLies,
    Estimate,
    Release,
    Sample,
    diagnostics_from,
    read_only,
    stored,
)
from vsexplore.release.lies import LieFinder
from vsexplore.release.notices import NoticeFinder
from vsexplore.release.spaces import VersionSpaces
from vsexplore.samplers.choice import can_compare
from vsexplore.samplers.diagnostics import rechecked

_UNKNOWN = Tempted(np.nan, np.nan, np.nan, np.nan)
# With a notice, enough applicants are examined that so many are in reach, and so many would be
# tempted at the budget.
_FOR_A_GLANCE, _FOR_A_LOOK, _FOR_A_VERDICT = (25, 0), (80, 5), (400, 20)


@dataclass(frozen=True, eq=False, kw_only=True)
class LeakEstimator(VersionSpaces):
    """Measures releases of the same candidates. An estimate depends only on its sample."""

    sampler: Sampler
    checker: Sampler | None
    criterion: Criterion
    repeats: int = 1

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
        if not invented:
            return Metric(self.criterion.metric, self.criterion.kappa)
        return self.criterion if self.is_reach_known else self.criterion.if_reach_is_unknown()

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
        sees_all = sees_comparisons and can_honour(self.checker, self.augmentation)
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
        parts, criterion = _parts(moves, arrays), self.criterion_for(invented=False)
        return Estimate(
            sample=sample,
            moves=moves,
            criterion=criterion,
            figures=criterion.reduce(parts["table"][-1], lambda: _UNKNOWN),
            diagnostics=diagnostics_from(arrays),
            best=None,
            without=None,
            **parts,
        )

    def measure_lies(
        self,
        sample: Sample,
        liars: Liars | None = None,
        *,
        risk: float | None = None,
        light: bool = False,
    ) -> Estimate:
        """Of the best lies, which are chosen on other draws than those of `sample`. Somebody must
        be in reach. A `light` search can show only that the leak is too large."""
        liars = self.examined(sample, self.liars if liars is None else liars, risk, light)
        liars = liars.given(sample.release.kept)
        criterion = self.criterion_for(invented=True)
        plan, is_verdict = criterion.plan(len(liars)), risk is not None
        best = self.best_lies(sample, liars, LIGHT_SEARCH if light else plan, is_verdict=is_verdict)
        moves, measured = liars.moves(best.lies), [best]

        def tempted() -> Tempted:
            before = replace(sample, release=self.nothing)
            without = self.best_lies(
                before, liars.given(self.nothing.kept), plan, is_verdict=is_verdict
            )
            measured.append(without)
            return self.tempted(sample, best, without, risk or RISK)

        parts = _parts(moves, _by_applicant(best, moves, risk or RISK))
        figures = criterion.reduce(parts["table"][-1], tempted)
        problems = (each.diagnostics.problem for each in measured)
        return Estimate(
            sample=sample,
            moves=moves,
            criterion=criterion,
            figures=figures,
            diagnostics=replace(best.diagnostics, problem=next(filter(None, problems), "")),
            best=best,
            without=measured[1] if measured[1:] else None,
            **parts,
        )

    def best_lies(
        self, sample: Sample, liars: Liars, plan: SearchPlan, *, is_verdict: bool = False
    ) -> BestLies:
        finder = NoticeFinder if self.has_notices(sample) else LieFinder
        return finder(self, plan, self.criterion.kappa, is_verdict).find(sample, liars)

    def examined(
        self, sample: Sample, liars: Liars, risk: float | None = None, light: bool = False
    ) -> Liars:
        """Where each takes a version space of their own, only those among some random applicants.
        The sample's purpose picks them, so a verdict's are not those that guided the search."""
        if not self.has_notices(sample):
            return liars
        n_spaces, n_at_limit = _FOR_A_LOOK if risk is None else _FOR_A_VERDICT
        if light and self.is_dear(sample.release):
            n_spaces, n_at_limit = _FOR_A_GLANCE
        traits = Traits.of(sample.sampler)
        n_spaces = n_spaces if traits.cheap else _FOR_A_GLANCE[0]
        size = max(1, sample.effort / traits.verdict_effort) * max(
            n_spaces * len(self.liars.examined) / len(self.liars),
            1000 * n_at_limit / max(self.criterion.limit, 1e-9),
        )
        rng = np.random.default_rng(child_seed(self.runtime.seed, "notified", sample.purpose))
        return liars.among(np.sort(rng.permutation(liars.examined)[: math.ceil(size)]))

    def tempted(self, sample: Sample, best: BestLies, without: BestLies, risk: float) -> Tempted:
        """Among the applicants whom `without` examined. `best` must cover them too."""
        examined, n_refused = without.liars.examined, without.liars.n_refused
        rows = examined[best.liars.of_row[examined] >= 0]
        given, before = best.odds_of(rows), without.odds_of(rows)
        if given is None or before is None or len(examined) == 0:
            return _UNKNOWN
        kappa, counts = self.criterion.kappa, (len(examined), n_refused)
        found = newly_tempted(given, before, kappa, *counts, risk)
        n_known = [
            len(self.evidence(x).points) for x in (sample, replace(sample, release=self.nothing))
        ]
        if len(sample.release) == 0 and n_known[0] == n_known[1]:  # one and the same version space
            return Tempted(0.0, 0.0, 0.0, found.without)
        if self.is_reach_known:
            return found
        # A lie that tempted someone before may not work, and so cannot excuse one that does.
        return newly_tempted(given, None, kappa, *counts, risk)._replace(without=found.without)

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
    }
    return {name: read_only(measured.get(name, default)) for name, default in blank.items()}
