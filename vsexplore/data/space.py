"""What counts as a small change to an application."""

from collections.abc import Callable, Collection, Hashable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype, is_bool_dtype, is_numeric_dtype

from vsexplore._checks import check_choice, check_number, listing
from vsexplore.data.encoding import Categorical, Encoding, Numeric, category_key, numbers_of
from vsexplore.errors import VsexploreError
from vsexplore.tables.frames import require_columns

MAX_CATEGORIES = 200
MAX_DIMS = 1_000
_LARGEST = 1e30  # beyond this, or below its inverse, distances cannot be squared safely
_MOST_APART = 1e12  # times the usual amount: a scale set by such a cell rounds the others away
_WAYS = {"up": 1, "down": -1}
_NUMBERS = ("integer", "floating", "mixed-integer-float", "decimal")


@dataclass(frozen=True)
class FeatureSpace:
    """How distance between rows is measured, and which lies are possible.

    Args:
        scale: one step of a numeric column is its standard deviation (`"standard"`), its range
            (`"minmax"`) or 1 (`"none"`).
        immutable: columns that applicants cannot misreport.
        steps: one unit of distance in a column's own units, in place of `scale`. For a
            categorical column it counts changes: with 5, a change of category is 0.2 away.
        features: the columns that the model reads. Nothing is then guessed about any column.
        categorical: numeric columns that hold codes. Text, `bool` and `category` columns are
            categorical anyway.
        identifiers: columns that are neither used nor published.
        mutable: the only columns that applicants can misreport, in place of `immutable`.
        directions: `"up"` or `"down"`, for columns that can be misreported one way only.
        limits: the lowest and highest amount that can be claimed; by default, the table's own.
            None leaves an end open.
        special: values that are codes and not amounts, such as -9 for "no record".

    >>> FeatureSpace(steps={"income": 5000}, immutable=["age"]).immutable
    ('age',)
    """

    scale: str = "standard"
    immutable: Sequence[Hashable] = ()
    steps: Mapping[Hashable, float] | None = None
    _: KW_ONLY
    features: Sequence[Hashable] | None = None
    categorical: Sequence[Hashable] = ()
    identifiers: Sequence[Hashable] = ()
    mutable: Sequence[Hashable] | None = None
    directions: Mapping[Hashable, str] | None = None
    limits: Mapping[Hashable, Sequence[float | None]] | None = None
    special: Mapping[Hashable, Sequence[float]] | None = None

    def __post_init__(self) -> None:
        check_choice("scale", self.scale, ("standard", "minmax", "none"))
        for option in ("immutable", "categorical", "identifiers"):
            object.__setattr__(self, option, column_names(getattr(self, option)))
        if self.features is not None:
            object.__setattr__(self, "features", column_names(self.features))
        if self.mutable is not None:
            object.__setattr__(self, "mutable", column_names(self.mutable))
            if self.immutable or not self.mutable:
                raise VsexploreError(
                    "mutable must name every column that can be misreported, and then immutable "
                    "must be left out."
                )
        for option, (check, example) in _BY_COLUMN.items():
            given = getattr(self, option)
            if not isinstance(given, Mapping | None):
                raise VsexploreError(
                    f"{option} must go by column, like {{'income': {example}}}, not {given!r}."
                )
            checked = {name: check(repr(name), value) for name, value in (given or {}).items()}
            object.__setattr__(self, option, checked)


def _check_limits(name: str, limits: Any) -> tuple[float, float]:
    if isinstance(limits, list | tuple | np.ndarray) and len(limits) == 2:
        low, high = (
            open_ if end is None or end == open_ else check_number(f"A limit of {name}", end)
            for end, open_ in zip(limits, (-np.inf, np.inf), strict=True)
        )
        if low < high:
            return low, high
    raise VsexploreError(f"The limits of {name} must be (lowest, highest), not {limits!r}.")


def _check_codes(name: str, codes: Any) -> tuple[float, ...]:
    return tuple(sorted({check_number(f"A code of {name}", code) for code in column_names(codes)}))


_BY_COLUMN: dict[str, tuple[Callable[[str, Any], Any], str]] = {
    "steps": (lambda name, step: check_number(f"The step of {name}", step, above=0), "5000"),
    "directions": (lambda name, way: check_choice(f"The direction of {name}", way, _WAYS), "'up'"),
    "limits": (_check_limits, "(0, 250_000)"),
    "special": (_check_codes, "[-9, -8]"),
}


def described_columns(space: FeatureSpace) -> list[Hashable]:
    """The columns that a space speaks of as features."""
    options = ("immutable", "mutable", "categorical", *_BY_COLUMN)
    return [name for option in options for name in getattr(space, option) or ()]


def by_column(space: FeatureSpace, option: str, table: pd.DataFrame) -> dict[Hashable, Any]:
    """An option that is given by column, under the table's own spelling of each."""
    given = getattr(space, option)
    return dict(zip(require_columns(table, given, option), given.values(), strict=True))


def check_space(space: object) -> FeatureSpace:
    """The user's space, or the default one for None."""
    if not isinstance(space, FeatureSpace | None):
        raise VsexploreError(f"space must be a FeatureSpace, not {space!r:.60}.")
    return space or FeatureSpace()


