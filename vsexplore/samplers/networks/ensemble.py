"""SGD on the logistic loss for many networks at once, each with its own settings and shuffling.

A member follows the path that `torch.optim.SGD` would take on the same batches. Float32 stacks on
a CPU go through a compiled kernel; all others go through batched torch operations.
"""

from collections.abc import Iterator
from dataclasses import astuple, dataclass

import numpy as np
import torch
from torch import Tensor

from vsexplore.samplers.networks.architecture import Architecture, Network, suits_kernels

_MOST_INDICES = 2**26
"""How many row numbers the torch path holds at a time."""


@dataclass(frozen=True)
class Ensemble:
    """Networks in training."""

    architecture: Network
    parameters: Tensor  # (members, n_parameters)
    velocity: Tensor  # (members, n_parameters)
    rates: Tensor  # (members, 3): learning rate, momentum, L2
    batch_sizes: np.ndarray  # (members,)

    @classmethod
    def fresh(
        cls,
        architecture: Network,
        rates: Tensor,
        batch_sizes: np.ndarray,
        rng: np.random.Generator,
    ) -> "Ensemble":
        """Members at rest, initialised as `torch.nn.Linear` is, on the device of `rates`."""
        uniform = rng.uniform(-1, 1, (len(rates), architecture.n_parameters))
        parameters = (torch.from_numpy(uniform) / architecture.fan_in().sqrt()).to(rates)
        return cls(architecture, parameters, torch.zeros_like(parameters), rates, batch_sizes)

    def __len__(self) -> int:
        return len(self.parameters)

    def subset(self, members: np.ndarray) -> "Ensemble":
        """A copy of the members at these positions."""
        index = torch.as_tensor(members, device=self.parameters.device)
        tensors = self.parameters[index], self.velocity[index], self.rates[index]
        return Ensemble(self.architecture, *tensors, self.batch_sizes[members])


def batches(seed: int, n_rows: int, batch_size: int, steps: int) -> np.ndarray:
    """The rows (steps, batch size) that a member sees.

    The rows are shuffled afresh each time that they run out, and a batch may span two shuffles.
    No batch is larger than the table.
    """
    from vsexplore._kernels import packed

    size = min(batch_size, n_rows)
    return packed.shuffled_rows(seed, n_rows, steps * size).reshape(steps, size)


def train(
    ensemble: Ensemble, inputs: Tensor, targets: Tensor, steps: int, seeds: np.ndarray
) -> None:
    """Take every member `steps` further, in place.

    Args:
        inputs: (rows, dims), with the parameters' type and device.
        targets: (rows,), likewise: 1 for favourable, else 0.
        seeds: (members,), for each member's `batches`.
    """
    if not has_work(ensemble, inputs, targets, seeds):
        return
    if isinstance(ensemble.architecture, Architecture) and suits_kernels(ensemble.parameters):
        from vsexplore._kernels import packed

        state = (ensemble.parameters, ensemble.velocity, ensemble.rates, ensemble.batch_sizes)
        packed.descend(astuple(ensemble.architecture), *state, inputs, targets, steps, seeds)
    else:
        train_with_torch(ensemble, inputs, targets, steps, seeds)


def has_work(ensemble: Ensemble, inputs: Tensor, targets: Tensor, seeds: np.ndarray) -> bool:
    """Whether there are members and rows. It checks the sizes, which the kernels do not."""
    if len(targets) != len(inputs) or len(seeds) != len(ensemble):
        raise ValueError("Training needs one target for each row and one seed for each member.")
    return bool(len(ensemble) and len(inputs))


def train_with_torch(
    ensemble: Ensemble, inputs: Tensor, targets: Tensor, steps: int, seeds: np.ndarray
) -> None:
    """`train` for any device and type."""
    largest = min(int(ensemble.batch_sizes.max()), len(inputs))
    for members, group in in_groups(ensemble, inputs, n_indices=steps * largest):
        _train_group(group, inputs, targets, steps, seeds[members])


def in_groups(
    ensemble: Ensemble, inputs: Tensor, n_indices: int
) -> Iterator[tuple[np.ndarray, Ensemble]]:
    """Members' positions and a copy of them, which is written back once it has been trained.

    `n_indices` is how many row numbers each member holds at a time.
    """
    largest = min(int(ensemble.batch_sizes.max()), len(inputs))
    group_size = _MOST_INDICES // max(1, n_indices)
    if inputs.is_cpu:  # A group's activations should stay in the cache.
        group_size = min(group_size, 2**17 // (largest * ensemble.architecture.width))
    # A group is padded to its largest batch, so like sizes go together.
    by_size = np.argsort(ensemble.batch_sizes, kind="stable")
    for members in np.array_split(by_size, -(-len(ensemble) // max(1, group_size))):
        group = ensemble.subset(members)
        yield members, group
        index = torch.as_tensor(members, device=inputs.device)
        ensemble.parameters[index], ensemble.velocity[index] = group.parameters, group.velocity


def _train_group(
    group: Ensemble, inputs: Tensor, targets: Tensor, steps: int, seeds: np.ndarray
) -> None:
    sizes = np.minimum(group.batch_sizes, len(inputs))
    order = np.zeros((steps, len(group), sizes.max()), dtype=np.int32)
    for member, (seed, size) in enumerate(zip(seeds, sizes, strict=True)):
        order[:, member, :size] = batches(seed, len(inputs), size, steps)
    shares = (np.arange(sizes.max()) < sizes[:, None]) / sizes[:, None]
    row_weights = torch.from_numpy(shares).to(inputs)

    table = torch.column_stack([inputs, targets])
    learning_rate, momentum, l2 = group.rates.split(1, dim=1)
    for rows in torch.from_numpy(order).to(inputs.device):
        batch = table.index_select(0, rows.flatten()).unflatten(0, rows.shape)
        scores, gradient_for = group.architecture.vjp(group.parameters, batch[..., :-1])
        slopes = scores.sigmoid_().sub_(batch[..., -1]).mul_(row_weights)
        gradient = gradient_for(slopes).addcmul_(group.parameters, l2)
        torch.addcmul(gradient, group.velocity, momentum, out=group.velocity)
        group.parameters.addcmul_(group.velocity, learning_rate, value=-1)
