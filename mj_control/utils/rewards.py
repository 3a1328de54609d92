"""Shaping functions, from which the rewards are built."""

import functools
import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from mj_control.utils import spelling
from mj_control.utils.vectors import Array, Scalar, squared_norm

_DEFAULT_VALUE_AT_MARGIN = 0.1


class _Sigmoid(NamedTuple):
    """A curve that falls from 1 at distance 0."""

    curve: Callable[[Any], Any]
    inverse: Callable[[float], float]  # the distance at which the curve has a given value
    reaches_zero: bool = False  # at distance 1, and stays there


def _bell(distance: Any) -> Any:
    # Both are C's pow. With exp, a float and an array would differ in the last bit.
    squared = distance * distance
    return 0.5**squared if isinstance(squared, float) else np.float_power(0.5, squared)


_SIGMOIDS = {
    "gaussian": _Sigmoid(_bell, lambda v: np.sqrt(-np.log2(v))),
    "hyperbolic": _Sigmoid(lambda d: 1 / np.cosh(d), lambda v: np.arccosh(1 / v)),
    "long_tail": _Sigmoid(lambda d: 1 / (d * d + 1), lambda v: np.sqrt(1 / v - 1)),
    "reciprocal": _Sigmoid(lambda d: 1 / (abs(d) + 1), lambda v: 1 / v - 1),
    "cosine": _Sigmoid(lambda d: (1 + np.cos(np.pi * d)) / 2, lambda v: np.arccos(2 * v - 1) / np.pi, True),
    "linear": _Sigmoid(lambda d: 1 - d, lambda v: 1 - v, True),
    "quadratic": _Sigmoid(lambda d: 1 - d * d, lambda v: np.sqrt(1 - v), True),
    "tanh_squared": _Sigmoid(lambda d: 1 - np.square(np.tanh(d)), lambda v: np.arctanh(np.sqrt(1 - v))),
}
_NUMBER = (float, int)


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
        isinstance(x, _NUMBER)
        and isinstance(lower, _NUMBER)
        and isinstance(upper, _NUMBER)
        and isinstance(margin, _NUMBER)
        and lower <= upper
        and margin >= 0
    ):
        return _array_tolerance(x, lower, upper, margin, sigmoid, value_at_margin)

    # The same arithmetic on plain numbers, ten times faster.
    x = float(x)
    if margin == 0:
        return 1.0 if lower <= x <= upper else 0.0
    shape, scale = _scaled_sigmoid(sigmoid, float(value_at_margin))
    if lower <= x <= upper:
        return 1.0
    distance = (lower - x if x < lower else x - upper) / margin * scale
    return 0.0 if shape.reaches_zero and not distance < 1 else float(shape.curve(distance))


def effort(control: Array) -> Scalar:
    """Returns a factor that falls from 1 for idle actuators to 0.8 with all of them at full strength."""
    if control.ndim > 1:
        strain = squared_norm(np.minimum(abs(control), 1.0))
    else:
        strain = 0.0
        for u in control.tolist():
            strain += u * u if -1 < u < 1 else 1.0
    return 1 - strain / (5 * control.shape[-1])


def _array_tolerance(x: Any, lower: Any, upper: Any, margin: Any, sigmoid: str, value_at_margin: float) -> Scalar:
    if isinstance(x, list | tuple):
        raise TypeError(f"x must be a number or an array, not a {type(x).__name__}: pass numpy.asarray(x).")
    if _anywhere(lower > upper):
        raise ValueError(f"The lower bound must not exceed the upper one, but bounds is ({lower}, {upper}).")
    if _anywhere(margin < 0):
        raise ValueError(f"The margin must not be negative, but it is {margin}.")

    if not _anywhere(margin == 0):
        shape, scale = _scaled_sigmoid(sigmoid, float(value_at_margin))
        distance = _distance_outside(x, lower, upper) / margin * scale
        value = shape.curve(np.fmin(distance, 1.0) if shape.reaches_zero else distance)
    elif not isinstance(margin, np.ndarray):
        value = np.asarray((lower <= x) & (x <= upper), float)
    else:
        sharp = margin == 0
        smooth_value = _array_tolerance(x, lower, upper, np.where(sharp, 1.0, margin), sigmoid, value_at_margin)
        value = np.where(sharp, (lower <= x) & (x <= upper), smooth_value)
    if isinstance(value, np.ndarray) and value.ndim:
        return value
    return np.asarray(value) if isinstance(x, np.ndarray) else float(value)


def _distance_outside(x: Any, lower: Any, upper: Any) -> Any:
    if isinstance(upper, _NUMBER):  # the two usual cases take half the operations
        if upper == math.inf and not _anywhere(lower == -math.inf):
            return np.maximum(lower - x, 0.0)
        if isinstance(lower, _NUMBER) and lower == upper:
            return abs(x - upper)
    return np.maximum(np.fmax(lower - x, x - upper), 0.0)


def _anywhere(condition: Any) -> bool:
    return bool(np.count_nonzero(condition) if isinstance(condition, np.ndarray) else condition)


def _sigmoids(x: Any, value_at_1: float, sigmoid: str) -> Any:
    """Returns the named curve at `x`, stretched to have `value_at_1` at 1."""
    shape, scale = _scaled_sigmoid(sigmoid, float(value_at_1))
    distance = x * scale
    return shape.curve(np.where(abs(distance) < 1, distance, 1.0) if shape.reaches_zero else distance)


@functools.lru_cache(maxsize=256)
def _scaled_sigmoid(name: str, value_at_1: float) -> tuple[_Sigmoid, float]:
    if name not in _SIGMOIDS:
        raise ValueError(spelling.unknown("sigmoid", name, _SIGMOIDS))
    shape = _SIGMOIDS[name]
    if not (0 < value_at_1 < 1 or (value_at_1 == 0 and shape.reaches_zero)):
        lowest = "at least" if shape.reaches_zero else "above"
        raise ValueError(f"value_at_margin must be {lowest} 0 and below 1 for {name!r}, but it is {value_at_1}.")
    return shape, float(shape.inverse(value_at_1))
