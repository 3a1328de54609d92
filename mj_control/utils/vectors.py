"""Arithmetic that serves one simulation and a batch alike.

A vector is the last axis of an array; a batch puts one more axis in front. Sums run in a fixed order, with no BLAS, so
that a row of a batch has the very bits of the single simulation. For one simulation they run on Python floats, which
on vectors this short is several times faster than NumPy.
"""

import functools
import operator
from typing import Any, TypeAlias

import numpy as np
import numpy.typing as npt

Array: TypeAlias = npt.NDArray[Any]
Scalar: TypeAlias = Any  # a float for one simulation; an array with a value a row for a batch


def components(vector: Array) -> Any:
    """Returns a vector's entries, as in `x, y, z = components(position)`."""
    if vector.ndim == 1:
        return vector.tolist()
    return vector.T if vector.ndim == 2 else np.moveaxis(vector, -1, 0)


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
    return vectors.reshape((*vectors.shape[:-2], -1))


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
    squares = 0.0
    for entry in components(vector):
        squares += entry * entry
    return squares


def norm(vector: Array) -> Scalar:
    """Returns the Euclidean length."""
    return np.sqrt(squared_norm(vector))


def cross(a: Array, b: Array) -> Array:
    ax, ay, az = components(a)
    bx, by, bz = components(b)
    return stack(ay * bz - az * by, az * bx - ax * bz, ax * by - ay * bx)


def in_frame(xmat: Array, vector: Array) -> Array:
    """Returns a world vector as seen in the frame `xmat`, a rotation matrix in MuJoCo's nine numbers."""
    xx, xy, xz, yx, yy, yz, zx, zy, zz = components(xmat)
    x, y, z = components(vector)
    return stack(x * xx + y * yx + z * zx, x * xy + y * yy + z * zy, x * xz + y * yz + z * zz)
