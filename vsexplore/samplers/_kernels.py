"""Compiled loops that shuffle rows, and that train and query small networks on a CPU.

One member at a time stays in the first-level cache for all its steps. Its parameters are packed
into one matrix, whose rows are whole `LANES` wide. Layer `i` starts at row `tops[i]` and ends with
its biases. A hidden layer has a row for each input; the output layer lays its weights along a
single row. Padding holds zeros, and stays so.
"""

from typing import Any, NamedTuple

import numpy as np

from vsexplore.samplers._lanes import (
    LANES,
    if_less,
    kernel,
    load,
    routine,
    sigmoid,
    spread,
    store,
    total,
)

TILE = 4
"""The rows of a matrix product that are summed at once."""
RELU, TANH, SIGMOID = range(3)


class Network(NamedTuple):
    """An architecture, and room for one batch to pass through it."""

    widths: np.ndarray  # (layers,): of the input and each hidden layer
    tops: np.ndarray  # (layers + 1,)
    activation: int
    outputs: np.ndarray  # (layers, rows, columns): the inputs, then each hidden layer's outputs
    scores: np.ndarray  # (1, rows)


class Workspace(NamedTuple):
    """Room for one member's training."""

    deck: np.ndarray  # (all rows,)
    order: np.ndarray  # (steps * batch size,)
    targets: np.ndarray  # (1, rows)
    slopes: np.ndarray  # as `outputs`: the loss's derivative by each unit's input
    transposed: np.ndarray  # (hidden columns, hidden columns)
    gradient: np.ndarray  # packed
    in_use: np.ndarray  # packed: 1 for a parameter, 0 for padding


