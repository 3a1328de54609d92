"""Giving geoms new sizes, with the mass that comes with them."""

import dataclasses
from collections.abc import Callable, Mapping
from typing import Any

import mujoco
import numpy as np

from mj_control import versions
from mj_control.utils import validation
from mj_control.utils.arrays import Array

Compiler = Callable[[mujoco.MjSpec], Any]


@dataclasses.dataclass(frozen=True)
class Inertials:
    """What a model's explicit inertials stand for. By default they are just what the MJCF says, whatever the sizes.

    Attributes:
        include_geoms: Each is its body's geoms at their densities, plus perhaps parts that have no geom.
        scaled_to_total: All were then scaled by one factor to a total mass, which new sizes do not change. This is
            for inertials that are their geoms and nothing else.
        fixed: The bodies whose inertials are just what the MJCF says all the same.
    """

    include_geoms: bool = False
    scaled_to_total: bool = False
    fixed: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if self.scaled_to_total and not self.include_geoms:
            raise ValueError("scaled_to_total is for inertials that come from geoms: pass include_geoms=True as well.")


def resize(
    spec: mujoco.MjSpec,
    sizes: Mapping[str, tuple[float, float, float]],
    inertials: Inertials,
    compile_spec: Compiler = mujoco.MjSpec.compile,
) -> None:
    """Edits `spec` so that the named geoms compile to these rows of `geom_size`, each about its present centre."""
    geoms = [_resizable_geom(spec, name) for name in sizes]
    before = _compile_from_geoms(spec, compile_spec) if inertials.include_geoms and geoms else None
    for geom, size in zip(geoms, sizes.values(), strict=True):
        _replace_fromto(geom)
        geom.size = size
    if before is not None:
        after = _compile_from_geoms(spec, compile_spec)
        _follow_geoms(spec, inertials, compile_spec(spec), before, after)


def _resizable_geom(spec: mujoco.MjSpec, name: str) -> Any:
    geom = spec.geom(name)
    if geom is None:
        raise ValueError(validation.unknown("geom", name, [geom.name for geom in spec.geoms if geom.name]))
    if geom.meshname or geom.hfieldname:
        raise ValueError(f"The size of {name!r} comes from its mesh or height field. Scale that in the MJCF instead.")
    return geom


def _replace_fromto(geom: Any) -> None:
    """Places a geom by its centre and axis. Ends would dictate its length, and make a box or an ellipsoid square."""
    start, end = geom.fromto.reshape(2, 3).copy()
    if not np.isnan(start[0]):
        geom.pos = (start + end) / 2
        geom.alt.type, geom.alt.zaxis = mujoco.mjtOrientation.mjORIENTATION_ZAXIS, start - end
        geom.fromto[0] = np.nan


def _compile_from_geoms(spec: mujoco.MjSpec, compile_spec: Compiler) -> Any:
    """Returns the model as it would be if geoms overrode explicit inertials."""
    copy = spec.copy()
    copy.compiler.inertiafromgeom = mujoco.mjtInertiaFromGeom.mjINERTIAFROMGEOM_TRUE
    return compile_spec(copy)


def _follow_geoms(spec: mujoco.MjSpec, inertials: Inertials, stated: Any, before: Any, after: Any) -> None:
    """Adds to the explicit inertials what their geoms have gained from one model to the other.

    `stated` is what `spec` has just been compiled to, which gave its bodies their ids.
    """
    numbered = versions.with_ids(spec, "bodies")
    bodies = {index: body for index, body in numbered if body.explicitinertial and body.name not in inertials.fixed}
    ids = list(bodies)
    old, gained = _moments(stated, ids), _moments(after, ids) - _moments(before, ids)
    if not gained.any():
        return
    if inertials.scaled_to_total:
        total = stated.body_mass[ids].sum()
        new = old + gained * total / before.body_mass[ids].sum()
        new *= total / new[:, 3, 3].sum()
    else:
        new = old + gained
    for body, old_moments, new_moments in zip(bodies.values(), old, new, strict=True):
        if (new_moments != old_moments).any():
            _set_inertial(body, new_moments)


def _moments(model: Any, ids: list[int]) -> Array:
    """Returns, for each body, the sum over its mass of p pᵀ, where p is (x, y, z, 1) in its frame.

    Unlike centres and principal axes, these matrices add.
    """
    moments = np.empty((len(ids), 4, 4))
    for row, body in enumerate(map(model.body, ids)):
        pose, rotation = np.eye(4), np.empty(9)
        mujoco.mju_quat2Mat(rotation, body.iquat)
        pose[:3, :3], pose[:3, 3] = rotation.reshape(3, 3), body.ipos
        moments[row] = pose * np.append(body.inertia.sum() / 2 - body.inertia, body.mass) @ pose.T
    return moments


def _set_inertial(body: Any, moments: Array) -> None:
    mass = moments[3, 3]
    centre = moments[:3, 3] / mass
    spreads, axes = np.linalg.eigh(moments[:3, :3] - mass * np.outer(centre, centre))
    axes[:, 2] = np.cross(axes[:, 0], axes[:, 1])  # a rotation, never a reflection
    body.mass, body.ipos, body.inertia = mass, centre, spreads.sum() - spreads
    mujoco.mju_mat2Quat(body.iquat, axes.ravel())
    body.ialt.type, body.fullinertia[0] = mujoco.mjtOrientation.mjORIENTATION_QUAT, np.nan  # the other ways to say it
