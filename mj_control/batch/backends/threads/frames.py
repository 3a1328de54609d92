"""Rendering the rows of a vectorized batch, each on a scratch simulation."""

import copy
from typing import Any

import mujoco

from mj_control.batch.backends.threads.simulations import Simulations
from mj_control.mujoco.fields import STATE
from mj_control.mujoco.physics import Physics
from mj_control.utils.vectors import Array

# The fields of MjData that an ordinary scene is made from, by the size of the model that calls for them.
_POSES = {
    "ngeom": ("geom_xpos", "geom_xmat"),
    "nsite": ("site_xpos", "site_xmat"),
    "ncam": ("cam_xpos", "cam_xmat"),
    "nlight": ("light_xpos", "light_xdir"),
    "ntendon": ("ten_wrapadr", "ten_wrapnum", "ten_length", "wrap_xpos", "wrap_obj"),
    "nskin": ("xpos", "xquat"),
    "nflex": ("flexvert_xpos",),
}


class RowPoser:
    """Puts one row after another into a single simulation, far enough for that to be rendered."""

    def __init__(self, prototype: Physics, simulations: Simulations) -> None:
        self._prototype = prototype
        self._simulations = simulations
        self._fields = [name for size, names in _POSES.items() if getattr(prototype.model, size) for name in names]
        self._scratches: dict[int, Physics] = {}
        self._visuals: tuple[Any, ...] = ()

    def keep_poses(self, example: Any = None) -> None:
        """From now on the batch keeps every row's poses. That costs a little at each step, so it waits to be asked."""
        for name in self._fields:
            self._simulations.keep(name, example)

    def notice_edits(self) -> None:
        """The scratch models are copies, which an edit of the shared `vis` or `stat` does not reach."""
        model = self._simulations.model
        if (model.vis, model.stat) != self._visuals:
            self._visuals = copy.deepcopy((model.vis, model.stat))
            self._scratches.clear()

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_scratches": {}, "_visuals": ()}

    def pose(self, worker: int, row: int, with_forces: bool) -> Physics:
        if worker not in self._scratches:
            self._scratches[worker] = self._prototype.copy()
        physics, simulations = self._scratches[worker], self._simulations
        simulations.write_row_model(row, physics.model.ptr)
        if with_forces:  # contacts, sensors and all else that an MjvOption can show
            mujoco.mj_setState(physics.model.ptr, physics.data.ptr, simulations.states[row], STATE)
            mujoco.mj_forward(physics.model.ptr, physics.data.ptr)
        for name in self._fields:
            target: Array = getattr(physics.data, name)
            target[...] = simulations.outputs[name][row]
        return physics
