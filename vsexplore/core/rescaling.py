"""A change of each column's origin and unit."""

import numpy as np
import torch
from torch import Tensor, nn


class Rescaling(nn.Module):
    """It works in double precision, since original units may lie far from their origin."""

    origin: Tensor
    unit: Tensor

    def __init__(self, origin: np.ndarray, unit: np.ndarray) -> None:
        super().__init__()
        self.register_buffer("origin", torch.tensor(origin, dtype=torch.float64))
        self.register_buffer("unit", torch.tensor(unit, dtype=torch.float64))

    def forward(self, inputs: Tensor) -> Tensor:
        return ((inputs - self.origin) / self.unit).to(inputs.dtype)

    def of(self, points: np.ndarray) -> np.ndarray:
        return (points - self.origin.numpy()) / self.unit.numpy()
