"""k-medoids with no matrix of all distances: greedy seeding, then alternating refinement."""

import numpy as np
import torch

from vsexplore._runtime import single_threaded
from vsexplore.explain.base import WeightedRows


def find_medoids(
    rows: WeightedRows, k: int, rng: np.random.Generator, device: torch.device
) -> np.ndarray:
    sample = rows.sample(max(40_000, 20 * k), rng)
    points = torch.as_tensor(sample.points, device=device)
    weights = torch.as_tensor(sample.weights, device=device).double()
    with single_threaded():
        nearest = torch.full_like(weights, 2 * float(points.norm(dim=1).max()))
        medoids: list[int] = []
        for _ in range(k):
            odds = (weights * nearest).cpu().numpy() + 1e-300
            odds[medoids] = 0
            candidates = rng.choice(len(odds), 16, p=odds / odds.sum())
            after = torch.cdist(points[candidates], points).clamp_(max=nearest)
            best = int((after @ weights).argmin())
            medoids.append(int(candidates[best]))
            nearest = after[best]
        for _ in range(6):
            label = torch.cat(
                [torch.cdist(b, points[medoids]).argmin(1) for b in points.split(512)]
            )
            label[medoids] = torch.arange(k, device=device)
            for i, members in enumerate(label.argsort().split(label.bincount().tolist())):
                own, share = points[members], weights[members]
                cost = torch.cat([torch.cdist(b, own) @ share for b in own.split(256)])
                medoids[i] = int(members[cost.argmin()])
    return np.searchsorted(rows.positions, sample.positions[medoids])
