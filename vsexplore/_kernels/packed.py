"""Lays tensors out for the kernels of `training`, and calls them."""

from functools import lru_cache

import numpy as np
import torch
from torch import Tensor

from vsexplore._kernels import training
from vsexplore._kernels.activations import ACTIVATION_CODES
from vsexplore._kernels.lanes import LANES, LINE, TILE, aligned_zeros, round_up
from vsexplore._kernels.training import Network, Workspace
from vsexplore._runtime import in_parallel

Shape = tuple[tuple[int, ...], str, bool]
"""A network's widths, its activation, and whether it has biases."""

_VOTING_ROWS = 64
_VOTES_A_TASK = 1 << 19


class _Layout:
    """Where each parameter of an architecture lies in the kernels' packed matrix."""

    def __init__(self, widths: tuple[int, ...], activation: str, bias: bool) -> None:
        self.activation = ACTIVATION_CODES[activation]
        self.widths = np.array(widths[:-1], dtype=np.int64)
        heights = [round_up(fan_in, TILE) + 1 for fan_in in self.widths[:-1]]
        self.tops = np.cumsum([0, *heights, 2], dtype=np.int64)
        columns = round_up(max(self.widths[1:], default=self.widths[0]), LANES)
        self.shape = (int(self.tops[-1]), int(columns))

        places = np.arange(np.prod(self.shape)).reshape(self.shape)
        slots = []
        for layer, rows in enumerate(np.split(places, self.tops[1:-1])):
            fan_in, fan_out = widths[layer : layer + 2]
            slots.append(rows[:fan_in, :fan_out] if layer < len(heights) else rows[0, :fan_in])
            if bias:
                slots.append(rows[-1, :fan_out])
        self.slots = np.concatenate(slots, axis=None)

    def pack(self, parameters: Tensor) -> np.ndarray:
        packed = aligned_zeros(len(parameters), self.shape[0] * self.shape[1])
        packed[:, self.slots] = parameters.detach().numpy()
        return packed.reshape(len(parameters), *self.shape)

    def unpack(self, packed: np.ndarray) -> Tensor:
        return torch.from_numpy(packed).flatten(1)[:, self.slots]

    def pad(self, inputs: Tensor) -> np.ndarray:
        dims = int(self.widths[0])
        points = aligned_zeros(len(inputs), round_up(dims, LINE))
        points[:, :dims] = inputs.numpy()
        return points

    def network(self, batch_size: int) -> Network:
        rows, columns = round_up(batch_size, LANES), round_up(int(self.widths.max()), LANES)
        outputs = aligned_zeros(len(self.widths), rows, columns)
        return Network(self.widths, self.tops, self.activation, outputs, aligned_zeros(1, rows))


_layout = lru_cache(maxsize=16)(_Layout)


def shuffled_rows(seed: int, n_rows: int, length: int) -> np.ndarray:
    """The first `length` rows of one shuffle after another."""
    order = np.empty(length, dtype=np.uint32)
    training.deal(np.uint64(seed), np.empty(n_rows, dtype=np.uint32), order)
    return order


def descend(
    shape: Shape,
    parameters: Tensor,
    velocities: Tensor,
    rates: Tensor,
    batch_sizes: np.ndarray,
    inputs: Tensor,
    targets: Tensor,
    length: int,
    seeds: np.ndarray,
    penalised: Tensor | None = None,
) -> None:
    """Train for `length` steps; or epochs, given the mask (n_parameters,) that L2 applies to."""
    layout = _layout(*shape)
    batch_sizes = np.minimum(batch_sizes, len(inputs)).astype(np.int64)
    network = layout.network(int(batch_sizes.max()))
    hidden_columns = layout.shape[1] if len(layout.widths) > 2 else 0
    n_dealt = length * batch_sizes.max() if penalised is None else len(inputs)
    in_use = layout.pack(torch.ones(1, len(layout.slots)))[0]
    space = Workspace(
        deck=np.empty(len(inputs), dtype=np.uint32),
        order=np.empty(n_dealt, dtype=np.uint32),
        targets=aligned_zeros(*network.scores.shape),
        slopes=aligned_zeros(*network.outputs.shape),
        transposed=aligned_zeros(hidden_columns, hidden_columns),
        gradient=aligned_zeros(*layout.shape),
        in_use=in_use,
        by_epochs=penalised is not None,
        penalised=in_use if penalised is None else layout.pack(penalised[None])[0],
    )
    weights, velocity = layout.pack(parameters), layout.pack(velocities)
    training.descend(
        network,
        space,
        weights,
        velocity,
        rates.contiguous().numpy(),
        batch_sizes,
        seeds.astype(np.uint64),
        layout.pad(inputs),
        targets.contiguous().numpy(),
        length,
    )
    parameters.copy_(layout.unpack(weights))
    velocities.copy_(layout.unpack(velocity))


def vote(shape: Shape, parameters: Tensor, inputs: Tensor) -> np.ndarray:
    layout = _layout(*shape)
    votes = np.empty((len(inputs), len(parameters)), dtype=np.bool_)
    weights, points = layout.pack(parameters), layout.pad(inputs)
    size = round_up(_VOTES_A_TASK // max(len(parameters), 1) + 1, _VOTING_ROWS)
    in_parallel(
        lambda some: training.vote(
            layout.network(_VOTING_ROWS), weights, points[some], votes[some]
        ),
        (slice(first, first + size) for first in range(0, len(points), size)),
    )
    return votes
