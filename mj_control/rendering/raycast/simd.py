"""A row of floats as one value, for code that branches too much for the compiler to vectorise it.

Arithmetic works on all lanes at once, and a scalar stands for itself in each. A comparison gives a mask: an unsigned
integer with a bit for each lane. Every lane is rounded as a scalar would be, whatever the processor's vectors are.
"""

import functools
import operator
from collections.abc import Callable
from typing import Any, TypeAlias

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from mj_control.rendering.raycast.layout import BRANCHES, LANES
from mj_control.rendering.raycast.maths import inlined

Row: TypeAlias = Any
Mask: TypeAlias = Any

NONE, FIRST = np.uint64(0), np.uint64(1)
_MASK = ir.IntType(64)


class _RowType(numba.types.Type):
    def __init__(self, width: int) -> None:
        self.width = width
        super().__init__(f"Row{width}")


@register_model(_RowType)
class _RowModel(models.PrimitiveModel):
    def __init__(self, manager: Any, row: _RowType) -> None:
        super().__init__(manager, row, ir.VectorType(ir.FloatType(), row.width))


def _spread(builder: Any, value: Any, width: int) -> Any:
    if isinstance(value.type, ir.VectorType):
        return value
    first = builder.insert_element(ir.VectorType(value.type, width)(None), value, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), width)(None))


def _as_mask(builder: Any, flags: Any) -> Any:
    return builder.zext(builder.bitcast(flags, ir.IntType(flags.type.count)), _MASK)


def _define(function: Any, build: Callable[[Any, Any, Any], Any], result: Any = None) -> None:
    """Teaches numba a function of a row and another, or a float32. It gives a row, unless `result` says otherwise."""

    @type_callable(function)
    def _type(context: Any) -> Any:
        return lambda a, b: (result or a) if isinstance(a, _RowType) and b in (a, numba.float32) else None

    @lower_builtin(function, _RowType, _RowType)
    @lower_builtin(function, _RowType, numba.float32)
    def _lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return build(builder, args[0], _spread(builder, args[1], signature.args[0].width))


def _comparison(symbol: str) -> Callable[[Any, Any, Any], Any]:
    return lambda builder, a, b: _as_mask(builder, builder.fcmp_ordered(symbol, a, b))


def _choice(symbol: str) -> Callable[[Any, Any, Any], Any]:
    return lambda builder, a, b: builder.select(builder.fcmp_ordered(symbol, a, b), a, b)


_define(operator.add, ir.IRBuilder.fadd)
_define(operator.sub, ir.IRBuilder.fsub)
_define(operator.mul, ir.IRBuilder.fmul)
_define(operator.truediv, ir.IRBuilder.fdiv)
_define(operator.le, _comparison("<="), numba.uint64)
_define(operator.ge, _comparison(">="), numba.uint64)
_define(operator.gt, _comparison(">"), numba.uint64)


def _binary(build: Callable[[Any, Any, Any], Any]) -> Any:
    return intrinsic(lambda typing_context, a, b: (a(a, a), lambda _, builder, __, args: build(builder, *args)))


# As those of `maths`, for two rows.
lesser, greater = _binary(_choice("<")), _binary(_choice(">"))


def _address(context: Any, builder: Any, signature: Any, args: Any, row: Any) -> Any:
    """For a call that begins (array, n): where the array's nth row of this type is."""
    data = context.make_array(signature.args[0])(context, builder, args[0]).data
    return builder.gep(builder.bitcast(data, row.as_pointer()), [args[1]])


def _load(context: Any, builder: Any, signature: Any, args: Any, row: Any) -> Any:
    return builder.load(_address(context, builder, signature, args, row), align=1)


def _loader(width: int) -> Any:
    build = functools.partial(_load, row=ir.VectorType(ir.FloatType(), width))
    return intrinsic(lambda typing_context, array, row: (_RowType(width)(array, numba.int64), build))


# load(array, n) is the array's nth row, with a lane for each branch of a tree. The other has a lane for each ray.
load, load_rays = _loader(BRANCHES), _loader(LANES)


@intrinsic
def store(typing_context: Any, array: Any, row: Any, value: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        builder.store(args[2], _address(context, builder, signature, args, args[2].type), align=1)

    return numba.void(array, numba.int64, value), build


@intrinsic
def least(typing_context: Any, row: Any, mask: Any) -> Any:
    """Returns the least of the lanes in a mask, none of which may be NaN."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        width = row.width
        flags = builder.bitcast(builder.trunc(args[1], ir.IntType(width)), ir.VectorType(ir.IntType(1), width))
        values = builder.select(flags, args[0], _spread(builder, ir.FloatType()(np.inf), width))
        while width > 1:
            width //= 2
            order = ir.VectorType(ir.IntType(32), row.width)([lane ^ width for lane in range(row.width)])
            values = _choice("<")(builder, values, builder.shuffle_vector(values, values, order))
        return builder.extract_element(values, ir.IntType(32)(0))

    return numba.float32(row, numba.uint64), build


@intrinsic
def having(typing_context: Any, masks: Any, row: Any, lane: Any) -> Any:
    """Of one row of an array with a 16-bit mask for each ray, returns the rays whose masks have this lane."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        kind = ir.VectorType(ir.IntType(BRANCHES), LANES)
        bit = _spread(builder, builder.trunc(builder.shl(_MASK(1), args[2]), kind.element), LANES)
        chosen = builder.and_(_load(context, builder, signature, args, kind), bit)
        return _as_mask(builder, builder.icmp_unsigned("==", chosen, bit))

    return numba.uint64(masks, numba.int64, numba.uint64), build


@intrinsic
def first_lane(typing_context: Any, mask: Any) -> Any:
    """The mask must not be empty."""
    return numba.uint64(numba.uint64), lambda _, builder, __, args: builder.cttz(args[0], cgutils.true_bit)


@inlined
def without_first(mask: Mask) -> Mask:
    return mask & (mask - FIRST)
