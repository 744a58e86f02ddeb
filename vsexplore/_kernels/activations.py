"""Activation functions and their derivatives, on lanes."""

from typing import Any

import numpy as np

from vsexplore._kernels.decorators import routine
from vsexplore._kernels.lanes import from_bits, if_less, spread

RELU, TANH, SIGMOID = range(3)
ACTIVATION_CODES = {"relu": RELU, "tanh": TANH, "sigmoid": SIGMOID}


@routine
def sigmoid(x: Any) -> Any:
    """The logistic function, to about 1e-7. NaN stays NaN."""
    power = x * -1.4426950408889634  # exp(-x) = 2**power
    bounded = if_less(power, 60, if_less(power, -60, -60, power), 60)
    whole = (bounded + 1.5 * 2**23) - 1.5 * 2**23  # The sum has no bits left for a fraction.
    rest = (bounded - whole) * 0.6931471805599453
    series = spread(1 / 5040)
    for coefficient in (1 / 720, 1 / 120, 1 / 24, 1 / 6, 1 / 2, 1.0, 1.0):
        series = series * rest + coefficient
    return 1 / (1 + series * from_bits((whole + 127) * 2**23)) + x * 0


@routine
def activate(activation: int, x: Any) -> Any:
    if activation == RELU:
        return if_less(x, 0, 0, x)
    return sigmoid(x + x) * 2 - 1 if activation == TANH else sigmoid(x)


@routine
def differentiate(activation: int, slope: Any, output: Any) -> Any:
    """From the slope by a unit's output to the slope by its input."""
    if activation == RELU:
        return if_less(0, output, slope, 0)
    return slope * (1 - output * output if activation == TANH else output * (1 - output))


@routine
def slope_at(activation: int, output: np.float32) -> np.float32:
    """As `differentiate`, for one number and a slope of 1."""
    if activation == RELU:
        return np.float32(output > 0)
    return np.float32(1 - output * output if activation == TANH else output * (1 - output))
