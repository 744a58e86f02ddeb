"""Fitting a table's columns: each one's scale and codes or its categories, and how they relate."""

from collections.abc import Hashable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype, is_bool_dtype, is_numeric_dtype

from vsexplore._checks import check_number, listing
from vsexplore.data.amounts import among, are_whole, strays
from vsexplore.data.derived import Derivation
from vsexplore.data.dummies import find_dummies
from vsexplore.data.encoding import Encoding
from vsexplore.data.features import Categorical, Numeric, category_key, numbers_of
from vsexplore.data.formulas import Formula
from vsexplore.errors import VsexploreError

MAX_CATEGORIES = 200
WAYS = {"up": 1, "down": -1}
_LARGEST = 1e30  # beyond this, or below its inverse, distances cannot be squared safely
_MOST_APART = 1e12  # times the usual amount: a scale set by such a cell rounds the others away
_NUMBERS = ("integer", "floating", "mixed-integer-float", "decimal")


def fit_column(
    column: pd.Series, extra: list[pd.Series], stated: dict[str, Any], scale: str, centre: bool
) -> Numeric | Categorical:
    """`stated` has the space's options for this column, and `extra` its cells in other rows."""
    step = stated.get("steps", 1.0)
    check_number(f"The step of {column.name!r}", step, at_least=1 / _LARGEST, at_most=_LARGEST)
    if "categorical" not in stated and _holds_numbers(column):
        return _numeric(column, extra, scale, stated, centre)
    if stated.keys() & {"directions", "limits", "values", "derived"}:
        raise VsexploreError(
            f"The column {column.name!r} holds categories, which have no direction or limits, "
            "values or formula. Leave those out, or make it immutable."
        )
    return _categorical(column, extra, step)


def with_relations(
    encoding: Encoding, table: pd.DataFrame, formulas: Mapping[Hashable, Formula]
) -> Encoding:
    """The encoding with its derived columns and dummies. The table must bear out the formulas."""
    values = encoding.values(table)
    codes = {f.name: f.codes for f in encoding.features if isinstance(f, Numeric)}
    derived = []
    for name, formula in formulas.items():
        columns = encoding.named(values, (*formula.inputs, name))
        own_codes = {each: codes[each] for each in columns if each in codes}
        derived.append(Derivation(name, formula, own_codes).fitted(columns, table.index))
    if encoding.valid is not None:
        _check_valid(encoding.valid, encoding.is_valid(values), table)
    flags = {
        feature.name: column == 1
        for feature, column in zip(encoding.features, values.T, strict=True)
        if _is_flag(feature, column) and feature.name not in formulas
    }
    restricted = (*encoding.restricted, *(each.name for each in derived if each.has_own_gaps))
    return replace(
        encoding, restricted=restricted, derived=tuple(derived), dummies=find_dummies(flags)
    )


def _is_flag(feature: Numeric | Categorical, values: np.ndarray) -> bool:
    if isinstance(feature, Categorical):
        return [category_key(each) for each in feature.categories] == [0, 1]
    return not feature.codes and feature.whole and (values.min(), values.max()) == (0, 1)


def _check_valid(valid: Formula, is_valid: np.ndarray, table: pd.DataFrame) -> None:
    """Applicants who break the rule can hardly lie, so a mistaken rule would hide their lies."""
    if is_valid.mean() < 0.5:
        raise VsexploreError(
            f"The rule in valid excludes {(~is_valid).sum():,} of the table's {len(table):,} rows: "
            f"{listing(table.index[~is_valid])}. It must be true of an application that can exist."
        )
    for name in valid.inputs if callable(valid.source) else ():
        if (gaps := table[name].isna().to_numpy()).any() and not is_valid[gaps].any():
            raise VsexploreError(
                f"The rule in valid excludes every row in which {name!r} is missing. A comparison "
                "with a gap is false in Python, so make the rule true for such rows."
            )


def _holds_numbers(column: pd.Series) -> bool:
    kind = infer_dtype(column, skipna=True)
    if kind.startswith(("date", "time", "period", "complex", "interval")):
        raise VsexploreError(
            f"The column {column.name!r} holds {kind} values, which have no distance. Convert it "
            "to a number, or list it under identifiers to leave it out."
        )
    return kind in _NUMBERS or (is_numeric_dtype(column) and not is_bool_dtype(column))


