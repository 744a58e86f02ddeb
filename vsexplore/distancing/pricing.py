"""What publishing each withheld row would cost, all from one set of draws.

The draws that also fit one more row are a sample of the version space with that row published.
"""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from vsexplore._runtime import child_seed
from vsexplore.applicants.kinds import ApplicantKind
from vsexplore.applicants.personal import SearchPlan
from vsexplore.applicants.publication import Publication
from vsexplore.certainty.metrics import boundary_certainty
from vsexplore.certainty.votes import Votes
from vsexplore.core import Draws, Moves, Traits
from vsexplore.distancing.criteria import Criterion
from vsexplore.distancing.estimates import Release, Sample
from vsexplore.distancing.estimator import LeakEstimator
from vsexplore.explain.augmentation import NoAugmentation

_MOST_WATCHED = {"max": 1000, "top5": 4000, "mean": 2000}
_LEAST_SURVIVING = 0.25
_UNPRICED = 0.25  # of the comparisons that the draws fit
_PLAN = SearchPlan(n_climbed=50)


@dataclass(eq=False)
class Watch:
    """Some lies, and their certainty if each withheld row in turn were published."""

    criterion: Criterion
    margin: float
    """What the verdict's bound will add to a certainty for which every draw counts."""
    by_draw: list[np.ndarray]
    """Each (draws, lies): what a lie gains under a draw; and, unless all do, whether it counts."""
    totals: list[np.ndarray]
    """Each (withheld, lies): those summed over the live draws that fit a row."""

    def price(self, n_fitting: np.ndarray) -> np.ndarray:
        """(withheld,): the criterion's figure, given how many live draws fit each row."""
        fitting = n_fitting.clip(min=1)[:, None]
        counted = self.totals[1].clip(min=1e-3) if self.totals[1:] else fitting
        certainty = self.totals[0] / counted + self.margin * np.sqrt(fitting / counted)
        return self.criterion.price(certainty)

    def drop(self, fits: np.ndarray, draws: np.ndarray) -> None:
        for total, each in zip(self.totals, self.by_draw, strict=True):
            total -= fits[:, draws] @ each[draws]


class Prices:
    """What the criterion's figure would be with each withheld row published, as rows are added."""

    def __init__(
        self, publication: Publication, estimator: LeakEstimator, sample: Sample, risk: float
    ) -> None:
        """`risk` is that of the verdict which the release must then pass."""
        draws, kept = estimator.spaces.draws(sample), sample.release.kept
        self._withheld, self._n_candidates = np.flatnonzero(~kept), len(kept)
        self._fits = _fits(publication, estimator, draws, self._withheld)
        self._reasons, self._unpriced = publication.reasons.candidates, 0
        self._most_unpriced = _UNPRICED * len(estimator.spaces.evidence(sample).comparisons or ())
        self._alive = np.ones(draws.diagnostics.n_draws, dtype=bool)
        self._n_fitting, self._watches = self._fits.sum(axis=1), []
        if draws.diagnostics.n_draws > 1 and draws.diagnostics.ess > 0:
            margin = _margin(estimator, draws.diagnostics.ess / sample.effort, risk)
            self._watches = _watches_for(estimator, draws, self._fits, margin)
        else:
            self._n_fitting[:] = 0

    @property
    def surviving(self) -> float:
        """The share of the draws that fit every row added so far. Next to none fit a row's reasons,
        so those are not priced, and new draws must soon take them in."""
        if self._unpriced > self._most_unpriced:
            return 0.0
        return float(self._alive.mean()) if len(self._alive) else 1.0

    @property
    def are_spent(self) -> bool:
        return self.surviving < _LEAST_SURVIVING

    def current(self) -> np.ndarray:
        """For each candidate. It is infinite if that is published, or if too few draws fit it."""
        counts, prices = self._n_fitting, np.full(self._n_candidates, np.inf)
        found = np.max([each.price(counts) for each in self._watches] or [0 * counts], axis=0)
        is_known = (counts > 0) & (counts >= len(self._alive) * _LEAST_SURVIVING**2)
        prices[self._withheld[is_known]] = found[is_known]
        return prices

    def add(self, row: int) -> None:
        place = np.searchsorted(self._withheld, row)
        lost = np.flatnonzero(self._alive & (self._fits[place] == 0))
        self._alive[lost] = False
        for each in self._watches:
            each.drop(self._fits, lost)
        self._n_fitting -= self._fits[:, lost].sum(axis=1)
        self._n_fitting[place] = 0
        if self._reasons is not None:
            self._unpriced += len(self._reasons.comparisons([row]) or ())