@routine
def _deal(seed: np.uint64, deck: np.ndarray, order: np.ndarray) -> None:
    """Fill `order` with one shuffle of the rows after another (Fisher-Yates, by SplitMix64)."""
    for row in range(len(deck)):
        deck[row] = row
    for start in range(0, len(order), len(deck)):
        for dealt in range(min(len(deck), len(order) - start)):
            seed += np.uint64(0x9E3779B97F4A7C15)
            bits = (seed ^ (seed >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
            bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
            # Unsigned indices spare numba its test for negative ones.
            here = np.uint64(dealt)
            pick = here + ((bits >> np.uint64(32)) * np.uint64(len(deck) - dealt) >> np.uint64(32))
            deck[here], deck[pick] = deck[pick], deck[here]
            order[np.uint64(start + dealt)] = deck[here]


@kernel
def deal(seed: np.uint64, deck: np.ndarray, order: np.ndarray) -> None:
    _deal(seed, deck, order)


@routine
def _multiply(
    out: np.ndarray, left: np.ndarray, right: np.ndarray, rows: int, inner: int, columns: int
) -> None:
    """`out = left[:rows, :inner] @ right[:inner, :columns]`, rounded up to whole tiles."""
    for column in range(0, columns, LANES):
        for row in range(0, rows, TILE):
            first = second = third = fourth = spread(0)
            for k in range(inner):
                lanes, top = load(right, k, column), np.uint64(row)
                first = first + lanes * left[top, k]
                second = second + lanes * left[top + np.uint64(1), k]
                third = third + lanes * left[top + np.uint64(2), k]
                fourth = fourth + lanes * left[top + np.uint64(3), k]
            store(out, row, column, first)
            store(out, row + 1, column, second)
            store(out, row + 2, column, third)
            store(out, row + 3, column, fourth)


@routine
def _activate(activation: int, x: Any) -> Any:
    if activation == RELU:
        return if_less(x, 0, 0, x)
    return sigmoid(x + x) * 2 - 1 if activation == TANH else sigmoid(x)


@routine
def _differentiate(activation: int, slope: Any, output: Any) -> Any:
    if activation == RELU:
        return if_less(0, output, slope, 0)
    return slope * (1 - output * output if activation == TANH else output * (1 - output))


@routine
def _forward(network: Network, weights: np.ndarray, rows: int) -> None:
    """From the inputs in `outputs[0]` to the other outputs and the scores."""
    widths, tops, activation, outputs, scores = network
    last = len(widths) - 1
    for layer in range(last):
        out, width = outputs[layer + 1], widths[layer + 1]
        _multiply(out, outputs[layer], weights[tops[layer] :], rows, widths[layer], width)
        for column in range(0, width, LANES):
            biases = load(weights, tops[layer + 1] - 1, column)
            for row in range(rows):
                store(out, row, column, _activate(activation, load(out, row, column) + biases))
    features = outputs[last]
    for row in range(rows):
        scores[0, row] = weights[tops[last] + 1, 0]
    for column in range(0, widths[last], LANES):
        lanes = load(weights, tops[last], column)
        for row in range(rows):
            scores[0, row] += total(load(features, row, column) * lanes)


@routine
def _backward(network: Network, weights: np.ndarray, rows: int, space: Workspace) -> None:
    """The gradient of the mean logistic loss, after `_forward`."""
    widths, tops, activation, outputs, errors = network
    gradient, last = space.gradient, len(widths) - 1
    for row in range(0, rows, LANES):
        error = sigmoid(load(errors, 0, row)) - load(space.targets, 0, row)
        store(errors, 0, row, error * (1 / rows))

    features, slopes, error_sum = outputs[last], space.slopes[last], np.float32(0)
    for column in range(0, widths[last], LANES):
        lanes, summed, error_sum = load(weights, tops[last], column), spread(0), np.float32(0)
        for row in range(rows):
            error_sum += errors[0, row]
            summed = summed + load(features, row, column) * errors[0, row]
            store(slopes, row, column, lanes * errors[0, row])
        store(gradient, tops[last], column, summed)
    gradient[tops[last] + 1, 0] = error_sum

    for layer in range(last - 1, -1, -1):
        fan_in, width, top = widths[layer], widths[layer + 1], tops[layer]
        out, slopes = outputs[layer + 1], space.slopes[layer + 1]
        for column in range(0, width, LANES):
            summed = spread(0)
            for row in range(rows):
                slope = _differentiate(
                    activation, load(slopes, row, column), load(out, row, column)
                )
                store(slopes, row, column, slope)
                summed = summed + slope
            store(gradient, tops[layer + 1] - 1, column, summed)
        _multiply(gradient[top:], outputs[layer].T, slopes, fan_in, rows, width)
        if layer:
            for k in range(fan_in):
                for unit in range(width):
                    space.transposed[unit, k] = weights[np.uint64(top + k), unit]
            _multiply(space.slopes[layer], slopes, space.transposed, rows, width, fan_in)


@routine
def _update(weights: np.ndarray, velocity: np.ndarray, rates: np.ndarray, space: Workspace) -> None:
    learning_rate, momentum, l2 = rates[0], rates[1], rates[2]
    for column in range(0, weights.shape[1], LANES):
        for row in range(len(weights)):
            old = load(weights, row, column)
            gradient = load(space.gradient, row, column) + old * l2
            speed = load(velocity, row, column) * momentum + gradient
            speed = if_less(0, load(space.in_use, row, column), speed, 0)
            store(velocity, row, column, speed)
            store(weights, row, column, old - speed * learning_rate)


@kernel
def descend(
    network: Network,
    space: Workspace,
    weights: np.ndarray,  # (members, packed)
    velocity: np.ndarray,  # (members, packed)
    rates: np.ndarray,  # (members, 3): learning rate, momentum, L2
    batch_sizes: np.ndarray,  # (members,)
    seeds: np.ndarray,  # (members,)
    points: np.ndarray,  # (all rows, columns)
    targets: np.ndarray,  # (all rows,)
    steps: int,
) -> None:
    """Take every member through its steps of SGD, in place."""
    inputs = network.outputs[0]
    for member in range(len(weights)):
        rows = batch_sizes[member]
        _deal(seeds[member], space.deck, space.order[: steps * rows])
        for step in range(steps):
            batch = space.order[step * rows :]
            for row in range(rows):
                space.targets[0, row] = targets[batch[row]]
            for column in range(0, points.shape[1], LANES):
                for row in range(rows):
                    store(inputs, row, column, load(points, batch[row], column))
            _forward(network, weights[member], rows)
            _backward(network, weights[member], rows, space)
            _update(weights[member], velocity[member], rates[member], space)


@kernel
def vote(network: Network, weights: np.ndarray, points: np.ndarray, votes: np.ndarray) -> None:
    """Fill `votes` (all rows, members) with whether each member accepts each point."""
    inputs = network.outputs[0]
    for start in range(0, len(points), len(inputs)):
        rows, tile = min(len(inputs), len(points) - start), votes[start:]
        for column in range(0, points.shape[1], LANES):
            for row in range(rows):
                store(inputs, row, column, load(points, start + row, column))
        for member in range(len(weights)):
            _forward(network, weights[member], rows)
            for row in range(rows):
                tile[row, member] = network.scores[0, row] >= 0
