"""Finding an OpenGL platform that works on this machine."""

import atexit
import functools
import importlib
import os
import subprocess
import sys
from concurrent import futures
from typing import Any

from mj_control import versions
from mj_control.rendering.frame_spec import RenderError
from mj_control.utils import subprocesses, validation, warning

_PLATFORMS = {"linux": ("egl", "osmesa", "glfw"), "darwin": ("cgl", "glfw")}.get(sys.platform, ("glfw",))
# The other values that MuJoCo accepts in MUJOCO_GL.
_ANY = ("", "enable", "enabled", "on", "true", "1")
_NONE = ("disable", "disabled", "off", "false", "0")
_ALIASES = {"glx": "glfw", "wgl": "glfw"}

_TRIAL = """
import mujoco
context = mujoco.GLContext(1, 1)
context.make_current()
mujoco.MjrContext(mujoco.MjModel.from_xml_string("<mujoco/>"), 100).free()
from OpenGL import GL
print(GL.glGetString(GL.GL_RENDERER).decode())
"""
_SOFTWARE = ("llvmpipe", "softpipe", "swiftshader", "software", "basic render", "gdi generic", "swr")


def open_context(max_width: int, max_height: int) -> Any:
    """Returns a new GLContext on the platform that MUJOCO_GL names, or else on the first one that works."""
    platform = chosen_platform()
    context_class = versions.gl_context_class(platform)
    if platform != "egl":
        return context_class(max_width, max_height)
    # Making an EGL context unbinds the one that the thread has, perhaps the user's. So use a thread that has none.
    with futures.ThreadPoolExecutor(1) as thread:
        context = thread.submit(context_class, max_width, max_height).result()
    atexit.unregister(_forget_egl_display)
    atexit.register(_forget_egl_display)  # after MuJoCo's own, so that it runs before
    return context


def chosen_platform() -> str:
    return _platform_and_driver()[0]


@functools.cache
def warn_if_software() -> None:
    driver = _platform_and_driver()[1]
    if any(word in driver.lower() for word in _SOFTWARE):
        warning.warn(
            f"OpenGL runs in software here, on {driver}, so a small frame takes about 100 times as long as the ray "
            "caster's. If the machine has a graphics card, install its EGL driver and set MUJOCO_GL=egl."
        )


@functools.cache  # a process keeps its platform: MuJoCo looks up the GL functions once
def _platform_and_driver() -> tuple[str, str]:
    failures = []
    for platform in _candidates():
        # In another process, because a library that fails stays loaded and spoils the next, or simply crashes.
        variables = {**os.environ, "MUJOCO_GL": platform}
        trial = subprocess.run(subprocesses.python_code(_TRIAL), env=variables, capture_output=True, text=True)
        if trial.returncode == 0:
            if sys.platform == "linux" and platform == "egl":
                os.register_at_fork(after_in_child=_forget_egl_display)
            return platform, trial.stdout.strip().rpartition("\n")[2]
        errors = [line for line in trial.stderr.splitlines() if "Error" in line and not line.startswith(" ")]
        failures.append(f"{platform}: {errors[0][:160] if errors else 'it crashed'}")
    chosen = os.environ.get("MUJOCO_GL")
    raise RenderError(
        "OpenGL is not available. On Debian or Ubuntu, install it with "
        "`apt install libegl1 libegl-mesa0 libgl1-mesa-dri`, or `apt install libosmesa6`. "
        + (f"MUJOCO_GL is {chosen!r}: unset it to try every platform. " if chosen else "")
        + f"({'; '.join(failures)})"
    )


def _candidates() -> tuple[str, ...]:
    chosen = os.environ.get("MUJOCO_GL", "").strip().lower()
    chosen = _ALIASES.get(chosen, chosen)
    if chosen in _ANY:
        return _PLATFORMS
    if chosen in _NONE:
        raise RenderError(f"OpenGL is switched off by MUJOCO_GL={chosen}. Unset the variable to use it.")
    if chosen not in _PLATFORMS:
        raise RenderError(validation.unknown("platform in MUJOCO_GL:", chosen, _PLATFORMS))
    return (chosen,)


def _forget_egl_display() -> None:
    # MuJoCo closes it at exit. In a forked child that would wait for the driver's missing threads, and beside
    # dm_control it would pull the display from under that package's contexts.
    egl: Any = importlib.import_module("mujoco.egl")
    egl.EGL_DISPLAY = None
    atexit.unregister(egl.EGL.eglTerminate)
