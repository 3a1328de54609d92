"""How the releases of MuJoCo differ, from 3.3 on, and refusing a feature whose package is too old.

No other module asks which version is installed. What is done here for an older release leaves the newer ones alone, and
`make versions` tries both.
"""

import contextlib
import ctypes
import functools
import importlib
import importlib.metadata
import re
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from types import ModuleType
from typing import Any

import mujoco
import numpy as np
from absl import logging


class TooOldError(ImportError):
    """A feature needs a newer package than the one that is installed."""


def release(version: str) -> tuple[int, ...]:
    """Returns (3, 11) for "3.11.0"."""
    return tuple(map(int, re.findall(r"\d+", version)[:2]))


def shortfall(package: str, least: str) -> str | None:
    """Returns how to end the sentence "This needs ...", or None if the package is new enough."""
    installed = importlib.metadata.version(package)
    if release(installed) >= release(least):
        return None
    return f"{package} {least} or later, and this is {installed}: pip install '{package}>={least}'"


def require(package: str, least: str, feature: str) -> None:
    if needed := shortfall(package, least):
        raise TooOldError(f"{feature} needs {needed}")


def require_vector_interface() -> None:
    require("gymnasium", "1.1", "A Gymnasium vector environment")


MUJOCO = release(mujoco.__version__)


def is_too_new_for(dm_controls_least: str) -> bool:
    """A dm_control reads the fields of the MuJoCo that it names as its least. That for 3.2.7 fits 3.3 too."""
    return release("3.3" if dm_controls_least == "3.2.7" else dm_controls_least) < MUJOCO


# Simulating.

batch: Any = importlib.import_module("mujoco.batch") if MUJOCO >= (3, 17) else None
WHY_NO_BATCH = None if batch else f"`mujoco.batch` came with MuJoCo 3.17, and this is {mujoco.__version__}."

_BRINGS_CLOCK = mujoco.__version__ not in ("3.3.0", "3.3.1")
SLEEP = int(getattr(mujoco.mjtEnableBit, "mjENBL_SLEEP", 0))
MODEL_FLAGS = tuple(
    name for name in ("flg_gravcomp", "flg_surfacevel", "flg_adhesion") if hasattr(mujoco.MjModel, name)
)


def run_starts(model: Any, field: str) -> Any:
    """Returns a field such as "jnt_qposadr". In older releases, each actuator has one control and one output."""
    if field in ("actuator_ctrladr", "actuator_outadr") and not hasattr(model, field):
        return np.arange(model.nu)
    return getattr(model, field)


def has_armature_beyond_joints(model: Any) -> bool:
    return any(np.any(getattr(model, name, 0)) for name in ("tendon_armature", "actuator_armature"))


def inertia_diagonal(model: Any, data: Any) -> Any:
    return data.M[model.M_rowadr + model.M_rownnz - 1] if hasattr(model, "M_rowadr") else data.qM[model.dof_Madr]


def start_clock(wanted: bool) -> None:
    """Gives the profiler a clock, or takes it away, where the bindings bring none of their own."""
    if not _BRINGS_CLOCK and mujoco.get_mjcb_time() in (None, time.perf_counter):
        mujoco.set_mjcb_time(time.perf_counter if wanted else None)


def copy_data(destination: Any, model: Any, source: Any) -> None:
    if MUJOCO >= (3, 5):
        mujoco.mj_copyData(destination, model, source)
    else:  # the C library has it, but not the bindings
        _c_library().mj_copyData(*(ctypes.c_void_p(each._address) for each in (destination, model, source)))  # noqa: SLF001


@functools.cache
def _c_library() -> ctypes.CDLL:
    folder = Path(mujoco.__file__).parent
    return ctypes.CDLL(str(next(path for name in ("libmujoco*", "mujoco.dll") for path in folder.glob(name))))


def leave_no_log_file() -> None:
    """MuJoCo would write its warnings into the user's folder. Where the user has said where they go, that stays."""
    if not hasattr(mujoco, "MjLogConfig"):
        if mujoco.get_mju_user_warning() is None:
            mujoco.set_mju_user_warning(logging.warning)
    elif (log := mujoco.MjLogConfig.get()).logfile == "MUJOCO_LOG.TXT":
        log.logto_file = False
        log.set()


# Compiling. `files` are those that the MJCF names, by name.

# What the compiler made of the cheetah's torso until 3.14, by what cheetah.xml spells out. The last bits differ.
_EARLIER_INERTIALS = {
    b"0.5224255520795328": b"0.5224255520795326",
    b"0.47652024357250217": b"0.4765202435725023",
    b"0.8971176881117432 0.8856970303068807": b"0.8971176881117434 0.885697030306881",
    b"0.017919345336242946": b"0.017919345336242953",
}


def with_own_inertials(mjcf: bytes) -> bytes:
    for later, earlier in _EARLIER_INERTIALS.items() if MUJOCO < (3, 14) else ():
        mjcf = mjcf.replace(later, earlier)
    return mjcf


def model_from(text: str | None, path: str | None, files: dict[str, bytes]) -> Any:
    given = {"vfs": _virtual(files)} if hasattr(mujoco, "MjVfs") else {"assets": _by_base_name(files)}
    if text is None:
        return mujoco.MjModel.from_xml_path(path, **given)
    return mujoco.MjModel.from_xml_string(text, **given)


def spec_from(text: str | None, path: str | None, files: dict[str, bytes]) -> Any:
    if hasattr(mujoco, "MjVfs"):
        given = {"vfs": _virtual(files)}
    else:
        given = {"include": _by_base_name(files), "assets": _by_base_name(files)}
    return mujoco.MjSpec.from_file(path, **given) if text is None else mujoco.MjSpec.from_string(text, **given)


