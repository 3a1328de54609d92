"""dm_control's own manipulation tasks, with the seeded reset and the step limit that the suite's environments have."""

import contextlib
import functools
import os
import sys
from collections.abc import Iterator
from typing import Any

import dm_env
import numpy as np

from mj_control.compat.real_package import INSTALL_ADVICE
from mj_control.rendering import RenderError, gl_platform, window
from mj_control.rl import episode
from mj_control.utils import validation
from mj_control.utils.arrays import Array

EPISODE_STEPS = 250  # of every task: 10 s at 25 Hz

_NEEDS_EXTRA = f"The manipulation tasks are dm_control's own, and it is not installed. {INSTALL_ADVICE}"


def task_names() -> tuple[str, ...]:
    return tuple(_manipulation().ALL)


class Environment(dm_env.Environment):
    """One task, such as "reach_site_features".

    Attributes:
        original: What dm_control's `manipulation.load` returned. A seeded reset replaces it.
        physics: The running episode's simulation.
    """

    def __init__(self, task: str, seed: int | None = None) -> None:
        manipulation = _manipulation()
        if task.endswith("_vision"):
            _require_opengl()
        self._task, self.seed = task, seed
        self.original = manipulation.load(task, seed=seed)
        self.physics = _CurrentPhysics(self)
        self._step_limit = EPISODE_STEPS
        self._steps: int | None = None  # None between episodes
        self._closed = False

    @property
    def step_limit(self) -> int:
        return self._step_limit

    @step_limit.setter
    def step_limit(self, steps: int | None) -> None:
        name = "dm_control's manipulation episodes can only be shortened, so their number of steps"
        self._step_limit = validation.check_int(name, steps, 1, EPISODE_STEPS)

    def reset(self, *, seed: int | None = None) -> dm_env.TimeStep:
        """Starts an episode. With a seed it is the first of an environment loaded at that seed."""
        if seed is not None:  # seeding the generator is not enough: a task may remember earlier episodes
            fresh = _manipulation().load(self._task, seed=validation.check_int("A seed", seed, 0, 2**32 - 1))
            self.close()
            self.original, self._closed = fresh, False
        time_step = self.original.reset()
        self._steps = 0
        return time_step

    def step(self, action: Any) -> dm_env.TimeStep:
        if self._steps is None:
            return self.reset()
        time_step = self.original.step(action)
        self._steps += 1
        termination = time_step.discount if time_step.last() else None
        outcome = episode.outcome(time_step.reward, termination, self._steps >= self._step_limit)
        if outcome[0] is episode.LAST:
            self._steps = None
        return dm_env.TimeStep(*outcome, time_step.observation)

    def action_spec(self) -> Any:
        return self.original.action_spec()

    def observation_spec(self) -> Any:
        return self.original.observation_spec()

    def control_timestep(self) -> float:
        return self.original.control_timestep()

    def close(self) -> None:
        if not self._closed:  # dm_control raises at a second call, which Gymnasium allows
            self._closed = True
            self.original.close()


class _CurrentPhysics:
    """dm_control compiles a new simulation for each episode. This always stands for the latest."""

    def __init__(self, env: Environment) -> None:
        self._env = env

    def render(self, *args: Any, renderer: str | None = None, **kwargs: Any) -> Array:
        if renderer not in (None, "opengl"):
            raise RenderError(f"dm_control draws its manipulation tasks with OpenGL, not with {renderer!r}.")
        _require_opengl()
        # A copy, since torch refuses the flipped view that dm_control returns.
        return np.ascontiguousarray(self._env.original.physics.render(*args, **kwargs))

    def __getattr__(self, name: str) -> Any:
        if name == "_env" or name.startswith("__"):  # as while being copied
            raise AttributeError(name)
        return getattr(self._env.original.physics, name)


def _manipulation() -> Any:
    try:
        with _naming_a_working_platform():
            from dm_control import manipulation  # type: ignore[import-untyped, import-not-found, unused-ignore]
    except ModuleNotFoundError as error:
        if error.name != "dm_control":
            raise
        raise ImportError(_NEEDS_EXTRA) from None
    if not manipulation.ALL:  # the stand-in's placeholder
        manipulation.load()  # which raises, with what to install
    return manipulation


@contextlib.contextmanager
def _naming_a_working_platform() -> Iterator[None]:
    """dm_control reads MUJOCO_GL once, at import. Left to itself it takes GLFW, even where there is no display."""
    chosen = os.environ.get("MUJOCO_GL")
    os.environ["MUJOCO_GL"] = "disable" if _opengl_problem() else gl_platform.chosen_platform()
    try:
        yield
    finally:
        if chosen is None:
            del os.environ["MUJOCO_GL"]
        else:
            os.environ["MUJOCO_GL"] = chosen


@functools.cache
def _opengl_problem() -> str | None:
    try:
        gl_platform.chosen_platform()
    except RenderError as error:
        return str(error)
    return None


def _require_opengl() -> None:
    """Checks beforehand, because MuJoCo aborts the process at the second attempt to draw without a context."""
    if problem := _opengl_problem():
        raise RenderError(f"dm_control draws its manipulation tasks with OpenGL. {problem}")
    if getattr(sys.modules.get("dm_control._render"), "BACKEND", None) == "glfw" and not window.has_display():
        raise RenderError(
            "dm_control was imported earlier and chose GLFW, which needs a display. "
            f"Set MUJOCO_GL={gl_platform.chosen_platform()} before Python starts."
        )
