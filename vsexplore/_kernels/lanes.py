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
from numba.extending import models, overload, register_model

from vsexplore._kernels.decorators import intrinsic

LANES = 32
TILE = 4
"""The rows of a matrix product that are summed at once."""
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


def _address(context: Any, builder: Any, signature: Any, values: Any, kind: Any = _VECTOR) -> Any:
    if signature.args[0].dtype != types.float32:
        raise TypeError(f"Lanes are float32, so they cannot lie in {signature.args[0]}.")
    matrix = context.make_array(signature.args[0])(context, builder, values[0])
    index = [context.cast(builder, values[i], signature.args[i], types.intp) for i in (1, 2)]
    first = cgutils.get_item_pointer(context, builder, signature.args[0], matrix, index)
    return builder.bitcast(first, kind.as_pointer())


@intrinsic
def entry(_: Any, matrix: Any, row: Any, column: Any) -> Any:
    """`matrix[row, column]` of a float32 matrix, without numba's test for negative indices."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, signature, values, ir.FloatType()))

    return types.float32(matrix, row, column), generate


@intrinsic
def load(_: Any, matrix: Any, row: Any, column: Any) -> Any:
    """`matrix[row, column : column + LANES]` of a C-ordered float32 matrix, unchecked."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, signature, values), align=4)

    return _lanes(matrix, row, column), generate


@intrinsic
def store(_: Any, matrix: Any, row: Any, column: Any, lanes: Any) -> Any:
    """The reverse of `load`."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        builder.store(values[3], _address(context, builder, signature, values), align=4)

    return types.void(matrix, row, column, lanes), generate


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
