"""Split R-hat and effective sample size of parallel chains (Vehtari et al. 2021).

The quantities watched here are bounded or light-tailed, so they are not rank-normalised.
"""

import torch
from torch import Tensor

MAX_RHAT = 1.05


def mixing(values: Tensor, kept: Tensor | None = None) -> tuple[float, float]:
    """The largest R-hat and the smallest effective sample size among quantities.

    Args:
        values: (chains, draws, quantities), at least four draws.
        kept: (chains, draws) bool, where only some states count. A mean over those is a ratio
            estimate, whose error is that of the mean of `kept * (value - mean) / share kept`.
    """
    values = values.double()
    weight = torch.ones_like(values[..., :1]) if kept is None else kept.double().unsqueeze(-1)
    n_kept = float(weight.sum())
    if n_kept == 0:
        return float("inf"), 0.0
    values = (values - (values * weight).sum((0, 1)) / n_kept) * weight
    values = values[..., values.abs().amax((0, 1)) > 0]
    if values.shape[-1] == 0:
        return 1.0, n_kept

    length = values.shape[1] // 2
    halves = torch.cat([values[:, :length], values[:, -length:]]).permute(2, 0, 1)
    means = halves.mean(-1, keepdim=True)
    power = torch.view_as_real(torch.fft.rfft(halves - means, n=2 * length)).square().sum(-1)
    autocovariance = torch.fft.irfft(power.mean(1), n=2 * length)[:, :length] / length
    within = autocovariance[:, :1] * length / (length - 1)
    total = (autocovariance[:, :1] + means.var(1)).clamp_min(1e-300)
    rhat = (total / within).sqrt().max()

    correlation = 1 - (within - autocovariance) / total
    correlation[:, 0] = 1
    # Geyer's initial monotone sequence: sums of neighbouring lags are positive and falling.
    lag_pairs = correlation[:, : length // 2 * 2].unflatten(1, (-1, 2)).sum(-1)
    time = 2 * lag_pairs.cummin(1).values.clamp_min(0).sum(1) - 1
    return float(rhat), n_kept / max(float(time.max()), 1.0)
