"""Finding an OpenGL platform that works on this machine."""

import importlib
import os
import sys
import warnings
from typing import Any

from mj_control.rendering.shot import RenderError
from mj_control.utils import spelling

_PLATFORMS = {"linux": ("egl", "osmesa", "glfw"), "darwin": ("cgl", "glfw")}.get(sys.platform, ("glfw",))
# The other values that MuJoCo accepts in MUJOCO_GL.
_ANY = ("", "enable", "enabled", "on", "true", "1")
_NONE = ("disable", "disabled", "off", "false", "0")
_ALIASES = {"glx": "glfw", "wgl": "glfw"}

_found: str | None = None  # a process keeps its platform: MuJoCo looks up the GL functions once


def open_context(max_width: int, max_height: int) -> Any:
    """Returns a new GLContext on the platform that MUJOCO_GL names, or else on the first one that works."""
    global _found
    failures = []
    for platform in (_found,) if _found else _candidates():
        try:
            context = _open(platform, max_width, max_height)
        except Exception as error:  # a missing library or driver shows as almost any type
            failures.append(f"  {platform}: {type(error).__name__}: {' '.join(str(error).split())[:200]}")
        else:
            _found = platform
            return context
    chosen = os.environ.get("MUJOCO_GL")
    raise RenderError(
        "OpenGL is not available. On Debian or Ubuntu, install it with "
        "`apt install libegl1 libegl-mesa0 libgl1-mesa-dri`, or `apt install libosmesa6`."
        + (f" MUJOCO_GL is {chosen!r}: unset it to try every platform." if chosen else "")
        + " Tried:\n"
        + "\n".join(failures)
    )


def _candidates() -> tuple[str, ...]:
    chosen = os.environ.get("MUJOCO_GL", "").strip().lower()
    chosen = _ALIASES.get(chosen, chosen)
    if chosen in _ANY:
        return _PLATFORMS
    if chosen in _NONE:
        raise RenderError(f"OpenGL is switched off by MUJOCO_GL={chosen}. Unset the variable to use it.")
    if chosen not in _PLATFORMS:
        raise RenderError(spelling.unknown("platform in MUJOCO_GL:", chosen, _PLATFORMS))
    return (chosen,)


def _open(platform: str, max_width: int, max_height: int) -> Any:
    modules, variable = set(sys.modules), os.environ.get("PYOPENGL_PLATFORM")
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("error", module="glfw")  # it reports failure by a warning, and carries on
            context = importlib.import_module(f"mujoco.{platform}").GLContext(max_width, max_height)
            with context.as_current():
                return context
    except Exception:
        # PyOpenGL binds to one platform on import. Forget this attempt, so that the next can bind to another.
        for name in set(sys.modules) - modules:
            if name.startswith(("OpenGL", f"mujoco.{platform}")):
                del sys.modules[name]
        if variable is None:
            os.environ.pop("PYOPENGL_PLATFORM", None)
        raise
