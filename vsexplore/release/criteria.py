"""What a release is held to. A criterion reduces the lies to one figure, bounds it and names it."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import ClassVar, Protocol

import numpy as np

from vsexplore.applicants.personal import SearchPlan
from vsexplore.certainty.metrics import METRICS, top_count
from vsexplore.certainty.odds import Tempted

_LEAST_EXAMINED = 10_000
_TEMPTED_AT_THE_BUDGET = 200  # among those examined, so that the sample adds a seventh at most
_SUBJECTS = {
    "max": "the worst {}'s certainty",
    "top5": "the mean certainty of the worst 5% of {}s",
    "mean": "the mean certainty of the {}s",
}


class Criterion(Protocol):
    """A release is safe if its figure is at most `limit`. `str` names that limit."""

    digits: ClassVar[int]
    """The decimals to which its figure is written."""

    @property
    def kappa(self) -> float:
        """The certainty above which an applicant lies."""

    @property
    def metric(self) -> str:
        """That by which certainty is reported."""

    @property
    def limit(self) -> float: ...

    @property
    def n_examined(self) -> float | None:
        """How many real applicants it needs to count, at most. None if it judges all lies instead,
        those of the table's pairs and of published profiles too."""

    def if_reach_is_unknown(self) -> "Criterion":
        """What stands in for it where the model cannot say which lies it accepts."""

    def plan(self, n_liars: int) -> SearchPlan:
        """How far lies must be searched for, if its figure is to be right."""

    def reduce(self, metrics: np.ndarray, tempted: Callable[[], Tempted]) -> Sequence[float]:
        """Its value, lower and upper bound, from those of the metrics (metrics, 3) or the count."""

    def price(self, certainty: np.ndarray, n_examined: int) -> np.ndarray:
        """Its figure for each of many releases, from a rough certainty (releases, lies)."""

    def subject(self, kind: str) -> str:
        """Its figure in words, for this kind of lie."""


@dataclass(frozen=True)
class Metric:
    """This metric of the lies' certainty is at most kappa."""

    metric: str
    kappa: float

    digits: ClassVar[int] = 3
    n_examined: ClassVar[None] = None

    @property
    def limit(self) -> float:
        return self.kappa

    def __str__(self) -> str:
        return f"kappa = {self.kappa:g}"

    def if_reach_is_unknown(self) -> "Metric":
        """The lies that are refused would dilute an average, so the worst lie decides."""
        return replace(self, metric="max")

    def plan(self, n_liars: int) -> SearchPlan:
        return SearchPlan(max(SearchPlan.n_climbed, 2 * top_count(self.metric, n_liars)))

    def reduce(self, metrics: np.ndarray, tempted: Callable[[], Tempted]) -> Sequence[float]:
        return tuple(metrics[METRICS.index(self.metric)].tolist())

    def price(self, certainty: np.ndarray, n_examined: int) -> np.ndarray:
        top = top_count(self.metric, certainty.shape[1])
        return np.partition(certainty, -top, axis=1)[:, -top:].mean(axis=1)

    def subject(self, kind: str) -> str:
        return _SUBJECTS[self.metric].format(kind)


@dataclass(frozen=True)
class Budget:
    """At most `limit` in 1,000 refused applicants are tempted with the release and not without."""

    limit: float
    kappa: float

    metric: ClassVar[str] = "max"
    digits: ClassVar[int] = 1

    @property
    def n_examined(self) -> float:
        enough = 1000 * _TEMPTED_AT_THE_BUDGET / self.limit if self.limit else math.inf
        return max(_LEAST_EXAMINED, enough)

    def __str__(self) -> str:
        return f"budget = {self.limit:g}"

    def if_reach_is_unknown(self) -> "Budget":
        return self  # the count itself then gives no credit for those who were tempted before

    def plan(self, n_liars: int) -> SearchPlan:
        return SearchPlan(n_climbed=50, hurdle=self.kappa)

    def reduce(self, metrics: np.ndarray, tempted: Callable[[], Tempted]) -> Sequence[float]:
        return tempted()

    def price(self, certainty: np.ndarray, n_examined: int) -> np.ndarray:
        tie_break = 1e-9 * (certainty.clip(max=1).mean(axis=1, dtype=np.float64) - 1)
        return 1000 * (certainty > self.kappa).sum(axis=1) / n_examined + tie_break

    def subject(self, kind: str) -> str:
        return "the number newly tempted, per 1,000 refused,"
