"""What each way of playing pays, at each degree of caution.

All is worked out for many weightings of the players at once, which the bound needs. A reader tries
where their belief exceeds their caution. The informed know from hearsay how a rank turns into a
chance of winning: that is a logistic curve, fitted to the real outcomes.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import logit, ndtr

from vsexplore.game.knowledge import READER, Way

_TENTHS = np.arange(1, 10) / 10
_FIRST_NEWTON_STEPS, _NEWTON_STEPS = 24, 4


def cautions_from(kappa: float) -> np.ndarray:
    """Kappa, and each tenth above it. So a stricter kappa is held to every tenth too."""
    return np.array([kappa, *_TENTHS[kappa < _TENTHS]])


def every_caution(kappa: float) -> np.ndarray:
    """Kappa and all the tenths, in order. Ways that are played at these serve a contest at those
    from any one of them upwards."""
    return np.unique([kappa, *_TENTHS])


@dataclass(frozen=True, eq=False)
class Played:
    """A way, and what came of it. Players try in the order of their tiers, the first tier first."""

    kind: str
    name: str
    tiers: np.ndarray
    """(players,): -1 for those who have no lie to tell."""
    won: np.ndarray

    @classmethod
    def of(cls, way: Way, won: np.ndarray, cautions: np.ndarray) -> "Played":
        from vsexplore._kernels.tiers import N_TIERS, TIER_WIDTH

        told, tiers = way.lie.is_told, np.full(len(won), -1, dtype=np.int8)
        if way.kind == READER:
            tiers[told] = len(cautions) - np.searchsorted(cautions, way.score[told])
        else:
            _, tie, n_tied = np.unique(-way.score[told], return_inverse=True, return_counts=True)
            ranks = (n_tied.cumsum() - n_tied / 2) / len(tie)
            # The tiers are equally wide in the ranks' normal scores.
            edges = ndtr((np.arange(1, N_TIERS) - N_TIERS / 2) * TIER_WIDTH)
            tiers[told] = edges.searchsorted(ranks, "right")[tie]
        return cls(way.kind, way.name, tiers, won & told)


class Payoffs:
    """Where no weights are given, all players count alike."""

    def __init__(self, played: Sequence[Played], cautions: np.ndarray, n_players: int) -> None:
        from vsexplore._kernels.tiers import Ways, tallies

        # Many ways differ in name alone, so those that play out alike are worked out once.
        plays = [(each.kind, each.tiers.tobytes(), each.won.tobytes()) for each in played]
        distinct = dict(zip(plays, played, strict=True))
        places = {play: place for place, play in enumerate(distinct)}
        self._places, played = [places[play] for play in plays], list(distinct.values())
        ways = Ways(
            tiers=np.array([each.tiers for each in played], np.int8).reshape(-1, n_players),
            won=np.array([each.won for each in played], bool).reshape(-1, n_players),
            is_ranked=np.array([each.kind != READER for each in played], bool),
            curves=np.zeros((len(played), 2), np.float32),
            log_odds=logit(cautions).astype(np.float32),
        )
        curves, self._equal = tallies(ways, np.ones((n_players, 1)), _FIRST_NEWTON_STEPS)
        # Any weighting's curves are near those of equal weights, and so start from them.
        self._ways = ways._replace(curves=curves[..., 0].copy())

    def tiers_tried(self) -> np.ndarray:
        """(ways, cautions): how many tiers try, the last of them perhaps in part."""
        return self._equal[0, self._places, :, 0]

    def counts(self, weights: np.ndarray | None = None) -> np.ndarray:
        """(2, ways, cautions, weightings): tries and wins, for `weights` (players, weightings)."""
        from vsexplore._kernels.tiers import tallies

        found = self._equal if weights is None else tallies(self._ways, weights, _NEWTON_STEPS)[1]
        return found[1:, self._places]
