"""The kinds of applicant: what each knows beside the published rows, and so what a lie gains.

A new kind overrides `ApplicantKind`. What all of its kind know goes into their shared version
space, by `informed`. What one of them knows alone either picks out the draws that count for them,
as a refusal does, or takes a version space of their own, by `alone`.
"""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar, Self

import joblib
import numpy as np

from vsexplore._checks import check_choice, check_flag, listing
from vsexplore.applicants.reasons.method import Reasons, check_reasons
from vsexplore.applicants.signs import Signs
from vsexplore.binding.population import Population
from vsexplore.certainty.odds import Odds
from vsexplore.certainty.votes import Rho, RhoAfterRefusal, Votes
from vsexplore.core import Comparisons, Draws, Evidence
from vsexplore.data.encoding import Numeric
from vsexplore.errors import VsexploreError
from vsexplore.tables.frames import require_columns

_WAYS = {"up": 1, "down": -1}


@dataclass(frozen=True)
class Applicants:
    """What applicants know beside the published rows.

    Args:
        returning: whose certainty the paper's measure takes: that of applicants who have been
            refused and know it, or by default of those who have not applied yet. In the game, which
            gives the verdict, everyone knows of their refusal.
        signs: by column, `"up"` if it is common knowledge that more helps, or `"down"` if less
            does. The feature space's `directions` count as signs too, unless a sign is None.
        notice: the reasons that each is sent with their refusal. Those go out anyway, so the
            verdict is about what a release adds to them.

    >>> Applicants(returning=True, signs={"income": "up"})
    Applicants(returning=True, signs={'income': 'up'}, notice=None)
    """

    returning: bool = False
    signs: Mapping[Hashable, str | None] | None = None
    notice: Reasons | None = None

    def __post_init__(self) -> None:
        returning = check_flag("returning", self.returning)
        if not isinstance(self.signs, Mapping | None):
            raise VsexploreError(
                f"signs must go by column, like {{'income': 'up'}}, not {self.signs!r}."
            )
        for name, way in (self.signs or {}).items():
            if way is not None:
                check_choice(f"The sign of {name!r}", way, _WAYS)
        has_notice = check_reasons("notice", self.notice) is not None
        object.__setattr__(self, "returning", returning or has_notice)
        object.__setattr__(self, "signs", dict(self.signs or {}))


@dataclass(frozen=True, eq=False)
class ApplicantKind:
    """One who has not applied yet. A lie gains them the rise in their chance of acceptance."""

    signs: Signs
    outcomes: Evidence | None = None
    """Their own refusal, once they are `alone`."""

    name: ClassVar[str] = "first-time"
    is_returning: ClassVar[bool] = False

    @cached_property
    def knowledge(self) -> str:
        """A hash of what they add to the evidence."""
        return str(joblib.hash((self.signs.comparisons, self.outcomes)))

    def informed(self, evidence: Evidence) -> Evidence:
        known = Comparisons.joined([evidence.comparisons, self.signs.comparisons])
        evidence = replace(evidence, comparisons=known)
        return evidence if self.outcomes is None else evidence.with_rows(self.outcomes)

    def alone(self, truth: np.ndarray) -> Self:
        """The one whose true profile is this point, with all that they know as evidence."""
        return self

    def chance(self, draws: Draws, truths: np.ndarray) -> Rho:
        """Of acceptance, as the applicants at these points see it."""
        return Rho(draws)

    def votes(self, draws: Draws, truths: np.ndarray, lies: np.ndarray) -> Votes:
        """On the true profiles, and then on their lies."""
        return Votes.cast(draws, np.concatenate([truths, lies]))

    def counted(self, accepts_truth: np.ndarray, n_draws: int = 1) -> np.ndarray:
        """How many of `n_draws` draws they think possible, if so many accept their true profile."""
        return np.full(accepts_truth.shape, n_draws)

    def odds(self, votes: Votes, ess: float) -> Odds:
        """From the result of `votes`, on draws that are worth `ess` independent ones."""
        truths, lies = np.arange(len(votes.bits), dtype=np.int32).reshape(2, -1)
        accepting, both = votes.accepting(), votes.accepting_both(truths, lies)
        counted = self.counted(accepting[truths], votes.n_draws)
        can_lose = np.full(len(truths), not self.is_returning)
        return Odds(
            counted=counted,
            before=accepting[truths] * can_lose,
            gained=accepting[lies] - both,
            lost=(accepting[truths] - both) * can_lose,
            ess=min(ess, votes.n_draws) * (counted / votes.n_draws),
            can_lose=can_lose,
            unsearched=np.zeros(len(truths), dtype=bool),
        )


class Returning(ApplicantKind):
    """One who has been refused. A lie gains them its chance among the models that refuse them."""

    name = "returning"
    is_returning = True

    def alone(self, truth: np.ndarray) -> Self:
        refusal = Evidence(truth[None], np.array([False]), ["the applicant's own"])
        return replace(self, outcomes=refusal)

    def chance(self, draws: Draws, truths: np.ndarray) -> Rho:
        return RhoAfterRefusal(draws, truths)

    def votes(self, draws: Draws, truths: np.ndarray, lies: np.ndarray) -> Votes:
        return Votes.cast(draws, truths) + Votes.cast(draws, lies, truths=truths)

    def counted(self, accepts_truth: np.ndarray, n_draws: int = 1) -> np.ndarray:
        return n_draws - accepts_truth


def check_applicants(applicants: object) -> Applicants:
    """The user's applicants, or the default ones for None."""
    if isinstance(applicants, str):
        name = check_choice("applicants", applicants, (ApplicantKind.name, Returning.name))
        return Applicants(returning=name == Returning.name)
    if not isinstance(applicants, Applicants | None):
        raise VsexploreError(
            "applicants must be 'returning', or like vs.Applicants(returning=True, signs="
            f"{{'income': 'up'}}), not a {type(applicants).__name__}."
        )
    return applicants or Applicants()


def applicant_of(applicants: Applicants, population: Population) -> ApplicantKind:
    """The applicant whose certainty is measured. The paper's own knows no sign."""
    if applicants == Applicants():
        return ApplicantKind(Signs.of({}, population))
    signs = declared_signs(applicants, population)
    return Returning(signs) if applicants.returning else ApplicantKind(signs)


def declared_signs(applicants: Applicants, population: Population) -> Signs:
    """Those that were stated, and those that the feature space's directions imply."""
    encoding, rows, stated = population.encoding, population.table.rows, applicants.signs or {}
    amounts = {f.name: f for f in encoding.visible.features if isinstance(f, Numeric)}
    said = dict(
        zip(require_columns(rows, stated, "signs", "the model"), stated.values(), strict=True)
    )
    if unordered := [name for name in said if name not in amounts]:
        raise VsexploreError(
            f"The column {listing(unordered)} holds categories, which have no sign. Leave it out "
            "of signs."
        )
    ways = {name: feature.direction for name, feature in amounts.items()}
    ways |= {name: _WAYS.get(way or "", 0) for name, way in said.items()}
    return Signs.of({name: way for name, way in ways.items() if way}, population)
