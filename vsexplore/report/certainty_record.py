"""The part of a record that answers the paper's question."""

from typing import Any, TypedDict


class Certainties(TypedDict):
    within_kappa: bool | None
    distancing: dict[str, Any] | None
    metric: str
    lie_metric: str
    lies: str
    certainty: list[dict[str, Any]]
    lie_certainty: list[dict[str, Any]]
    pairs_shown_for: dict[str, Any] | None
    lies_shown_for: dict[str, Any] | None
    slice: dict[str, Any] | None
