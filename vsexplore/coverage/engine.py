"""Choosing the strongest method that a model is shown to admit."""

from collections.abc import Callable

import numpy as np

from vsexplore._runtime import child_seed
from vsexplore.adapters.base import knock_outs_of
from vsexplore.coverage.bounds import Bounds, Goal
from vsexplore.coverage.dense import Dense, read_dense
from vsexplore.coverage.leaves import Leaves, read_leaves
from vsexplore.coverage.oracle import LabelOracle
from vsexplore.coverage.pipelines import affine_inputs
from vsexplore.coverage.probing import cover_by_probing
from vsexplore.errors import VsexploreError

BLACK_BOX = "black box"
_ROWS_AT_ONCE = 256  # enough to share a batch's fixed costs, and few enough to show progress
_HINTS = 6
_HINT_POOL = 2000


def certify(
    oracle: LabelOracle, rows: np.ndarray, goal: Goal, advance: Callable[[], None] = lambda: None
) -> tuple[Bounds, str]:
    """Bounds for the rows at these positions, and the method's name.

    `advance` is called once for each row done. A model that contradicts the layers read from it
    counts as a black box.
    """
    structure = _verified_structure(oracle, rows)
    method = BLACK_BOX if structure is None else structure.method
    needs_probing = goal.thorough and method in (BLACK_BOX, "network")
    free, labels = oracle.free[rows], oracle.labels[rows]
    proved, probed = Bounds.trivial(*free.shape), Bounds.trivial(*free.shape)
    size = _ROWS_AT_ONCE if goal.thorough else len(rows)
    for batch in np.split(np.arange(len(rows)), range(size, len(rows), size)):
        if structure is not None:
            # A row with nothing to move has no ball, and keeps the trivial bounds.
            at = batch[free[batch].any(axis=1)]
            proved[at] = structure.cover(rows[at], labels[at], free[at], goal)
        if needs_probing:
            probed[batch] = _probe(oracle, rows[batch])
        for _ in batch:
            advance()

    if not needs_probing:
        return proved, method
    contradicted = (probed.upper < proved.lower) | (probed.centred_upper < proved.centred)
    if structure is None or contradicted.any():
        return probed, BLACK_BOX
    proved.upper, proved.centred_upper = probed.upper, probed.centred_upper
    return proved, method


def _verified_structure(oracle: LabelOracle, rows: np.ndarray) -> Dense | Leaves | None:
    """The model's structure, if it gives the model's labels near, far and astride the boundary."""
    if knock_outs_of(oracle.model):  # the probes could miss a rule
        return None
    try:
        inputs = affine_inputs(oracle, rows)
        if inputs is None:
            return None
        structure = read_dense(oracle.model, inputs) or read_leaves(oracle.model, inputs)
        if structure is None:
            return None
        probed, far = oracle.probes()
        before, past = np.zeros_like(far), far
        for _ in range(18):
            middle = (before + past) / 2
            other = oracle.differs(probed, middle)[:, None]
            before, past = np.where(other, before, middle), np.where(other, middle, past)
        probed, offsets = np.tile(probed, 4), np.vstack([0 * far, before, past, far])
        actual = oracle.labels_at(probed, offsets)
    except VsexploreError:  # the model refuses some points, which these structures never do
        return None
    expected, sure = structure.predict(probed, offsets)
    return structure if sure.any() and (expected == actual)[sure].all() else None


def _probe(oracle: LabelOracle, rows: np.ndarray) -> Bounds:
    rng = np.random.default_rng(child_seed(oracle.seed, "hints"))
    pool = rng.permutation(len(oracle.points))[:_HINT_POOL]
    hints = np.zeros((len(rows), _HINTS, oracle.free.shape[1]))
    for place, row in enumerate(rows):
        others = oracle.points[pool[oracle.labels[pool] != oracle.labels[row]]]
        offsets = (others - oracle.points[row]) * oracle.free[row]
        nearest = np.argsort(np.linalg.norm(offsets, axis=1), kind="stable")[:_HINTS]
        hints[place, : len(nearest)] = offsets[nearest]
    return cover_by_probing(
        lambda places, offsets: oracle.differs(rows[places], offsets),
        oracle.free[rows],
        hints,
        oracle.scale,
        child_seed(oracle.seed, "rays"),
    )
