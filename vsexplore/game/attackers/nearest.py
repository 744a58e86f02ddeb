"""Looking up the nearest example, as the public page does for its readers."""

from collections.abc import Iterator

import numpy as np

from vsexplore.game.examples import NearestExamples
from vsexplore.game.knowledge import READER, Knowledge, Way
from vsexplore.game.ranking import ranked_ways


def ways(known: Knowledge) -> Iterator[Way]:
    if not known.read.favourable.any():
        return
    reach, crowd = known.background.reach, known.background.crowd
    examples, metric = NearestExamples(known.read, crowd), crowd.to_likeness**2
    accepted = examples.nearest(reach.truths, favourable=True)
    lies = reach.along("towards the nearest accepted example", (accepted - reach.truths) * metric)
    if known.has_both_decisions:
        refused = examples.nearest(reach.truths, favourable=False)
        name = "from the nearest refused example to the nearest accepted"
        lies += reach.along(name, (accepted - refused) * metric)
    was_refused = examples.lead(reach.truths) <= 0
    for lie in (*lies, *known.ready_lies):
        if known.has_both_decisions:
            is_accepted = examples.lead(lie.points) > 0
            yield Way(READER, "nearest example is accepted", lie, is_accepted * 1.0)
            yield Way(
                READER, "nearest example becomes accepted", lie, is_accepted * 1.0 * was_refused
            )
        if lie in lies:
            yield Way(READER, "all try", lie, np.ones(len(reach)))
    yield from ranked_ways(known, "the nearest examples", examples.lead, lies)
