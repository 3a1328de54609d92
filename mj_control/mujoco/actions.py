"""What a simulation accepts as an action."""

from typing import Any

import mujoco
import numpy as np
from dm_env import specs

from mj_control.mujoco import axes
from mj_control.rl.control import InvalidActionError
from mj_control.utils.arrays import Array


def action_spec(physics: Any) -> specs.BoundedArray:
    """Returns the bounds of the controls. Those with no limit get MuJoCo's largest value, 1e10."""
    model = physics.model.ptr
    limited = model.actuator_ctrllimited.astype(bool)[:, None]
    minimum, maximum = np.where(limited, model.actuator_ctrlrange, [-mujoco.mjMAXVAL, mujoco.mjMAXVAL]).T
    return specs.BoundedArray((model.nu,), np.float64, minimum, maximum)


def require_finite(action: Array, physics: Any) -> None:
    """Raises an InvalidActionError that names the first actuator, and the row of a batch, with NaN or infinity."""
    if np.count_nonzero(np.isfinite(action)) == action.size:
        return
    place = tuple(np.argwhere(~np.isfinite(action))[0])
    where, model = "", getattr(physics, "model", None)
    if model is not None and action.shape[-1:] == (model.nu,):
        where = f" for actuator {axes.row_axis(model, 'nu').labels(model.nu)[place[-1]] or int(place[-1])!r}"
    if action.ndim == 2:
        where += f" in row {place[0]}"
    raise InvalidActionError(
        f"The action is {action[place]}{where}. Actions must be finite: check the policy. Nothing was stepped."
    )


def usable_bounds(spec: Any) -> tuple[Array, Array]:
    return within_reach(*(np.broadcast_to(bound, spec.shape) for bound in (spec.minimum, spec.maximum)))


def within_reach(low: Array, high: Array) -> tuple[Array, Array]:
    """Returns the least and greatest action, with -1 and 1 for an actuator that has no limits."""
    return np.where(low <= -mujoco.mjMAXVAL, -1.0, low), np.where(high >= mujoco.mjMAXVAL, 1.0, high)


def random_actions(spec: Any, count: int, generator: np.random.RandomState) -> Array:
    """Returns so many actions that fit a spec, end to end along a new first axis."""
    low, high = usable_bounds(spec) if isinstance(spec, specs.BoundedArray) else (-1, 1)
    actions = generator.uniform(low, high, (count, *spec.shape))
    return (actions if np.issubdtype(spec.dtype, np.floating) else actions.round()).astype(spec.dtype)
