"""A run's task as a Gymnasium environment, which shows the agent what `Setup.load` does."""

import dataclasses
from typing import Any

import gymnasium

from mj_control import gym
from mj_control.evaluation.runs.renderers import render_arguments_of
from mj_control.evaluation.setups import Setup
from mj_control.rl import wrapping
from mj_control.suite.wrappers import Distractions

_SET_BY_THE_SWEEP = {"seed": "number_of_runs", "pixels": "observation", "action_repeat": "action_repeat"}
_SET_BY_THE_SWEEP |= {"videos": "videos", "colors": "colors"}


def load(setup: Setup, seed: int, num_envs: int | None, options: dict[str, Any]) -> Any:
    """Returns a single environment, or with `num_envs` a vector one. `options` are Gymnasium's keywords."""
    for name in options.keys() & _SET_BY_THE_SWEEP.keys():
        raise ValueError(f"The sweep sets {name}, by {_SET_BY_THE_SWEEP[name]!r} in its file. Leave it out here.")
    keywords: dict[str, Any] = {"action_repeat": setup.action_repeat, "camera_id": setup.camera}
    if setup.pixels:
        drawn = render_arguments_of(dataclasses.replace(setup, distractions=Distractions()).load(seed)) or {}
        keywords |= {name: drawn[name] for name in ("height", "width", "camera_id")}
        keywords |= {"pixels": True, "frame_stack": setup.frame_stack}
    keywords |= ({"distractions": setup.distractions} if setup.distractions else {}) | options
    env = (
        gym.make(setup.task, seed, **keywords)
        if num_envs is None
        else gym.make_vec(setup.task, num_envs, seed, **keywords)
    )
    if setup.step_limit is None:
        return env

    inner = env.unwrapped.dm_env
    bare = wrapping.unwrapped(inner)  # whose limit is in environment steps, as a Setup's is
    bare.step_limit = min(bare.step_limit or setup.step_limit, setup.step_limit)
    if num_envs is None:
        return gymnasium.wrappers.TimeLimit(env, inner.step_limit)
    env.spec.max_episode_steps = inner.step_limit
    return env
