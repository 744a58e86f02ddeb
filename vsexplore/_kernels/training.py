"""Compiled loops that shuffle rows, and that train and query small networks on a CPU.

One member at a time stays in the first-level cache for all its steps. Its parameters are packed
into one matrix, whose rows are whole `LANES` wide. Layer `i` starts at row `tops[i]` and ends with
its biases. A hidden layer has a row for each input; the output layer lays its weights along a
single row. Padding holds zeros, and stays so.
"""

from typing import Any, NamedTuple

import numpy as np

from vsexplore._kernels.activations import activate, differentiate, sigmoid
from vsexplore._kernels.decorators import kernel, routine
from vsexplore._kernels.lanes import (
    HELD_ROWS,
    LANES,
    LINE,
    copy_line,
    entry,
    if_less,
    load,
    spread,
    store,
    total,
)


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
    order: np.ndarray  # (steps * batch size,), or by epochs (all rows,)
    targets: np.ndarray  # (1, rows)
    slopes: np.ndarray  # as `outputs`: the loss's derivative by each unit's input
    transposed: np.ndarray  # (hidden columns, hidden columns)
    gradient: np.ndarray  # packed
    in_use: np.ndarray  # packed: 1 for a parameter, 0 for padding
    by_epochs: bool
    penalised: np.ndarray  # packed: 1 where L2 applies, when training by epochs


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
            card = deck[pick]
            deck[pick], deck[here] = deck[here], card
            order[np.uint64(start + dealt)] = card


@kernel
def deal(seed: np.uint64, deck: np.ndarray, order: np.ndarray) -> None:
    _deal(seed, deck, order)


@routine
def _tile(
    left: np.ndarray, right: np.ndarray, row: int, column: int, inner: int, start: Any
) -> Any:
    """`start + left[row : row + 4, :inner] @ right[:inner, column : column + LANES]`, by row.

    The compiler drops the rows that go unused.
    """
    first = second = third = fourth = start
    for k in range(inner):
        lanes = load(right, k, column)
        first = first + lanes * entry(left, row, k)
        second = second + lanes * entry(left, row + 1, k)
        third = third + lanes * entry(left, row + 2, k)
        fourth = fourth + lanes * entry(left, row + 3, k)
    return first, second, third, fourth


@routine
def _multiply(
    out: np.ndarray, left: np.ndarray, right: np.ndarray, rows: int, inner: int, columns: int
) -> None:
    """`out = left[:rows, :inner] @ right[:inner, :columns]`, rounded up to whole tiles."""
    for column in range(0, columns, LANES):
        for row in range(0, rows, HELD_ROWS):
            sums = _tile(left, right, row, column, inner, spread(0))
            for offset in range(HELD_ROWS):
                store(out, row + offset, column, sums[offset])


@routine
def _gather(
    network: Network,
    space: Workspace,
    points: np.ndarray,
    targets: np.ndarray,
    batch: np.ndarray,
    rows: int,
) -> None:
    """Copy in the points and targets of `batch[:rows]`."""
    inputs = network.outputs[0]
    for row in range(rows):
        space.targets[0, row] = targets[batch[row]]
    for column in range(0, points.shape[1], LINE):
        for row in range(rows):
            copy_line(inputs, row, column, points, batch[row])


