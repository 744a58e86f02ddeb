"""The page for applicants.

It is given the release, the words for it and each column's spread, so it can show nothing else.
"""

import base64
import hashlib
import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Any

import numpy as np
import pandas as pd

from vsexplore._checks import listing
from vsexplore.report.public_record import PublicFacts
from vsexplore.report.record import Record
from vsexplore.report.rendering import render
from vsexplore.report.words import Words, exactly

_SEPARATED_FROM = 10_000  # so that a year keeps its looks
_SOMETHING_ELSE = "something else"


@dataclass(frozen=True)
class _Cell:
    value: Any
    text: str
    amount: str | None
    """To its last digit, for the search. A named value can have one; a code or a gap has none."""
    choice: int | None
    """Its place among the column's `choices`, unless it is shown as a number."""


@dataclass(frozen=True, eq=False)
class _Column:
    label: str
    cells: list[_Cell]
    choices: list[str]
    """The categories, named values, codes and gaps that the examples have."""
    is_searched: bool
    spread: float | None
    """None for categories."""
    is_rounded: bool
    has_codes: bool
    """Whether any were declared, even if no example has one."""

    @property
    def numbers(self) -> list[str]:
        """Those that the examples show, the lowest first."""
        cells = (cell for cell in self.cells if cell.choice is None)
        return [cell.text for cell in sorted(cells, key=lambda cell: cell.value)]

    @property
    def takes_a_number(self) -> bool:
        is_named = not self.numbers and any(cell.amount for cell in self.cells)
        return self.spread is not None and not is_named

    @property
    def can_be_something_else(self) -> bool:
        is_complete = _SOMETHING_ELSE in self.choices or set(self.choices) == {"no", "yes"}
        return bool(self.choices or self.has_codes) and not is_complete


@dataclass(frozen=True)
class _Reason:
    text: str
    columns: list[_Column]


def public_page(summary: Record, release: pd.DataFrame) -> str:
    words, facts = Words(summary["data"]), summary["page"]
    columns = {
        str(name): _column(str(name), values, summary)
        for name, values in words.features(release).items()
    }
    reasons = [
        [_reason(text, row, columns, facts) for text in texts if not pd.isna(text) and text]
        for row, texts in enumerate(words.further(release).to_numpy())
    ]
    examples = [
        {"row": row, "decision": decision, "reasons": reasons[row]}
        for row, decision in enumerate(words.decisions(release))
    ]
    script = render("release.js")
    return render(
        "release.html",
        publisher=facts["publisher"],
        subject=facts["subject"],
        created=datetime.fromisoformat(summary["record"]["created"]),
        identifier=summary["record"]["id"],
        columns=list(columns.values()),
        examples=examples,
        said=dict(zip(("Refused", "Accepted"), summary["data"]["decisions"], strict=True)),
        ordered_reasons=bool(summary["reasons"] and summary["reasons"]["ordered"]),
        has_real_cases=summary["privacy"]["n_exposed"] > 0,
        something_else=_SOMETHING_ELSE,
        script=script,
        digest=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )


def page_warnings(summary: Record, release: pd.DataFrame) -> list[str]:
    """Sentences for the report, on what the page of these rows would leave unexplained."""
    if len(release) == 0:
        return []
    data, facts = summary["data"], summary["page"]
    columns = {str(name): values for name, values in Words(data).features(release).items()}
    warnings = []
    if raw := [name for name in columns if name not in data["labels"]]:
        warnings.append(
            f"Applicants will see the raw column names {listing(raw)} on the public page. Give "
            f"each a label with its unit, as in labels={{{raw[0]!r}: '...'}} in the feature space."
        )
    if shared := [name for name in columns if name in facts["share_a_label"]]:
        warnings.append(
            f"The public page tells columns that share a label apart by their raw names: "
            f"{listing(shared)}. Rename any that applicants would not understand."
        )
    for name, values in columns.items():
        warnings += _code_warnings(name, values, summary)
    if unsaid := [key for key in ("publisher", "subject") if not facts[key]]:
        questions = {"publisher": "whose decisions these are", "subject": "what was decided on"}
        samples = {"publisher": "Northbank", "subject": "applications for a home loan"}
        warnings.append(
            f"The public page does not say {', nor '.join(questions[key] for key in unsaid)}. "
            f"Give {' and '.join(f'{key}={samples[key]!r}' for key in unsaid)}, in your own words."
        )
    return warnings


def value_key(value: Any) -> str:
    """A value as text, which is the same for 1, 1.0, "1" and True."""
    return exactly(int(value) if isinstance(value, bool | np.bool_) else value)


def _code_warnings(name: str, values: pd.Series, summary: Record) -> Iterator[str]:
    """A column is known to be coded if some values have names, or if its numbers are categories."""
    facts, special = summary["page"], dict(summary["data"]["codes"].get(name, ()))
    names, shown = facts["value_names"].get(name, {}), values.dropna().unique().tolist()
    unnamed = [value for value in shown if value_key(value) not in names]
    if codes := [f"{x:.15g}" for x in unnamed if special.get(x) == ""]:
        yield (
            f"The public page has no name for the special code {', '.join(codes)} of {name!r}. "
            f"Name each, as in special={{{name!r}: {{{codes[0]}: 'no record'}}}}."
        )
    is_coded = names or (_is_numeric(pd.Series(shown)) and not _has_amounts(name, values, facts))
    if is_coded and (bare := [x for x in unnamed if x not in special]):
        yield (
            f"The public page has no name for the value {listing(bare)} of {name!r}. Name each, "
            f"as in value_names={{{name!r}: {{{listing(bare[:1])}: '...'}}}}."
        )


def _reason(text: str, row: int, columns: Mapping[str, _Column], facts: PublicFacts) -> _Reason:
    """Of the dummies that spell a category, only the one that is set says anything."""
    behind = facts["reason_columns"][text]
    unset = [x for x in behind if x in facts["dummies"] and not columns[x].cells[row].value]
    telling = [name for name in behind if name not in unset]
    return _Reason(text, [columns[name] for name in telling or behind])


def _column(name: str, values: pd.Series, summary: Record) -> _Column:
    facts, words = summary["page"], Words(summary["data"])
    has_amounts, names = _has_amounts(name, values, facts), facts["value_names"].get(name, {})

    def text_of(value: Any) -> str | None:
        """None for what is shown as a number."""
        if pd.isna(value) is True:
            return "not given"
        if own := names.get(value_key(value)):
            return str(own)
        if isinstance(value, bool | np.bool_):
            return "yes" if value else "no"
        return words.code(name, value) if has_amounts else exactly(value)

    def amount_of(value: Any) -> str | None:
        is_amount = has_amounts and not pd.isna(value) and not words.code(name, value)
        return exactly(value) if is_amount else None

    texts = [(value, text_of(value)) for value in values.array]
    choices = sorted({text for _, text in texts if text is not None})
    spec, is_rounded = _number_format([value for value, text in texts if text is None])
    cells = [
        _Cell(value, f"{value:{spec}}", amount_of(value), None)
        if text is None
        else _Cell(value, text, amount_of(value), choices.index(text))
        for value, text in texts
    ]
    return _Column(
        label=words.label(name),
        cells=cells,
        choices=choices,
        is_searched=name in facts["spreads"],
        spread=facts["spreads"].get(name),
        is_rounded=is_rounded,
        has_codes=name in summary["data"]["codes"],
    )


def _has_amounts(name: str, values: pd.Series, facts: PublicFacts) -> bool:
    """A column that the search leaves out has no spread, whatever it holds."""
    return facts["spreads"][name] is not None if name in facts["spreads"] else _is_numeric(values)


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
