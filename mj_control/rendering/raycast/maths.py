"""Compiling, and arithmetic that stays in float32. A bare literal would widen a whole loop to float64."""

from collections.abc import Callable
from typing import Any, TypeAlias, TypeVar

import numba
import numpy as np
from llvmlite import binding, ir
from numba.extending import intrinsic

from mj_control.rendering.raycast.layout import WORK

Real: TypeAlias = Any
Vector: TypeAlias = Any  # three of them
Record: TypeAlias = Any  # one of those in `layout`, or an array of them
_F = TypeVar("_F", bound=Callable[..., Any])

real: Any = np.float32
integer: Any = np.int32
ZERO, HALF, ONE, TWO = real(0), real(0.5), real(1), real(2)
TINY, HUGE = real(1e-20), real(1e30)
MISS = HUGE
_ROOT_HALF_BITS = 0x3F3504F3

# No fastmath, so that every CPU gives the same bytes. No allocation either, so no reference counting.
OPTIONS: dict[str, Any] = {"error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}

# A loop that numba has unrolled in part vectorises badly afterwards, or not at all.
binding.set_option("", "-unroll-allow-partial=false")
binding.set_option("", "-unroll-runtime=false")


def stage(function: _F) -> _F:
    """Compiles a function that only compiled code calls."""
    return numba.njit(no_cpython_wrapper=True, **OPTIONS)(function)


def separately_compiled(function: Callable[[Record, int], None]) -> Any:
    """Returns what calls a stage of (work, integer) that the linker supplies, so that several processes can compile."""
    signature = numba.void(numba.from_dtype(WORK), numba.int64)
    return numba.types.ExternalFunction(f"mj_control_{function.__name__}", signature)


def inlined(function: _F) -> _F:
    """Likewise, for one that is called within a loop that must vectorise."""
    return numba.njit(no_cpython_wrapper=True, forceinline=True, **OPTIONS)(function)


@intrinsic
def _bits(typing_context: Any, value: Any) -> Any:
    return numba.int32(numba.float32), lambda _, builder, __, args: builder.bitcast(args[0], ir.IntType(32))


@intrinsic
def _from_bits(typing_context: Any, bits: Any) -> Any:
    return numba.float32(numba.int32), lambda _, builder, __, args: builder.bitcast(args[0], ir.FloatType())


@inlined
def lesser(a: Real, b: Real) -> Real:
    """Gives `b` if `a` is NaN, as `greater` does."""
    return a if a < b else b


@inlined
def greater(a: Real, b: Real) -> Real:
    return a if a > b else b


@inlined
def unmasked(value: Real) -> Real:
    """For a choice between a new value and the one that it is stored over.

    LLVM would store only the lanes that change, which is very slow on many of AMD's processors.
    """
    return value + ZERO


@inlined
def clamp(value: Real, low: Real, high: Real) -> Real:
    return lesser(greater(value, low), high)


@inlined
def power(base: Real, exponent: Real) -> Real:
    """For a base from 0 to 1, and good to a level of colour. The library's would not vectorise."""
    # The logarithm is the float's exponent plus a short series in the rest, which is brought near 1 for that.
    whole = integer(_bits(base) - _ROOT_HALF_BITS) >> 23
    rest = _from_bits(integer(_bits(base) - (whole << 23))) - ONE
    logarithm = real(integer(whole)) + rest * (real(1.4427) + rest * (real(-0.7517) + rest * real(0.4600)))
    # And the other way round. Stopping at a millionth keeps clear of subnormal numbers, which are very slow.
    logarithm = greater(logarithm * exponent, real(-20))
    whole_part = np.floor(logarithm)
    rest = logarithm - whole_part
    return _from_bits(integer(_bits(ONE + rest * (real(0.6602) + rest * real(0.3398))) + (integer(whole_part) << 23)))


@inlined
def inverse_root(value: Real) -> Real:
    """To six digits, by two of Newton's steps from a guess. That is quicker than a root and a division."""
    guess, half = _from_bits(integer(0x5F375A86 - (_bits(value) >> 1))), HALF * value
    guess *= real(1.5) - half * guess * guess
    return guess * (real(1.5) - half * guess * guess)


@inlined
def rough_log2(value: Real) -> Real:
    return real(_bits(value)) * real(2.0**-23) - real(127)


@inlined
def vector(array: Record) -> Vector:
    return array[0], array[1], array[2]


@inlined
def assign(array: Record, value: Vector) -> None:
    array[0], array[1], array[2] = value


@inlined
def get(rows: Record, lane: int) -> Vector:
    return rows[0, lane], rows[1, lane], rows[2, lane]


@inlined
def put(rows: Record, lane: int, value: Vector) -> None:
    rows[0, lane], rows[1, lane], rows[2, lane] = value


@inlined
def dot(a: Vector, b: Vector) -> Real:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@inlined
def cross(a: Vector, b: Vector) -> Vector:
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]


@inlined
def minus(a: Vector, b: Vector) -> Vector:
    return a[0] - b[0], a[1] - b[1], a[2] - b[2]


@inlined
def times(a: Vector, b: Vector) -> Vector:
    return a[0] * b[0], a[1] * b[1], a[2] * b[2]


@inlined
def scaled(a: Vector, factor: Real) -> Vector:
    return a[0] * factor, a[1] * factor, a[2] * factor


@inlined
def along(start: Vector, step: Vector, amount: Real) -> Vector:
    return start[0] + step[0] * amount, start[1] + step[1] * amount, start[2] + step[2] * amount


@inlined
def unit(a: Vector) -> Vector:
    return scaled(a, inverse_root(dot(a, a) + TINY))


@inlined
def axes_of(item: Record) -> tuple[Vector, Vector, Vector]:
    a = item.axes
    return (a[0, 0], a[0, 1], a[0, 2]), (a[1, 0], a[1, 1], a[1, 2]), (a[2, 0], a[2, 1], a[2, 2])


@inlined
def to_local(axes: tuple[Vector, Vector, Vector], world: Vector) -> Vector:
    return dot(axes[0], world), dot(axes[1], world), dot(axes[2], world)


@inlined
def to_world(axes: tuple[Vector, Vector, Vector], local: Vector) -> Vector:
    return along(along(scaled(axes[0], local[0]), axes[1], local[1]), axes[2], local[2])
