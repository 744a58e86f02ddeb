"""The returning applicant, who believes the models that fit the rows and refuse them."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from vsexplore.applicants.personal import Chance
from vsexplore.certainty.votes import RhoAfterRefusal
from vsexplore.core import Comparisons, Draws
from vsexplore.game.knowledge import INFORMED, READER, Knowledge, Way
from vsexplore.game.ranking import ranked_ways

NAME = "the version space"


def ways(known: Knowledge) -> Iterator[Way]:
    reach, draws = known.background.reach, known.once(_draws, lambda: _draws(known))
    if draws is None:
        return
    everyone = np.arange(len(reach))
    votes = known.once(ways, lambda: RhoAfterRefusal(draws, reach.truths))
    after_refusal: Chance = votes
    if draws.weights is None:
        after_refusal = known.remembering(ways, after_refusal)
        own = reach.by_score(f"by {NAME}", after_refusal)
    else:
        weights = draws.weights[:-1].mean(axis=1)
        own = reach.along(f"by {NAME}", weights)
        yield from ranked_ways(known, f"{NAME}'s mean", weights.__rmatmul__, own)
    rho = votes.of_truths
    for lie in (*own, *known.ready_lies):
        # Whoever is refused by no draw concludes that the boundary is very near.
        belief = np.where(rho < 1, after_refusal(everyone, lie.points), 1.0)
        yield Way(READER, f"belief under {NAME}", lie, belief)
        yield Way(INFORMED, f"ranked by belief under {NAME}", lie, belief + 1e-4 * rho)


def _draws(known: Knowledge) -> Draws | None:
    compared = Comparisons.joined([known.read.comparisons, known.background.signs.comparisons])
    # Whoever finds that no model fits all that they know goes by the decisions alone.
    options = (compared, None) if compared else [None]
    beliefs = (replace(known.read, comparisons=each) for each in options)
    return next(filter(None, (known.draw(evidence) for evidence in beliefs if evidence.size)), None)
