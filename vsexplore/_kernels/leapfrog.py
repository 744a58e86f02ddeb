"""The leapfrog integrator of `trajectory`, compiled for a CPU.

One chain at a time stays in the first-level cache for its whole trajectory. Rows pass through the
network `LANES` at a time, and only those that it gets wrong pass back. A network is one row, laid
out as in `Architecture` and padded with zeros, so whole lanes can be read past any layer's end.
"""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from vsexplore._kernels.activations import ACTIVATION_CODES, activate, slope_at
from vsexplore._kernels.decorators import kernel, routine
from vsexplore._kernels.lanes import (
    HELD_ROWS,
    LANES,
    aligned_zeros,
    if_less,
    load,
    round_up,
    spread,
    store,
    total,
)


class _Penalty(NamedTuple):
    widths: np.ndarray  # (layers,): of the input and each hidden layer
    starts: np.ndarray  # (layers,): where each layer's parameters begin
    activation: int
    points: np.ndarray  # (blocks, dims, LANES)
    scale: np.ndarray  # (blocks, LANES), 0 for padding
    n_paired: int  # so many leading rows share their clearance, two by two


class _Room(NamedTuple):
    hidden: np.ndarray  # (layers - 1, units, LANES): the outputs for one block
    slopes: np.ndarray  # (layers - 1, units): the energy's derivatives for one row
    violations: np.ndarray  # (1, LANES)
    gradient: np.ndarray  # (1, padded)


@routine
def _layer(
    out: np.ndarray,
    inputs: np.ndarray,
    weights: np.ndarray,
    fan_in: int,
    width: int,
    activation: int,
) -> None:
    one, two, three = np.uint64(1), np.uint64(2), np.uint64(3)  # unsigned: no test for negatives
    for unit in range(0, width, HELD_ROWS):
        at = np.uint64(fan_in * width + unit)
        first, second = spread(weights[at]), spread(weights[at + one])
        third, fourth = spread(weights[at + two]), spread(weights[at + three])
        for k in range(fan_in):
            lanes, at = load(inputs, k, 0), np.uint64(k * width + unit)
            first = first + lanes * weights[at]
            second = second + lanes * weights[at + one]
            third = third + lanes * weights[at + two]
            fourth = fourth + lanes * weights[at + three]
        sums = first, second, third, fourth
        for offset in range(HELD_ROWS):  # the compiler drops the rest
            store(out, unit + offset, 0, activate(activation, sums[offset]))


@routine
def _pass_back(penalty: _Penalty, room: _Room, network: np.ndarray, block: int, row: int) -> None:
    """Add one violated row's share of the gradient."""
    widths, starts, activation, points, scale, _ = penalty
    hidden, slopes, violations, gradient = room
    last = len(widths) - 1
    slope = violations[0, row] * scale[block, row]
    weights, sums = network[0, starts[last] :], gradient[0, starts[last] :]
    for unit in range(widths[last]):
        output = hidden[last - 1, unit, row]
        sums[unit] += slope * output
        slopes[last - 1, unit] = slope * weights[unit] * slope_at(activation, output)
    sums[widths[last]] += slope

    for layer in range(last - 1, -1, -1):
        fan_in, width = widths[layer], widths[layer + 1]
        inputs = hidden[layer - 1] if layer else points[block]
        for k in range(fan_in + 1):
            value = inputs[k, row] if k < fan_in else np.float32(1)
            upstream = spread(0)
            for unit in range(0, width, LANES):
                # Past the layer's width the slopes are 0, so its neighbours are left as they were.
                lanes, at = load(slopes, layer, unit), starts[layer] + k * width + unit
                store(gradient, 0, at, load(gradient, 0, at) + lanes * value)
                upstream = upstream + lanes * load(network, 0, at)
            if layer and k < fan_in:
                slopes[layer - 1, k] = total(upstream) * slope_at(activation, value)


