"""Choosing the strongest method that a model is shown to admit."""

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
_HINTS = 6
_HINT_POOL = 2000


def certify(
    subject: Subject,
    rows: np.ndarray,
    *,
    device: torch.device,
    reach: float = REACH,
    thorough: bool = True,
) -> tuple[Bounds, str]:
    """Bounds for the rows at these positions, and the method's name.

    Unless `thorough`, only anchors are sought, and one of radius `reach` is enough.
    """
    free = subject.free[rows]
    structure = _verified_structure(subject, rows)
    if structure is None:
        return (_probe(subject, rows) if thorough else Bounds.trivial(*free.shape)), BLACK_BOX

    # A row with nothing to move has no ball, and keeps the trivial bounds.
    bounds, movable = Bounds.trivial(*free.shape), free.any(axis=1)
    labels = subject.labels[rows[movable]]
    found = structure.cover(
        rows[movable], labels, free[movable], reach=reach, thorough=thorough, device=device
    )
    for name, values in vars(found).items():
        getattr(bounds, name)[movable] = values
    if thorough and structure.method == "network":
        probed = _probe(subject, rows)
        if (probed.upper < bounds.lower).any() or (probed.centred_upper < bounds.centred).any():
            return probed, BLACK_BOX  # the model contradicts the layers that were read from it
        bounds.upper, bounds.centred_upper = probed.upper, probed.centred_upper
    return bounds, structure.method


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
