"""A user's own way to choose rows, and the little that it is handed."""

from collections.abc import Callable
from copy import deepcopy
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol, TypeVar, runtime_checkable

from vsexplore.core.evidence import Examples
from vsexplore.errors import VsexploreError

Outcome = TypeVar("Outcome")


class RoughLeak(NamedTuple):
    """A release's leak and its bounds. It guides a search, and is no verdict."""

    value: float
    lower: float
    upper: float
    within: bool


@dataclass(frozen=True, eq=False)
class Verified:
    """A receipt for one attempt. What was found stays with the study."""

    verdict: str

    @property
    def is_safe(self) -> bool:
        return self.verdict == "safe"


@dataclass(frozen=True)
class Estimating:
    estimate: Callable[[Any], RoughLeak]


@dataclass(frozen=True)
class Verifying:
    verify: Callable[[Any], Verified]


@runtime_checkable
class Strategy(Protocol):
    """Chooses which candidates to publish. With `needs_exact = True` it gets an exact sampler.

    Under a budget, `estimator` and `verifier` answer with the game's figures instead.
    """

    def search(self, candidates: Examples, estimator: Estimating, verifier: Verifying) -> Verified:
        """A result of `verifier.verify`, for a mask of the candidates that `estimator.estimate`
        helped to choose."""
        ...


def outcome_of(
    strategy: Strategy,
    candidates: Examples,
    estimate: Callable[[Any], RoughLeak],
    verify: Callable[[Any], tuple[str, Outcome]],
) -> Outcome:
    """What `verify` found of the mask that the strategy ends with. `verify` gives a verdict and
    that outcome. The strategy sees only copies and plain figures, so it can alter neither."""
    outcomes: dict[Verified, Outcome] = {}

    def receipt_for(kept: Any) -> Verified:
        verdict, outcome = verify(kept)
        receipt = Verified(verdict)
        outcomes[receipt] = outcome
        return receipt

    found = strategy.search(deepcopy(candidates), Estimating(estimate), Verifying(receipt_for))
    if not (isinstance(found, Verified) and found in outcomes):
        raise VsexploreError("A strategy's search must return a result of verifier.verify.")
    return outcomes[found]
