"""Split R-hat and effective sample size of parallel chains (Vehtari et al. 2021).

The quantities watched here are bounded or light-tailed, so they are not rank-normalised.
Autocovariances are taken about the mean of all chains, not each chain's own as in the paper. That
is the same for long chains, and does not overstate the worth of many short ones.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from vsexplore.core import Diagnostics, Draws

MAX_RHAT = 1.05
_MIN_VARIANCE = 0.02  # below this, an indicator's R-hat and effective sample size are noise
_LEAST_LENGTH = 64
_BLOCK = 1 << 16  # values handled at once: they stay in cache
_SHORT_CHAIN = 64  # up to this length a matrix product is quicker than an FFT


def mixing(values: Tensor, kept: Tensor | None = None) -> tuple[float, float]:
    """The largest R-hat and the smallest effective sample size among quantities.

    Args:
        values: (chains, draws, quantities), at least four draws.
        kept: (chains, draws) bool, where only some states count. A mean over those is a ratio
            estimate, whose error is that of the mean of `kept * (value - mean) / share kept`.
    """
    kept = values.new_ones(values.shape[:2], dtype=torch.bool) if kept is None else kept
    rhat, time = _largest(values, kept, _split_rhat, _autocorrelation_time)
    return rhat, int(kept.sum()) / max(time, 1)


def _largest(values: Tensor, kept: Tensor, *measures: Callable[[Tensor], float]) -> list[float]:
    """Each measure's largest value on the centred quantities. It is 1 if they are all constant, and
    infinite if no state counts or one is not finite."""
    weight, n_kept, found = kept.double(), int(kept.sum()), []
    if n_kept == 0:
        return [math.inf] * len(measures)
    for block in values.permute(2, 0, 1).split(max(1, _BLOCK // weight.numel())):
        block = block.to(torch.float64, memory_format=torch.contiguous_format)
        # Measured from a state that counts, a constant is exactly zero whatever the rounding.
        block = (block - block.flatten(1)[:, weight.argmax(), None, None]).mul_(weight)
        block.addcmul_(block.sum((1, 2), keepdim=True), weight, value=-1 / n_kept)
        sizes = block.abs().amax((1, 2))
        if not sizes.isfinite().all():
            return [math.inf] * len(measures)
        if len(block := block[sizes > 0]):
            found.append([measure(block) for measure in measures])
    return np.max(found, axis=0).tolist() if found else [1.0] * len(measures)


def varying(votes: np.ndarray) -> Tensor:
    """From votes (2 * pairs, draws), each pair's refused point first: the votes and the pairs'
    differences that vary enough to show mixing."""
    own = torch.from_numpy(votes).float()
    watched = torch.cat([own, own[1::2] - own[::2]])
    return watched[(watched - watched.mean(1, keepdim=True)).square().mean(1) >= _MIN_VARIANCE]


def uneven_mixing(watched: Tensor, counts: Sequence[int]) -> tuple[float, float]:
    """As `mixing`, for quantities (quantities, draws) of chains that gave these numbers of draws.

    Each chain is stretched to the longest one's length. R-hat then weighs the chains equally, and
    the effective sample size counts each draw once.
    """
    sizes, longest = torch.tensor([count for count in counts if count]).unsqueeze(1), max(counts)
    order = torch.arange(longest) * sizes // longest + sizes.cumsum(0) - sizes
    first = order.diff(prepend=order[:, :1] - 1) > 0
    values = watched[:, order].permute(1, 2, 0)
    (rhat,) = _largest(values, torch.ones_like(first), _split_rhat)
    (time,) = _largest(values, first, _autocorrelation_time)
    return rhat, int(first.sum()) / max(time, 1)


def rechecked(draws: Draws, pairs: np.ndarray) -> Diagnostics:
    """The draws' diagnostics, or those of these pairs (pairs, 2, dims) where they are worse."""
    found = draws.diagnostics
    if len(draws.chains) == 0 or found.n_draws < _LEAST_LENGTH:
        return found
    # R-hat is noise on short chains, so these are joined (Margossian et al. 2024).
    joined = math.ceil(_LEAST_LENGTH * len(draws.chains) / found.n_draws)
    counts = np.array_split(draws.chains, max(1, len(draws.chains) // joined))
    watched = varying(draws.accepts(pairs.reshape(-1, pairs.shape[2])))
    rhat, ess = uneven_mixing(watched, [int(each.sum()) for each in counts])
    problem = (
        f"The chains disagree on the most certain lies: R-hat there is {rhat:.3f}, above "
        f"{MAX_RHAT}. Take more draws (the sampler's n_samples)."
    )
    return replace(
        found,
        ess=min(found.ess, ess),
        rhat=max(found.rhat or 1.0, rhat),
        problem=found.problem or ("" if rhat <= MAX_RHAT else problem),
    )


def no_draws(problem: str) -> Draws:
    return Draws(lambda at: np.empty((len(at), 0), bool), Diagnostics(0, 0, None, 0, problem))


def never_fitted(n_empty: int, n_chains: int) -> str:
    """The problem, if there is one, with chains that gave no draw."""
    problem = (
        f"{n_empty} of {n_chains} chains never fitted every label, so part of the version space "
        "may have been missed. Raise the sampler's budget, or release fewer rows near the boundary."
    )
    return problem if n_empty else ""


def _split_rhat(values: Tensor) -> float:
    """The largest among centred `values` (quantities, chains, draws)."""
    length = values.shape[2] // 2
    halves = torch.cat([values[..., :length], values[..., -length:]], 1)
    means = halves.mean(2, keepdim=True)
    spread = (halves - means).square_().mean((1, 2))
    total = (spread + means.var((1, 2))).clamp_min(1e-300)
    return float((total / (spread * length / (length - 1))).sqrt().max())


def _autocorrelation_time(values: Tensor) -> float:
    """The longest among centred `values` (quantities, chains, draws)."""
    _, chains, length = values.shape
    if length <= _SHORT_CHAIN:
        # Padded and sheared, so that each diagonal of the products becomes a column.
        products = torch.nn.functional.pad(values.mT @ values, (0, length))
        shape, strides = (len(values), length, length), (2 * length**2, 2 * length + 1, 1)
        autocovariance = products.as_strided(shape, strides).sum(1)
    else:
        power = torch.view_as_real(torch.fft.rfft(values, n=2 * length)).square().sum(1).sum(-1)
        autocovariance = torch.fft.irfft(power, n=2 * length)[:, :length]
    correlation = autocovariance / autocovariance[:, :1]
    # Geyer's initial monotone sequence: sums of neighbouring lags are positive and falling.
    lag_pairs = correlation[:, : length // 2 * 2].unflatten(1, (-1, 2)).sum(-1)
    time = float(2 * lag_pairs.cummin(1).values.clamp_min(0).sum(1).max() - 1)
    # The overall mean was estimated too, which hides one chain's worth of the variance at most.
    return time / max(1 - time / (chains * length), 0.5)
