"""The types and protocols that all other packages share."""

from vsexplore.core.evidence import Balls, Comparisons, Evidence, Examples, ReasonsOf, Terms, signed
from vsexplore.core.moves import Moves, Pairs
from vsexplore.core.protocols import (
    Diagnostics,
    Draws,
    Explainer,
    Model,
    ModelClass,
    Problem,
    Sampler,
    Traits,
)
from vsexplore.core.rescaling import Rescaling
