"""Training an ensemble as scikit-learn's `MLPClassifier(solver="sgd")` trains one network.

Unlike `ensemble.train`, it starts from Glorot's weights and uses Nesterov's momentum. L2 spares
the biases and is divided by the batch's size, and each epoch ends with whatever rows are left.
It runs every epoch, where scikit-learn stops once the loss stalls.
"""

from dataclasses import astuple
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor

from vsexplore.samplers.networks.architecture import Architecture, Network, suits_kernels
from vsexplore.samplers.networks.ensemble import Ensemble, batches, has_work, in_groups

DEFAULTS = (1e-3, 0.9, 1e-4, 200)
"""scikit-learn's learning rate, momentum, L2 and batch size."""


def fresh(
    architecture: Network, rates: Tensor, batch_sizes: np.ndarray, rng: np.random.Generator
) -> Ensemble:
    """Members at rest, initialised after Glorot & Bengio (2010), on the device of `rates`."""
    assert isinstance(architecture, Architecture)
    gain = 2 if architecture.activation == "sigmoid" else 6
    bounds = np.concatenate(
        [
            np.full((fan_in + architecture.bias) * fan_out, (gain / (fan_in + fan_out)) ** 0.5)
            for fan_in, fan_out in pairwise(architecture.widths)
        ]
    )
    parameters = torch.from_numpy(rng.uniform(-bounds, bounds, (len(rates), len(bounds)))).to(rates)
    return Ensemble(architecture, parameters, torch.zeros_like(parameters), rates, batch_sizes)


def shuffle(seed: int, epoch: int, n_rows: int) -> np.ndarray:
    """The order (rows,) in which a member sees the rows in this epoch."""
    return batches(seed + epoch, n_rows, n_rows, steps=1)[0]


def train(
    ensemble: Ensemble, inputs: Tensor, targets: Tensor, epochs: int, seeds: np.ndarray
) -> None:
    """Take every member through `epochs` passes, in place. Shapes are as in `ensemble.train`."""
    if not has_work(ensemble, inputs, targets, seeds):
        return
    assert isinstance(ensemble.architecture, Architecture)
    if suits_kernels(ensemble.parameters):
        from vsexplore._kernels import packed

        state = (ensemble.parameters, ensemble.velocity, ensemble.rates, ensemble.batch_sizes)
        shape = astuple(ensemble.architecture)
        packed.descend(shape, *state, inputs, targets, epochs, seeds, _penalised(ensemble))
    else:
        for members, group in in_groups(ensemble, inputs, n_indices=len(inputs)):
            for epoch in range(epochs):
                order = np.stack([shuffle(seed, epoch, len(inputs)) for seed in seeds[members]])
                _one_epoch(group, inputs, targets, order)


def _penalised(ensemble: Ensemble) -> Tensor:
    """(n_parameters,): 1 for a weight, 0 for a bias."""
    assert isinstance(ensemble.architecture, Architecture)
    mask = torch.zeros_like(ensemble.parameters[:1])
    for weights, _ in ensemble.architecture.layers(mask):
        weights.fill_(1)
    return mask[0]


def _one_epoch(group: Ensemble, inputs: Tensor, targets: Tensor, order: np.ndarray) -> None:
    """By batched torch operations. `order` is (members, rows)."""
    n_rows, device = len(inputs), inputs.device
    sizes = torch.as_tensor(group.batch_sizes, device=device).clamp(max=n_rows)[:, None]
    slots = torch.arange(int(sizes.max()), device=device)
    shuffled = torch.from_numpy(order.astype(np.int64)).to(device)
    learning_rate, momentum, l2 = group.rates.split(1, dim=1)
    penalty = l2 * _penalised(group)
    for step in range(-(-n_rows // int(sizes.min()))):
        counts = (n_rows - step * sizes).minimum(sizes)
        rows = shuffled.gather(1, (step * sizes + slots).clamp(max=n_rows - 1))
        scores, gradient_for = group.architecture.vjp(group.parameters, inputs[rows])
        slopes = (scores.sigmoid_() - targets[rows]) * (slots < counts)
        total = gradient_for(slopes) + penalty * group.parameters
        gradient = total / counts.clamp(min=1)
        # Members with larger batches finish the epoch sooner, and wait.
        going = counts > 0
        group.velocity.copy_(
            torch.where(going, group.velocity * momentum + gradient, group.velocity)
        )
        group.parameters.sub_((group.velocity * momentum + gradient) * learning_rate * going)
