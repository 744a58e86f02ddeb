"""A user's formula or function of a row's columns. Text is read, and never run as Python."""

import ast
import re
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import reduce
from keyword import iskeyword
from threading import Lock
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_any_real_numeric_dtype

from vsexplore._checks import listing, suggestion
from vsexplore.errors import VsexploreError
from vsexplore.tables.frames import categories_of, require_columns
from vsexplore.tables.spelling import loose

Source = str | Callable[[pd.DataFrame], Any]
Columns = Mapping[Hashable, np.ndarray]

_ARITHMETIC: dict[type, Any] = {
    ast.Add: np.add,
    ast.Sub: np.subtract,
    ast.Mult: np.multiply,
    ast.Div: np.divide,
    ast.FloorDiv: np.floor_divide,
    ast.Mod: np.mod,
    ast.Pow: np.power,
    ast.USub: np.negative,
    ast.UAdd: np.positive,
}
_ORDERS: dict[type, Any] = {
    ast.Lt: np.less,
    ast.LtE: np.less_equal,
    ast.Gt: np.greater,
    ast.GtE: np.greater_equal,
}
_JUST = 1e-9  # how true or false a comparison of two equal amounts is
_PROBED_ROWS = 2000
_CALLING = Lock()  # a user's function need not be safe for threads


@dataclass(frozen=True)
class Formula:
    source: Source
    title: str
    """What messages call it."""
    inputs: tuple[Hashable, ...]
    """The columns that it reads, as the table spells them."""
    tree: ast.expr | None = None
    """Of a text. Each name in it is a position in `inputs`."""

    @classmethod
    def read(cls, source: Source, title: str, table: pd.DataFrame) -> "Formula":
        if not isinstance(source, str):
            return cls(source, title, _inputs_of(source, title, table.iloc[:_PROBED_ROWS]))
        quoted = re.findall("`([^`]*)`", source)
        text = re.sub("`([^`]*)`", lambda name: f" __{quoted.index(name[1])} ", source)
        try:
            tree = ast.parse(text.strip(), mode="eval").body
        except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
            raise _refused(title, source) from error
        if any(isinstance(node, ast.Call | ast.Attribute) for node in ast.walk(tree)):
            raise _refused(title, source)
        spelled = {f"__{number}": name for number, name in enumerate(quoted)}
        inputs: dict[Hashable, str] = {}
        for node in ast.walk(tree):
            if isinstance(node, ast.Name):
                (name,) = require_columns(table, [spelled.get(node.id, node.id)], title)
                node.id = inputs.setdefault(name, str(len(inputs)))
        if not inputs:
            raise _refused(title, source)
        return cls(source, title, tuple(inputs), tree)

    def amounts(self, columns: Columns) -> np.ndarray:
        return self._evaluate(columns, lambda tree: self._number(tree, columns))

    def truth(self, columns: Columns, amounts: Columns) -> np.ndarray:
        """For each row, a number that is above 0 if the condition is true, below 0 if it is false,
        and 0 if a gap leaves it open. Its size grows to 1 as compared amounts move apart.
        `amounts` is what `<` and `>` read, which may have gaps in place of codes."""
        found = self._evaluate(columns, lambda tree: self._truth(tree, columns, amounts))
        return found if self.tree else np.where(found > 0, 1.0, -1.0)

    def check_categories(self, table: pd.DataFrame, categorical: Collection[Hashable]) -> None:
        """Refuses a test for a category that is not just one of its column's."""
        for name, value in self.equalities():
            column = table[name]
            has_amounts = is_any_real_numeric_dtype(column) and name not in categorical
            if has_amounts and not isinstance(value, str):
                continue
            known = categories_of(column)
            if len(meant := [each for each in known if loose(each) == loose(value)]) > 1:
                raise VsexploreError(
                    f"{self.title} compares {name!r} with {value!r}, which could mean any of "
                    f"{listing(meant)}. Give the column one spelling, or pass a function."
                )
            if not meant:
                raise VsexploreError(
                    f"{self.title} compares {name!r} with {value!r}, which no row has. Leave that "
                    f"out, or use one of {listing(known, 30)}.{suggestion(value, known)}"
                )

    def equalities(self) -> Iterator[tuple[Hashable, Any]]:
        """Each column and constant that stand on the two sides of `==` or `!=`."""
        comparisons = ast.walk(self.tree) if self.tree else ()
        for node in (node for node in comparisons if isinstance(node, ast.Compare)):
            for left, test, right in zip(
                [node.left, *node.comparators], node.ops, node.comparators, strict=False
            ):
                column, other = (left, right) if isinstance(left, ast.Name) else (right, left)
                if isinstance(test, ast.Eq | ast.NotEq) and isinstance(column, ast.Name):
                    with suppress(ValueError):  # The other side is no constant.
                        yield self.inputs[int(column.id)], ast.literal_eval(other)

    def _evaluate(self, columns: Columns, of_tree: Callable[[ast.expr], Any]) -> np.ndarray:
        if not isinstance(self.source, str):
            rows = pd.DataFrame({name: columns[name] for name in self.inputs})
            return _call(self.source, self.title, rows) if len(rows) else np.empty(0)
        assert self.tree is not None
        try:
            with np.errstate(all="ignore"):
                return of_tree(self.tree)
        except (TypeError, ValueError, OverflowError, RecursionError) as error:
            raise _refused(self.title, self.source) from error

    def _number(self, node: ast.expr, columns: Columns) -> Any:
        match node:
            case ast.Name(id=position):
                # A float32 stays one, so that 0.43 is not above 0.43.
                column = columns[self.inputs[int(position)]]
                return column if column.dtype == np.float32 else column.astype(np.float64)
            case ast.Constant(value=int() | float() as value):
                return float(value)
            case ast.UnaryOp(op=op, operand=operand) if type(op) in _ARITHMETIC:
                return _ARITHMETIC[type(op)](self._number(operand, columns))
            case ast.BinOp(left=left, op=op, right=right) if type(op) in _ARITHMETIC:
                return _ARITHMETIC[type(op)](*(self._number(x, columns) for x in (left, right)))
        raise _refused(self.title, self.source)

    def _truth(self, node: ast.expr, columns: Columns, amounts: Columns) -> Any:
        match node:
            case ast.BoolOp(op=op, values=parts):
                join: Any = np.minimum if isinstance(op, ast.And) else np.maximum
                return reduce(join, (self._truth(part, columns, amounts) for part in parts))
            case ast.UnaryOp(op=ast.Not(), operand=operand):
                return -self._truth(operand, columns, amounts)
            case ast.Compare(left=first, ops=ops, comparators=rest):
                links = zip([first, *rest], ops, rest, strict=False)
                return reduce(np.minimum, (self._compare(*x, columns, amounts) for x in links))
        raise _refused(self.title, self.source)

    def _compare(
        self, left: ast.expr, op: ast.cmpop, right: ast.expr, columns: Columns, amounts: Columns
    ) -> Any:
        if type(op) in _ORDERS:
            a, b = self._number(left, amounts), self._number(right, amounts)
            size = _JUST + np.nan_to_num(np.abs(a - b) / (1 + np.abs(a) + np.abs(b)), nan=1)
            signed = np.where(_ORDERS[type(op)](a, b), size, -size)
            return np.where(np.isnan(a) | np.isnan(b), 0.0, signed)
        match left, op, right:
            case ast.Name(id=position), ast.Eq() | ast.NotEq(), ast.Constant(value=str(text)):
                kinds, values = pd.factorize(columns[self.inputs[int(position)]])
                meant = np.flatnonzero([loose(value) == loose(text) for value in values])
                equal, is_gap = np.isin(kinds, meant), kinds < 0
            case _, ast.Eq() | ast.NotEq(), _:
                a, b = self._number(left, columns), self._number(right, columns)
                equal = (a == b) | np.isclose(a, b, rtol=1e-12, atol=0)
                is_gap = np.isnan(a) | np.isnan(b)
            case _:
                raise _refused(self.title, self.source)
        return np.where(is_gap, 0.0, np.where(equal == isinstance(op, ast.Eq), 1.0, -1.0))


