"""Closed forms and counter-examples of Yan & Zhang (2022), sections 3 to 5."""

from vsexplore.theory.propositions import Proposition1, Proposition2, Proposition3
from vsexplore.theory.sphere import (
    boundary_certainty,
    certainty_floor,
    in_version_space,
    lower_bound,
    smallest_alpha,
    upper_bound,
)
from vsexplore.theory.threshold import threshold_certainty

__all__ = [
    "Proposition1",
    "Proposition2",
    "Proposition3",
    "boundary_certainty",
    "certainty_floor",
    "in_version_space",
    "lower_bound",
    "smallest_alpha",
    "threshold_certainty",
    "upper_bound",
]
