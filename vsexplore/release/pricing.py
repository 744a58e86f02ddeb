"""What publishing each withheld row would cost, all from one set of draws.

The draws that also fit one more row are a sample of the version space with that row published.
"""

from dataclasses import dataclass

import numpy as np

from vsexplore._runtime import child_seed
from vsexplore.applicants.kinds import Applicant
from vsexplore.applicants.personal import SearchPlan
from vsexplore.certainty.metrics import boundary_certainty
from vsexplore.certainty.votes import Votes
from vsexplore.core import Draws, Moves
from vsexplore.release.criteria import Criterion
from vsexplore.release.estimates import Sample
from vsexplore.release.estimator import LeakEstimator

_MOST_WATCHED = {"max": 1000, "top5": 4000, "mean": 2000}
_PLAN = SearchPlan(n_climbed=50)


@dataclass(eq=False)
class Watch:
    """Some lies, and their certainty if each withheld row in turn were published."""

    criterion: Criterion
    margin: float
    """What the verdict's bound will add to a certainty for which every draw counts."""
    n_examined: int
    by_draw: list[np.ndarray]
    """Each (draws, lies): what a lie gains under a draw; and, unless all do, whether it counts."""
    totals: list[np.ndarray]
    """Each (withheld, lies): those summed over the live draws that fit a row."""

    def price(self, n_fitting: np.ndarray) -> np.ndarray:
        """(withheld,): the criterion's figure, given how many live draws fit each row."""
        fitting = n_fitting.clip(min=1)[:, None]
        counted = self.totals[1].clip(min=1e-3) if self.totals[1:] else fitting
        certainty = self.totals[0] / counted + self.margin * np.sqrt(fitting / counted)
        return self.criterion.price(certainty, self.n_examined)

    def drop(self, fits: np.ndarray, draws: np.ndarray) -> None:
        for total, each in zip(self.totals, self.by_draw, strict=True):
            total -= fits[:, draws] @ each[draws]


def watches_for(
    estimator: LeakEstimator, draws: Draws, fits: np.ndarray, margin: float
) -> list[Watch]:
    """On the table's pairs, and on the best lies against these draws. `fits` (withheld, draws) is 1
    where a draw fits a row."""
    kinds = [(estimator.moves, Applicant(estimator.applicant.signs))]
    if len(estimator.liars):
        kinds.append((_best_lies(estimator, draws), estimator.applicant))
    watches = []
    for moves, applicant in kinds:
        if len(moves):
            criterion = estimator.criterion_for(invented=moves.invented)
            ends = moves.ends(_watched(moves, applicant, draws, criterion.metric))
            votes = applicant.votes(draws, ends[:, 0], ends[:, 1])
            truths, lies = votes.unpacked(np.arange(2 * len(ends)).reshape(2, -1)).astype(
                np.float32
            )
            counted = applicant.counted(truths).astype(np.float32)
            parts = [(lies - truths) * counted] + [counted] * (not counted.all())
            by_draw = [np.ascontiguousarray(part.T) for part in parts]
            totals, n_examined = [fits @ each for each in by_draw], len(estimator.liars.examined)
            watches.append(Watch(criterion, margin, n_examined, by_draw, totals))
    return watches


def _best_lies(estimator: LeakEstimator, draws: Draws) -> Moves:
    """Under a budget, those who are tempted with no release cost nothing, and are left out."""
    liars, criterion = estimator.liars, estimator.criterion
    if criterion.n_examined is not None and estimator.is_reach_known:
        before = Sample(estimator.nothing, estimator.sampler, "pilot")
        odds = estimator.best_lies(before, liars, criterion.plan(len(liars))).odds
        liars = liars if odds is None else liars.only(odds.value <= criterion.kappa)
    if len(liars) == 0:
        return liars.moves(liars.flips)
    seed = child_seed(estimator.runtime.seed, "watched lies")
    return liars.moves(
        liars.best_lies(estimator.applicant.chance(draws, liars.truths), _PLAN, seed)
    )


def _watched(moves: Moves, applicant: Applicant, draws: Draws, metric: str) -> np.ndarray:
    """A spread of the moves for an average, and otherwise the most certain."""
    most = _MOST_WATCHED[metric]
    if metric != "max" or len(moves) <= most:
        return moves.spread(most)
    if not moves.invented:
        votes = Votes.cast(draws, moves.points)
        return boundary_certainty(moves, votes, votes.n_draws, n_worst=most).worst
    odds = applicant.odds(applicant.votes(draws, *np.split(moves.points, 2)), 1)
    return np.argsort(-odds.value[moves.refused], kind="stable")[:most]