@routine
def _push(penalty: _Penalty, room: _Room, network: np.ndarray) -> float:
    """The penalty's energy. Its gradient is left in `room`."""
    widths, starts, activation, points, scale, n_paired = penalty
    last = len(widths) - 1
    for at in range(0, network.shape[1], LANES):
        store(room.gradient, 0, at, spread(0))
    energy = 0.0
    for block in range(len(points)):
        inputs = points[block]
        for layer in range(last):
            out, weights = room.hidden[layer], network[0, starts[layer] :]
            _layer(out, inputs, weights, widths[layer], widths[layer + 1], activation)
            inputs = out
        weights = network[0, starts[last] :]
        scores = spread(weights[widths[last]])
        for unit in range(widths[last]):
            scores = scores + load(inputs, unit, 0) * weights[unit]
        clearances = scores * load(scale, block, 0)
        if block * LANES < n_paired:
            store(room.violations, 0, 0, clearances)
            for row in range(0, min(LANES, n_paired - block * LANES), 2):
                shared = room.violations[0, row] + room.violations[0, row + 1]
                room.violations[0, row] = room.violations[0, row + 1] = shared
                energy -= min(shared, 0.0) ** 2 / 2  # both rows add it below
            clearances = load(room.violations, 0, 0)
        violations = if_less(clearances, 0, clearances, 0)
        squares = total(violations * violations)
        if squares > 0:
            energy += squares / 2
            store(room.violations, 0, 0, violations)
            for row in range(LANES):
                if room.violations[0, row] < 0:
                    _pass_back(penalty, room, network, block, row)
    return energy


@kernel
def _integrate(
    penalty: _Penalty,
    room: _Room,
    variance: np.ndarray,  # (1, padded)
    positions: np.ndarray,  # (chains, 1 + stops, padded), with the start filled in
    velocities: np.ndarray,  # likewise
    energies: np.ndarray,  # (chains, 1 + stops)
    between: int,
    drift: float,
    pull: float,
    push: float,
) -> None:
    for chain in range(len(positions)):
        path, speeds = positions[chain], velocities[chain]
        energies[chain, 0] = _push(penalty, room, path[:1])
        for stop in range(1, len(path)):
            for done in range(between + 1):
                source = stop if done else stop - 1
                share = 1.0 if 0 < done < between else 0.5
                move = drift if done < between else 0.0
                for at in range(0, path.shape[1], LANES):
                    position = load(path, source, at)
                    force = load(room.gradient, 0, at) * load(variance, 0, at)
                    velocity = load(speeds, source, at) - (position * pull + force * push) * share
                    store(speeds, stop, at, velocity)
                    store(path, stop, at, position + velocity * move)
                if done < between:
                    energies[chain, stop] = _push(penalty, room, path[stop : stop + 1])


def integrate(
    penalty: _Penalty,
    variances: Tensor,
    position: Tensor,
    velocity: Tensor,
    n_stops: int,
    steps: tuple[int, float, float, float],
) -> tuple[Tensor, Tensor, Tensor]:
    """As `trajectory.integrate`. `steps` are the last four arguments of `_integrate`."""
    n_chains, size = position.shape
    padded = round_up(size, LANES) + LANES
    variance = aligned_zeros(1, padded)
    variance[0, :size] = variances.numpy()
    positions, velocities = position.new_empty((2, n_chains, 1 + n_stops, padded))
    for path, start in ((positions, position), (velocities, velocity)):
        path[:, 0] = torch.nn.functional.pad(start, (0, padded - size))
    energies = position.new_empty(positions.shape[:2])

    hidden = penalty.widths[1:].tolist()
    shape = (len(hidden), round_up(max(hidden), LANES))
    room = _Room(
        aligned_zeros(*shape, LANES),
        aligned_zeros(*shape),
        aligned_zeros(1, LANES),
        aligned_zeros(1, padded),
    )
    arrays = (variance, positions.numpy(), velocities.numpy(), energies.numpy())
    _integrate(penalty, room, *arrays, *steps)
    return positions[..., :size], velocities[..., :size], energies


def in_blocks(
    all_widths: tuple[int, ...], activation: str, points: Tensor, scale: Tensor, n_paired: int
) -> _Penalty:
    widths = np.array(all_widths[:-1], dtype=np.int64)
    starts = np.cumsum([0, *((widths[:-1] + 1) * widths[1:])], dtype=np.int64)
    spare = -len(points) % LANES
    points = torch.nn.functional.pad(points, (0, 0, 0, spare)).unflatten(0, (-1, LANES))
    scale = torch.nn.functional.pad(scale, (0, spare)).reshape(-1, LANES)
    code = ACTIVATION_CODES[activation]
    return _Penalty(widths, starts, code, points.mT.contiguous().numpy(), scale.numpy(), n_paired)
