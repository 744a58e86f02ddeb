"""The reasons that stand beside published examples."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from vsexplore._checks import listing, places
from vsexplore.applicants.reasons.given import GivenReasons, Reasoner
from vsexplore.applicants.reasons.method import Reasons
from vsexplore.applicants.reasons.stated import NO_REASON, Supplied, have_a_fixed_order
from vsexplore.binding.population import Population
from vsexplore.core import Comparisons, Examples
from vsexplore.errors import VsexploreError
from vsexplore.explain.candidates import Candidates

_WHY_NO_REASON = (
    "Where no column falls short of the reference, try reference='passing', and state any policy "
    "rules as knock_outs=."
)


@dataclass(frozen=True, eq=False)
class ShownReasons:
    candidates: GivenReasons | None
    """None if the new rows show no reasons."""
    earlier: GivenReasons | None
    """Of the rows published earlier, if those came with any."""
    doubts: tuple[str, ...]

    @classmethod
    def of(
        cls,
        method: Reasons | None,
        population: Population,
        candidates: Examples,
        supplied: Supplied,
    ) -> "ShownReasons":
        """Reasons that are public already may be an older model's, so they count as written."""
        listed, published = supplied.get("release"), supplied.get("published")
        own, earlier, doubts = None, None, []
        if method is not None:
            if listed is not None and listed.shape[1] != method.count:
                raise VsexploreError(
                    f"The list has the reasons {listing(listed)}, but their count is given as "
                    f"{method.count}. Say vs.Reasons({listed.shape[1]})."
                )
            own = Reasoner.of(method, population, supplied.get("X")).explain(candidates, listed)
            doubts = [] if listed is None else list(_doubts(own, candidates))
        if published is not None:
            reasoner = own.reasoner if own else Reasoner.of(Reasons(), population, None)
            earlier = reasoner.explain(population.published, published).as_written()
        return cls(own, earlier, tuple(doubts))

    def __bool__(self) -> bool:
        return self.candidates is not None or self.earlier is not None

    def comparisons(self, shown: np.ndarray) -> Comparisons | None:
        """What applicants learn from this mask of the candidates and then the earlier rows."""
        n_earlier = len(self.earlier.named) if self.earlier else 0
        parts = []
        if self.candidates:
            new = shown[: len(self.candidates.named)]
            parts.append(self.candidates.comparisons(np.flatnonzero(new)))
        if self.earlier:
            parts.append(self.earlier.comparisons(np.flatnonzero(shown[len(shown) - n_earlier :])))
        return Comparisons.joined(parts)

    def hurdles(self, shown: np.ndarray, n_rules: int) -> np.ndarray:
        """`GivenReasons.hurdles` for the same mask. Rows that show no reasons leave all open."""
        found = np.zeros((len(shown), n_rules + 1), dtype=int)
        if self.candidates:
            found[: len(self.candidates.named)] = self.candidates.hurdles
        if self.earlier:
            found[len(shown) - len(self.earlier.named) :] = self.earlier.hurdles
        return found[shown]

    def without_blanks(
        self, candidates: Candidates, *, can_choose: bool
    ) -> tuple["ShownReasons", Candidates]:
        """These reasons and their candidates, such that no refusal can be published without a
        reason. A search leaves such rows out, and a list that holds one is in doubt."""
        refused = ~candidates.examples.favourable
        if self.candidates is None or not (blank := refused & self.candidates.are_blank).any():
            return self, candidates
        if not can_choose:
            doubt = (
                f"In the list, rows {places(np.flatnonzero(blank))} are refused, and have no "
                f"reason. Give them one, or leave them out. {_WHY_NO_REASON}"
            )
            return replace(self, doubts=(*self.doubts, doubt)), candidates
        if blank[refused].all():
            raise VsexploreError(f"No refused example has a reason. {_WHY_NO_REASON}")
        note = (
            f"{blank.sum():,} refused examples have no reason, and are left out. {_WHY_NO_REASON}"
        )
        kept = replace(
            candidates,
            examples=candidates.examples[~blank],
            positions=candidates.positions[~blank],
            notes=(*candidates.notes, note),
        )
        return replace(self, candidates=self.candidates[~blank]), kept


def _doubts(stated: GivenReasons, rows: Examples) -> Iterator[str]:
    """Reasons that were made in another way teach other things than those that are measured."""
    method = stated.reasoner.method
    if method.rule is None and stated.are_untrue.any():
        yield (
            f"In the list, the reasons of rows {places(np.flatnonzero(stated.are_untrue))} are "
            "not the model's largest shortfalls on the values shown, after any knock-outs that "
            "they fail. Correct the reference, give your own rule, or leave the columns out to "
            "have them worked out."
        )
    if method.rule is not None and (unlike := _unlike_the_rule(stated, rows)).any():
        yield (
            f"In the list, the reasons of rows {places(np.flatnonzero(unlike))} are not those that "
            "your rule gives on the values shown. Correct the rule, or the reasons."
        )
    if not (method.ordered or have_a_fixed_order(stated.named)):
        yield (
            "In the list, the reasons are said to be unordered, but their order varies from row to "
            "row, and may tell their importance. Sort them alike, or say ordered=True."
        )


def _unlike_the_rule(stated: GivenReasons, rows: Examples) -> np.ndarray:
    """For each row. It may leave out the rule's last reasons, or all of them."""

    def differ(listed: np.ndarray, ruled: np.ndarray) -> bool:
        listed = listed[listed != NO_REASON]
        if stated.reasoner.method.ordered:
            return not np.array_equal(listed, ruled[: len(listed)])
        return not np.isin(listed, ruled).all()

    return np.array(list(map(differ, stated.named, stated.reasoner.explain(rows).named)), bool)
