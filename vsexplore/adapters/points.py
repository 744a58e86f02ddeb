"""A scorecard as it is handed over: rows of column, bin and points."""

from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from vsexplore._checks import check_choice, check_number, listing
from vsexplore.adapters.base import Adapter, KnockOuts, ModelFacts, Vocabulary
from vsexplore.adapters.cards.bins import Bins, Reading
from vsexplore.adapters.cards.cells import cells_of
from vsexplore.adapters.cards.headings import Headings
from vsexplore.adapters.cards.rows import rows_of
from vsexplore.adapters.scores import SIDES
from vsexplore.core import signed
from vsexplore.data.space import column_names
from vsexplore.errors import VsexploreError
from vsexplore.tables.frames import as_frame, find_column, require_columns
from vsexplore.tables.spelling import loose, means_missing

_EVERY_SEGMENT = "all"


class _Card(NamedTuple):
    segment: str
    base: float
    columns: list[Bins]


class PointsTable(Adapter):
    """A scorecard: an applicant's score is the sum of the points of the bins that they fall in.

    Args:
        table: the rows of column, bin and points, or the path of a CSV or Excel file of them.
            With a column `segment`, each applicant gets the rows of their own segment.
        cutoff: the score at which the decision changes.
        favourable: `"at_or_above"`, `"above"`, `"at_or_below"` or `"below"` the cut-off.
        special: the codes that belong in the bins called `Special`. A mapping gives them by
            column, or by the name of a bin.
        sheet: of a workbook with several.
        headings: the table's own heading for `column`, `bin`, `low`, `high`, `points` or
            `segment`, and under `unused` those that play no part in the score.
        closed: `"left"` if 35 is in the upper of two ranges such as 26-35 and 35-50, or `"right"`.
        edges: `"exact"`, or `"rounded"`, which accepts that production decides some rows next to
            an edge otherwise. `"auto"` takes only optbinning's for rounded, and accepts none.
        knock_outs: by name, conditions that refuse an applicant whatever their score, as in `wrap`.

    >>> card = {"column": "age", "bin": ["[18, 30)", "[30, inf)"], "points": [590, 625]}
    >>> PointsTable(pd.DataFrame(card), cutoff=600).margin(pd.DataFrame({"age": [29, 30]}))
    array([-10.,  25.])
    """

    def __init__(
        self,
        table: Any,
        cutoff: float,
        *,
        favourable: str = "at_or_above",
        special: Sequence[float] | Mapping[str, Sequence[float]] | None = None,
        sheet: str | None = None,
        headings: Mapping[str, Any] | None = None,
        closed: str | None = None,
        edges: str = "auto",
        knock_outs: Mapping[str, Any] | None = None,
    ) -> None:
        self.knock_outs = KnockOuts.of(knock_outs)
        self.cutoff, self._special = check_number("cutoff", cutoff), special
        self.favourable = check_choice("favourable", favourable, SIDES)
        self.edges = check_choice("edges", edges, ("auto", "exact", "rounded"))
        if closed is not None:
            check_choice("closed", closed, ("left", "right"))
        rows, segment, own_headings = rows_of(cells_of(table, sheet), Headings(headings))
        reading = Reading(_codes_of(special, rows), closed, own_headings)
        self._cards, self._segments = _cards_of(rows, reading), None
        if self._cards[0].segment:
            numbered = [(card.segment, number) for number, card in enumerate(self._cards)]
            self._segments = Bins(str(segment), numbered, reading)
        self._bins = [bins for card in self._cards for bins in card.columns]
        read = [self._segments, *self._bins] if self._segments else self._bins
        self._names: list[Hashable] = list({loose(x.name): x.name for x in read}.values())

    @property
    def segment(self) -> str | None:
        """The column that says which of several cards an applicant gets."""
        return self._segments.name if self._segments and len(self._cards) > 1 else None

    def inspect(self) -> ModelFacts:
        # What a column is worth depends on the segment, as it does below the root of a tree.
        form = "trees" if self.segment else "scorecard"
        return ModelFacts(name="points table", columns=self._names, form=form)

    def categories(self, rows: pd.DataFrame) -> Mapping[int, Vocabulary | None]:
        self._scores(rows, _points_or_error)
        found = {}
        for place, name in enumerate(self._names):
            every = [x for x in (self._segments, *self._bins) if x and loose(x.name) == loose(name)]
            column = _column(rows, name)
            if all(bins.reads_categories(column) for bins in every):
                found[place] = _vocabulary([x for bins in every for x in bins.listed], column)
        return found

    def coded(self) -> Iterator[tuple[str, float]]:
        """Each column and code that has points of its own."""
        return ((bins.name, code) for bins in self._bins for code in bins.codes)

    def margin(self, X: Any) -> np.ndarray:
        """NaN for a row that has no bin in its own segment's card. A lie can be such a row, by
        changing the segment, though every applicant has a score."""
        rows = as_frame(X, columns=self._names)
        scores = self._scores(rows, Bins.points if self.segment else _points_or_error)
        return self.knock_outs.applied(self._margins(scores), rows)

    def _margins(self, scores: np.ndarray) -> np.ndarray:
        return signed(scores - self.cutoff, SIDES[self.favourable](scores, self.cutoff))

    def _scores(
        self, rows: pd.DataFrame, points: Callable[[Bins, pd.Series], np.ndarray]
    ) -> np.ndarray:
        require_columns(rows, self._names, "The model")
        numbers, scores = self._card_numbers(rows), np.empty(len(rows))
        for number in np.unique(numbers):
            card, is_own = self._cards[number], numbers == number
            own = rows if is_own.all() else rows[is_own]
            scores[is_own] = card.base + sum(points(x, _column(own, x.name)) for x in card.columns)
        return scores.round(9)  # so that 0.1 + 0.7 is 0.8

    def _card_numbers(self, rows: pd.DataFrame) -> np.ndarray:
        if self._segments is None:
            return np.zeros(len(rows), dtype=int)
        return _points_or_error(self._segments, _column(rows, self._segments.name)).astype(int)

    def decided_by_rounding(self, rows: pd.DataFrame, *, suspected: bool = False) -> np.ndarray:
        """For each row, whether edges that round to the table's could decide it otherwise.

        Unless `edges` says which are rounded, those are optbinning's. Where rounding is
        `suspected`, they are also those of any column that has a fraction for an edge.
        """
        counts = {bins.decimals for bins in self._bins if bins.has_edges}
        # People write 26 beside 0.35, whereas optbinning gives every edge the same decimals.
        is_uniform = len(counts) == 1 and bool(counts.pop())

        def is_rounded(bins: Bins) -> bool:
            if self.edges != "auto":
                return self.edges == "rounded"
            is_exported = bins.decimals is not None and (is_uniform or bins.looks_exported)
            return is_exported or (suspected and bins.has_fractions)

        def extremes(bins: Bins, column: pd.Series) -> np.ndarray:
            return bins.extremes(column, is_rounded=is_rounded(bins))

        lowest = self._scores(rows, lambda bins, column: extremes(bins, column)[0])
        highest = self._scores(rows, lambda bins, column: extremes(bins, column)[1])
        return (self._margins(lowest) >= 0) != (self._margins(highest) >= 0)

    def notes(self, rows: pd.DataFrame, codes: Mapping[Hashable, Any]) -> Iterator[str]:
        in_use = set(self._card_numbers(rows).tolist())
        if empty := [card.segment for n, card in enumerate(self._cards) if n not in in_use]:
            raise VsexploreError(
                f"No applicant is in the points table's segment {listing(empty)}. If its rows "
                "count for everyone, call the segment All. Else delete them."
            )
        # optbinning's table omits the codes of its Special bins.
        special = list(dict.fromkeys(bins.name for bins in self._bins if bins.has_special_bin))
        if special and self._special is None:
            remedy = "Give the points table its codes, as special=[-9], or special=[] for none."
            if coded := [name for name in special if codes.get(find_column(rows, name))]:
                raise VsexploreError(
                    f"{listing(coded)} has special codes and a Special bin. {remedy}"
                )
            yield f"No value is taken to fall in the scorecard's Special bins. {remedy}"

    def __str__(self) -> str:
        side = self.favourable.replace("_", " ")
        cards = f" with a card for each {self.segment}" if self.segment else ""
        rule = f"the score is {side} {self.cutoff:g}{self.knock_outs}"
        return f"a points table{cards}: favourable where {rule}"


