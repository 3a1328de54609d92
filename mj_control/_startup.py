"""Imports MuJoCo so that it needs no OpenGL and leaves no log file. Runs before anything else in the package."""

import contextlib
import os
import sys


def import_mujoco() -> None:
    is_first = "mujoco" not in sys.modules
    # Left alone, MuJoCo loads the library that MUJOCO_GL names at import, and fails where that is missing.
    chosen = os.environ.get("MUJOCO_GL")
    os.environ["MUJOCO_GL"] = "disable"
    try:
        import mujoco

        from mj_control import versions

        if is_first:  # the user's own `mujoco.Renderer` needs the class that was just skipped
            mujoco.GLContext = vars(versions.gl_context_module())["GLContext"] = GLContext
    finally:
        if chosen is None:
            del os.environ["MUJOCO_GL"]
        else:
            os.environ["MUJOCO_GL"] = chosen
    versions.leave_no_log_file()


class GLContext:
    """An OpenGL context, on a platform that is chosen when the first one is made."""

    def __init__(self, max_width: int, max_height: int) -> None:
        from mj_control.rendering import gl_platform

        self._platform_context = gl_platform.open_context(max_width, max_height)

    def make_current(self) -> None:
        self._platform_context.make_current()

    def as_current(self) -> contextlib.AbstractContextManager[None]:
        """Makes this context current for a block, and afterwards the one that was."""
        return self._platform_context.as_current()

    def free(self) -> None:
        self._platform_context.free()
