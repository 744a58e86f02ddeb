"""What each of a points table's columns is for. One that is not understood is refused."""

import re
from collections.abc import Mapping
from typing import Any

import pandas as pd

from vsexplore._checks import check_choice, listing
from vsexplore.data.space import column_names
from vsexplore.errors import VsexploreError

# For each role, the headings that need no declaration. The first that is found takes it.
_USUAL = {
    "column": "column variable characteristic feature predictor varname variablename name",
    "bin": "bin attribute value",
    "low": "low lower lowerbound min minvalue from",
    "high": "high upper upperbound max maxvalue to",
    "points": "points score",
    "segment": "segment",
}
# What optbinning, R's scorecard and others say of a bin, beside its points.
_STATISTICS = re.compile(
    "binid|count|countdistr|(non)?event|eventrate|good|bad|badprob|badrate|neg|pos|posprob|woe|"
    "(bin|total)?iv|js|coef|coefficient|estimates?|breaks|isspecialvalues"
)
_INDEX = re.compile(r"|index|id|row|unnamed\d+|level\d+|x?\d*")


def key_of(text: object) -> str:
    """Its letters and digits, in lower case."""
    return re.sub(r"[\W_]", "", str(text)).casefold()


class Headings:
    """The user's declaration: the heading for each role, and under `unused` those to pass over."""

    def __init__(self, declared: Mapping[str, Any] | None) -> None:
        if not isinstance(declared, Mapping | None):
            raise VsexploreError(
                f"headings must be like {{'points': 'Score - Final'}}, not {declared!r:.60}."
            )
        self._declared = dict(declared or {})
        for role in self._declared:
            check_choice("Each key of headings", role, [*_USUAL, "unused"])
        self._unused = {key_of(each) for each in column_names(self._declared.pop("unused", None))}

    def find(self, lines: pd.DataFrame) -> tuple[int, dict[str, int]]:
        """The position of the line of headings, and that of each role's column."""
        for position, line in enumerate(lines.to_numpy()[:-1]):
            places = self._places(list(map(key_of, line)))
            has_bins = "bin" in places or {"low", "high"} <= set(places)
            if has_bins and {"column", "points", *self._declared} <= set(places):
                return position, places
        first = [cell for line in lines.to_numpy()[:1] for cell in line if cell]
        stated = f" You declared {listing(self._declared.values())}." if self._declared else ""
        raise VsexploreError(
            "A points table needs rows under the headings column, bin (or low and high) and "
            f"points. This one begins with {listing(first) or 'nothing'}.{stated} Say which is "
            "which, as in headings={'column': 'Driver', 'bin': 'Band', 'points': 'Marks'}."
        )

    def _places(self, keys: list[str]) -> dict[str, int]:
        declared = {role: key_of(heading) for role, heading in self._declared.items()}
        taken, places = {*self._unused, *declared.values()}, {}
        for role, usual in _USUAL.items():
            free = [declared[role]] if role in declared else usual.split()
            found = [x for x in free if x in keys and (role in declared or x not in taken)]
            if found:
                places[role] = keys.index(found[0])
        return places

    def check_others(self, heading: str, cells: pd.Series, rows: pd.DataFrame) -> None:
        """Refuses a column without a role, unless it cannot bear on the score."""
        key = key_of(heading)
        if key in self._unused or _STATISTICS.fullmatch(key) or (cells == "").all():
            return
        if _INDEX.fullmatch(key) and _is_index(cells, rows):
            return
        values = listing(cells[cells != ""].unique(), 3)
        if not key:
            raise VsexploreError(
                f"The points table has {values} in an index or a column without a heading. If they "
                "tell several cards apart, put them under the heading segment. Else delete them."
            )
        raise VsexploreError(
            f"The points table's column {heading!r} ({values}) is not understood. If it says which "
            f"of several cards an applicant gets, give headings={{'segment': {heading!r}}}. If it "
            f"plays no part in the score, give headings={{'unused': [{heading!r}]}}."
        )


def _is_index(cells: pd.Series, rows: pd.DataFrame) -> bool:
    """Whether the cells count the rows or repeat their column's name, as a segment would not."""
    repeats = rows[["segment", "column"]].assign(number=cells).duplicated(keep=False)
    is_name = (cells == "") | (cells.map(key_of) == rows["column"].map(key_of))
    # A row that was appended may repeat a number, whereas all of a segment's rows do.
    return bool(is_name.all() or (cells.str.isdecimal().all() and repeats.mean() < 0.5))
