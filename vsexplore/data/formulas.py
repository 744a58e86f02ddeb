"""A user's formula or function of a row's columns. Text is read, and never run as Python."""

import ast
import re
from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass
from functools import reduce
from keyword import iskeyword
from threading import Lock
from typing import Any

import numpy as np
import pandas as pd

from vsexplore.errors import VsexploreError
from vsexplore.tables.frames import require_columns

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
_UNKNOWN = 0.5  # between false and true, so that `and` is a minimum and `or` a maximum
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

    def holds(self, columns: Columns, amounts: Columns) -> np.ndarray:
        """`amounts` has gaps in place of codes. A comparison with a gap rules nothing out."""
        return self._evaluate(columns, lambda tree: self._truth(tree, columns, amounts)) > 0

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
                return np.asarray(columns[self.inputs[int(position)]], dtype=np.float64)
            case ast.Constant(value=int() | float() as value):
                return np.float64(value)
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
                return 1 - self._truth(operand, columns, amounts)
            case ast.Compare(left=first, ops=ops, comparators=rest):
                links = zip([first, *rest], ops, rest, strict=False)
                return reduce(np.minimum, (self._compare(*x, columns, amounts) for x in links))
        raise _refused(self.title, self.source)

    def _compare(
        self, left: ast.expr, op: ast.cmpop, right: ast.expr, columns: Columns, amounts: Columns
    ) -> Any:
        if type(op) in _ORDERS:
            a, b = self._number(left, amounts), self._number(right, amounts)
            return np.where(np.isnan(a) | np.isnan(b), _UNKNOWN, _ORDERS[type(op)](a, b))
        match left, op, right:
            case ast.Name(id=position), ast.Eq() | ast.NotEq(), ast.Constant(value=str(text)):
                column = pd.Series(columns[self.inputs[int(position)]])
                equal, is_gap = column.isin([text]), column.isna()
            case _, ast.Eq() | ast.NotEq(), _:
                a, b = self._number(left, columns), self._number(right, columns)
                equal, is_gap = np.isclose(a, b, rtol=1e-12, atol=0), np.isnan(a) | np.isnan(b)
            case _:
                raise _refused(self.title, self.source)
        return np.where(is_gap, _UNKNOWN, equal == isinstance(op, ast.Eq))


def as_written(name: Hashable) -> str:
    """A column's name as a formula has it."""
    is_plain = isinstance(name, str) and name.isidentifier() and not iskeyword(name)
    return str(name) if is_plain else f"`{name}`"


def _refused(title: str, source: Source) -> VsexploreError:
    return VsexploreError(
        f"{title}, {source!r:.200}, cannot be read. A formula is arithmetic (+ - * / // % **) on "
        "numbers and numeric columns, with backticks around a name that has spaces. Only valid "
        "compares such amounts, and joins comparisons with and, or and not. For anything else, "
        "pass a function of the table."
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
