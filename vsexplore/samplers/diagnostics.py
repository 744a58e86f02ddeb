"""Split R-hat and effective sample size of parallel chains (Vehtari et al. 2021).

The quantities watched here are bounded or light-tailed, so they are not rank-normalised.
Autocovariances are taken about the mean of all chains, not each chain's own as in the paper. That
is the same for long chains, and does not overstate the worth of many short ones.
"""

import torch
from torch import Tensor

MAX_RHAT = 1.05
_SHORT_CHAIN = 64  # up to this length a matrix product is quicker than an FFT


def mixing(values: Tensor, kept: Tensor | None = None) -> tuple[float, float]:
    """The largest R-hat and the smallest effective sample size among quantities.

    Args:
        values: (chains, draws, quantities), at least four draws.
        kept: (chains, draws) bool, where only some states count. A mean over those is a ratio
            estimate, whose error is that of the mean of `kept * (value - mean) / share kept`.
    """
    values = values.permute(2, 0, 1).to(torch.float64, memory_format=torch.contiguous_format)
    weight = torch.ones_like(values[0]) if kept is None else kept.double()
    n_kept = float(weight.sum())
    if n_kept == 0:
        return float("inf"), 0.0
    # Measured from a state that counts, a constant is exactly zero whatever the rounding.
    values = (values - values.flatten(1)[:, weight.argmax(), None, None]) * weight
    values -= values.sum((1, 2), keepdim=True) / n_kept * weight
    values = values[values.abs().amax((1, 2)) != 0]
    if len(values) == 0:
        return 1.0, n_kept
    if not values.sum().isfinite():
        return float("inf"), 0.0
    return _split_rhat(values), n_kept / max(_autocorrelation_time(values), 1.0)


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
        products = torch.nn.functional.pad(values.mT @ values, (0, length))
        diagonals = products.as_strided(
            (len(values), length, length), (2 * length**2, 1, 2 * length + 1)
        )
        autocovariance = diagonals.sum(2)
    else:
        power = torch.view_as_real(torch.fft.rfft(values, n=2 * length)).square().sum(1).sum(-1)
        autocovariance = torch.fft.irfft(power, n=2 * length)[:, :length]
    correlation = autocovariance / autocovariance[:, :1]
    # Geyer's initial monotone sequence: sums of neighbouring lags are positive and falling.
    lag_pairs = correlation[:, : length // 2 * 2].unflatten(1, (-1, 2)).sum(-1)
    time = float(2 * lag_pairs.cummin(1).values.clamp_min(0).sum(1).max() - 1)
    # The overall mean was estimated too, which hides one chain's worth of the variance at most.
    return time / max(1 - time / (chains * length), 0.5)
