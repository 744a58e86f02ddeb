"""Labelled points as soft walls round a version space of networks."""

from dataclasses import dataclass

import torch
from torch import Tensor

from vsexplore.samplers.networks import _ACTIVATE, _DIFFERENTIATE, Architecture

# Only a network's deepest violations push back. That keeps the backward pass tiny, and a crowd of
# near-identical rows from making one very stiff wall.
N_PUSHING = 8


@dataclass(frozen=True)
class Walls:
    """One wall for each row. A network's clearance from a wall is positive if it fits the label.

    The energy is half the sum of the squares of a network's `N_PUSHING` most negative clearances,
    so it is zero throughout the version space.
    """

    architecture: Architecture
    points: Tensor  # (rows, dims)
    scale: Tensor  # (rows,): turns a score into a clearance; negative for a refused row

    def __len__(self) -> int:
        return len(self.points)

    def only(self, rows: Tensor) -> "Walls":
        return Walls(self.architecture, self.points[rows], self.scale[rows])

    def levelled(self, parameters: Tensor) -> "Walls":
        """The same walls, with clearance measured in prior standard deviations near these networks.

        Every wall is then as stiff as the next, however far out its row lies.
        """
        architecture = self.architecture
        layers = architecture.layers(parameters)
        outputs = architecture.forward(layers, self.points)
        slopes = torch.ones_like(outputs[-1])
        squared_norm = torch.zeros_like(slopes[..., 0])
        for depth in reversed(range(len(layers))):
            inputs = outputs[depth]
            squared_norm += slopes.square().sum(2) * (inputs.square().sum(2) + 1) / inputs.shape[2]
            if depth:
                slopes = _DIFFERENTIATE[architecture.activation](
                    slopes @ layers[depth][0].mT, inputs
                )
        return Walls(architecture, self.points, self.scale.sign() * squared_norm.mean(0).rsqrt())

    def nearest(self, parameters: Tensor) -> tuple[Tensor, Tensor]:
        """Each network's smallest clearance, and the row that sets it."""
        tile = 2**18 if parameters.is_cpu else 2**26
        size = max(1, tile // (len(self) * max(self.architecture.widths)))
        nearest = [Contact(self, chunk).clearances()[0].min(1) for chunk in parameters.split(size)]
        clearances, rows = zip(*nearest, strict=True)
        return torch.cat(clearances), torch.cat(rows)


class Contact:
    """The walls as felt by one tensor of networks (chains, n_parameters), which may move in place."""

    def __init__(self, walls: Walls, parameters: Tensor) -> None:
        self._walls = walls
        self._layers = walls.architecture.layers(parameters)
        # Rows run along the last axis and the first bias is folded in, which halves the cost.
        dims, width = walls.architecture.widths[:2]
        self._first = parameters[:, : (dims + 1) * width].unflatten(1, (dims + 1, width)).mT
        self._later = [(w.mT, b.mT) for w, b in self._layers[1:] if b is not None]
        padded = torch.nn.functional.pad(walls.points, (0, 1), value=1.0)
        self._inputs = padded.T.contiguous().expand(len(parameters), -1, -1)

    def clearances(self) -> tuple[Tensor, list[Tensor]]:
        """Clearances (chains, rows), and each hidden layer's output (chains, width, rows)."""
        hidden = []
        output = torch.bmm(self._first, self._inputs)
        for weights, biases in self._later:
            hidden.append(_ACTIVATE[self._walls.architecture.activation](output))
            output = torch.baddbmm(biases, weights, hidden[-1])
        return output.squeeze(1).mul_(self._walls.scale), hidden

    def push(self) -> tuple[Tensor, Tensor]:
        """The violations (chains, at most N_PUSHING), none positive, and the energy's gradient."""
        walls = self._walls
        clearances, hidden = self.clearances()
        violations, rows = clearances.topk(min(N_PUSHING, len(walls)), largest=False, sorted=False)
        violations.clamp_max_(0)
        columns = rows.unsqueeze(1)
        outputs = [torch.embedding(walls.points, rows)]
        outputs += [h.gather(2, columns.expand(-1, h.shape[1], -1)).mT for h in hidden]
        slopes = walls.scale.take(rows).mul_(violations).unsqueeze(2)
        return violations, walls.architecture.backward(self._layers, outputs, slopes)
