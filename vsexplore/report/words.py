"""What readers call a column, a code or a decision. The files keep the table's own names."""

from typing import Any

import numpy as np
import pandas as pd

from vsexplore.report.record import DataFacts

_LETTERS_ACROSS_A4 = 116


class Words:
    def __init__(self, data: DataFacts) -> None:
        """`data` is that entry of a run's summary."""
        self._labels = data["labels"]
        self._n_features = len(data["features"]) - len(data["unpublished"])
        self._codes = {name: dict(codes) for name, codes in data["codes"].items()}
        self._decisions = dict(zip(data["decisions"], ("Refused", "Accepted"), strict=True))

    def label(self, name: object) -> str:
        return str(self._labels.get(str(name), name))

    def code(self, name: object, value: Any) -> str | None:
        """None if the value is no special code of this column."""
        codes = self._codes.get(str(name), {})
        if pd.isna(value) is True or value not in codes:
            return None
        return str(codes[value] or f"special code {value:g}")

    def features(self, rows: pd.DataFrame) -> pd.DataFrame:
        return rows.iloc[:, : self._n_features]

    def decisions(self, rows: pd.DataFrame) -> list[str]:
        """A model's own label, such as "Bad", is no word for a person."""
        return [self._decisions.get(word, word) for word in rows.iloc[:, self._n_features]]

    def further(self, rows: pd.DataFrame) -> pd.DataFrame:
        """The columns after the decision. Those of a release are its reasons."""
        return rows.iloc[:, self._n_features + 1 :]

    def sheets(self, rows: pd.DataFrame) -> list[list[tuple[str, ...]]]:
        """The rows as tables of text that each fit across a page, each with its headings first.
        They are numbered as on the public page, and given to the last digit."""
        first = ("example", *range(1, len(rows) + 1))
        columns = [tuple(map(str, first)), ("decision", *self.decisions(rows))]
        for name, column in (*self.further(rows).items(), *self.features(rows).items()):
            # An array keeps a float32 as it is, where pandas would widen 24.4 to 24.399999618.
            cells = (self.code(name, value) or exactly(value) for value in column.array)
            columns.append((self.label(name), *cells))
        upright, turned = _fitted(columns), _fitted(list(zip(*columns, strict=True)))
        # Under long headings, a column for each example takes less paper.
        return upright if len(upright) == 1 else min(upright, turned, key=_n_lines)


def _fitted(columns: list[tuple[str, ...]]) -> list[list[tuple[str, ...]]]:
    """The lines of as many tables as these columns need. Each table repeats the first column."""

    def width(column: tuple[str, ...]) -> int:
        return 2 + max(map(len, " ".join(column).split()), default=0)

    sheets: list[list[tuple[str, ...]]] = []
    for column in columns[1:]:
        if not sheets or sum(map(width, [*sheets[-1], column])) > _LETTERS_ACROSS_A4:
            sheets.append([columns[0]])
        sheets[-1].append(column)
    return [list(zip(*sheet, strict=True)) for sheet in sheets]


def _n_lines(sheets: list[list[tuple[str, ...]]]) -> int:
    return sum(map(len, sheets))


def exactly(value: Any) -> str:
    """A published value, to its last digit."""
    if isinstance(value, float | np.floating) and not np.isnan(value):
        return np.format_float_positional(value, trim="-")
    return "" if pd.isna(value) is True else str(value)


def shown(value: object) -> str:
    if pd.isna(value) is True:
        return "missing"
    if not isinstance(value, float | int | np.number) or isinstance(value, bool):
        return str(value)
    return f"{value:,.0f}" if abs(float(value)) >= 1e4 else f"{value:,.5g}"


def joined(parts: list[str]) -> str:
    return " and ".join([", ".join(parts[:-1]), parts[-1]] if parts[1:] else parts)


def per_thousand(count: float) -> str:
    return f"{round(count, 1) + 0.0:,g}"
