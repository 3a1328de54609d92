"""The optimal policy for the lqr tasks."""

import numpy as np

from mj_control import mujoco
from mj_control.rl.control import Environment
from mj_control.utils.arrays import Array


def solve(env: Environment) -> tuple[Array, Array, float]:
    """Solves the Riccati equation for an lqr environment, whose state x is (qpos, qvel).

    Returns:
        P, such that the least total cost from x is x @ P @ x / 2.
        K, such that the best action is K @ x.
        The factor by which the state shrinks at each step, in the long run, under that policy.
    """
    from scipy import linalg  # slow to import, and the suite imports every module

    model, data = env.physics.model, env.physics.data
    identity, h = np.eye(model.nv), model.opt.timestep
    inverse_mass = np.empty_like(identity)
    mujoco.mj_solveM(model.ptr, data.ptr, inverse_mass, identity)

    # A semi-implicit Euler step updates the velocity first, then moves at the new one.
    velocity_from_state = np.hstack(
        [-h * inverse_mass * model.jnt_stiffness, identity - h * inverse_mass * model.dof_damping]
    )
    velocity_from_action = h * inverse_mass[:, : model.nu]
    transition = np.vstack([np.eye(model.nv, 2 * model.nv) + h * velocity_from_state, velocity_from_state])
    actuation = np.vstack([h * velocity_from_action, velocity_from_action])
    state_cost = np.diag(np.repeat([1.0, 0.0], model.nv))
    action_cost = env.task.control_cost_coef * np.eye(model.nu)

    cost_to_go = linalg.solve_discrete_are(transition, actuation, state_cost, action_cost)
    weighted = actuation.T @ cost_to_go
    gain = -np.linalg.solve(weighted @ actuation + action_cost, weighted @ transition)
    decay = float(abs(np.linalg.eigvals(transition + actuation @ gain)).max())
    if decay >= 1:
        raise RuntimeError(f"No policy brings this system to rest: at best its state changes by {decay} a step.")
    return cost_to_go, gain, decay
