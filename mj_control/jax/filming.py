"""Drawing states with a single simulation on the host."""

from typing import Any

import jax
import mujoco
import numpy as np

from mj_control.jax.state import State
from mj_control.mujoco.fields import write_field
from mj_control.utils import memory
from mj_control.utils.vectors import Array


def render(physics: Any, state: State | list[State], *args: Any, **kwargs: Any) -> Array:
    """Returns frames with the states' axes in front."""
    rows: State = state if isinstance(state, State) else jax.tree.map(lambda *leaves: np.stack(leaves), *state)
    data, model = jax.device_get((rows.data.arrays, rows.model.arrays))
    shape, example = np.shape(rows.done), physics.render(*args, **kwargs)
    memory.require_room("frames", int(np.prod(shape)), example.nbytes)
    frames = np.empty((*shape, *example.shape), example.dtype)
    for row in np.ndindex(shape):
        for struct, arrays in ((physics.model.ptr, model), (physics.data.ptr, data)):
            for name, values in arrays.items():
                write_field(struct, name, values[row])
        mujoco.mj_forward(physics.model.ptr, physics.data.ptr)
        frames[row] = physics.render(*args, **kwargs)
    return frames
