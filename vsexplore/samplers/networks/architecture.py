"""Many networks of one architecture as the rows of one tensor, and their forward pass."""

from collections.abc import Callable
from dataclasses import astuple, dataclass
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor, nn

from vsexplore.adapters.pytorch import dense_network
from vsexplore.core import ModelClass, Problem
from vsexplore.models.classes import LinearClass, NetworkClass
from vsexplore.models.modules import ModuleClass
from vsexplore.samplers.networks.module import ModuleArchitecture

Layer = tuple[Tensor, Tensor | None]
"""Weights (members, fan_in, fan_out) and biases (members, 1, fan_out)."""

_ACTIVATE: dict[str, Callable[[Tensor], Tensor]] = {
    "relu": torch.relu_,
    "tanh": torch.tanh_,
    "sigmoid": torch.sigmoid_,
}
_LAYERS = {"relu": nn.ReLU, "tanh": nn.Tanh, "sigmoid": nn.Sigmoid}
# Each takes the gradient at an activation's output, and that output.
_DIFFERENTIATE: dict[str, Callable[[Tensor, Tensor], Tensor]] = {
    "relu": lambda gradient, output: torch.ops.aten.threshold_backward(gradient, output, 0),
    "tanh": torch.ops.aten.tanh_backward,
    "sigmoid": torch.ops.aten.sigmoid_backward,
}


def suits_kernels(parameters: Tensor) -> bool:
    """Whether the compiled kernels can stand in for torch, which is several times slower here."""
    return parameters.is_cpu and parameters.dtype == torch.float32


@dataclass(frozen=True)
class Architecture:
    """A fully connected network with one output. A linear model has no hidden layer.

    Parameters are shaped (members, n_parameters). A member's row holds its layers in turn, each
    as a (fan_in, fan_out) matrix of weights followed by its biases.
    """

    widths: tuple[int, ...]
    """Of the input, each hidden layer and the output."""
    activation: str = "relu"
    bias: bool = True

    @classmethod
    def of(cls, model_class: ModelClass, dims: int) -> "Architecture":
        if isinstance(model_class, LinearClass):
            return cls((dims, 1), bias=model_class.bias)
        assert isinstance(model_class, NetworkClass)
        return cls((dims, *model_class.hidden, 1), model_class.activation)

    @property
    def n_parameters(self) -> int:
        return sum((fan_in + self.bias) * fan_out for fan_in, fan_out in pairwise(self.widths))

    @property
    def width(self) -> int:
        return max(self.widths)

    def inputs(self, points: np.ndarray, device: torch.device) -> Tensor:
        return torch.tensor(points, dtype=torch.float32, device=device)

    def fan_in(self) -> Tensor:
        """(n_parameters,): the number of inputs to each parameter's layer."""
        shapes = pairwise(self.widths)
        return torch.cat([torch.full(((n + self.bias) * out,), float(n)) for n, out in shapes])

    def layers(self, parameters: Tensor) -> list[Layer]:
        """Views into `parameters`, or into a gradient of the same shape."""
        layers: list[Layer] = []
        start = 0
        for fan_in, fan_out in pairwise(self.widths):
            stop = start + (fan_in + self.bias) * fan_out
            matrix = parameters[:, start:stop].unflatten(1, (fan_in + self.bias, fan_out))
            layers.append((matrix[:, :fan_in], matrix[:, fan_in:] if self.bias else None))
            start = stop
        return layers

    def forward(self, layers: list[Layer], inputs: Tensor) -> list[Tensor]:
        """The inputs, each hidden layer's output and the scores, all (members, rows, width).

        Args:
            inputs: (rows, dims) for all members, or (members, rows, dims).
        """
        outputs = [inputs.expand(len(layers[0][0]), -1, -1)]
        for depth, (weights, biases) in enumerate(layers, start=1):
            output = torch.bmm(outputs[-1], weights)
            if biases is not None:
                output += biases
            outputs.append(_ACTIVATE[self.activation](output) if depth < len(layers) else output)
        return outputs

    def backward(self, layers: list[Layer], outputs: list[Tensor], slopes: Tensor) -> Tensor:
        """The gradient (members, n_parameters) of a loss.

        Args:
            outputs: what `forward` gave.
            slopes: (members, rows, 1), the loss's derivative by each score.
        """
        pieces = []
        for depth in reversed(range(len(layers))):
            if self.bias:
                pieces.append(slopes.sum(1))
            pieces.append(torch.bmm(slopes.mT, outputs[depth]).mT.flatten(1))
            if depth:
                weights = layers[depth][0].mT
                upstream = slopes * weights if slopes.shape[2] == 1 else torch.bmm(slopes, weights)
                slopes = _DIFFERENTIATE[self.activation](upstream, outputs[depth])
        return torch.cat(pieces[::-1], dim=1)

    def scores(self, parameters: Tensor, inputs: Tensor) -> Tensor:
        """Margin scores (members, rows)."""
        return self.forward(self.layers(parameters), inputs)[-1].squeeze(2)

    def vjp(self, parameters: Tensor, inputs: Tensor) -> tuple[Tensor, Callable[[Tensor], Tensor]]:
        """The scores, and a function from a loss's slopes at them to its gradient."""
        layers = self.layers(parameters)
        outputs = self.forward(layers, inputs)
        return outputs[-1][..., 0], lambda slopes: self.backward(layers, outputs, slopes[..., None])

    def module(self, parameters: Tensor) -> nn.Sequential:
        """One member (n_parameters,)."""
        network = dense_network(self.widths, _LAYERS[self.activation])
        pairs = zip(list(network)[::2], self.layers(parameters[None]), strict=True)
        for layer, (weights, biases) in pairs:
            bias = torch.zeros(weights.shape[2]) if biases is None else biases[0, 0]
            layer.load_state_dict({"weight": weights[0].T, "bias": bias})
        return network

    def score_points(self, parameters: Tensor, points: np.ndarray) -> np.ndarray:
        """Scores (rows, members) at points (rows, dims), in bounded memory."""
        inputs = torch.tensor(points, dtype=parameters.dtype, device=parameters.device)
        scores = inputs.new_empty((len(parameters), len(inputs)))
        # On a CPU, a tile's activations should stay in the cache.
        n_rows, tile = (512, 2**17) if inputs.is_cpu else (4096, 2**26)
        n_members = max(1, tile // (max(1, min(n_rows, len(inputs))) * self.width))
        for first in range(0, len(parameters), n_members):
            layers = self.layers(parameters[first : first + n_members])
            for row in range(0, len(inputs), n_rows):
                part = self.forward(layers, inputs[row : row + n_rows])[-1].squeeze(2)
                scores[first : first + n_members, row : row + n_rows] = part
        return scores.T.contiguous().cpu().numpy()

    def accepts(self, parameters: Tensor, points: np.ndarray) -> np.ndarray:
        """Votes (rows, members) on points (rows, dims), in bounded memory."""
        inputs = torch.tensor(points, dtype=parameters.dtype, device=parameters.device)
        if inputs.ndim != 2 or inputs.shape[1] != self.widths[0]:
            raise ValueError(f"Points must be shaped (rows, {self.widths[0]}), not {points.shape}.")
        if suits_kernels(parameters):
            from vsexplore._kernels import packed

            return packed.vote(astuple(self), parameters, inputs)
        return self.score_points(parameters, points) >= 0


Network = Architecture | ModuleArchitecture


def network_of(problem: Problem) -> Network:
    if isinstance(problem.model_class, ModuleClass):
        return ModuleArchitecture(problem.model_class, problem.device)
    return Architecture.of(problem.model_class, problem.evidence.points.shape[1])
