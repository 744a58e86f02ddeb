"""Explicit vectors for numba, and arrays laid out for them.

Numba vectorises loops, but cannot hold a tile of a matrix product in registers. `Lanes` is a value
of 32 floats, which LLVM spreads over whatever vector registers the processor has.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from llvmlite import ir
from numba.core import cgutils, types
from numba.core.registry import cpu_target
from numba.extending import models, overload, register_model

from vsexplore._kernels.decorators import intrinsic

_FEATURES = cpu_target.target_context.codegen().magic_tuple()[2]

LANES = 32
LINE = 16
"""The floats in a cache line."""
TILE = 4
"""The most rows of a matrix product that are summed at once."""
HELD_ROWS = TILE if "+avx512f" in _FEATURES or "+neon" in _FEATURES else 2
"""As many as fit in the registers. The sums are the same either way."""
_VECTOR = ir.VectorType(ir.FloatType(), LANES)
_INTEGERS = ir.VectorType(ir.IntType(32), LANES)


def round_up(count: int, multiple: int) -> int:
    return -(-count // multiple) * multiple


def aligned_zeros(*shape: int) -> np.ndarray:
    """Float32 zeros. Unlike NumPy, torch aligns its memory with cache lines."""
    return torch.zeros(shape, dtype=torch.float32).numpy()


class Lanes(types.Type):
    def __init__(self) -> None:
        super().__init__(name="Lanes")


_lanes = Lanes()


@register_model(Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: Lanes) -> None:
        super().__init__(manager, lanes, _VECTOR)


def _spread(context: Any, builder: Any, value: Any, kind: Any) -> Any:
    """Lanes as they are, or a number in every lane."""
    if kind == _lanes:
        return value
    number = context.cast(builder, value, kind, types.float32)
    first = builder.insert_element(_VECTOR(ir.Undefined), number, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, _INTEGERS(None))


def _lanewise(emit: Callable[..., Any], *kinds: Any) -> tuple[Any, Any]:
    """The signature and code of an operation on lanes, or on numbers that stand for them."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pairs = zip(values, signature.args, strict=True)
        return emit(builder, *(_spread(context, builder, *pair) for pair in pairs))

    return _lanes(*kinds), generate


def _address(context: Any, builder: Any, kinds: Any, values: Any, element: Any = _VECTOR) -> Any:
    """Of the matrix, row and column with which `kinds` and `values` begin."""
    if kinds[0].dtype != types.float32:
        raise TypeError(f"Lanes are float32, so they cannot lie in {kinds[0]}.")
    matrix = context.make_array(kinds[0])(context, builder, values[0])
    index = [context.cast(builder, values[i], kinds[i], types.intp) for i in (1, 2)]
    first = cgutils.get_item_pointer(context, builder, kinds[0], matrix, index)
    return builder.bitcast(first, element.as_pointer())


@intrinsic
def entry(_: Any, matrix: Any, row: Any, column: Any) -> Any:
    """`matrix[row, column]` of a float32 matrix, without numba's test for negative indices."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, signature.args, values, ir.FloatType()))

    return types.float32(matrix, row, column), generate


@intrinsic
def load(_: Any, matrix: Any, row: Any, column: Any) -> Any:
    """`matrix[row, column : column + LANES]` of a C-ordered float32 matrix, unchecked."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, signature.args, values), align=4)

    return _lanes(matrix, row, column), generate


@intrinsic
def store(_: Any, matrix: Any, row: Any, column: Any, lanes: Any) -> Any:
    """The reverse of `load`."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        builder.store(values[3], _address(context, builder, signature.args, values), align=4)

    return types.void(matrix, row, column, lanes), generate


@intrinsic
def copy_line(_: Any, out: Any, row: Any, column: Any, source: Any, source_row: Any) -> Any:
    """`LINE` floats from `column` on, from a row of `source` to one of `out`, unchecked."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        line = ir.VectorType(ir.FloatType(), LINE)
        to = _address(context, builder, signature.args, values, line)
        kinds, values = ([each[i] for i in (3, 4, 2)] for each in (signature.args, values))
        floats = builder.load(_address(context, builder, kinds, values, line), align=4)
        builder.store(floats, to, align=4)

    return types.void(out, row, column, source, source_row), generate


@intrinsic
def spread(_: Any, number: Any) -> Any:
    """A number in every lane."""
    return _lanewise(lambda builder, lanes: lanes, number)


@intrinsic
def if_less(_: Any, left: Any, right: Any, then: Any, otherwise: Any) -> Any:
    """`then if left < right else otherwise`, lane by lane."""

    def emit(builder: Any, left: Any, right: Any, then: Any, otherwise: Any) -> Any:
        return builder.select(builder.fcmp_ordered("<", left, right), then, otherwise)

    return _lanewise(emit, left, right, then, otherwise)


@intrinsic
def total(_: Any, lanes: Any) -> Any:
    """The sum of the lanes."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        sums, width = values[0], LANES
        while width := width // 2:
            index = ir.VectorType(ir.IntType(32), width)
            low, high = (index(list(range(first, first + width))) for first in (0, width))
            sums = builder.fadd(*(builder.shuffle_vector(sums, sums, half) for half in (low, high)))
        return builder.extract_element(sums, ir.IntType(32)(0))

    return types.float32(lanes), generate


@intrinsic
def from_bits(_: Any, lanes: Any) -> Any:
    """The floats whose bits are these whole numbers."""
    return _lanewise(
        lambda builder, x: builder.bitcast(builder.fptosi(x, _INTEGERS), _VECTOR), lanes
    )


def _define(operation: Callable[..., Any], instruction: str) -> None:
    def emit(builder: Any, left: Any, right: Any) -> Any:
        # "contract" lets a product and a sum fuse into one instruction.
        return getattr(builder, instruction)(left, right, flags=("contract",))

    apply = intrinsic(lambda _, left, right: _lanewise(emit, left, right))

    @overload(operation)
    def _(left: Any, right: Any) -> Any:
        def implementation(left: Any, right: Any) -> Any:
            return apply(left, right)

        return implementation if _lanes in (left, right) else None


_define(operator.add, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")
_define(operator.truediv, "fdiv")
