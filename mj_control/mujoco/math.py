"""Quaternions, as (w, x, y, z), under dm_control's names."""

from collections.abc import Callable

import mujoco
import numpy as np
import numpy.typing as npt

from mj_control.utils.arrays import Array


def mj_quatprod(q: npt.ArrayLike, r: npt.ArrayLike) -> Array:
    """Returns the product: the rotation `r`, then `q`."""
    return _result(4, mujoco.mju_mulQuat, q, r)


def mj_quatneg(q: npt.ArrayLike) -> Array:
    """Returns the conjugate, which is the opposite rotation."""
    return _result(4, mujoco.mju_negQuat, q)


def mj_quatdiff(source: npt.ArrayLike, target: npt.ArrayLike) -> Array:
    """Returns the rotation that takes `source` to `target`, in the frame of `source`."""
    return mj_quatprod(mj_quatneg(source), target)


def mj_quat2vel(q: npt.ArrayLike, dt: float) -> Array:
    """Returns the angular velocity that makes the rotation `q` in `dt` seconds."""
    return _result(3, mujoco.mju_quat2Vel, q, dt)


def euler2quat(ax: float, ay: float, az: float) -> Array:
    """Returns the rotation by these degrees about the fixed axes x, y and z, in that order."""
    return _result(4, mujoco.mju_euler2Quat, np.radians([ax, ay, az]), "XYZ")


def _result(size: int, function: Callable[..., None], *arguments: object) -> Array:
    result = np.empty(size)
    function(result, *arguments)
    return result
