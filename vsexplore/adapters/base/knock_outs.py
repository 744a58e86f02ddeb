"""Policy rules that refuse an applicant, whatever their score."""

from collections.abc import Hashable, Mapping
from copy import copy
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from vsexplore._checks import listing
from vsexplore.data.formulas import Formula, Source, columns_of
from vsexplore.errors import VsexploreError
from vsexplore.tables.spelling import loose, means_missing


@dataclass(frozen=True)
class KnockOuts:
    """Named conditions in the language of `valid`. A row *fails* one that is true of it."""

    rules: tuple[tuple[str, Source], ...] = ()

    @classmethod
    def of(cls, given: Mapping[str, Source] | None) -> "KnockOuts":
        """The rules that a user gave as `knock_outs=`."""
        rules = tuple(given.items()) if isinstance(given, Mapping) else ()
        if not isinstance(given, Mapping | None) or not all(
            isinstance(source, str) or callable(source) for _, source in rules
        ):
            raise VsexploreError(
                "knock_outs must give each rule's name and the condition that refuses, like "
                f"{{'Debt too high': 'dti > 43'}}, not {given!r:.200}."
            )
        names = [name for name, _ in rules]
        are_words = all(isinstance(x, str) and not means_missing(x.strip("- ")) for x in names)
        if not are_words or len(set(map(loose, names))) < len(names):
            raise VsexploreError(
                f"The knock-outs are called {listing(names)}. Applicants read a name as their "
                "reason, so give each rule words of its own."
            )
        return cls(rules)

    def __len__(self) -> int:
        return len(self.rules)

    @property
    def names(self) -> list[str]:
        return [name for name, _ in self.rules]

    def formulas(self, table: pd.DataFrame) -> list[Formula]:
        return [Formula.read(source, _title(name), table) for name, source in self.rules]

    def inputs(self, table: pd.DataFrame) -> list[Hashable]:
        """The columns that any rule reads, as the table spells them."""
        return list(dict.fromkeys(x for formula in self.formulas(table) for x in formula.inputs))

    def excess(self, rows: pd.DataFrame) -> np.ndarray:
        """(rows, rules): how far each row is beyond each rule's limit, or 0 if it passes."""
        excess = np.zeros((len(rows), len(self)))
        for place, (name, source) in enumerate(self.rules):
            # A function's inputs take many calls to find, so here it gets every column.
            formula = (
                Formula.read(source, _title(name), rows)
                if isinstance(source, str)
                else Formula(source, _title(name), tuple(rows))
            )
            columns = columns_of(rows, formula.inputs)
            excess[:, place] = formula.truth(columns, columns).clip(min=0)
        return excess

    def applied(self, margins: np.ndarray, rows: pd.DataFrame) -> np.ndarray:
        """The margins of the whole decision, from those of the score.

        A row that fails a rule is below 0 by its excess and by any shortfall of its score, so that
        a search for lies has a slope to follow. It is refused even if it has no score.
        """
        excess = self.excess(rows).sum(axis=1)
        return np.where(excess > 0, np.fmin(margins, 0) - excess, margins)

    def __str__(self) -> str:
        """The end of a model's description."""
        told = [f"{name} ({x if isinstance(x, str) else 'a function'})" for name, x in self.rules]
        return f", unless a knock-out refuses: {'; '.join(told)}" if told else ""


def _title(name: str) -> str:
    return f"The knock-out {name!r}"


def knock_outs_of(model: Any) -> KnockOuts:
    found = getattr(model, "knock_outs", None)
    return found if isinstance(found, KnockOuts) else KnockOuts()


def with_knock_outs(model: Any, knock_outs: KnockOuts) -> Any:
    """The model, or a copy of it, with these rules in place of its own."""
    if knock_outs != knock_outs_of(model):
        model = copy(model)
        object.__setattr__(model, "knock_outs", knock_outs)
    return model


def score_alone(model: Any) -> Any:
    """The model without its knock-outs."""
    return with_knock_outs(model, KnockOuts())