def _codes_of(special: Any, rows: pd.DataFrame) -> dict[Hashable, tuple[Hashable, ...]]:
    given = special if isinstance(special, Mapping) else {"special": special}
    known = {loose(each) for each in ("special", *rows["column"], *rows["bin"])}
    if odd := [name for name in given if loose(name) not in known]:
        raise VsexploreError(f"special names {listing(odd)}, which is no column and no bin.")
    return {loose(name): column_names(codes) for name, codes in given.items()}


def _cards_of(rows: pd.DataFrame, reading: Reading) -> list[_Card]:
    """One for each segment, with the rows that count for all. Without segments there is one."""
    keys = rows["segment"].map(loose)
    is_shared, cards = keys.isin(["", _EVERY_SEGMENT]), []
    for key in keys[~is_shared].unique() if not is_shared.all() else [None]:
        own, shared = rows[~is_shared & (keys == key)], rows[is_shared]
        if both := sorted(set(own["column"]) & set(shared["column"])):
            raise VsexploreError(
                f"The points table has {listing(x or 'basepoints' for x in both)} both for all "
                f"segments and for {own['segment'].iloc[0]!r}. Give each segment its own rows."
            )
        by_column = dict(list(pd.concat([shared, own]).groupby("column", sort=False)))
        base = by_column.pop("")["points"].sum() if "" in by_column else 0.0
        columns = [
            Bins(name, x[["bin", "points"]].to_numpy(), reading) for name, x in by_column.items()
        ]
        cards.append(_Card(next(iter(own["segment"]), ""), base, columns))
    if not any(card.columns for card in cards):
        raise VsexploreError("The points table has only base points. Add the rows of its bins.")
    return cards


def _column(rows: pd.DataFrame, name: Hashable) -> pd.Series:
    return rows[find_column(rows, name)]


def _points_or_error(bins: Bins, column: pd.Series) -> np.ndarray:
    if np.isnan(points := bins.points(column)).any():
        raise VsexploreError(
            f"The column {column.name!r} holds {listing(column[np.isnan(points)].unique())}, "
            "for which the points table has no bin. Add one, and write it like [25, 40), < 25, own "
            "or Missing, with no units or marks for thousands."
        )
    return points


def _vocabulary(listed: Sequence[Any], column: pd.Series) -> Vocabulary:
    """The card's categories, and the column's others, which have a bin such as Missing or else."""
    present = {loose(value): value for value in column.dropna().unique()}
    lost = [value for value in listed if means_missing(value) and loose(value) not in present]
    if lost and column.hasnans:
        raise VsexploreError(
            f"The column {column.name!r} has missing values, which may have been the points "
            f"table's category {lost[0]!r}. Read the file with vs.read_table, which keeps such "
            "words. If no applicant has that category, take it out of the points table."
        )
    others = {key: value for key, value in present.items() if not means_missing(value)}
    return Vocabulary(tuple((others | {loose(value): value for value in listed}).values()))
