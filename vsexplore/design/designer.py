"""Choosing the few rows with the best match, whatever they leak."""

from copy import copy

import numpy as np
from scipy.spatial.distance import cdist

from vsexplore.explain.match import Readers

LEAST_OF_EACH = 3
_LEAST_GAIN = 0.001  # of the mean match. Less would only fit the readers' own quirks.
_ROWS_TRIED = 300  # a design among fewer rows is cheap, and gets more starts
_MOST_STARTS = 20
_MOST_MATCH_GIVEN_UP = 0.01  # by each decision, for rows more like the people they stand for
# The match that a gap in one facet's share is worth, times the gap's fourth power. So one of 40
# points is worth 0.05, and one of 10, which any few rows have, next to nothing.
_WORTH_OF_A_GAP = 2


class Designer:
    """Releases, and the rows that they may take, are masks of the candidates."""

    def __init__(self, readers: Readers, max_shown: int) -> None:
        self._max_shown, self._accepts = max_shown, readers.candidates.favourable
        self._distances = cdist(readers.candidates.points, readers.points).astype(np.float32)
        self._by_reader = self._distances.T.copy()
        self._aim_at(readers.favourable)

    def for_decisions(self, favourable: np.ndarray) -> "Designer":
        """For the same readers and candidates, if the readers had these decisions."""
        other = copy(self)
        other._aim_at(favourable)
        return other

    def _aim_at(self, favourable: np.ndarray) -> None:
        self._favourable = favourable
        self._worth = 0.5 / np.bincount(favourable, minlength=2).clip(min=1)
        self._weights = self._worth[favourable.astype(int)].astype(np.float32)
        # By a reader's decision and whether they were matched in the release that was last looked
        # at, how many are nearer to each candidate than to that release.
        self._n_nearer = np.zeros((4, len(self._accepts)), np.int32)
        self._last = np.zeros(len(favourable), np.float32), np.zeros(len(favourable), np.uint8)

    def match(self, kept: np.ndarray) -> float:
        return float(self._weights @ self._nearest(kept)[1])

    def design(self, allowed: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Random rows, each swapped in turn for the best one in its place.

        Adding the best row, one at a time, stops too soon: a cluster of applicants may need an
        example of each decision, and either alone does harm.
        """
        n_starts = int(np.clip(_ROWS_TRIED // allowed.sum(), 1, _MOST_STARTS))
        return max(
            (self._from_a_random_start(allowed, rng) for _ in range(n_starts)), key=self.match
        )

    def more_typical(self, kept: np.ndarray, alike: np.ndarray, gaps: np.ndarray) -> np.ndarray:
        """With each row of one decision swapped in turn, where the match allows, for another of
        those `alike` that makes them more typical. `gaps` are the candidates' `departures`."""
        kept, least = kept.copy(), self.match(kept) - _MOST_MATCH_GIVEN_UP
        for row in np.flatnonzero(kept & alike):
            kept[row] = False
            gains, others = self._gains(kept, alike), gaps[kept & alike]
            shares = (others.sum(axis=0) + gaps) / (len(others) + 1)
            worth = gains - _WORTH_OF_A_GAP * np.square(np.square(shares)).sum(axis=1)
            is_allowed = gains >= min(least - self.match(kept), gains[row])
            kept[np.where(is_allowed, worth, -np.inf).argmax()] = True
        return kept

    def _filled(self, kept: np.ndarray, allowed: np.ndarray) -> np.ndarray:
        """With the best allowed rows added in turn, while there is room and they are worth it."""
        kept = kept.copy()
        while (row := self._next_row(kept, allowed)) is not None:
            kept[row] = True
        return kept

    def _lacking(self, kept: np.ndarray) -> np.ndarray:
        """The other candidates of any decision that the release shows too few of."""
        n_shown = np.bincount(self._accepts[kept], minlength=2)
        return (n_shown[self._accepts.astype(int)] < LEAST_OF_EACH) & ~kept

    def _next_row(
        self, kept: np.ndarray, allowed: np.ndarray, least_gain: float = _LEAST_GAIN
    ) -> int | None:
        """The allowed row that most raises the match, if one is needed or is worth its place."""
        is_needed = (lacking := self._lacking(kept)).any()
        gains = self._gains(kept, allowed & lacking if is_needed else allowed)
        is_worth_it = gains.max() >= least_gain and kept.sum() < self._max_shown
        is_found = np.isfinite(gains.max()) if is_needed else is_worth_it
        return int(gains.argmax()) if is_found else None

    def _from_a_random_start(self, allowed: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        kept = np.zeros(len(allowed), dtype=bool)
        for side in (self._accepts, ~self._accepts):
            kept[rng.permutation(np.flatnonzero(allowed & side))[: self._max_shown // 2]] = True
        # Only the last pass drops the rows that are not worth their place.
        for least_gain in (-1, -1, _LEAST_GAIN):
            for row in rng.permutation(np.flatnonzero(kept)):
                kept[row] = False
                if (other := self._next_row(kept, allowed, least_gain)) is not None:
                    kept[other] = True
        return self._filled(kept, allowed)

    def _gains(self, kept: np.ndarray, among: np.ndarray) -> np.ndarray:
        """For each candidate; -inf for those that are kept already, or not `among` the options."""
        from vsexplore._kernels.nearer import recount

        nearest, matched = self._nearest(kept)
        before, self._last = self._last, (nearest, np.uint8(2) * self._favourable + matched)
        recount(self._by_reader, *before, *self._last, self._n_nearer)
        won, lost = (self._worth[:, None, None] * self._n_nearer.reshape(2, 2, -1)).swapaxes(0, 1)
        gains = np.where(self._accepts, won[1] - lost[0], won[0] - lost[1])
        return np.where(among & ~kept, gains, -np.inf)

    def _nearest(self, kept: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each reader's distance to the release, and whether they are matched."""
        from vsexplore._kernels.nearer import least_of_rows

        to_accepted, to_refused = np.full((2, len(self._favourable)), np.inf, np.float32)
        least_of_rows(self._distances, np.flatnonzero(kept & self._accepts), to_accepted)
        least_of_rows(self._distances, np.flatnonzero(kept & ~self._accepts), to_refused)
        matched = (to_accepted != to_refused) & ((to_accepted < to_refused) == self._favourable)
        return np.minimum(to_accepted, to_refused), matched
