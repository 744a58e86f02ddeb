"""What counts as a small change to an application."""

from collections.abc import Callable, Collection, Hashable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np
import pandas as pd

from vsexplore._checks import check_choice, check_number, listing
from vsexplore._runtime import over_columns
from vsexplore.data.derived import in_order, with_inputs
from vsexplore.data.encoding import Encoding
from vsexplore.data.features import Categorical, Numeric
from vsexplore.data.fitting import WAYS, fit_column, with_relations
from vsexplore.data.formulas import Formula, Source
from vsexplore.errors import VsexploreError
from vsexplore.tables.frames import require_columns

MAX_DIMS = 1_000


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
        special: values that are codes and not amounts, such as -9 for "no record". A mapping also
            names them: `{"bureau": {-9: "no record"}}`.
        derived: columns that follow from others, each with its arithmetic, such as
            `"100 * debt / income"`, or a function of the table. They have no distance of their
            own, and are worked out again in every lie and profile. None says that a column only
            seems to follow.
        values: the only amounts that exist, such as the terms of a loan.
        valid: what every lie and profile must satisfy, such as `"debt <= 5 * income"`, or a
            function of the table.
        labels: what sentences and pages call a column. Columns that share one are one reason.
        value_names: what the public page calls a coded column's values, such as
            `{"education": {1: "school", 2: "university"}}`. They change no distance.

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
    special: Mapping[Hashable, Sequence[float] | Mapping[float, str]] | None = None
    derived: Mapping[Hashable, Source | None] | None = None
    values: Mapping[Hashable, Sequence[float]] | None = None
    valid: Source | None = None
    labels: Mapping[Hashable, str] | None = None
    value_names: Mapping[Hashable, Mapping[Any, str]] | None = None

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
        _check_source("valid", self.valid)


def _check_limits(name: str, limits: Any) -> tuple[float, float]:
    if isinstance(limits, list | tuple | np.ndarray) and len(limits) == 2:
        low, high = (
            open_ if end is None or end == open_ else check_number(f"A limit of {name}", end)
            for end, open_ in zip(limits, (-np.inf, np.inf), strict=True)
        )
        if low < high:
            return low, high
    raise VsexploreError(f"The limits of {name} must be (lowest, highest), not {limits!r}.")


def _check_codes(name: str, codes: Any) -> tuple[float, ...] | dict[float, str]:
    checked = [check_number(f"A code of {name}", code) for code in column_names(codes)]
    if isinstance(codes, Mapping) and codes:
        names = (_check_text(f"The name of a code of {name}", text) for text in codes.values())
        return dict(sorted(zip(checked, names, strict=True)))
    return tuple(sorted(set(checked)))


def _check_values(name: str, values: Any) -> tuple[float, ...]:
    if checked := {check_number(f"A value of {name}", value) for value in column_names(values)}:
        return tuple(sorted(checked))
    raise VsexploreError(f"The values of {name} must list the amounts that exist, like [36, 60].")


def _check_names(name: str, names: Any) -> dict[Any, str]:
    if not isinstance(names, Mapping):
        raise VsexploreError(
            f"The value_names of {name} must be like {{1: 'school'}}, not {names!r:.60}."
        )
    return {x: _check_text(f"The name of {x!r} in {name}", text) for x, text in names.items()}


def _check_source(title: str, source: Any) -> Source | None:
    if not (isinstance(source, str | None) or callable(source)):
        raise VsexploreError(f"{title} must be a formula as text, or a function, not {source!r}.")
    return source


def _check_text(title: str, text: Any) -> str:
    if not (isinstance(text, str) and text.strip()):
        raise VsexploreError(f"{title} must be some text, not {text!r}.")
    return text


