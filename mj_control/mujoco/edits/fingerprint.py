"""A hash of all that is physical in a model."""

import dataclasses
import functools
import hashlib
from collections.abc import Hashable, Iterator, Mapping
from typing import Any

import mujoco
import numpy as np

from mj_control import versions
from mj_control.mujoco import fields
from mj_control.mujoco.edits.layers import ModelEdits

# What is left out, by how its name begins or ends. A field that MuJoCo adds is therefore covered.
_ONLY_SHOWN = ("tex_", "mat_", "light_", "skin_", "tendon_width", "geom_castshadow", "flex_flatskin")
_ONLY_SHOWN_ENDINGS = ("_rgba", "_matid", "texcoord", "texcoordadr", "texcoordnum")
_SHOWN_GROUPS = ("geom_group", "site_group", "jnt_group", "tendon_group", "flex_group")
_NAMES = ("name", "paths", "hfield_pathadr", "mesh_pathadr")
_PHYSICAL = [
    *(
        name
        for name in fields.MODEL_EXTENTS
        if not name.startswith((*_ONLY_SHOWN, *_SHOWN_GROUPS, *_NAMES)) and not name.endswith(_ONLY_SHOWN_ENDINGS)
    ),
    *(f"opt.{name}" for name in fields.OPTIONS),
    *("stat.meaninertia", *versions.MODEL_FLAGS),
]

_IN_VERSION_1 = """
    qpos0 qpos_spring body_parentid body_pos body_quat body_ipos body_mass body_inertia body_gravcomp
    jnt_type jnt_pos jnt_axis jnt_limited jnt_range jnt_stiffness jnt_margin jnt_solref jnt_solimp
    dof_damping dof_armature dof_frictionloss geom_type geom_size geom_pos geom_quat geom_friction geom_margin geom_gap
    geom_contype geom_conaffinity geom_condim geom_priority geom_solref geom_solimp site_pos site_quat site_size
    hfield_size hfield_data eq_data eq_solref eq_solimp wrap_prm tendon_limited tendon_range tendon_stiffness
    tendon_damping actuator_gear actuator_gainprm actuator_biasprm actuator_dynprm actuator_ctrlrange
    actuator_forcerange sensor_type opt.timestep opt.gravity opt.wind opt.density opt.viscosity opt.impratio
    opt.integrator opt.cone opt.solver opt.iterations opt.tolerance opt.noslip_iterations opt.disableflags
"""


@functools.cache
def is_physical(name: str) -> bool:
    """Returns whether a field of the model, such as "body_mass", can matter to more than its looks."""
    return name in _PHYSICAL


def signature(values: Mapping[str, Any], edits: ModelEdits) -> Hashable:
    """Sums up fields of a model, less what its episodes have written and drawn."""
    undo = edits.undo_changes.over(edits.undo_episodes) if edits.drawn else edits.undo_episodes
    rewound = (undo.onto(name, value) if name in undo.fields else value for name, value in values.items())
    contents = b"".join([np.asarray(each).tobytes() for each in rewound])
    return (
        hashlib.sha1(contents, usedforsecurity=False).digest(),
        edits.changes,
        edits.ranges,
        is_overwritten(values, edits),
    )


def is_overwritten(values: Mapping[str, Any], edits: ModelEdits) -> bool:
    """Returns whether these fields no longer have what episodes have written and drawn."""
    expected = edits.written.over(edits.changed) if edits.drawn else edits.written
    return any(
        np.asarray(values[name]).flat[positions].tobytes() != written.tobytes()
        for name, (positions, written) in expected.fields.items()
        if name in values
    )


def of_model(model: Any, edits: ModelEdits, version: int) -> str:
    """`model` is an MjModel into which no episode has written."""
    digest = hashlib.sha256(repr((mujoco.__version__, tuple(map(dataclasses.astuple, edits.ranges)))).encode())
    if version == 1:
        for name in _IN_VERSION_1.split():
            digest.update(name.encode() + _rounded(fields.read_field(model, name)))
        return digest.hexdigest()
    for name, values in _physical(model, edits):
        array = np.frombuffer(values, np.uint8) if isinstance(values, bytes) else np.asarray(values)
        exact = array.dtype.kind != "f"
        digest.update(f"{name}{array.size}".encode() + (array.astype("<i8").tobytes() if exact else _rounded(array)))
    return digest.hexdigest()


def _physical(model: Any, edits: ModelEdits) -> Iterator[tuple[str, Any]]:
    sensed = {*model.sensor_objtype.tolist(), *model.sensor_reftype.tolist()}
    cameras_are_sensed = int(mujoco.mjtObj.mjOBJ_CAMERA) in sensed
    for name in _PHYSICAL:
        if cameras_are_sensed or not name.startswith("cam_"):
            yield name, fields.read_field(model, name)
    if int(mujoco.mjtSensor.mjSENS_RANGEFINDER) in model.sensor_type.tolist():  # its rays pass what is invisible
        opacities = np.append(model.mat_rgba[:, 3], 0)[model.geom_matid]
        yield "visible", np.where(model.geom_matid < 0, model.geom_rgba[:, 3], opacities) > 0
    # The model does not show that a change keeps a start from setting its own value.
    for name, (positions, _) in sorted(edits.task_values.within(edits.requested).fields.items()):
        yield f"overruled {name}", positions


def _rounded(values: Any) -> bytes:
    """The last bits of what the compiler works out depend on the machine."""
    values = np.asarray(values, float).ravel()
    mantissas, exponents = np.frexp(np.where(abs(values) < 1e-13, 0.0, values).astype(np.float32))
    return bytes(mantissas.astype("<f4").tobytes() + exponents.astype("<i4").tobytes())
