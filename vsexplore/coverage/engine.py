"""Choosing the strongest method that a model is shown to admit."""

from collections.abc import Callable

import numpy as np
import torch

from vsexplore._runtime import child_seed
from vsexplore.coverage.bounds import REACH, Bounds
from vsexplore.coverage.dense import Dense, read_dense
from vsexplore.coverage.leaves import Leaves, read_leaves
from vsexplore.coverage.pipelines import affine_inputs
from vsexplore.coverage.probing import cover_by_probing
from vsexplore.coverage.subject import Subject
from vsexplore.errors import VsexploreError

BLACK_BOX = "black box"
_ROWS_AT_ONCE = 256  # enough to share a batch's fixed costs, and few enough to show progress
_HINTS = 6
_HINT_POOL = 2000


def certify(
    subject: Subject,
    rows: np.ndarray,
    *,
    device: torch.device,
    reach: float = REACH,
    thorough: bool = True,
    advance: Callable[[], None] = lambda: None,
) -> tuple[Bounds, str]:
    """Bounds for the rows at these positions, and the method's name.

    Unless `thorough`, only anchors are sought, and one of radius `reach` is enough.
    `advance` is called once for each row done. A model that contradicts the layers read from it
    counts as a black box.
    """
    structure = _verified_structure(subject, rows)
    method = BLACK_BOX if structure is None else structure.method
    needs_probing = thorough and method in (BLACK_BOX, "network")
    free, labels = subject.free[rows], subject.labels[rows]
    proved, probed = Bounds.trivial(*free.shape), Bounds.trivial(*free.shape)
    size = _ROWS_AT_ONCE if thorough else len(rows)
    for batch in np.split(np.arange(len(rows)), range(size, len(rows), size)):
        if structure is not None:
            # A row with nothing to move has no ball, and keeps the trivial bounds.
            at = batch[free[batch].any(axis=1)]
            proved[at] = structure.cover(
                rows[at], labels[at], free[at], reach=reach, thorough=thorough, device=device
            )
        if needs_probing:
            probed[batch] = _probe(subject, rows[batch])
        for _ in batch:
            advance()

    if not needs_probing:
        return proved, method
    contradicted = (probed.upper < proved.lower) | (probed.centred_upper < proved.centred)
    if structure is None or contradicted.any():
        return probed, BLACK_BOX
    proved.upper, proved.centred_upper = probed.upper, probed.centred_upper
    return proved, method


def _verified_structure(subject: Subject, rows: np.ndarray) -> Dense | Leaves | None:
    """The model's structure, if it gives the model's labels near, far and astride the boundary."""
    try:
        inputs = affine_inputs(subject, rows)
        if inputs is None:
            return None
        structure = read_dense(subject.model, inputs) or read_leaves(subject.model, inputs)
        if structure is None:
            return None
        probed, far = subject.probes()
        before, past = np.zeros_like(far), far
        for _ in range(18):
            middle = (before + past) / 2
            other = subject.differs(probed, middle)[:, None]
            before, past = np.where(other, before, middle), np.where(other, middle, past)
        probed, offsets = np.tile(probed, 4), np.vstack([0 * far, before, past, far])
        actual = subject.labels_at(probed, offsets)
    except VsexploreError:  # the model refuses some points, which these structures never do
        return None
    expected, sure = structure.predict(probed, offsets)
    return structure if sure.any() and (expected == actual)[sure].all() else None


def _probe(subject: Subject, rows: np.ndarray) -> Bounds:
    rng = np.random.default_rng(child_seed(subject.seed, "hints"))
    pool = rng.permutation(len(subject.points))[:_HINT_POOL]
    hints = np.zeros((len(rows), _HINTS, subject.free.shape[1]))
    for place, row in enumerate(rows):
        others = subject.points[pool[subject.labels[pool] != subject.labels[row]]]
        offsets = (others - subject.points[row]) * subject.free[row]
        nearest = np.argsort(np.linalg.norm(offsets, axis=1), kind="stable")[:_HINTS]
        hints[place, : len(nearest)] = offsets[nearest]
    return cover_by_probing(
        lambda places, offsets: subject.differs(rows[places], offsets),
        subject.free[rows],
        hints,
        subject.scale,
        child_seed(subject.seed, "rays"),
    )