_BY_COLUMN: dict[str, tuple[Callable[[str, Any], Any], str]] = {
    "steps": (lambda name, step: check_number(f"The step of {name}", step, above=0), "5000"),
    "directions": (lambda name, way: check_choice(f"The direction of {name}", way, WAYS), "'up'"),
    "limits": (_check_limits, "(0, 250_000)"),
    "special": (_check_codes, "[-9, -8]"),
    "derived": (lambda name, source: _check_source(f"The formula of {name}", source), "'a + b'"),
    "values": (_check_values, "[36, 60]"),
    "labels": (lambda name, label: _check_text(f"The label of {name}", label), "'Yearly income'"),
    "value_names": (_check_names, "{1: 'low', 2: 'high'}"),
}
_WORDS = ("labels", "value_names")


def described_columns(space: FeatureSpace) -> list[Hashable]:
    """The columns that a space speaks of as features."""
    options = ("immutable", "mutable", "categorical", *(x for x in _BY_COLUMN if x not in _WORDS))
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
    formulas, valid = read_formulas(space, table)
    options = {option: by_column(space, option, table) for option in _BY_COLUMN}
    options["categorical"] = dict.fromkeys(require_columns(table, space.categorical, "categorical"))
    options["derived"] = formulas = {x: formulas[x] for x in in_order(formulas) if x in columns}
    if valid is not None:
        valid.check_categories(table, options["categorical"])

    def fitted(name: Hashable) -> Numeric | Categorical:
        extra = [rows[name] for rows in others if len(rows)]
        stated = {option: given[name] for option, given in options.items() if name in given}
        return fit_column(table[name], extra, stated, space.scale, centre)

    features = over_columns(fitted, columns, len(table))
    restricted = options["directions"] | options["limits"] | options["values"]
    encoding = Encoding(
        tuple(features),
        _immutable(space, table, columns, formulas),
        (*restricted, *(valid.inputs if valid else ())),
        stepped=tuple(options["steps"]),
        valid=valid,
        labels=options["labels"],
    )
    if encoding.dims > MAX_DIMS:
        raise VsexploreError(
            f"With a coordinate for each category, the features take {encoding.dims:,} dimensions; "
            f"the limit is {MAX_DIMS:,}. Merge rare categories, or use fewer columns."
        )
    return with_relations(encoding, table, formulas)


def _immutable(
    space: FeatureSpace,
    table: pd.DataFrame,
    columns: Sequence[Hashable],
    formulas: Mapping[Hashable, Formula],
) -> tuple[Hashable, ...]:
    """The columns that nobody can misreport. A derived one moves whenever its inputs do."""
    immutable = require_columns(table, space.immutable, "immutable")
    if space.mutable is not None:
        mutable = require_columns(table, space.mutable, "mutable")
        immutable = [name for name in columns if name not in mutable]
        for name in (name for name in mutable if name in formulas):
            if (inputs := with_inputs([name], formulas) - set(formulas)).isdisjoint(mutable):
                raise VsexploreError(
                    f"{name!r} is listed under mutable, but it follows from "
                    f"{listing(sorted(inputs, key=str))}. List those that applicants can misreport."
                )
    return tuple(name for name in immutable if name in columns and name not in formulas)


def read_formulas(
    space: FeatureSpace, table: pd.DataFrame
) -> tuple[dict[Hashable, Formula], Formula | None]:
    """The formulas of the derived columns, and that of `valid`."""
    formulas = {
        name: Formula.read(source, f"The formula of {name!r}", table)
        for name, source in by_column(space, "derived", table).items()
        if source is not None
    }
    valid = None if space.valid is None else Formula.read(space.valid, "The rule in valid", table)
    return formulas, valid


def with_formula_inputs(
    space: FeatureSpace, table: pd.DataFrame, columns: Sequence[Hashable], ruled: Sequence[Hashable]
) -> list[Hashable]:
    """The columns of a score and of its knock-outs, and all that their formulas and `valid` read,
    in the table's order."""
    formulas, valid = read_formulas(space, table)
    needed = with_inputs([*columns, *ruled, *(valid.inputs if valid else ())], formulas)
    identifiers = require_columns(table, space.identifiers, "identifiers")
    if hidden := [name for name in identifiers if name in needed and name not in columns]:
        raise VsexploreError(
            f"{listing(hidden)} is listed under identifiers, but a formula reads it, so it is part "
            "of an application. Take it off that list."
        )
    return [name for name in table.columns if name in needed]
