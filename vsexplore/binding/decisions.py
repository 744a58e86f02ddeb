"""Decisions as a release states them."""

import re
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from vsexplore._checks import listing, places
from vsexplore.adapters.base import margins_from
from vsexplore.adapters.scores import Scores
from vsexplore.adapters.wrapping.wrapped import Wrapped
from vsexplore.binding.respelling import respelled
from vsexplore.core import Model, signed
from vsexplore.errors import VsexploreError
from vsexplore.tables.frames import (
    as_frame,
    find_column,
    has_names,
    index_columns,
    is_unnamed,
    require_columns,
)
from vsexplore.tables.spelling import loose, means_missing

# To one lender these answer "approved?", and to the next "default?".
_EITHER_WAY: dict[Hashable, bool] = {"yes": True, "no": False, 1: True, 0: False}
WORDS: dict[Hashable, bool] = {
    **dict.fromkeys(("accepted", "accept", "approved", "approve", "favourable"), True),
    **dict.fromkeys(("refused", "refuse", "declined", "decline", "rejected", "reject"), False),
    **dict.fromkeys(("denied", "deny", "referred", "refer", "unfavourable"), False),
    **_EITHER_WAY,
}
_REFERRALS = ("refer", "referred")
_REASON_HEADING = re.compile(r"\s*reason[ _]?(\d+)\s*", re.IGNORECASE)


def check_words(given: Any) -> dict[str, str]:
    """The words by which a release states each decision, under `"refused"` and `"accepted"`."""
    words = {"refused": "refused", "accepted": "accepted"}
    if not isinstance(given, Mapping | None) or not set(given or ()) <= set(words):
        raise VsexploreError(
            "decision_words must be like {'accepted': 'approved', 'refused': 'declined'}, not "
            f"{given!r}."
        )
    words |= given or {}
    are_texts = all(isinstance(word, str) and not means_missing(word) for word in words.values())
    if not are_texts or len(set(map(loose, words.values()))) < 2:
        raise VsexploreError(f"decision_words must be two different words, not {words!r}.")
    return words


def reason_columns(names: Iterable[Hashable]) -> list[Hashable]:
    """The columns called `reason_1`, `reason_2` and so on, in that order."""
    numbers = {x: int(found[1]) for x in names if (found := _REASON_HEADING.fullmatch(str(x)))}
    return sorted(numbers, key=lambda name: numbers[name])


def margins_of(model: Model, rows: pd.DataFrame, whose: str) -> np.ndarray:
    margins = margins_from(model, rows)
    if np.isnan(margins).any():
        raise VsexploreError(
            f"The model has no score for rows {listing(rows.index[np.isnan(margins)])} of {whose}. "
            "Fill their missing values, or drop those rows."
        )
    return margins


class Listed(NamedTuple):
    rows: pd.DataFrame
    margins: np.ndarray
    notes: list[str]
    further: pd.DataFrame
    """Its columns beside the features and the decision, and what its index holds."""
    doubts: tuple[str, ...] = ()


