"""The page for applicants.

It is given the release, the words for it and each column's spread, so it can show nothing else.
"""

import base64
import hashlib
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from vsexplore.report.rendering import render
from vsexplore.report.words import Words, exactly

_SEPARATED_FROM = 10_000  # so that a year keeps its looks


@dataclass(frozen=True)
class _Cell:
    text: str
    amount: str | None = None
    """To its last digit, for the search."""
    choice: int | None = None
    """Or else its place among the column's `choices`."""


@dataclass(frozen=True)
class _Column:
    label: str
    cells: list[_Cell]
    choices: list[str]
    """The categories, codes and gaps that the examples have."""
    is_searched: bool
    spread: float | None
    """None for categories."""
    is_rounded: bool


def public_page(summary: Mapping[str, Any], release: pd.DataFrame) -> str:
    return release_page(
        release,
        Words(summary["data"]),
        summary["page"]["spreads"],
        ordered_reasons=bool(summary["reasons"] and summary["reasons"]["ordered"]),
        has_real_cases=summary["privacy"]["n_exposed"] > 0,
        decision_words=summary["data"]["decisions"],
    )


def release_page(
    release: pd.DataFrame,
    words: Words,
    spreads: Mapping[str, float | None],
    *,
    ordered_reasons: bool,
    has_real_cases: bool,
    decision_words: Sequence[str],
) -> str:
    """`spreads` has the columns that count in the search. The word for a refusal comes first."""
    features = words.features(release)
    columns = [_column(name, values, words, spreads) for name, values in features.items()]
    reasons = [
        [x for x in row if not pd.isna(x) and x] for row in words.further(release).to_numpy()
    ]
    examples = [
        {"number": row + 1, "decision": decision, "reasons": reasons[row]}
        for row, decision in enumerate(words.decisions(release))
    ]
    script = render("release.js")
    return render(
        "release.html",
        columns=columns,
        examples=examples,
        said=dict(zip(("Refused", "Accepted"), decision_words, strict=True)),
        ordered_reasons=ordered_reasons,
        has_real_cases=has_real_cases,
        script=script,
        digest=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )


def _column(
    name: object, values: pd.Series, words: Words, spreads: Mapping[str, float | None]
) -> _Column:
    spread = spreads.get(str(name))
    # A column that the search leaves out has no spread, whatever it holds.
    has_amounts = spread is not None if str(name) in spreads else _is_numeric(values)
    named = [_name_of(value, words.code(name, value), has_amounts) for value in values.array]
    choices = sorted({text for text in named if text is not None})
    amounts = [value for value, text in zip(values.array, named, strict=True) if text is None]
    spec, is_rounded = _number_format(amounts)
    cells = [
        _Cell(f"{value:{spec}}", amount=exactly(value))
        if text is None
        else _Cell(text, choice=choices.index(text))
        for value, text in zip(values.array, named, strict=True)
    ]
    return _Column(words.label(name), cells, choices, str(name) in spreads, spread, is_rounded)


def _name_of(value: Any, code: str | None, has_amounts: bool) -> str | None:
    """None for an amount."""
    if pd.isna(value) is True:
        return "not given"
    if isinstance(value, bool | np.bool_):
        return "yes" if value else "no"
    return code if has_amounts else exactly(value)


def _number_format(amounts: list[Any]) -> tuple[str, bool]:
    """One for the whole column, with enough decimals to tell its amounts apart; and whether that
    rounds any."""
    sizes = np.array(amounts or [0], dtype=float)
    needed = max((len(exactly(value).partition(".")[2]) for value in amounts), default=0)
    scale = np.ptp(sizes) or abs(sizes[0]) or 1
    decimals = min(needed, max(2, 3 - math.floor(math.log10(scale))))
    separator = "," if np.abs(sizes).max() >= _SEPARATED_FROM else ""
    return f"z{separator}.{decimals}f", decimals < needed


def _is_numeric(values: pd.Series) -> bool:
    return bool(pd.api.types.is_any_real_numeric_dtype(values))
