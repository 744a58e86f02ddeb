"""The Strategy protocol, and the strategy that is given its rows."""

from typing import Protocol, runtime_checkable

from vsexplore.core import Examples
from vsexplore.distancing.estimator import LeakEstimator
from vsexplore.distancing.verifier import Finding, Verifier


@runtime_checkable
class Strategy(Protocol):
    """Chooses which candidates to publish. With `needs_exact = True` it gets an exact sampler.

    Under a budget, `estimator` and `verifier` answer with the game's figures instead.
    """

    def search(self, candidates: Examples, estimator: LeakEstimator, verifier: Verifier) -> Finding:
        """Try masks of the candidates with `estimator.estimate`, and return one verified."""
        ...


class Audit:
    def search(self, candidates: Examples, estimator: LeakEstimator, verifier: Verifier) -> Finding:
        return verifier._audit()  # private, as it leaves no risk for another attempt