@dataclass(frozen=True)
class Decisions:
    features: list[Hashable]
    column: str
    words: tuple[str, str]
    """The words for refused and accepted. Neither is the model's label for the other decision."""
    labels: dict[Hashable, bool]
    """Whether each of the model's own labels accepts. They go before the common `WORDS`."""

    @classmethod
    def of(cls, model: Any, features: list[Hashable], named: Mapping[str, str]) -> "Decisions":
        words, labels = (named["refused"], named["accepted"]), {}
        if isinstance(model, Wrapped):
            labels = {label: label == model.favourable for label in model.classes}
        known = WORDS | {loose(label): accepts for label, accepts in labels.items()}
        for accepts, word in enumerate(words):
            if known.get(loose(word), accepts) != accepts:
                raise VsexploreError(
                    f"A release would say {word!r} for {'acceptance' if accepts else 'refusal'}, "
                    "but as a label of the model, or in common use, that is the other decision. "
                    "Check favourable, or choose another word under decision_words."
                )
        column = "decision"
        while column in map(loose, features):
            column = f"model_{column}"
        return cls(features, column, words, labels)

    def stated(self, rows: pd.DataFrame, favourable: np.ndarray) -> pd.DataFrame:
        """The rows with their decisions."""
        return rows.assign(**{self.column: np.where(favourable, self.words[1], self.words[0])})

    def read(
        self,
        listed: Any,
        name: str,
        model: Model,
        table: pd.DataFrame,
        table_margins: np.ndarray,
        shown: list[Hashable],
    ) -> Listed:
        """A list's features, and margins signed by the decisions that it states, if it does.

        Only the features that are `shown` are read. The others play no part in a decision, and
        take the values of the table's first row.
        """
        frame = None if listed is None else self._named(listed, name, table)
        if frame is None or len(frame) == 0:
            return Listed(table[self.features].iloc[:0], np.empty(0), [], pd.DataFrame())
        rows = frame[require_columns(frame, shown, "The model", name)]
        column, notes = find_column(frame, self.column), []
        if unjudged := [each for each in frame if each not in rows and each != column]:
            notes.append(
                f"The columns {listing(unjudged, 30)} of {name} were NOT judged, and no "
                "release.csv holds them."
            )
        further = frame[unjudged].assign(**index_columns(frame))
        rows = respelled(rows.set_axis(shown, axis=1), table, name)
        first = table[self.features].iloc[[0] * len(rows)].set_axis(rows.index)
        rows = pd.DataFrame(
            {x: (rows if x in shown else first)[x].array for x in first}, rows.index
        )
        stated = None if column is None else self.meaning(frame[column], name)

        if not isinstance(model, Scores):
            margins = margins_of(model, rows, name)
        elif find_column(frame, model.column) is not None:
            margins = margins_of(model, frame, name)
        else:
            margins = _looked_up(rows[shown], table[shown], table_margins)
            if stated is None and np.isnan(margins).any():
                raise VsexploreError(
                    f"Rows {listing(rows.index[np.isnan(margins)])} of {name} are not in the "
                    f"table, so their decisions are unknown. Add a column {self.column!r} that "
                    f"says {listing(self.words)}."
                )
        if stated is None:
            return Listed(rows, margins, notes, further)
        differing = ~np.isnan(margins) & (stated != (margins >= 0))
        is_confirmed = 2 * differing.sum() < np.count_nonzero(~np.isnan(margins))
        if not is_confirmed and any(loose(value) in _EITHER_WAY for value in frame[column]):
            raise VsexploreError(
                f"The column {column!r} of {name} holds {listing(frame[column].unique())}, and the "
                "model's decisions do not confirm which means accepted. Write accepted or refused."
            )
        if differing.any():
            notes.append(
                f"Rows {places(np.flatnonzero(differing))} of {name} state a decision that the "
                "model does not make on the values shown. They are judged as stated."
            )
        margins = signed(np.nan_to_num(margins, nan=np.inf), stated)
        return Listed(rows, margins, notes, further, self._bands(frame[column], name))

    def _bands(self, column: pd.Series, whose: str) -> tuple[str, ...]:
        """A doubt, if the decisions tell one kind of refusal from another."""
        kinds = {label for label, accepts in self._loose_labels.items() if not accepts}
        bands = {*_REFERRALS, *kinds} if len(kinds) > 1 else set(_REFERRALS) - kinds
        own, used = loose(self.words[0]), set(map(loose, column.unique())) - {loose(self.words[1])}
        refusals = {word for word in used if not (WORDS | self._loose_labels).get(word, False)}
        # The user's own word is no band where it stands for every refusal.
        is_plain = own in WORDS and own not in bands
        bands = bands - {own} if refusals <= {own} or is_plain else bands | {own}
        bands -= {"refused"}
        if not (found := [value for value in column.unique() if loose(value) in bands]):
            return ()
        return (
            f"The column {column.name!r} of {whose} holds {listing(found)}. Where there are more "
            "than two decisions, such a word shows how near to acceptance a row is, and that is "
            "not judged. Write refused in its place, unless the word is public already and some "
            "applicants are refused in another way.",
        )

    @property
    def _loose_labels(self) -> dict[Hashable, bool]:
        return {loose(label): accepts for label, accepts in self.labels.items()}

    def _named(self, listed: Any, name: str, table: pd.DataFrame) -> pd.DataFrame:
        """The list with names. An array holds the features or all columns, in table order."""
        if has_names(listed):
            listed = as_frame(listed, name)
            if is_unnamed(table) or not is_unnamed(listed):
                return listed
        if isinstance(listed, list | tuple | np.ndarray) and len(listed) == 0:
            return pd.DataFrame()
        frame = as_frame(listed, name)
        columns = table.columns if frame.shape[1] == table.shape[1] else self.features
        return as_frame(frame.to_numpy(), name, list(columns)).set_axis(frame.index)

    def meaning(self, column: pd.Series, whose: str) -> np.ndarray:
        """Whether each of these written decisions is an acceptance."""
        meanings = WORDS | self._loose_labels
        meanings |= {loose(self.words[0]): False, loose(self.words[1]): True}
        codes, values = pd.factorize(column, use_na_sentinel=False)
        if unknown := [value for value in values if loose(value) not in meanings]:
            raise VsexploreError(
                f"The column {column.name!r} of {whose} holds {listing(unknown)}. Each decision "
                f"must be one of {listing(self.labels | WORDS, 30)}. Correct or drop those rows, "
                "or name your own words under decision_words."
            )
        return np.array([meanings[loose(value)] for value in values], dtype=bool)[codes]


def _looked_up(rows: pd.DataFrame, table: pd.DataFrame, margins: np.ndarray) -> np.ndarray:
    """The margin of the table's first row with the same features; NaN where there is none."""
    both = pd.concat([table, rows], ignore_index=True)
    group = both.groupby(list(both), dropna=False, sort=False, observed=True).ngroup().to_numpy()
    by_group = np.full(group.max() + 1, np.nan)
    by_group[group[: len(table)][::-1]] = margins[::-1]
    return by_group[group[len(table) :]]
