"""The changes that only MuJoCo's compiler can work out, as patches."""

import functools
from typing import Any, NamedTuple

import mujoco
import numpy as np

from mj_control import versions
from mj_control.mujoco import callbacks
from mj_control.mujoco.edits import resizing
from mj_control.mujoco.edits.patch import Patch
from mj_control.mujoco.edits.resizing import Inertials
from mj_control.mujoco.edits.watcher import ModelWatcher
from mj_control.mujoco.source import Source

Sizes = tuple[tuple[str, tuple[float, float, float]], ...]

# What the compiler reads for a `springdamper`, a `dampratio` or a length range.
_INPUTS = ("body_mass", "body_inertia", "body_ipos", "body_iquat", "dof_armature", "actuator_gear")


class Recompiled(NamedTuple):
    before: Patch  # what the MJCF itself has in the entries that change
    after: Patch


class Traits(NamedTuple):
    has_dependents: bool = (
        False  # whether anything follows from masses, armatures or gears that `mj_setConst` leaves alone
    )
    fixes_mean_inertia: bool = False
    mass_rules: tuple[str, ...] = ()  # the compiler's options that would overrule a body's mass or inertia
    sprung_joints: tuple[str, ...] = ()  # those with a `springdamper`


@functools.lru_cache(maxsize=32)
@callbacks.without_python()
def traits(source: Source | None) -> Traits:
    if source is None:
        return Traits()
    spec = source.spec_without_textures()
    springs = tuple(joint.name for joint in spec.joints if np.any(joint.springdamper))
    rules = tuple(name for name in ("settotalmass", "boundmass", "boundinertia") if getattr(spec.compiler, name) > 0)
    ratios = any(actuator.biasprm[2] > 0 for actuator in spec.actuators)
    fixed = not np.isnan(spec.stat.meaninertia)
    model = source.compile_spec(spec)
    has_dependents = springs or ratios or model.actuator_lengthrange.any() or model.nflex or model.nplugin
    return Traits(bool(has_dependents), fixed, rules, springs)


@functools.lru_cache(maxsize=8)
@callbacks.without_python()
def resized(source: Source, inertials: Inertials, sizes: Sizes) -> Recompiled:
    """Returns all that the compiler does otherwise when geoms have these sizes."""
    before, after = (source.compile_spec(_spec(source, inertials, each)) for each in ((), sizes))
    undo = _undo(before, after, "sizes")
    return Recompiled(undo, undo.present(after))


def dependents(source: Source, inertials: Inertials, sizes: Sizes, model: Any) -> Recompiled:
    """Returns what the compiler would derive otherwise from an MjModel's masses, armatures and gears."""
    return _dependents(source, inertials, sizes, tuple(getattr(model, name).tobytes() for name in _INPUTS))


@functools.lru_cache(maxsize=8)
@callbacks.without_python()
def _dependents(source: Source, inertials: Inertials, sizes: Sizes, inputs: tuple[bytes, ...]) -> Recompiled:
    spec = _spec(source, inertials, sizes)
    before = source.compile_spec(spec)
    mass, inertia, position, orientation, armature, gear = (
        np.frombuffer(values).reshape(getattr(before, name).shape) for name, values in zip(_INPUTS, inputs, strict=True)
    )
    compiler = spec.compiler
    compiler.inertiafromgeom, compiler.settotalmass, compiler.balanceinertia = False, -1, False
    compiler.boundmass = compiler.boundinertia = 0
    for index, body in versions.with_ids(spec, "bodies")[1:]:
        body.explicitinertial, body.fullinertia = True, np.full(6, np.nan)
        body.mass, body.inertia = mass[index], inertia[index]
        body.ipos, body.iquat = position[index], orientation[index]
        body.ialt.type = mujoco.mjtOrientation.mjORIENTATION_QUAT
    for index, joint in versions.with_ids(spec, "joints"):
        joint.armature = armature[before.jnt_dofadr[index]]
    for index, actuator in versions.with_ids(spec, "actuators"):
        actuator.gear = gear[versions.run_starts(before, "actuator_outadr")[index]]
    after = source.compile_spec(spec)
    undo = _undo(before, after, "masses, armatures or gears")
    undo = Patch({name: entries for name, entries in undo.fields.items() if name not in _INPUTS})
    return Recompiled(undo, undo.present(after))


def _spec(source: Source, inertials: Inertials, sizes: Sizes) -> Any:
    spec = source.spec_without_textures()
    if sizes:
        resizing.resize(spec, dict(sizes), inertials, source.compile_spec)
    return spec


def _undo(before: Any, after: Any, what: str) -> Patch:
    old, new = ModelWatcher(before), ModelWatcher(after)
    if old.layout != new.layout:
        raise ValueError(f"These {what} change the structure of the model's inertia. Edit its MJCF instead.")
    return new.undo_since(old.read())
