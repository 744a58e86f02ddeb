"""From a sample of a version space to an estimate of the leak."""

from dataclasses import dataclass, replace

import numpy as np

from vsexplore._cache import Arrays
from vsexplore.applicants.liars import Liars
from vsexplore.certainty.bounds import RISK
from vsexplore.certainty.metrics import METRICS, N_WORST, agreement, boundary_certainty
from vsexplore.certainty.odds import metrics_of
from vsexplore.certainty.votes import Votes
from vsexplore.core import Moves
from vsexplore.distancing.criteria import Criterion
from vsexplore.distancing.estimates import (
    BestLies,
    Estimate,
    Sample,
    diagnostics_from,
    read_only,
    stored,
)
from vsexplore.distancing.judges import Judges
from vsexplore.distancing.lies import LieFinder
from vsexplore.distancing.spaces import VersionSpaces
from vsexplore.samplers.diagnostics import rechecked


@dataclass(frozen=True, eq=False)
class LeakEstimator:
    """Measures the table's pairs and the liars' best lies. An estimate depends only on its
    sample."""

    spaces: VersionSpaces
    judges: Judges
    pairs: Moves
    liars: Liars
    criterion: Criterion

    @property
    def lie_criterion(self) -> Criterion:
        """Exported scores cannot tell which invented lies are accepted. The refused ones would
        dilute an average, so the worst lie then decides."""
        is_diluted = self.liars.invent and not self.liars.population.can_be_asked
        return replace(self.criterion, metric="max") if is_diluted else self.criterion

    def of_pairs(
        self,
        sample: Sample,
        role: str,
        pairs: Moves | None = None,
        *,
        repeats: int = 1,
        risk: float | None = None,
    ) -> Estimate:
        """The certainty of table pairs, which is always that of a first-time applicant. With the
        `risk` of a verdict, the chains' mixing is also checked on the most certain pairs."""
        moves = self.pairs if pairs is None else pairs
        inputs = (moves.digest, repeats, risk)
        arrays = self.spaces.cached(
            sample, inputs, lambda: self._score(sample, moves, repeats, risk)
        )
        return Estimate(
            sample=sample,
            role=role,
            moves=moves,
            criterion=self.criterion,
            diagnostics=diagnostics_from(arrays),
            best=None,
            **_parts(moves, arrays),
        )

    def of_lies(
        self, sample: Sample, role: str, liars: Liars | None = None, *, risk: float | None = None
    ) -> Estimate:
        """The certainty of the best lies, which are chosen on other draws than those of `sample`.
        Somebody must be in reach."""
        liars = (self.liars if liars is None else liars).given(sample.release.kept)
        criterion = self.lie_criterion
        finder = LieFinder(
            self.spaces, criterion.plan(len(liars)), criterion.kappa, risk is not None
        )
        best = finder.find(sample, liars)
        moves = liars.moves(best.lies)
        return Estimate(
            sample=sample,
            role=role,
            moves=moves,
            criterion=criterion,
            diagnostics=best.diagnostics,
            best=best,
            **_parts(moves, _by_applicant(best, moves, risk or RISK)),
        )

    def _score(self, sample: Sample, moves: Moves, repeats: int, risk: float | None) -> Arrays:
        if len(moves) == 0:
            return {"n_draws": np.array(0), "ess": np.array(0)}
        draws = self.spaces.draws(sample)
        diagnostics = draws.diagnostics
        if diagnostics.n_draws < max(2, repeats) or not diagnostics.ess > 0:
            return stored(diagnostics, too_few=True)

        votes = Votes.cast(draws, moves.points, repeats)
        self.spaces.settle(sample, moves, votes)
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
