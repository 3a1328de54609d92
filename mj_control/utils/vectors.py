"""Arithmetic that serves one simulation and a batch alike.

A vector is the last axis of an array; a batch puts one more axis in front. Sums run in a fixed order, with no BLAS, so
that a row of a batch has the very bits of the single simulation.
"""

import functools
import operator

from mj_control.utils import arrays
from mj_control.utils.arrays import Array, Scalar, components, floats, stack
from mj_control.utils.arrays import join as join
from mj_control.utils.arrays import norm as norm
from mj_control.utils.arrays import squared_norm as squared_norm


def component(vector: Array, index: int) -> Scalar:
    """Returns one entry. Unlike `vector[..., index]`, it is a true scalar for one simulation."""
    return vector[index] if vector.ndim == 1 else vector[..., index]


def merge_last_axes(vectors: Array) -> Array:
    """Returns the rows of a matrix end to end."""
    return vectors.ravel() if vectors.ndim == 2 else vectors.reshape(*vectors.shape[:-2], -1)


def total(vector: Array) -> Scalar:
    """Returns the sum of the entries."""
    return functools.reduce(operator.add, components(vector))


def mean(vector: Array) -> Scalar:
    """Returns the mean of the entries."""
    entries = components(vector)
    return functools.reduce(operator.add, entries) / len(entries)


def product(vector: Array) -> Scalar:
    return functools.reduce(operator.mul, components(vector))


def smallest(vector: Array) -> Scalar:
    entries = floats(vector)
    return min(entries) if entries else functools.reduce(arrays.namespace(vector).minimum, components(vector))


def largest(vector: Array) -> Scalar:
    entries = floats(vector)
    return max(entries) if entries else functools.reduce(arrays.namespace(vector).maximum, components(vector))


def largest_magnitude(vector: Array) -> Scalar:
    entries = floats(vector)
    return max(map(abs, entries)) if entries else largest(abs(vector))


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
