"""Certified anchors of ReLU networks.

CROWN (Zhang et al. 2018) bounds a network over a ball by a linear function, whose minimum on an L2
ball is exact. Here the ball's centre and the lower slopes of the last pass are optimised as well,
for all rows at once. The search only proposes: every radius reported passes the certificate again
in float64, with room for the rounding of the model's own arithmetic.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor

from vsexplore._runtime import single_threaded
from vsexplore.coverage.bounds import Bounds, Goal

STEPS = 80
LEAN = 1 - 1e-6
"""The furthest that a centre moves from its row, as a share of the radius."""
BATCH_ELEMENTS = 4_000_000


@dataclass(frozen=True)
class _Batch:
    """A network as a function of offsets from each of some rows."""

    start: Tensor  # (rows, width): the first layer at the rows, before its ReLU
    start_size: Tensor  # (rows, width): the size of the terms that add up to `start`
    first: Tensor  # (rows, width, dims): its weights, 0 on fixed coordinates
    middle: tuple[tuple[Tensor, Tensor], ...]  # (out, in) weights and (out,) biases
    last: Tensor  # (rows, rivals, width): the lead of the row's label over each other
    last_bias: Tensor  # (rows, rivals)

    def to(self, dtype: torch.dtype) -> "_Batch":
        middle = tuple((weight.to(dtype), bias.to(dtype)) for weight, bias in self.middle)
        start, first, last = self.start.to(dtype), self.first.to(dtype), self.last.to(dtype)
        return _Batch(start, self.start_size, first, middle, last, self.last_bias.to(dtype))


@torch.inference_mode(False)  # The search needs gradients, whatever mode the caller is in.
def cover_network(
    start: np.ndarray,
    start_size: np.ndarray,
    layers: Sequence[tuple[np.ndarray, np.ndarray]],
    labels: np.ndarray,
    free: np.ndarray,
    precision: float,
    goal: Goal,
) -> Bounds:
    """Lower bounds for a network that gives the label with the highest score.

    layers: (out, in) weights and (out,) biases, with a ReLU between layers and a score per label.
    start: (rows, width), the first layer at the rows; its own bias is not read.
    start_size: (rows, width), the same sum over absolute values, which sets its rounding.
    labels: (rows,) positions among the scores. free: (rows, dims) bool.
    precision: the machine epsilon of the model's own arithmetic.
    """

    def tensor(array: np.ndarray) -> Tensor:
        return torch.tensor(array, dtype=torch.float64, device=goal.device)

    weights, biases = layers[-1]
    rivals = np.array([np.delete(np.arange(len(biases)), own) for own in range(len(biases))])
    middle = tuple((tensor(weight), tensor(bias)) for weight, bias in layers[1:-1])
    widest = max(len(weight) for weight, _ in layers)
    per_row = widest * (free.shape[1] + len(biases) + widest * len(middle) ** 2)
    size = max(1, BATCH_ELEMENTS // per_row)

    bounds = Bounds.trivial(*free.shape)
    for rows in (slice(at, at + size) for at in range(0, len(free), size)):
        own, others = labels[rows, None], rivals[labels[rows]]
        batch = _Batch(
            start=tensor(start[rows]),
            start_size=tensor(start_size[rows]),
            first=tensor(layers[0][0] * free[rows, None, :]),
            middle=middle,
            last=tensor(weights[own] - weights[others]),
            last_bias=tensor(biases[own] - biases[others]),
        )
        with single_threaded():
            found = _certify(batch, precision, goal.reach * (1000 if goal.thorough else 1))
        bounds.centred[rows], bounds.radius[rows], bounds.offset[rows] = (
            values.cpu().numpy() for values in found
        )
    bounds.lower = bounds.radius.copy()
    return bounds


def _certify(batch: _Batch, precision: float, largest: float) -> tuple[Tensor, Tensor, Tensor]:
    """Centred radii, and the anchors' radii and offsets."""
    quick = batch.to(torch.float32)
    still = torch.zeros_like(batch.first[:, 0])
    units = batch.start.shape[1] + sum(len(bias) for _, bias in batch.middle)
    halves = batch.start.new_full((*batch.last_bias.shape, units), 0.5)

    guess = _widest(batch, still, halves, precision, largest)
    _, slopes_centred = _optimise(quick, guess, halves, largest, move=False)
    centred = torch.maximum(guess, _widest(batch, still, slopes_centred, precision, largest))

    lean, slopes_leaning = _optimise(quick, centred, slopes_centred, largest, move=True)
    lean = lean / (lean.norm(dim=1, keepdim=True) / LEAN).clamp(min=1)
    radius = _widest(batch, lean, slopes_leaning, precision, largest)
    centred = torch.maximum(centred, radius * (1 - lean.norm(dim=1)))
    offset = lean * (radius * (radius > centred))[:, None]
    return centred, torch.maximum(radius, centred), offset


