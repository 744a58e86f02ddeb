"""The released path of `sampler=auto`."""

from vsexplore.samplers.choice import DefaultSampler

__all__ = ["DefaultSampler"]
