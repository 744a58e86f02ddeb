"""The part of a record that answers the paper's question. docs/runs.md describes its keys."""

from typing import NotRequired, TypedDict


class Certainty(TypedDict):
    """One sampler's figure for one release. It has no value where no model could be drawn."""

    sampler: str
    omitted_pct: float
    n_released: int
    value: float | None
    lower: float | None
    upper: float | None


class Ground(Certainty):
    """A certainty on which the answer rests."""

    invented: bool
    """Whether it is of invented lies, and not of table pairs."""
    metric: str
    problem: str
    """What was wrong with its draws, or an empty text."""


class Advice(Certainty):
    """A higher level, or the same rows at a smaller radius, that looks within kappa."""

    radius: float


class Asked(TypedDict):
    """Whose certainty was measured, of which lies, and what it was held to."""

    kappa: float
    radius: float
    metric: str
    invented: bool
    """Whether any profile could be a lie, and not only another row."""
    returning: bool
    signs: list[list[str]]
    """Each column's label, and the way that it helps."""
    n_sign_quantiles: int
    model_class: str
    class_reason: str
    augmentation: str


class Drawn(TypedDict):
    """A sampler that drew models in this run."""

    sampler: str
    prior: str
    exact: bool
    judged_lies: bool
    sees_augmentation: bool
    sees_comparisons: bool


class Searched(TypedDict):
    noun: str
    """What the candidates are called."""
    n_candidates: int
    n_kept: int
    omitted_pct: float
    by_levels: bool
    has_higher_levels: bool
    could_be_targeted: bool


class Seen(TypedDict):
    """How much of the boundary the table shows."""

    n_rows: int
    n_refused: int
    n_earlier: int
    n_pairs: int
    radii_without_pairs: list[float]
    nearest_pair: float | None
    """Where nothing could be measured, the least distance between the two decisions, if any two
    such rows agree on the immutable columns."""
    copyable_rows: str
    """The labels of the accepted rows that are not in the table, but near a refused applicant."""
    can_ask_model: bool


class Findings(TypedDict):
    """All that the words on the paper's question are made from."""

    obstacle: str | None
    leak: Ground | None
    leak_without: Certainty | None
    n_could_flip: int
    n_unsearched: int
    """The applicants who count as certain because hardly any draw refuses them."""
    grounds: list[Ground]
    advice: Advice | None
    asked: Asked
    sampler: Drawn | None
    check: Drawn | None
    why_no_check: str | None
    """`off`, `none exists` or `not reached`."""
    has_unchecked_misfits: bool
    search: Searched
    table: Seen


class Distancing(Findings):
    reason: str
    assumptions: list[str]
    notes: list[str]


class SliceAxes(TypedDict):
    labels: list[str]
    sampler: str


class Certainties(TypedDict):
    within_kappa: bool | None
    distancing: Distancing | None
    metric: str
    lie_metric: str
    lies: str
    certainty: list[Certainty]
    lie_certainty: list[Certainty]
    pairs_shown_for: Certainty | None
    lies_shown_for: Certainty | None
    slice: SliceAxes | None
    n_released_by_margin: NotRequired[int | None]
    """Only after a targeted search. It is None if no level was within kappa."""
