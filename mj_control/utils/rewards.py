"""Shaping functions, from which the rewards are built."""

import functools
import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from mj_control.utils import arrays, validation, vectors
from mj_control.utils.arrays import FLOATS, NUMBER_TYPES, Array, Scalar

_DEFAULT_VALUE_AT_MARGIN = 0.1
_FLOAT64 = np.dtype(np.float64)


class _Sigmoid(NamedTuple):
    """A curve that falls from 1 at distance 0."""

    curve: Callable[[Any, Any], Any]  # takes the distance's namespace, then the distance
    inverse: Callable[[float], float]  # the distance at which the curve has a given value
    reaches_zero: bool = False  # at distance 1, and stays there


_SIGMOIDS = {
    # With exp, a float and an array would differ in the last bit.
    "gaussian": _Sigmoid(lambda xp, d: xp.float_power(0.5, d * d), lambda v: np.sqrt(-np.log2(v))),
    "hyperbolic": _Sigmoid(lambda xp, d: 1 / xp.cosh(d), lambda v: np.arccosh(1 / v)),
    "long_tail": _Sigmoid(lambda xp, d: 1 / (d * d + 1), lambda v: np.sqrt(1 / v - 1)),
    "reciprocal": _Sigmoid(lambda xp, d: 1 / (abs(d) + 1), lambda v: 1 / v - 1),
    "cosine": _Sigmoid(lambda xp, d: (1 + xp.cos(np.pi * d)) / 2, lambda v: np.arccos(2 * v - 1) / np.pi, True),
    "linear": _Sigmoid(lambda xp, d: 1 - d, lambda v: 1 - v, True),
    "quadratic": _Sigmoid(lambda xp, d: 1 - d * d, lambda v: np.sqrt(1 - v), True),
    "tanh_squared": _Sigmoid(lambda xp, d: 1 - xp.square(xp.tanh(d)), lambda v: np.arctanh(np.sqrt(1 - v))),
}

_KEEP_DTYPE = ("linear", "reciprocal")  # in dm_control, the others multiply by a NumPy float64


def tolerance(
    x: Scalar,
    bounds: tuple[Scalar, Scalar] = (0.0, 0.0),
    margin: Scalar = 0.0,
    sigmoid: str = "gaussian",
    value_at_margin: float = _DEFAULT_VALUE_AT_MARGIN,
) -> Scalar:
    """Returns 1 where `x` is within `bounds`, and less the further it is outside them.

    Args:
        x: A number, which gives a float, or an array, which gives an array.
        bounds: Lower and upper bound, both inclusive. Like `margin`, each may be an array that broadcasts with `x`.
        margin: The distance outside the bounds at which the result is `value_at_margin`. With 0, it drops to 0 at once.
        sigmoid: How the result falls: gaussian, hyperbolic, long_tail, reciprocal, cosine, linear, quadratic or
            tanh_squared.
        value_at_margin: Between 0 and 1. Only cosine, linear and quadratic can reach 0.
    """
    lower, upper = bounds
    if not (
        type(x) in NUMBER_TYPES
        and type(lower) in NUMBER_TYPES
        and type(upper) in NUMBER_TYPES
        and type(margin) in NUMBER_TYPES
        and lower <= upper
        and margin >= 0
    ):
        return _array_tolerance(x, lower, upper, margin, sigmoid, value_at_margin)

    # The same arithmetic on plain numbers, ten times faster.
    x = float(x)
    if margin == 0:
        return 1.0 if lower <= x <= upper else 0.0
    distance = 0.0 if lower <= x <= upper else (lower - x if x < lower else x - upper) / margin
    value = _sigmoids(distance, value_at_margin, sigmoid)
    return 1.0 if distance == 0 else float(value)


def effort(control: Array) -> Scalar:
    """Returns a factor that falls from 1 for idle actuators to 0.8 with all of them at full strength."""
    idle = tolerance(control, margin=1, sigmoid="quadratic", value_at_margin=0)
    return arrays.as_numpy((4 + vectors.mean(idle)) / 5)


def _array_tolerance(x: Any, lower: Any, upper: Any, margin: Any, sigmoid: str, value_at_margin: float) -> Scalar:
    if isinstance(x, list | tuple):
        raise TypeError(f"x must be a number or an array, not a {type(x).__name__}: pass numpy.asarray(x).")
    if arrays.anywhere(lower > upper):
        raise ValueError(f"The lower bound must not exceed the upper one, but bounds is ({lower}, {upper}).")
    if arrays.anywhere(margin < 0):
        raise ValueError(f"The margin must not be negative, but it is {margin}.")

    xp, sharp = arrays.namespace(x, lower, upper, margin), margin == 0
    smooth_everywhere = arrays.nowhere(sharp)
    if not smooth_everywhere and arrays.is_one_scalar(margin):
        return arrays.like(xp.asarray((lower <= x) & (x <= upper), float), x)

    divisor = margin if smooth_everywhere else xp.where(sharp, 1.0, margin)
    distance = _distance_outside(xp, x, lower, upper) / divisor
    value = xp.where(distance == 0, 1.0, _sigmoids(distance, value_at_margin, sigmoid))
    if xp is np and getattr(distance, "dtype", None) is not _FLOAT64 and sigmoid not in _KEEP_DTYPE:
        value = np.asarray(value, np.result_type(distance, np.float64(1)))  # by this NumPy's own rule
    return arrays.like(value if smooth_everywhere else xp.where(sharp, (lower <= x) & (x <= upper), value), x)


def _distance_outside(xp: Any, x: Any, lower: Any, upper: Any) -> Any:
    if type(upper) in NUMBER_TYPES:  # the two usual cases take half the operations
        if upper == math.inf and arrays.nowhere(lower == -math.inf):
            return xp.maximum(lower - x, 0.0)
        if type(lower) in NUMBER_TYPES and lower == upper:
            return abs(x - upper)
    return xp.maximum(xp.fmax(lower - x, x - upper), 0.0)


def _sigmoids(x: Any, value_at_1: float, sigmoid: str) -> Any:
    """Returns the named curve at `x`, stretched to have `value_at_1` at 1."""
    shape, scale = _scaled_sigmoid(sigmoid, float(value_at_1))
    distance = x * scale
    if type(distance) in NUMBER_TYPES:
        return 0.0 if shape.reaches_zero and not abs(distance) < 1 else shape.curve(FLOATS, distance)
    xp = arrays.namespace(distance)
    return shape.curve(xp, xp.where(abs(distance) < 1, distance, 1.0) if shape.reaches_zero else distance)


@functools.lru_cache(maxsize=256)
def _scaled_sigmoid(name: str, value_at_1: float) -> tuple[_Sigmoid, float]:
    if name not in _SIGMOIDS:
        raise ValueError(validation.unknown("sigmoid", name, _SIGMOIDS))
    shape = _SIGMOIDS[name]
    if not (0 < value_at_1 < 1 or (value_at_1 == 0 and shape.reaches_zero)):
        lowest = "at least" if shape.reaches_zero else "above"
        raise ValueError(f"value_at_margin must be {lowest} 0 and below 1 for {name!r}, but it is {value_at_1}.")
    return shape, float(shape.inverse(value_at_1))
