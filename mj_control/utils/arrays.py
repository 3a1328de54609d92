"""The one place that tells Python floats, NumPy's arrays and other libraries' arrays apart.

One simulation's vectors are NumPy arrays with one axis, and are worked on as Python floats, which at these lengths is
several times faster. A batch's have one more axis in front. A foreign array, such as JAX's, is worked on by the
namespace that it names itself, which must have NumPy's functions. It may be traced, so its values are never looked at,
and having one axis does not make it one simulation's.

The elementwise functions here are NumPy's, for any of the three.
"""

import functools
import math
import operator
from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import numpy.typing as npt
from numpy import ndarray

Array: TypeAlias = npt.NDArray[Any]
Scalar: TypeAlias = Any  # a float for one simulation; an array with a value a row for a batch

NUMBER_TYPES = frozenset({float, int, np.float64})  # `type(x) in` this is several times faster than isinstance


class _Floats(NamedTuple):
    """Stands in for a namespace where all values are numbers, and gives NumPy's bits. Both powers are C's pow."""

    float_power: Any = operator.pow
    cos: Any = np.cos
    cosh: Any = np.cosh
    square: Any = np.square
    tanh: Any = np.tanh


FLOATS = _Floats()

_USUAL_SCALARS = NUMBER_TYPES | {bool, np.bool_}
_USUAL_TYPES = _USUAL_SCALARS | {ndarray}


def namespace(*values: Any) -> Any:
    """Returns the namespace of the first foreign array among these, or NumPy."""
    for value in values:
        if type(value) not in _USUAL_TYPES and hasattr(value, "__array_namespace__"):
            own = value.__array_namespace__()
            if own is not np:
                return own
    return np


def is_one_scalar(value: Any) -> bool:
    """Returns whether this is a single value, on which Python may branch."""
    return type(value) in _USUAL_SCALARS or (not getattr(value, "ndim", 0) and namespace(value) is np)


def floats(vector: Array) -> list[float] | None:
    """Returns the entries of one simulation's vector, or None for a batch's or a foreign one."""
    return vector.tolist() if vector.ndim == 1 and (type(vector) is ndarray or namespace(vector) is np) else None


def anywhere(condition: Any) -> bool:
    """Returns whether a condition is known to hold for some entry. Of a foreign array, nothing is known."""
    if type(condition) in _USUAL_SCALARS:
        return bool(condition)
    if rule_out := getattr(namespace(condition), "rule_out", None):  # compiled hooks can test it at each step
        rule_out(condition)
    return namespace(condition) is np and bool(np.count_nonzero(condition))


def nowhere(condition: Any) -> bool:
    """Returns whether a condition is known to hold for no entry. Of a foreign array, nothing is known."""
    if type(condition) in _USUAL_SCALARS:
        return not condition
    return namespace(condition) is np and not np.count_nonzero(condition)


def like(result: Any, argument: Any) -> Scalar:
    """Returns a function's result, as a float if it is one number and the argument was no array."""
    if getattr(result, "ndim", 0) or namespace(result) is not np:
        return result
    return np.asarray(result) if isinstance(argument, ndarray) else float(result)


def as_numpy(scalar: Scalar) -> Scalar:
    """Returns one number as NumPy's float, which has methods such as `item`, and a batch's array as it is."""
    return np.float64(scalar) if is_one_scalar(scalar) else scalar


def indicator(condition: Any) -> Scalar:
    """Returns 1.0 where a condition holds, and else 0.0."""
    return float(condition) if is_one_scalar(condition) else condition.astype(float)


# Whole vectors. A step calls these often, so each tests for the usual types itself, and saves a call.


def components(vector: Array) -> Any:
    """Returns a vector's entries, as in `x, y, z = components(position)`."""
    if vector.ndim == 1 and (type(vector) is ndarray or namespace(vector) is np):
        return vector.tolist()
    vector = _widened(vector)
    return [vector[..., index] for index in range(vector.shape[-1])]


def stack(*scalars: Scalar) -> Array:
    """Returns the vector of these scalars."""
    for scalar in scalars:
        if type(scalar) not in _USUAL_TYPES and (xp := namespace(scalar)) is not np:
            return xp.stack(xp.broadcast_arrays(*scalars), -1)
    return np.array(scalars).T


def join(*vectors: Array) -> Array:
    """Returns these vectors end to end."""
    for vector in vectors:
        if type(vector) is not ndarray:
            return namespace(*vectors).concatenate(vectors, -1)
    return np.concatenate(vectors, -1)


def squared_norm(vector: Array) -> Scalar:
    if vector.ndim != 1 or (type(vector) is not ndarray and namespace(vector) is not np):
        vector = _widened(vector)
        return functools.reduce(operator.add, components(vector * vector))
    squares = 0.0
    for entry in vector.tolist():
        squares += entry * entry
    return squares


def norm(vector: Array) -> Scalar:
    """Returns the Euclidean length."""
    squares = squared_norm(vector)
    return np.float64(math.sqrt(squares)) if type(squares) is float else sqrt(squares)


def _widened(vector: Array) -> Array:
    """One simulation's entries become Python's floats, so a batch's float32 ones, such as actions, become float64."""
    return vector.astype(float) if type(vector) is ndarray and vector.dtype.char == "f" else vector


# Elementwise functions.


def _unary(name: str) -> Callable[[Any], Any]:
    numpys = getattr(np, name)

    def function(x: Any) -> Any:
        return numpys(x) if type(x) in _USUAL_TYPES else getattr(namespace(x), name)(x)

    function.__name__ = function.__qualname__ = name
    return function


arcsinh = _unary("arcsinh")
asarray = _unary("asarray")
cos = _unary("cos")
exp = _unary("exp")
log1p = _unary("log1p")
sin = _unary("sin")
sqrt = _unary("sqrt")
tanh = _unary("tanh")


def minimum(a: Any, b: Any) -> Any:
    return namespace(a, b).minimum(a, b)


def maximum(a: Any, b: Any) -> Any:
    return namespace(a, b).maximum(a, b)


def where(condition: Any, if_true: Any, if_false: Any) -> Any:
    """Is `numpy.where`, but also for JAX's arrays."""
    return namespace(condition, if_true, if_false).where(condition, if_true, if_false)
