"""What Brax's trainers expect of an environment. Brax itself is not imported."""

from typing import Any

import jax
import jax.numpy as jnp

from mj_control.jax.environment import Environment
from mj_control.jax.state import State


class BraxEnvironment:
    """Rows of an environment, with the totals of each episode that Brax logs."""

    def __init__(self, env: Environment) -> None:
        self.unwrapped, self.backend = env, env.engine
        self.action_size, self.observation_size = env.action_size, env.observation_size

    def reset(self, keys: Any) -> State:
        state = jax.vmap(self.unwrapped.reset)(keys)
        return _for_brax(state, dict.fromkeys(("sum_reward", "length", *state.metrics, *_FAILURES), state.reward))

    def step(self, state: State, actions: Any) -> State:
        totals, goes_on = state.info["episode_metrics"], 1 - state.done
        state = jax.vmap(self.unwrapped.step)(state, actions)
        added = {**state.metrics, **{name: state.info[name] for name in _FAILURES}, "sum_reward": state.reward}
        totals = {name: total * goes_on + added.get(name, 0) for name, total in totals.items()}
        return _for_brax(state, totals | {"length": state.info["steps"].astype(state.reward.dtype)})


_FAILURES = ("diverged", "overflow")


def wrap_for_brax(
    env: Environment, episode_length: int | None = None, action_repeat: int = 1, randomization_fn: Any = None
) -> BraxEnvironment:
    """Give this to a trainer as `wrap_env_fn`. Brax's own wrappers would repeat the first initial state for ever."""
    if randomization_fn is not None:
        raise ValueError("Brax's randomization_fn is for its own models. Call env.randomize_physics(...) instead.")
    if env.action_repeat not in (1, action_repeat):
        raise ValueError(f"Brax would miscount the steps. Give it action_repeat={env.action_repeat} too.")
    return BraxEnvironment(env.variant(step_limit=episode_length, action_repeat=action_repeat, auto_reset=True))


def _for_brax(state: State, totals: dict[str, Any]) -> State:
    """Brax learns nothing from a truncated step, which is also right for one that ran out of room."""
    info = state.info
    truncation = jnp.maximum(info["truncation"], info["overflow"])
    own = {"truncation": truncation, "time_out": truncation, "episode_done": state.done, "episode_metrics": totals}
    return state.replace(info={**info, **own}, metrics={**state.metrics, **{name: info[name] for name in _FAILURES}})
