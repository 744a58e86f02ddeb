"""The released path of the types that `vsexplore` exports for samplers."""

from vsexplore.core import Balls, Diagnostics, Draws, Evidence, Problem, Sampler

__all__ = ["Balls", "Diagnostics", "Draws", "Evidence", "Problem", "Sampler"]