def columns_of(rows: pd.DataFrame, names: Iterable[Hashable]) -> Columns:
    """These columns as formulas read them, with NaN for every kind of gap."""

    def plain(column: pd.Series) -> np.ndarray:
        if isinstance(column.dtype, np.dtype) and column.dtype != object:
            return column.to_numpy()
        dtype = np.float64 if is_any_real_numeric_dtype(column) else object
        return column.astype(object).to_numpy(dtype, na_value=np.nan)

    return {name: plain(rows[name]) for name in names}


def as_written(name: Hashable) -> str:
    """A column's name as a formula has it."""
    is_plain = isinstance(name, str) and name.isidentifier() and not iskeyword(name)
    return str(name) if is_plain else f"`{name}`"


def _refused(title: str, source: Source) -> VsexploreError:
    return VsexploreError(
        f"{title}, {source!r:.200}, cannot be read. A formula is arithmetic (+ - * / // % **) on "
        "numbers and numeric columns, with backticks around a name that has spaces. Only valid "
        "and knock-outs compare such amounts, and join comparisons with and, or and not. For "
        "anything else, pass a function of the table."
    )


def _call(function: Callable[[pd.DataFrame], Any], title: str, rows: pd.DataFrame) -> np.ndarray:
    try:
        with _CALLING, np.errstate(all="ignore"):
            answer = pd.Series(function(rows.copy()))
        values = answer.to_numpy(dtype=np.float64, na_value=np.nan)
    except Exception as error:
        raise VsexploreError(f"{title} failed on a table of applicants: {error!r}.") from error
    if len(values) != len(rows):
        raise VsexploreError(f"{title} must give one value for each row of the table it is given.")
    return values


def _inputs_of(
    function: Callable[[pd.DataFrame], Any], title: str, rows: pd.DataFrame
) -> tuple[Hashable, ...]:
    """The columns without which the function fails, or answers otherwise."""
    expected = _call(function, title, rows)

    def answers_alike(some: pd.DataFrame, which: slice = slice(None)) -> bool:
        try:
            found = _call(function, title, some.iloc[which])
        except VsexploreError:
            return False
        return np.allclose(found, expected[which], rtol=1e-9, atol=0, equal_nan=True)

    inputs = [name for name in rows if not answers_alike(rows.drop(columns=[name]))]
    parts = (slice(None, None, -2), slice(1))
    if not inputs or not all(answers_alike(rows[inputs], part) for part in parts):
        raise VsexploreError(
            f"{title} must work out each row from that row's own columns, which it takes by name."
        )
    return tuple(inputs)
