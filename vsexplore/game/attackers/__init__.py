"""The attackers. Each is a function from knowledge to ways of playing, in a file of its own."""

from vsexplore.game.attackers import (
    bayesian,
    edges,
    fits,
    flexible,
    knock_outs,
    midway,
    nearest,
    notice,
    plane,
    signs,
    widest_gap,
)
from vsexplore.game.knowledge import Attacker

QUICK: tuple[Attacker, ...] = (
    signs.ways,
    nearest.ways,
    edges.ways,
    fits.ways,
    plane.ways,
    widest_gap.ways,
    midway.ways,
    notice.ways,
    knock_outs.ways,
)
"""Enough to show that a release leaks far too much."""
ALL: tuple[Attacker, ...] = (*QUICK, flexible.ways, bayesian.ways)