def column_names(names: object) -> tuple[Hashable, ...]:
    """None, one name or several, as a tuple."""
    if names is None:
        return ()
    several = isinstance(names, Collection) and not isinstance(names, str)
    listed = tuple(names) if several else (names,)  # type: ignore[arg-type]
    if not all(isinstance(name, Hashable) for name in listed):
        raise VsexploreError(
            f"Name columns in a flat list, like ['age', 'sex'], not {names!r:.60}."
        )
    return listed


def fit_space(
    space: FeatureSpace,
    table: pd.DataFrame,
    columns: Sequence[Hashable],
    *,
    others: Sequence[pd.DataFrame] = (),
    centre: bool = True,
) -> Encoding:
    """Fit `space` to some columns of `table`.

    The scale comes from `table` alone. `others` hold further rows to be encoded, which may bring
    categories and missing values of their own. A class of models through the origin needs the
    origin kept, so `centre=False`.
    """
    if len(table) == 0 or not columns:
        raise VsexploreError(
            f"The table has {len(table)} rows and {len(columns)} feature columns. Give it some."
        )
    immutable = require_columns(table, space.immutable, "immutable")
    categorical = require_columns(table, space.categorical, "categorical")
    if space.mutable is not None:
        mutable = require_columns(table, space.mutable, "mutable")
        immutable = [name for name in columns if name not in mutable]
    options = {option: by_column(space, option, table) for option in _BY_COLUMN}
    restricted = tuple(options["directions"] | options["limits"])
    for name, step in options["steps"].items():
        check_number(f"The step of {name!r}", step, at_least=1 / _LARGEST, at_most=_LARGEST)

    features: list[Numeric | Categorical] = []
    for name in columns:
        extra = [rows[name] for rows in others if len(rows)]
        stated = {option: given[name] for option, given in options.items() if name in given}
        if name not in categorical and _holds_numbers(table[name]):
            features.append(_numeric(table[name], extra, space.scale, stated, centre))
        elif name in restricted:
            raise VsexploreError(
                f"The column {name!r} holds categories, which have no direction or limits. Leave "
                "those out, or make it immutable."
            )
        else:
            features.append(_categorical(table[name], extra, stated.get("steps", 1.0)))
    immutable = [name for name in immutable if name in columns]
    encoding = Encoding(tuple(features), tuple(immutable), restricted)
    if encoding.dims > MAX_DIMS:
        raise VsexploreError(
            f"With a coordinate for each category, the features take {encoding.dims:,} dimensions; "
            f"the limit is {MAX_DIMS:,}. Merge rare categories, or use fewer columns."
        )
    return encoding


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
        known = values[~np.isnan(values) & ~np.isin(values, special)]
        return known if len(known) else np.zeros(1)

    special, own = stated.get("special", ()), numbers_of(column)
    seen = np.concatenate([own, *map(numbers_of, extra)])
    known, shown = amounts(own), amounts(seen)
    _check_sizes(column.name, shown, pd.Series(seen, column.index.append([x.index for x in extra])))
    if "limits" in stated:
        _check_most_are_within(column.name, known, *stated["limits"])
    offset, spread = {
        "standard": (known.mean(), known.std()),
        "minmax": (known.min(), np.ptp(known)),
        "none": (0.0, 1.0),
    }[scale]
    unit = float(spread) if np.ptp(known) > 0 else 1.0
    codes = [np.nan] * bool(np.isnan(seen).any()) + [code for code in special if code in seen]
    return Numeric(
        name=column.name,
        offset=float(offset) if centre else 0.0,
        step=stated.get("steps", unit),
        unit=unit,
        codes=tuple(codes),
        fill=float(np.median(known)) if codes else 0.0,
        limits=stated.get("limits", (float(shown.min()), float(shown.max()))),
        whole=bool((shown == shown.round()).all()),
        direction=_WAYS.get(stated.get("directions", ""), 0),
    )


def _check_sizes(name: Hashable, amounts: np.ndarray, cells: pd.Series) -> None:
    if len(sizes := np.unique(np.abs(amounts[amounts != 0]))) == 0:
        return
    most = min(_LARGEST, _MOST_APART * float(np.quantile(sizes, 0.9, method="lower")))
    if len(extreme := sizes[(sizes > most) | (sizes[-1] < 1 / _LARGEST)]):
        raise VsexploreError(
            f"The column {name!r} has amounts of size {extreme[-1]:g}, in rows "
            f"{listing(cells.index[cells.abs().isin(extreme)])}, too extreme to measure distance "
            "by. Correct them, change the column's unit, or list them under special."
        )


def _check_most_are_within(name: Hashable, amounts: np.ndarray, low: float, high: float) -> None:
    """Zeros are left aside, since they are the same in any unit."""
    others = amounts[amounts != 0]
    n_outside = ((others < low) | (others > high)).sum()
    if n_outside > max(len(others) / 2, len(amounts) / 20):
        raise VsexploreError(
            f"The limits of {name!r}, {low:,.7g} to {high:,.7g}, exclude {n_outside:,} of the "
            f"table's {len(amounts):,} amounts, which run from {amounts.min():,.7g} to "
            f"{amounts.max():,.7g}. Those applicants could hardly misreport it. Give the limits "
            "in the column's own unit, or make it immutable."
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
