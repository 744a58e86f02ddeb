"""What counts as a small change to an application."""

from collections.abc import Collection, Hashable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype, is_bool_dtype, is_numeric_dtype

from vsexplore._checks import check_choice, check_number, listing
from vsexplore.data.encoding import Categorical, Encoding, Numeric, category_key, numbers_of
from vsexplore.data.frames import require_columns
from vsexplore.errors import VsexploreError

MAX_CATEGORIES = 200
MAX_DIMS = 1_000
_NUMBERS = ("integer", "floating", "mixed-integer-float", "decimal")


@dataclass(frozen=True)
class FeatureSpace:
    """How distance between rows is measured.

    Args:
        scale: one step of a numeric column is its standard deviation (`"standard"`), its range
            (`"minmax"`) or 1 (`"none"`).
        immutable: columns that applicants cannot misreport. A boundary pair must agree on them.
        steps: one unit of distance in a column's own units, in place of `scale`. For a
            categorical column it counts changes: with 5, a change of category is 0.2 away.
        categorical: numeric columns that hold codes. Text, `bool` and `category` columns are
            categorical anyway.
        identifiers: columns that are neither used nor published.

    >>> FeatureSpace(steps={"income": 5000}, immutable=["age"]).immutable
    ('age',)
    """

    scale: str = "standard"
    immutable: Sequence[Hashable] = ()
    steps: Mapping[Hashable, float] | None = None
    _: KW_ONLY
    categorical: Sequence[Hashable] = ()
    identifiers: Sequence[Hashable] = ()

    def __post_init__(self) -> None:
        check_choice("scale", self.scale, ("standard", "minmax", "none"))
        for option in ("immutable", "categorical", "identifiers"):
            object.__setattr__(self, option, column_names(getattr(self, option)))
        if not isinstance(self.steps, Mapping | None):
            raise VsexploreError(
                f"steps must map columns to amounts, like {{'income': 5000}}, not {self.steps!r}."
            )
        steps = {
            name: check_number(f"The step of {name!r}", step, above=0)
            for name, step in (self.steps or {}).items()
        }
        object.__setattr__(self, "steps", steps)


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
    return tuple(names) if several else (names,)  # type: ignore[arg-type]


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
    given = space.steps or {}
    steps = dict(zip(require_columns(table, given, "steps"), given.values(), strict=True))

    features: list[Numeric | Categorical] = []
    for name in columns:
        extra = [rows[name] for rows in others if len(rows)]
        if name in categorical or not _holds_numbers(table[name]):
            features.append(_categorical(table[name], extra, steps.get(name, 1.0)))
        else:
            features.append(_numeric(table[name], extra, space.scale, steps.get(name), centre))
    encoding = Encoding(tuple(features), tuple(name for name in immutable if name in columns))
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
    column: pd.Series, extra: list[pd.Series], scale: str, step: float | None, centre: bool
) -> Numeric:
    values = numbers_of(column)
    known = values[~np.isnan(values)]
    has_gaps = len(known) < len(values) or any(other.isna().any() for other in extra)
    known = known if len(known) else np.zeros(1)
    offset, spread = {
        "standard": (known.mean(), known.std()),
        "minmax": (known.min(), np.ptp(known)),
        "none": (0.0, 1.0),
    }[scale]
    return Numeric(
        column.name,
        offset=float(offset) if centre else 0.0,
        step=step or (float(spread) if np.ptp(known) > 0 else 1.0),
        fill=float(np.median(known)) if has_gaps else None,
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
