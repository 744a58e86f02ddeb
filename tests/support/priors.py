"""Scores drawn from each prior, and their reasons by brute force. Nothing here is the product's."""

import numpy as np
from scipy.stats import rankdata


def linear_scores(points, rng, n):
    lifted = np.column_stack([points, np.ones(len(points))])
    return lifted @ rng.standard_normal((lifted.shape[1], n))


def network_scores(points, rng, n):
    """With three hidden units."""
    inputs = [linear_scores(points, rng, n) / points.shape[1] ** 0.5 for _ in range(3)]
    return sum(unit * rng.standard_normal(n) for unit in [*np.maximum(inputs, 0), 1])


def forest_scores(table, depth):
    """With splits that take each of the table's columns equally often."""

    def scores(points, rng, n):
        apart = 0
        for known, column in zip(table.to_numpy().T, points.T, strict=True):
            order = np.argsort(known)
            ranks = np.interp(column, known[order], (rankdata(known)[order] - 0.5) / len(known))
            apart = apart + np.abs(ranks[:, None] - ranks) / points.shape[1]
        values, vectors = np.linalg.eigh((1 - apart) ** depth)
        return (vectors * np.sqrt(values.clip(0))) @ rng.standard_normal((len(points), n))

    return scores


def altered(row, reference):
    """The row, and then the row with each column in turn at its reference."""
    return np.vstack([row, np.where(np.eye(len(row)), reference, row)])


def reasons_of(scores, count, ordered):
    """(count, models), from the scores (1 + columns, models) at `altered`. No reason is -1."""
    shortfalls = scores[1:] - scores[0]
    largest = np.argsort(-shortfalls, axis=0)[:count]
    named = np.where(np.take_along_axis(shortfalls, largest, axis=0) > 0, largest, -1)
    return named if ordered else np.sort(named, axis=0)
