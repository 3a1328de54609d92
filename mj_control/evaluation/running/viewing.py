"""Watching a policy in MuJoCo's interactive viewer."""

import contextlib

from mj_control.evaluation.policies.factories import Policy
from mj_control.rendering import RenderError, window
from mj_control.rl.interfaces import Env
from mj_control.suite.wrappers import pixels
from mj_control.utils import validation


def view(env: Env, policy: Policy, camera_id: int | str | None = None, episodes: int | None = None) -> list[float]:
    """Plays in real time until the window is closed, or Ctrl-C. Returns the return of each episode that ended.

    Args:
        env: A single environment.
        policy: A callable from a time step to an action.
        camera_id: By default the one that agents look through. -1 is the free one, which the mouse moves.
        episodes: Closes the window after so many.
    """
    if episodes is not None:
        validation.check_int("episodes", episodes, 1)
    if not window.has_display():
        raise RenderError("There is no display to open a window on. Film the episode with `mj-control video` instead.")
    returns: list[float] = []
    screen = window.Window(pixels.default_camera(env) if camera_id is None else camera_id)
    with contextlib.closing(screen), contextlib.suppress(KeyboardInterrupt):
        while len(returns) != episodes and (total := _play(env, policy, screen, len(returns) + 1)) is not None:
            returns.append(total)
    return returns


def _play(env: Env, policy: Policy, screen: window.Window, number: int) -> float | None:
    """Returns the episode's return, or None if the window was closed first."""
    time_step, total = env.reset(), 0.0
    while not time_step.last():
        reward = time_step.reward or 0.0
        captions = {"Episode": str(number), "Step": str(env.episode_steps), "Reward": f"{reward:.3f}"}
        captions["Return"] = f"{total:.1f}"
        screen.show(env.physics.model.ptr, env.physics.data.ptr, captions, env.control_timestep())
        if screen.is_closed:
            return None
        action = policy(time_step)
        with screen.pushing(env.physics.data.ptr):
            time_step = env.step(action)
        total += time_step.reward
    return float(total)