@routine
def _forward(network: Network, weights: np.ndarray, rows: int) -> None:
    """From the inputs in `outputs[0]` to the other outputs and the scores."""
    widths, tops, activation, outputs, scores = network
    last = len(widths) - 1
    for layer in range(last):
        inputs, out, matrix = outputs[layer], outputs[layer + 1], weights[tops[layer] :]
        fan_in = widths[layer]
        for column in range(0, widths[layer + 1], LANES):
            biases = load(weights, tops[layer + 1] - 1, column)
            for row in range(0, rows, HELD_ROWS):
                sums = _tile(inputs, matrix, row, column, fan_in, biases)
                for offset in range(HELD_ROWS):
                    store(out, row + offset, column, activate(activation, sums[offset]))
    features = outputs[last]
    for row in range(0, rows, LANES):
        store(scores, 0, row, spread(weights[tops[last] + 1, 0]))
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

    # One pass serves the output layer, and the slopes and biases of the hidden layer below it.
    features, slopes, error_sum = outputs[last], space.slopes[last], np.float32(0)
    for column in range(0, widths[last], LANES):
        lanes, error_sum = load(weights, tops[last], column), np.float32(0)
        weight_sums = bias_sums = spread(0)
        for row in range(rows):
            feature, row_error = load(features, row, column), errors[0, row]
            slope = differentiate(activation, lanes * row_error, feature)
            store(slopes, row, column, slope)
            error_sum += row_error
            weight_sums, bias_sums = weight_sums + feature * row_error, bias_sums + slope
        store(gradient, tops[last], column, weight_sums)
        if last:
            store(gradient, tops[last] - 1, column, bias_sums)
    gradient[tops[last] + 1, 0] = error_sum

    for layer in range(last - 1, -1, -1):
        fan_in, width, top = widths[layer], widths[layer + 1], tops[layer]
        inputs, above, slopes = outputs[layer], space.slopes[layer + 1], space.slopes[layer]
        _multiply(gradient[top:], inputs.T, above, fan_in, rows, width)
        if layer == 0:
            break
        for k in range(fan_in):
            for unit in range(width):
                space.transposed[unit, k] = entry(weights, top + k, unit)
        _multiply(slopes, above, space.transposed, rows, width, fan_in)
        for column in range(0, fan_in, LANES):
            bias_sums = spread(0)
            for row in range(rows):
                output = load(inputs, row, column)
                slope = differentiate(activation, load(slopes, row, column), output)
                store(slopes, row, column, slope)
                bias_sums = bias_sums + slope
            store(gradient, top - 1, column, bias_sums)


@routine
def _update(
    weights: np.ndarray, velocity: np.ndarray, rates: np.ndarray, rows: int, space: Workspace
) -> None:
    """By epochs, the rules are scikit-learn's: Nesterov's momentum, and L2 per batch."""
    learning_rate, momentum = rates[0], rates[1]
    l2 = rates[2] / np.float32(rows) if space.by_epochs else rates[2]
    for column in range(0, weights.shape[1], LANES):
        for row in range(len(weights)):
            old = load(weights, row, column)
            penalised = old * load(space.penalised, row, column) if space.by_epochs else old
            gradient = load(space.gradient, row, column) + penalised * l2
            gradient = if_less(0, load(space.in_use, row, column), gradient, 0)
            speed = load(velocity, row, column) * momentum + gradient
            store(velocity, row, column, speed)
            step = speed * momentum + gradient if space.by_epochs else speed
            store(weights, row, column, old - step * learning_rate)


@kernel
def descend(
    network: Network,
    space: Workspace,
    weights: np.ndarray,  # (members, packed)
    velocity: np.ndarray,  # (members, packed)
    rates: np.ndarray,  # (members, 3): learning rate, momentum, L2
    batch_sizes: np.ndarray,  # (members,)
    seeds: np.ndarray,  # (members,)
    points: np.ndarray,  # (all rows, columns), whole `LINE`s wide
    targets: np.ndarray,  # (all rows,)
    length: int,
) -> None:
    """Take every member through `length` steps or epochs of SGD, in place."""
    for member in range(len(weights)):
        size = batch_sizes[member]
        # Steps are dealt their rows all at once, as if they were one long epoch.
        n_epochs, n_dealt = (length, len(points)) if space.by_epochs else (1, length * size)
        for epoch in range(n_epochs):
            _deal(seeds[member] + np.uint64(epoch), space.deck, space.order[:n_dealt])
            for start in range(0, n_dealt, size):
                rows = min(size, n_dealt - start)
                _gather(network, space, points, targets, space.order[start:], rows)
                _forward(network, weights[member], rows)
                _backward(network, weights[member], rows, space)
                _update(weights[member], velocity[member], rates[member], rows, space)


@kernel
def vote(network: Network, weights: np.ndarray, points: np.ndarray, votes: np.ndarray) -> None:
    """Fill `votes` (all rows, members) with whether each member accepts each point."""
    inputs = network.outputs[0]
    for start in range(0, len(points), len(inputs)):
        rows, tile = min(len(inputs), len(points) - start), votes[start:]
        for column in range(0, points.shape[1], LINE):
            for row in range(rows):
                copy_line(inputs, row, column, points, start + row)
        for member in range(len(weights)):
            _forward(network, weights[member], rows)
            for row in range(rows):
                tile[row, member] = network.scores[0, row] >= 0
