"""What the ray caster cannot draw."""

import itertools

import mujoco

from mj_control.rendering.frame_spec import RENDER_FLAGS, FrameSpec
from mj_control.rendering.raycast import layout
from mj_control.rendering.raycast.caster import SceneArrays

_SOLIDS = {layout.PLANE, layout.TERRAIN, layout.SPHERE, layout.CAPSULE, layout.ELLIPSOID, layout.CYLINDER, layout.BOX}
_SHAPES = _SOLIDS | {layout.MESH, layout.SDF, layout.LINE}
_LIGHTS = {layout.SPOT, layout.DIRECTIONAL}
# Flags that must be as they are by default.
_FIXED_FLAGS = {"wireframe": 0, "additive": 0, "fog": 0, "depth": 0, "segment": 0, "idcolor": 0, "cull_face": 1}
_DRAWN_DECORATIONS = {int(mujoco.mjtObj.mjOBJ_SITE), int(mujoco.mjtObj.mjOBJ_TENDON)}


def obstacle(arrays: SceneArrays, spec: FrameSpec, customised: bool) -> str | None:
    """Names something in a scene that only OpenGL can draw, if there is anything.

    Unless the scene is `customised`, by an MjvOption or by the user's own hand, it has no decorations to look for.
    """
    scene, count = arrays.scene, arrays.scene.ngeom
    if spec.overlays:
        return "text overlays"
    shapes = set(arrays.shapes[:count].tolist())
    if not shapes <= _SHAPES:
        return f"{mujoco.mjtGeom(min(shapes - _SHAPES)).name.removeprefix('mjGEOM_').lower()} geoms"
    mirrors = itertools.compress(arrays.shapes[:count], arrays.reflectances[:count])
    if layout.BOX in shapes and layout.BOX in mirrors:
        return "boxes that reflect"
    if not set(arrays.light_types[: scene.nlight].tolist()) <= _LIGHTS:
        return "point lights and image lights"
    if arrays.lens.tobytes().strip(b"\0"):
        return "orthographic, fisheye and distorting cameras"
    if spec.flags or customised:
        for name, value in _FIXED_FLAGS.items():
            if name in RENDER_FLAGS and bool((spec.flags or {}).get(name, scene.flags[RENDER_FLAGS[name]])) != value:
                return f"with the render flag {name!r} changed"
    if customised:
        geoms = arrays.geoms[:count]
        decorations = geoms[(geoms["category"] == layout.DECORATION) & (geoms["type"] != layout.LINE)]
        if geoms["label"][:, 0].any() or not set(decorations["objtype"].tolist()) <= _DRAWN_DECORATIONS:
            return "decorations, such as joints, contacts, frames and labels"
        if scene.stereo or scene.enabletransform or scene.framewidth:
            return "stereo, transformed or framed scenes"
    return None
