"""MuJoCo's interactive viewer, showing a simulation that someone else steps."""

import contextlib
import copy
import os
import sys
import threading
import time
from collections.abc import Iterator, Mapping
from typing import Any

import mujoco

from mj_control import versions
from mj_control.rendering.frame_spec import RenderError
from mj_control.utils import validation

_DRAWS_A_SECOND = 60


def has_display() -> bool:
    return sys.platform != "linux" or bool(os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY"))


class Window:
    """Opens at the first `show`. The viewer works on a copy of the data, so watching changes no episode."""

    def __init__(self, camera_id: int | str = -1) -> None:
        self._camera_id = camera_id
        self._viewer: Any = None
        self._model: Any = None
        self._data: Any = None
        self._threads: set[threading.Thread] = set()
        self._due = self._drawn_at = 0.0

    @property
    def is_closed(self) -> bool:
        """Whether the user has closed it."""
        return self._viewer is not None and not self._viewer.is_running()

    @contextlib.contextmanager
    def pushing(self, data: Any) -> Iterator[None]:
        """Adds to a simulation, for the time being, the force with which the user drags a body."""
        if not self._viewer.perturb.active:
            yield
            return
        own = data.xfrc_applied.copy()
        with self._viewer.lock():
            mujoco.mjv_applyPerturbForce(self._model, data, self._viewer.perturb)
        try:
            yield
        finally:
            data.xfrc_applied[:] = own

    def show(self, model: Any, data: Any, captions: Mapping[str, str], seconds: float) -> None:
        """Shows this moment `seconds` after the one before, which keeps to real time."""
        if self.is_closed:
            return
        if model is not self._model:
            self._open(model, data)
        now = time.monotonic()
        self._due = max(self._due + seconds, now - 0.1)  # after a stall, do not race to catch up
        time.sleep(max(0.0, self._due - now))
        restarted = data.time <= self._data.time
        if now - self._drawn_at < 1 / _DRAWS_A_SECOND and not restarted:
            return
        self._drawn_at = now
        with self._viewer.lock():
            versions.copy_data(self._data, model, data)
        for terrain in range(model.nhfield * restarted):  # a start may have reshaped it
            self._viewer.update_hfield(terrain)
        versions.show_text(self._viewer, "\n".join(captions), "\n".join(captions.values()))
        self._viewer.sync()

    def close(self) -> None:
        if self._viewer is not None:
            self._viewer.close()
        for thread in self._threads:  # a process that exits while it still draws crashes
            thread.join(5)
        self._viewer = self._model = None

    def _open(self, model: Any, data: Any) -> None:
        import glfw
        from mujoco import viewer

        self.close()
        if not glfw.init():  # MuJoCo would end the process
            raise RenderError("Cannot open a window on this display. To watch without one, use `mj-control video`.")
        names = [model.camera(index).name for index in range(model.ncam)]
        camera = names.index(self._camera_id) if self._camera_id in names else self._camera_id
        if not isinstance(camera, int) or not -1 <= camera < model.ncam:
            raise ValueError(validation.unknown("camera", self._camera_id, names))
        self._model, self._data, others = model, copy.copy(data), set(threading.enumerate())
        self._viewer = viewer.launch_passive(model, self._data, show_left_ui=False, show_right_ui=False)
        self._threads = set(threading.enumerate()) - others
        if camera >= 0:
            self._viewer.cam.type, self._viewer.cam.fixedcamid = mujoco.mjtCamera.mjCAMERA_FIXED, camera
