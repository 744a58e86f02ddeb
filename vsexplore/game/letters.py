"""The players' notices: the reasons that each was sent with their refusal."""

from dataclasses import dataclass

import numpy as np

from vsexplore.applicants.reasons.given import GivenReasons
from vsexplore.applicants.reasons.stated import NO_REASON


@dataclass(frozen=True, eq=False)
class Letters:
    """A factor is a column, or several that share a label. Its shortfall is how far the score would
    rise if it took its value in the reference."""

    gaps: np.ndarray
    """(players, dims): from each true point to the reference."""
    members: np.ndarray
    """(factors + 1, dims) bool: each factor's coordinates. The last has none, so no shortfall."""
    larger: np.ndarray
    """(players, statements): each letter says that this factor's shortfall is at least..."""
    smaller: np.ndarray
    """(players, statements): ...that of this one. Where the two are equal, it says nothing."""
    towards: np.ndarray
    """(players, dims): 1 or -1 along each coordinate of a reason, towards the reference."""
    hurdles: np.ndarray
    """As `GivenReasons` has them."""

    @classmethod
    def of(cls, given: GivenReasons) -> "Letters":
        reasoner, hurdles = given.reasoner, given.hurdles
        gaps, members = reasoner.reference.point - given.points, reasoner.factors.axes
        named = np.where(given.named == NO_REASON, len(members) - 1, given.named)
        factors = np.broadcast_to(np.arange(len(members)), (len(named), len(members)))
        is_named = (factors[:, :, None] == named[:, None]).any(axis=2)

        def above_the_unnamed(reason: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            larger = np.broadcast_to(reason[:, None], factors.shape)
            return larger, np.where(is_named, larger, factors)

        if reasoner.method.ordered:
            statements = [(named[:, :-1], named[:, 1:]), above_the_unnamed(named[:, -1])]
        else:
            above_nothing = named, np.full_like(named, len(members) - 1)
            statements = [above_nothing, *map(above_the_unnamed, named.T)]
        larger, smaller = (np.hstack(side) for side in zip(*statements, strict=True))
        # A knock-out is no shortfall, and a letter of knock-outs alone says nothing of any.
        only_rules = (hurdles[:, :-1] < 0).any(axis=1) & (hurdles[:, -1] >= 0)
        is_silent = (larger < reasoner.factors.n_rules) | only_rules[:, None]
        towards = np.sign(gaps) * members[named].any(axis=1)
        return cls(gaps, members, larger, np.where(is_silent, larger, smaller), towards, hurdles)

    def statements(self, players: slice) -> np.ndarray:
        """(players, statements, dims): a linear score's weights times each of these is positive."""
        sides = (
            self.members[self.larger[players]].astype(float) - self.members[self.smaller[players]]
        )
        return sides * self.gaps[players, None]
