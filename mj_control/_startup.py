"""Imports MuJoCo so that it needs no OpenGL and leaves no log file. Runs before anything else in the package."""

import os
import sys
from typing import Any


def import_mujoco() -> None:
    if "mujoco" not in sys.modules:
        _import_without_opengl()
    import mujoco

    log = mujoco.MjLogConfig.get()
    if log.logfile == "MUJOCO_LOG.TXT":  # a file that the user has named is theirs to keep
        log.logto_file = False
        log.set()


def _import_without_opengl() -> None:
    # Left alone, MuJoCo loads the library that MUJOCO_GL names at import, and fails where that is missing.
    chosen = os.environ.get("MUJOCO_GL")
    os.environ["MUJOCO_GL"] = "disable"
    try:
        import mujoco
        from mujoco.rendering.classic import gl_context
    finally:
        if chosen is None:
            del os.environ["MUJOCO_GL"]
        else:
            os.environ["MUJOCO_GL"] = chosen
    # The user's own `mujoco.Renderer` needs the class that was just skipped.
    mujoco.GLContext = gl_context.GLContext = _open_gl_context


def _open_gl_context(max_width: int, max_height: int) -> Any:
    from mj_control.rendering import gl_platform

    return gl_platform.open_context(max_width, max_height)