def _widest(
    batch: _Batch, lean: Tensor, slopes: Tensor, precision: float, largest: float
) -> Tensor:
    """The largest radius that passes, for the centre `radius * lean`; 0 if none does."""
    sizes = replace(
        batch,
        middle=tuple((weight.abs(), bias.abs()) for weight, bias in batch.middle),
        last=batch.last.abs(),
    )
    passed = torch.zeros_like(lean[:, 0])
    low, high = passed + 1e-12 * min(largest, 1.0), passed + largest
    radius = high
    for _ in range(24):
        rounding = 4 * precision * _magnitude(sizes, radius)
        holds = (_least_leads(batch, radius, lean, slopes) > rounding).all(dim=1)
        passed = torch.where(holds, radius, passed)
        low, high = torch.where(holds, radius, low), torch.where(holds, high, radius)
        radius = (low * high).sqrt()
    return passed


def _magnitude(sizes: _Batch, radius: Tensor) -> Tensor:
    """The size of the terms that add up to each lead anywhere in the ball, (rows, rivals)."""
    size = sizes.start_size + 2 * radius[:, None] * sizes.first.norm(dim=2)
    for weight, bias in sizes.middle:
        size = size @ weight.T + bias
    return (sizes.last * size[:, None]).sum(dim=2) + sizes.last_bias.abs() + 1


def _optimise(
    batch: _Batch, radius: Tensor, slopes: Tensor, largest: float, *, move: bool
) -> tuple[Tensor, Tensor]:
    """Raise the certificate by its gradient, while the radius tracks the point where it fails.

    Returns the lean of the centre (rows, dims) and the slopes at the largest radius that passed.
    """
    log_radius = radius.float().clamp(min=1e-9).log()
    lean, slopes = torch.zeros_like(batch.first[:, 0]), slopes.float()
    best = torch.full_like(log_radius, -torch.inf), lean, slopes
    momentum = torch.zeros_like(lean)
    for rate in np.geomspace(0.5, 0.01, STEPS if move else STEPS // 4).tolist():
        with torch.enable_grad():
            inputs = [value.detach().requires_grad_() for value in (log_radius, lean, slopes)]
            leads = _least_leads(batch, inputs[0].exp(), inputs[1], inputs[2])
            lead = leads.min(dim=1).values
            by_radius, by_lean = torch.autograd.grad(lead.sum(), inputs[:2], retain_graph=True)
            (by_slopes,) = torch.autograd.grad(leads.sum(), inputs[2])
        # Newton's step to the radius at which this lean and these slopes would just pass.
        log_radius = log_radius + (lead.detach() / (-by_radius).clamp(min=1e-12)).clamp(-1, 0.5)
        log_radius = log_radius.clamp(-25, float(np.log(largest)))
        score = torch.minimum(log_radius, inputs[0].detach() + 0.01)
        better = score > best[0]
        best = (
            torch.where(better, score, best[0]),
            torch.where(better[:, None], lean, best[1]),
            torch.where(better[:, None, None], slopes, best[2]),
        )
        slopes = (slopes + rate * by_slopes.sign()).clamp(0, 1)
        if move:
            # On the rim, only the part of the gradient along the rim is of use.
            outward = (by_lean * lean).sum(dim=1, keepdim=True).clamp(min=0)
            by_lean = by_lean - outward * lean * (lean.norm(dim=1, keepdim=True) > 0.999)
            momentum = (momentum + torch.nn.functional.normalize(by_lean, dim=1)) / 2
            lean = lean + rate * momentum
            lean = lean / lean.norm(dim=1, keepdim=True).clamp(min=1)
    return best[1].double(), best[2].double()


def _least_leads(batch: _Batch, radius: Tensor, lean: Tensor, slopes: Tensor) -> Tensor:
    """CROWN: a lower bound on each lead (rows, rivals) over the ball at `radius * lean`.

    slopes: (rows, rivals, units) in [0, 1], of the line that bounds each ReLU from below.
    """
    radius = radius[:, None]
    centre = batch.start + (batch.first @ (radius * lean)[:, :, None])[:, :, 0]
    spread = radius * batch.first.norm(dim=2)
    ranges = [(centre - spread, centre + spread)]

    def least(weights: Tensor, constant: Tensor, below: Sequence[Tensor]) -> Tensor:
        """Bound `weights @ relu(the latest layer in ranges) + constant`."""
        for layer in reversed(range(len(ranges))):
            low, high = (end[:, None] for end in ranges[layer])
            unstable = (low < 0) & (high > 0)
            chord = torch.where(unstable, high / torch.where(unstable, high - low, 1), low >= 0)
            under = torch.where(unstable, below[layer], chord)
            rising, falling = weights.clamp(min=0), weights.clamp(max=0)
            constant = constant - (falling * (chord * low * unstable)).sum(dim=2)
            weights = rising * under + falling * chord
            if layer:
                weight, bias = batch.middle[layer - 1]
                constant, weights = constant + weights @ bias, weights @ weight
        at_centre = constant + (weights @ centre[:, :, None])[:, :, 0]
        return at_centre - radius * (weights @ batch.first).norm(dim=2)

    for weight, bias in batch.middle:
        nearer = [(high > -low).to(low.dtype)[:, None] for low, high in ranges]
        both = least(torch.cat([weight, -weight])[None], torch.cat([bias, -bias]), nearer)
        ranges.append((both[:, : len(bias)], -both[:, len(bias) :]))
    return least(batch.last, batch.last_bias, slopes.split([low.shape[1] for low, _ in ranges], 2))
