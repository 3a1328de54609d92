"""Arithmetic that serves one simulation and a batch alike.

A vector is the last axis of an array; a batch puts one more axis in front. Sums run in a fixed order, with no BLAS, so
that a row of a batch has the very bits of the single simulation. For one simulation they run on Python floats, which
on vectors this short is several times faster than NumPy.
"""

import functools
import math
import operator
from typing import Any, TypeAlias

import numpy as np
import numpy.typing as npt

Array: TypeAlias = npt.NDArray[Any]
Scalar: TypeAlias = Any  # a float for one simulation; an array with a value a row for a batch


def components(vector: Array) -> Any:
    """Returns a vector's entries, as in `x, y, z = components(position)`."""
    return vector.tolist() if vector.ndim == 1 else [vector[..., index] for index in range(vector.shape[-1])]


def component(vector: Array, index: int) -> Scalar:
    """Returns one entry. Unlike `vector[..., index]`, it is a true scalar for one simulation."""
    return vector[index] if vector.ndim == 1 else vector[..., index]


def stack(*scalars: Scalar) -> Array:
    """Returns the vector of these scalars."""
    return np.array(scalars).T


def join(*vectors: Array) -> Array:
    """Returns these vectors end to end."""
    return np.concatenate(vectors, -1)


def merge_last_axes(vectors: Array) -> Array:
    """Returns the rows of a matrix end to end."""
    return vectors.ravel() if vectors.ndim == 2 else vectors.reshape(*vectors.shape[:-2], -1)


def total(vector: Array) -> Scalar:
    return functools.reduce(operator.add, components(vector))


def mean(vector: Array) -> Scalar:
    return total(vector) / vector.shape[-1]


def product(vector: Array) -> Scalar:
    return functools.reduce(operator.mul, components(vector))


def smallest(vector: Array) -> Scalar:
    return functools.reduce(min if vector.ndim == 1 else np.minimum, components(vector))


def largest(vector: Array) -> Scalar:
    return functools.reduce(max if vector.ndim == 1 else np.maximum, components(vector))


def squared_norm(vector: Array) -> Scalar:
    if vector.ndim > 1:
        return total(vector * vector)
    squares = 0.0
    for entry in vector.tolist():
        squares += entry * entry
    return squares


def norm(vector: Array) -> Scalar:
    """Returns the Euclidean length."""
    squares = squared_norm(vector)
    return np.sqrt(squares) if vector.ndim > 1 else np.float64(math.sqrt(squares))


def cross(a: Array, b: Array) -> Array:
    ax, ay, az = components(a)
    bx, by, bz = components(b)
    return stack(ay * bz - az * by, az * bx - ax * bz, ax * by - ay * bx)


def in_frame(xmat: Array, *world_vectors: Array, origin: Array | None = None) -> Array:
    """Returns vectors, end to end, as seen in the frame `xmat`: a rotation matrix in MuJoCo's nine numbers.

    With an `origin`, they are points, and are measured from there.
    """
    xx, xy, xz, yx, yy, yz, zx, zy, zz = components(xmat)
    x0, y0, z0 = (0.0, 0.0, 0.0) if origin is None else components(origin)
    entries: list[Scalar] = []
    for vector in world_vectors:
        x, y, z = components(vector)
        x, y, z = x - x0, y - y0, z - z0
        entries += x * xx + y * yx + z * zx, x * xy + y * yy + z * zy, x * xz + y * yz + z * zz
    return stack(*entries)