def _numeric(
    column: pd.Series, extra: list[pd.Series], scale: str, stated: dict[str, Any], centre: bool
) -> Numeric:
    def amounts(values: np.ndarray) -> np.ndarray:
        known = values[~among(values, (np.nan, *special))]
        return known if len(known) else np.zeros(1)

    given = stated.get("special")
    special, own = tuple(given or ()), numbers_of(column)
    seen = np.concatenate([own, *map(numbers_of, extra)])
    known, shown = amounts(own), amounts(seen)
    _check_sizes(shown, [column, *extra])
    allowed = stated.get("values", ())
    # No applicant states a derived column, so the table's range does not hold it back.
    ends = (-np.inf, np.inf) if "derived" in stated else allowed or shown
    low, high = stated.get("limits", (float(np.min(ends)), float(np.max(ends))))
    allowed = tuple(x for x in allowed if low <= x <= high and x not in special)
    rule = f"limits of {column.name!r}, {low:,.7g} to {high:,.7g},"
    if "limits" in stated:
        _check_most_obey(rule, known, (low <= known) & (known <= high))
    if "values" in stated:
        _check_most_obey(f"values of {column.name!r}", known, np.isin(known, allowed))
    usual = known[~strays(known)]
    offset, spread = {
        "standard": (usual.mean(), usual.std()),
        "minmax": (usual.min(), np.ptp(usual)),
        "none": (0.0, 1.0),
    }[scale]
    unit = float(spread) if np.ptp(usual) > 0 else 1.0
    codes = [code for code in (np.nan, *special) if among(seen, [code]).any()]
    return Numeric(
        name=column.name,
        offset=float(offset) if centre else 0.0,
        step=stated.get("steps", unit),
        unit=unit,
        codes=tuple(codes),
        fill=float(np.median(known)) if codes else 0.0,
        limits=(low, high),
        whole=are_whole(known) and all(x % 1 == 0 for x in allowed),
        direction=WAYS.get(stated.get("directions", ""), 0),
        allowed=allowed,
        has_stated_limits="limits" in stated,
        special=dict.fromkeys(given, "") if isinstance(given, tuple) else given,
    )


def _check_sizes(amounts: np.ndarray, parts: list[pd.Series]) -> None:
    """`parts` are the column's cells in the table and in other rows."""
    if len(sizes := np.unique(np.abs(amounts[amounts != 0]))) == 0:
        return
    most = min(_LARGEST, _MOST_APART * float(np.quantile(sizes, 0.9, method="lower")))
    if len(extreme := sizes[(sizes > most) | (sizes[-1] < 1 / _LARGEST)]):
        rows = [row for x in parts for row in x.index[np.isin(np.abs(numbers_of(x)), extreme)]]
        raise VsexploreError(
            f"The column {parts[0].name!r} has amounts of size {extreme[-1]:g}, in rows "
            f"{listing(rows)}, too extreme to measure distance by. Correct them, change the "
            "column's unit, or list them under special."
        )


def _check_most_obey(rule: str, amounts: np.ndarray, obeys: np.ndarray) -> None:
    """Zeros are left aside, since they are the same in any unit."""
    n_outside = (~obeys & (amounts != 0)).sum()
    if n_outside > max(np.count_nonzero(amounts) / 2, len(amounts) / 20):
        raise VsexploreError(
            f"The {rule} exclude {n_outside:,} of the table's {len(amounts):,} amounts, which run "
            f"from {amounts.min():,.7g} to {amounts.max():,.7g}. Those applicants could hardly "
            "misreport it. Give them in the column's own unit, or make it immutable."
        )


def _categorical(column: pd.Series, extra: list[pd.Series], step: float) -> Categorical:
    try:
        values = pd.concat([part.drop_duplicates() for part in (column, *extra)], ignore_index=True)
        first = {category_key(value): i for i, value in enumerate(values)}
    except (TypeError, ValueError) as error:
        raise VsexploreError(
            f"The column {column.name!r} must hold one plain value in each row ({error})."
        ) from error
    if len(first) > MAX_CATEGORIES or (len(column) > 20 and column.nunique() == len(column)):
        raise VsexploreError(
            f"The column {column.name!r} has {len(first):,} different values "
            f"({listing(first, 3)}), too many for a category. If it names people, list it under "
            f"identifiers; if it holds numbers, convert it; else merge it into {MAX_CATEGORIES} "
            "categories or fewer."
        )
    in_order = [first[key] for key in sorted(first, key=str)]
    return Categorical(column.name, values.iloc[in_order].reset_index(drop=True), step)
