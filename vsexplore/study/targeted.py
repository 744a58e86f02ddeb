"""The targeted release: as many rows as fit within kappa, wherever they lie.

Draws that also fit one more row are a sample of the version space with that row published. So
one set of draws prices every withheld row at once, and rows are added back, cheapest first, until
too few draws survive and new ones are needed. Swaps then withhold a few more rows and refill.
"""

import math

import numpy as np
from scipy.special import ndtri

from vsexplore._runtime import child_seed, in_parallel
from vsexplore.certainty.bounds import risk_of_attempt
from vsexplore.certainty.metrics import boundary_certainty, top_count
from vsexplore.certainty.votes import Votes
from vsexplore.samplers.base import Draws
from vsexplore.samplers.polytope import Polytope
from vsexplore.study.gauge import Reading, Release
from vsexplore.study.judge import Judge, verdict_effort
from vsexplore.study.progress import stage

_WATCHED_PAIRS = {"max": 1000, "top5": 4000, "mean": 2000}
_LEAST_SURVIVING = 0.25
_SWAP_ROUNDS = 8
_SWAPS_PER_ROUND = 2
_MAX_ATTEMPTS = 4


def widen(judge: Judge, start: Release) -> list[Reading] | None:
    """The readings that confirm a larger release than `start`; None if none was found."""
    search = _Search(judge)
    with stage("Adding rows back"):
        kept, order = search.fill(start.kept, "fill")
    if isinstance(judge.sampler, Polytope) and judge.sampler.walk == "billiard":
        with stage("Swapping rows", _SWAP_ROUNDS) as advance:
            for turn in range(_SWAP_ROUNDS):
                kept, order = search.swap(kept, order, turn)
                advance()

    last_attempt, step = judge.attempts + _MAX_ATTEMPTS, 1
    while kept.sum() > len(start) and judge.attempts < last_attempt:
        release = Release.of(kept.copy())
        trial = judge.gauge.measure(release, judge.sampler, "trial")
        if judge.is_promising(trial) and (readings := judge.confirm(release)):
            return readings
        if not order:
            break
        kept[order[-step:]], order, step = False, order[:-step], 2 * step
    return None


class _Search:
    def __init__(self, judge: Judge) -> None:
        self._gauge, self._sampler = judge.gauge, judge.sampler
        self._metric, self._kappa = judge.gauge.options.metric, judge.kappa
        # Room for the verdict's bound, and for one more standard error of luck.
        self._errors = 1 - ndtri(
            risk_of_attempt(judge.attempts + 1) / (2 * len(judge.gauge.boundary))
        )

    def fill(self, kept: np.ndarray, purpose: str) -> tuple[np.ndarray, list[int]]:
        """`kept` with all the rows that still fit, and those rows in the order added."""
        kept, order = kept.copy(), list[int]()
        while not kept.all():
            draws = self._gauge.draw(Release.of(kept), self._sampler, purpose, 1)
            added, is_full = self._add_while_draws_last(draws, np.flatnonzero(~kept))
            kept[added] = True
            order += added
            if is_full:
                break
        return kept, order

    def swap(self, kept: np.ndarray, order: list[int], turn: int) -> tuple[np.ndarray, list[int]]:
        """The best of `kept` and some refills of it with a few rows near the boundary taken out."""
        closeness = np.abs(self._gauge.candidates.margins)
        near = [row for row in np.argsort(closeness) if kept[row]][: 2 * int((~kept).sum()) + 4]

        def refill(attempt: int) -> tuple[np.ndarray, list[int]]:
            purpose = f"swap {turn} {attempt}"
            rng = np.random.default_rng(child_seed(self._gauge.options.seed, purpose))
            fewer = kept.copy()
            fewer[rng.permutation(near)[: len(near) // 2]] = False
            refilled, added = self.fill(fewer, purpose)
            return refilled, [row for row in order if fewer[row]] + added

        if kept.all() or not near:
            return kept, order
        rivals = [*in_parallel(refill, range(_SWAPS_PER_ROUND)), (kept, order)]
        return max(rivals, key=lambda rival: rival[0].sum())

    def _add_while_draws_last(self, draws: Draws, withheld: np.ndarray) -> tuple[list[int], bool]:
        """Rows to add, and whether it is certain that no other would fit."""
        n, ess = draws.diagnostics.n_draws, draws.diagnostics.ess
        if n < 2 or not ess > 0:
            return [], True
        error = math.sqrt(self._kappa * (1 - self._kappa) / (ess * verdict_effort(self._sampler)))
        limit = self._kappa - self._errors * error
        splits, fits = self._splits(draws), self._fits(draws, withheld)
        top = top_count(self._metric, splits.shape[1])

        alive, waiting = np.ones(n, dtype=bool), np.ones(len(withheld), dtype=bool)
        added: list[int] = []
        totals, counts = fits @ splits, fits.sum(axis=1)
        while waiting.any():
            pi = np.partition(totals, -top, axis=1)[:, -top:].mean(axis=1) / counts.clip(min=1)
            cost = np.where(waiting & (counts >= n * _LEAST_SURVIVING**2), pi, np.inf)
            best = int(cost.argmin())
            if cost[best] > limit:
                return added, alive.mean() > 0.5 or not added
            added.append(int(withheld[best]))
            waiting[best] = False
            lost = np.flatnonzero(alive & (fits[best] == 0))
            alive[lost] = False
            if alive.mean() < _LEAST_SURVIVING:
                return added, False
            totals -= fits[:, lost] @ splits[lost]
            counts -= fits[:, lost].sum(axis=1)
        return added, True

    def _splits(self, draws: Draws) -> np.ndarray:
        """(draws, pairs): a draw's vote on a pair's accepted row, less that on its refused."""
        boundary, most = self._gauge.boundary, _WATCHED_PAIRS[self._metric]
        pairs = boundary.spread(most)
        if self._metric == "max" and len(boundary) > most:
            votes = Votes.cast(draws, boundary.points)
            pairs = boundary_certainty(boundary, votes, votes.n_draws, n_worst=most).worst
        rows, ends = np.unique(
            [boundary.refused[pairs], boundary.accepted[pairs]], return_inverse=True
        )
        refused, accepted = draws.accepts(boundary.points[rows]).view(np.int8)[ends.reshape(2, -1)]
        return np.ascontiguousarray((accepted - refused).T, dtype=np.float32)

    def _fits(self, draws: Draws, withheld: np.ndarray) -> np.ndarray:
        """(withheld, draws): 1 where a draw fits a row and all that the row implies."""
        fits = np.empty((len(withheld), draws.diagnostics.n_draws), dtype=np.float32)
        for place, row in enumerate(withheld):
            alone = np.arange(len(self._gauge.candidates)) == row
            evidence = self._gauge.evidence(Release.of(alone), self._sampler)
            fits[place] = (draws.accepts(evidence.points) == evidence.favourable[:, None]).all(
                axis=0
            )
        return fits
