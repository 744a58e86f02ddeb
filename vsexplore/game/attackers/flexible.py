"""Against a model that is not linear: a forest fitted to the rows, and lies in single columns."""

from collections.abc import Iterator

import numpy as np

from vsexplore.game.knowledge import MOST_SINGLE_COLUMNS, Knowledge, Way
from vsexplore.game.ranking import ranked_ways

_TREES = 60


def ways(known: Knowledge) -> Iterator[Way]:
    from sklearn.ensemble import ExtraTreesRegressor

    background, read = known.background, known.read
    if background.is_linear or not known.has_both_decisions:
        return
    crowd, reach = background.crowd, background.reach
    new = ExtraTreesRegressor(_TREES, max_features=0.5, random_state=known.seed % 2**32)
    forest = known.once(ways, lambda: new.fit(crowd.standard(read.points), read.favourable))

    def mean_of_trees(_: np.ndarray, points: np.ndarray) -> np.ndarray:
        """As the forest's `predict`, which spends longer on handing the trees out than on them."""
        standard = crowd.standard(points).astype(np.float32, order="C")
        return np.mean([tree.tree_.predict(standard)[:, 0] for tree in forest], axis=0)

    predict = known.remembering(ways, mean_of_trees)

    def votes(points: np.ndarray) -> np.ndarray:
        return predict(np.zeros(len(points)), points)  # They are the same whoever asks.

    weights = known.fit(1.0).weights
    ready = {lie.name for lie in known.ready_lies}
    alone = [x for x in reach.in_one_column(weights, MOST_SINGLE_COLUMNS) if x.name not in ready]
    lies = [*reach.by_score("by it", lambda who, points: votes(points)), *alone]
    yield from ranked_ways(known, "a forest fitted to the rows", votes, lies)