def _margin(estimator: LeakEstimator, ess: float, risk: float) -> float:
    """What a certainty must stay under kappa by: the verdict's bound, and one standard error."""
    kappa = estimator.criterion.kappa
    n_moves = max(len(estimator.pairs), len(estimator.liars), 1)
    tail = risk / (2 * n_moves)
    effort = Traits.of(estimator.judges.sampler).verdict_effort
    return (1 - ndtri(tail)) * math.sqrt(kappa * (1 - kappa) / (ess * effort))


def _fits(
    publication: Publication, estimator: LeakEstimator, draws: Draws, withheld: np.ndarray
) -> np.ndarray:
    """(withheld, draws): 1 where a draw fits a row and all that the row implies."""
    if isinstance(publication.augmentation, NoAugmentation):
        rows = publication.candidates[withheld]
        return (draws.accepts(rows.points) == rows.favourable[:, None]).astype(np.float32)
    fits = np.empty((len(withheld), draws.diagnostics.n_draws), dtype=np.float32)
    for place, row in enumerate(withheld):
        alone = Release.of(np.arange(len(publication.candidates)) == row)
        evidence = estimator.spaces.evidence(Sample(alone, estimator.judges.sampler, "fit"))
        fits[place] = (draws.accepts(evidence.points) == evidence.favourable[:, None]).all(axis=0)
    return fits


def _watches_for(
    estimator: LeakEstimator, draws: Draws, fits: np.ndarray, margin: float
) -> list[Watch]:
    """On the table's pairs, and on the best lies against these draws. `fits` (withheld, draws) is 1
    where a draw fits a row."""
    applicant = estimator.spaces.applicant
    kinds = [(estimator.pairs, ApplicantKind(applicant.signs), estimator.criterion)]
    if len(liars := estimator.liars):
        seed = child_seed(estimator.spaces.seed, "watched lies")
        lies = liars.best_lies(applicant.chance(draws, liars.truths), _PLAN, seed)
        kinds.append((liars.moves(lies), applicant, estimator.lie_criterion))
    watches = []
    for moves, applicant, criterion in kinds:
        if len(moves):
            ends = moves.ends(_watched(moves, applicant, draws, criterion.metric))
            votes = applicant.votes(draws, ends[:, 0], ends[:, 1])
            both = votes.unpacked(np.arange(2 * len(ends)).reshape(2, -1))
            truths, lies = both.astype(np.float32)
            counted = applicant.counted(truths).astype(np.float32)
            gains = (lies - truths) * counted
            parts = [gains] if counted.all() else [gains, counted]
            by_draw = [np.ascontiguousarray(part.T) for part in parts]
            watches.append(Watch(criterion, margin, by_draw, [fits @ each for each in by_draw]))
    return watches


def _watched(moves: Moves, applicant: ApplicantKind, draws: Draws, metric: str) -> np.ndarray:
    """A spread of the moves for an average, and otherwise the most certain."""
    most = _MOST_WATCHED[metric]
    if metric != "max" or len(moves) <= most:
        return moves.spread(most)
    if not moves.invented:
        votes = Votes.cast(draws, moves.points)
        return boundary_certainty(moves, votes, votes.n_draws, n_worst=most).worst
    odds = applicant.odds(applicant.votes(draws, *np.split(moves.points, 2)), 1)
    return np.argsort(-odds.value[moves.refused], kind="stable")[:most]
