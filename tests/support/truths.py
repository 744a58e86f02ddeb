"""The best lie by dense search, with models drawn by rejection. Nothing here is the product's."""

import numpy as np


def linear_votes(rows, labels, n=20_000, seed=99):
    """A function from points to rho, under the uniform prior on linear models."""
    rng, kept = np.random.default_rng(seed), []
    while sum(map(len, kept)) < n:
        models = rng.normal(size=(1_000_000, rows.shape[1] + 1))
        for row, label in zip(rows, labels, strict=True):
            models = models[(models[:, :-1] @ row + models[:, -1] >= 0) == label]
        kept.append(models)
    models = np.concatenate(kept)[:n].astype(np.float32)
    return lambda at: (at.astype(np.float32) @ models[:, :-1].T >= -models[:, -1]).mean(axis=1)


def network_votes(rows, labels, width, n=4000, seed=99):
    """The same for ReLU networks with N(0, 1 / fan-in) weights and biases."""
    rng, kept, dims = np.random.default_rng(seed), [], rows.shape[1]

    def votes(first, last, at):
        hidden = np.maximum(np.column_stack([at, np.ones(len(at))]) @ first, 0)
        return (hidden @ last[:, :-1])[..., 0] + last[:, -1] >= 0

    while sum(len(first) for first, _ in kept) < n:
        first = rng.normal(size=(100_000, dims + 1, width)) / np.sqrt(dims)
        last = rng.normal(size=(100_000, width + 1, 1)) / np.sqrt(width)
        fits = (votes(first, last, rows) == labels).all(axis=1)
        kept.append((first[fits], last[fits]))
    first, last = (np.concatenate(part)[:n] for part in zip(*kept, strict=True))
    return lambda at: votes(first, last, at).mean(axis=0)


def best_lies(margin, X, rho, radius, n=1500):
    """The certainty of the best accepted lie of each refused row that has one."""
    rng = np.random.default_rng(0)
    units = rng.normal(size=(n, X.shape[1]))
    units /= np.linalg.norm(units, axis=1, keepdims=True)
    shifts = 0.9999 * radius * units * np.where(np.arange(n) % 4, 1, rng.random(n))[:, None]
    gains = []
    for row in X[margin(X) < 0]:
        lies = (row + shifts).clip(X.min(axis=0), X.max(axis=0))
        if len(lies := lies[margin(lies) >= 0]):
            gains.append(rho(lies).max() - rho(row[None])[0])
    return np.array(gains)
