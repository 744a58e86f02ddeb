"""The record of what a study really did and found. All that the console and the pages say comes
from it and the study's tables.

It is `Result.summary`, and is saved as summary.json. docs/runs.md says what each entry means.
"""

from typing import Any, Literal, NotRequired, TypedDict

from vsexplore.report.certainty_record import Certainties
from vsexplore.report.provenance import Provenance
from vsexplore.report.public_record import PublicFacts
from vsexplore.report.what_if_record import WhatIf

Verdict = Literal["safe", "unsafe", "inconclusive"]


class Leak(TypedDict):
    value: float
    lower: float
    upper: float
    within: bool


class Tempted(TypedDict):
    """Counts are per 1,000 refused. Those that may be None need a game that could be played."""

    added: float
    lower: float
    upper: float
    without: float | None
    ceiling: float
    earlier: float | None
    new: float | None


class Play(TypedDict):
    """What one kind of applicant does at one caution, with the release and without."""

    kind: str
    kappa: float
    read: str
    way: str
    tries: float
    wins: float
    way_without: str
    tries_without: float
    wins_without: float
    added: float


class ReasonFacts(TypedDict):
    count: int
    reference: str
    ordered: bool


class ApplicantFacts(TypedDict):
    returning: bool
    signs: dict[str, str]
    notice: ReasonFacts | None


class Bayesian(TypedDict):
    sampler: str
    prior: str


class Imitation(TypedDict):
    name: str
    agreement: float


class GameFacts(TypedDict):
    """How the game was played."""

    was_played: bool
    bayesian: Bayesian | None
    """None unless that attacker found models that fit, and so took part."""
    augmentation: str | None
    imitation: Imitation | None
    has_earlier_reasons: bool
    reasons_by_own_rule: bool
    notice_by_own_rule: bool


class ModelFacts(TypedDict):
    description: str
    assumed_class: str
    class_reason: str
    can_be_asked: bool
    has_knock_outs: bool
    has_rounded_edges: bool
    decisions_checked: bool
    checked_against: str | None
    accuracy: NotRequired[float]
    auc: NotRequired[float]


class DataFacts(TypedDict):
    n_rows: int
    n_refused: int
    n_examined: int
    n_pairs: int
    n_could_flip: int | None
    reach: Literal["exact", "at least", "unknown"]
    lie_sizes: list[str]
    verified: list[str]
    features: dict[str, str]
    has_derived: bool
    valid: str | None
    unpublished: list[str]
    labels: dict[str, str]
    codes: dict[str, list[list[Any]]]
    decisions: list[str]
    margin_region: str


class Shares(TypedDict):
    refused: float | None
    accepted: float | None
    mean: float | None


class MatchGap(TypedDict):
    attribute: str
    group: str
    decision: str
    match: float
    others: float


class PrivacyFacts(TypedDict):
    n_rows: int
    n_exposed: int
    n_real: int
    n_rare: int
    n_unique: int
    allow_real_rows: bool
    blend: int
    median_to_nearest_applicant: float | None
    median_between_applicants: float


class WouldPass(TypedDict):
    """A smaller radius at which a design passes, or a release that looks within kappa."""

    radius: float
    n_released: int
    value: float | None
    lower: float | None
    upper: float | None


class Record(Certainties):
    task: str
    verdict: Verdict
    reason: str
    obstacle: str | None
    judge_again: bool
    """Whether it was made before the game gave the verdict. `upgrade.py` lists what it then has."""
    leak: Leak | None
    tempted: Tempted | None
    attacker: Play | None
    budget: float
    kappa: float
    radius: float
    applicants: ApplicantFacts
    signs_to_declare: dict[str, str] | None
    reasons: ReasonFacts | None
    rule_departs: bool
    strategy: str | None
    n_explanations: int
    n_judged: int
    n_released: int
    n_published_earlier: int
    n_misstated: dict[str, int]
    omitted_pct: float | None
    would_pass: WouldPass | None
    what_if: WhatIf | None
    match: Shares
    match_of_candidates: Shares
    match_gaps: list[MatchGap]
    shows_both_decisions: bool
    anchors_counted: bool
    assumptions: list[str]
    doubts: list[str]
    notes: list[str]
    game: GameFacts
    model: ModelFacts
    data: DataFacts
    privacy: PrivacyFacts
    page: PublicFacts
    record: Provenance


def public_tables(record: Record) -> list[str]:
    """The names of those that may be published."""
    if record["verdict"] != "safe" or record["judge_again"]:
        return []
    return ["release", "anchors"] if record["anchors_counted"] else ["release"]
