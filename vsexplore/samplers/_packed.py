"""Lays tensors out for the CPU kernels, which check no bounds, and calls them."""

from functools import lru_cache
from typing import TYPE_CHECKING

import numpy as np
import torch
from torch import Tensor

from vsexplore.samplers import _kernels
from vsexplore.samplers._kernels import TILE, Network, Workspace
from vsexplore.samplers._lanes import LANES

if TYPE_CHECKING:
    from vsexplore.samplers.ensemble import Ensemble
    from vsexplore.samplers.networks import Architecture

_ACTIVATIONS = {"relu": _kernels.RELU, "tanh": _kernels.TANH, "sigmoid": _kernels.SIGMOID}
_VOTING_ROWS = 64


def _round_up(count: int, multiple: int) -> int:
    return -(-count // multiple) * multiple


def _zeros(*shape: int) -> np.ndarray:
    """Unlike NumPy, torch aligns its memory with cache lines."""
    return torch.zeros(shape, dtype=torch.float32).numpy()


class _Layout:
    """Where each parameter of an architecture lies in the kernels' packed matrix."""

    def __init__(self, architecture: "Architecture") -> None:
        self.activation = _ACTIVATIONS[architecture.activation]
        self.widths = np.array(architecture.widths[:-1], dtype=np.int64)
        heights = [_round_up(fan_in, TILE) + 1 for fan_in in self.widths[:-1]]
        self.tops = np.cumsum([0, *heights, 2], dtype=np.int64)
        columns = _round_up(max(self.widths[1:], default=self.widths[0]), LANES)
        self.shape = (int(self.tops[-1]), int(columns))

        places = np.arange(np.prod(self.shape)).reshape(self.shape)
        slots = []
        for layer, rows in enumerate(np.split(places, self.tops[1:-1])):
            fan_in, fan_out = architecture.widths[layer : layer + 2]
            slots.append(rows[:fan_in, :fan_out] if layer < len(heights) else rows[0, :fan_in])
            if architecture.bias:
                slots.append(rows[-1, :fan_out])
        self.slots = np.concatenate(slots, axis=None)

    def pack(self, parameters: Tensor) -> np.ndarray:
        packed = _zeros(len(parameters), self.shape[0] * self.shape[1])
        packed[:, self.slots] = parameters.detach().numpy()
        return packed.reshape(len(parameters), *self.shape)

    def unpack(self, packed: np.ndarray) -> Tensor:
        return torch.from_numpy(packed).flatten(1)[:, self.slots]

    def pad(self, inputs: Tensor) -> np.ndarray:
        """The inputs, such that whole lanes can be loaded from any row.

        A hidden layer ignores what lies past a row's end, so there the rows can stay close.
        """
        dims = int(self.widths[0])
        columns = dims if len(self.widths) > 1 else _round_up(dims, LANES)
        points = _zeros(len(inputs) + LANES, columns)[: len(inputs)]
        points[:, :dims] = inputs.numpy()
        return points

    def network(self, batch_size: int) -> Network:
        rows, columns = _round_up(batch_size, LANES), _round_up(int(self.widths.max()), LANES)
        outputs = _zeros(len(self.widths), rows, columns)
        return Network(self.widths, self.tops, self.activation, outputs, _zeros(1, rows))


_layout = lru_cache(maxsize=16)(_Layout)


def shuffled_rows(seed: int, n_rows: int, length: int) -> np.ndarray:
    """The first `length` rows of one shuffle after another."""
    order = np.empty(length, dtype=np.uint32)
    _kernels.deal(np.uint64(seed), np.empty(n_rows, dtype=np.uint32), order)
    return order


def descend(
    ensemble: "Ensemble", inputs: Tensor, targets: Tensor, steps: int, seeds: np.ndarray
) -> None:
    layout = _layout(ensemble.architecture)
    batch_sizes = np.minimum(ensemble.batch_sizes, len(inputs)).astype(np.int64)
    network = layout.network(int(batch_sizes.max()))
    hidden_columns = layout.shape[1] if len(layout.widths) > 2 else 0
    space = Workspace(
        deck=np.empty(len(inputs), dtype=np.uint32),
        order=np.empty(steps * batch_sizes.max(), dtype=np.uint32),
        targets=_zeros(*network.scores.shape),
        slopes=_zeros(*network.outputs.shape),
        transposed=_zeros(hidden_columns, hidden_columns),
        gradient=_zeros(*layout.shape),
        in_use=layout.pack(torch.ones(1, len(layout.slots)))[0],
    )
    weights, velocity = layout.pack(ensemble.parameters), layout.pack(ensemble.velocity)
    _kernels.descend(
        network,
        space,
        weights,
        velocity,
        ensemble.rates.contiguous().numpy(),
        batch_sizes,
        seeds.astype(np.uint64),
        layout.pad(inputs),
        targets.contiguous().numpy(),
        steps,
    )
    ensemble.parameters.copy_(layout.unpack(weights))
    ensemble.velocity.copy_(layout.unpack(velocity))


def vote(architecture: "Architecture", parameters: Tensor, inputs: Tensor) -> np.ndarray:
    layout = _layout(architecture)
    votes = np.empty((len(inputs), len(parameters)), dtype=np.bool_)
    _kernels.vote(layout.network(_VOTING_ROWS), layout.pack(parameters), layout.pad(inputs), votes)
    return votes