def compile_spec(spec: Any, files: dict[str, bytes]) -> Any:
    if hasattr(mujoco, "MjVfs"):
        return spec.compile(vfs=_virtual(files))
    model = spec.compile()
    for skin in spec.skins:  # now read, and a second compilation would refuse to read it again
        skin.file = ""
    return model


def with_ids(spec: Any, kind: str) -> list[tuple[int, Any]]:
    """Returns the "bodies", "joints" or "actuators" of a spec that has been compiled, each after its id."""
    if hasattr(spec.worldbody, "id"):
        return [(element.id, element) for element in getattr(spec, kind)]
    return list(enumerate(_depth_first(spec.worldbody) if kind == "bodies" else getattr(spec, kind)))


def _depth_first(body: Any) -> list[Any]:
    return [body, *(below for child in body.bodies for below in _depth_first(child))]


def _virtual(files: dict[str, bytes]) -> Any:
    """Unlike a dictionary of assets, MuJoCo's virtual file system takes one name in several folders."""
    system = mujoco.MjVfs()
    for name, contents in files.items():
        system[name] = contents
    return system


def _by_base_name(files: dict[str, bytes]) -> dict[str, bytes]:
    """Leaves out the files that share their name with another, so that MuJoCo reads those from the disk."""
    names = [Path(name).name.lower() for name in files]
    return {name: files[name] for name, base in zip(files, names, strict=True) if names.count(base) == 1}


# Rendering.

PROJECTS_TEXTURES = MUJOCO < (3, 12)  # a 2D texture along z and about the middle, whatever the geom's shape
SPOT, DIRECTIONAL = 0, 1  # as in mjtLightType

# The fields of a scene that the ray caster reads and that some releases lack. `complete_scene` fills them in.
LATER_SCENE_FIELDS: dict[str, dict[str, Any]] = {
    "mjvGeom": {"texid": "i4", "texuniform": "u1", "texrepeat": ("f4", 2), "castshadow": "u1"},
    "mjvLight": {"type": "i4"},
}


def complete_scene(model: Any, own_geoms: Any, own_lights: Any, geoms: Any, lights: Any) -> None:
    """Copies records of this release's own into ones that have the later fields too."""
    for own, complete in ((own_geoms, geoms), (own_lights, lights)):
        complete[list(own.dtype.names)] = own
    if "castshadow" not in own_geoms.dtype.names:
        geoms["castshadow"] = 1
    if "texid" not in own_geoms.dtype.names:
        geoms["texid"] = -1
        which = np.flatnonzero(geoms["matid"] >= 0)
        materials = geoms["matid"][which]
        geoms["texid"][which] = model.mat_texid[materials, mujoco.mjtTextureRole.mjTEXROLE_RGB]
        geoms["texuniform"][which] = model.mat_texuniform[materials]
        geoms["texrepeat"][which] = model.mat_texrepeat[materials]
    if "type" not in own_lights.dtype.names:
        lights["type"] = np.where(own_lights["directional"], DIRECTIONAL, SPOT)


def is_srgb(model: Any, texture: int) -> bool:
    spaces = getattr(model, "tex_colorspace", None)
    return spaces is not None and int(spaces[texture]) == int(mujoco.mjtColorSpace.mjCOLORSPACE_SRGB)


def show_text(viewer: Any, left: str, right: str) -> None:
    """Writes two columns into the corner of a viewer that can show text."""
    if hasattr(viewer, "set_texts"):
        viewer.set_texts((mujoco.mjtFontScale.mjFONTSCALE_150, mujoco.mjtGridPos.mjGRID_TOPLEFT, left, right))


def gl_context_module() -> ModuleType:
    """Returns the module from which `mujoco.Renderer` takes its context."""
    return importlib.import_module("mujoco.rendering.classic.gl_context" if MUJOCO >= (3, 6) else "mujoco.gl_context")


def gl_context_class(platform: str) -> Any:
    """Returns MuJoCo's for a platform such as "egl", with the `as_current` that it has had since 4.0."""
    module = importlib.import_module(f"mujoco.{platform}")
    if hasattr(module.GLContext, "as_current"):
        return module.GLContext

    class GLContext(module.GLContext):  # type: ignore[name-defined]
        @contextlib.contextmanager
        def as_current(self) -> Iterator[None]:
            go_back = _way_back(platform, module)
            self.make_current()
            try:
                yield
            finally:
                go_back()

        def __del__(self, is_finalizing: Callable[[], bool] = sys.is_finalizing) -> None:
            if not is_finalizing():  # by then the driver may be gone
                self.free()

    return GLContext


def _way_back(platform: str, module: Any) -> Callable[[], object]:
    """Returns a function that makes this thread's present context current again, or none if it has none."""
    if platform == "egl":
        egl = module.EGL
        surfaces = map(egl.eglGetCurrentSurface, (egl.EGL_DRAW, egl.EGL_READ))
        display = egl.eglGetCurrentDisplay() or module.EGL_DISPLAY
        return functools.partial(egl.eglMakeCurrent, display, *surfaces, egl.eglGetCurrentContext())
    if platform == "glfw":
        return functools.partial(module.glfw.make_context_current, module.glfw.get_current_context())
    if platform == "osmesa":  # which cannot tell its present buffer. Whoever draws there begins with `make_current`.
        return functools.partial(module.osmesa.OSMesaMakeCurrent, None, None, module.GL.GL_FLOAT, 0, 0)
    return lambda: None
