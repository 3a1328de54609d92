"""How far an engine is from MuJoCo itself."""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from mj_control.jax.environment import Environment
from mj_control.jax.state import State
from mj_control.mujoco.actions import usable_bounds
from mj_control.utils.arrays import Array


class Errors(NamedTuple):
    """For each state that was tried, one step on. A step that failed on only one engine has infinite errors."""

    observation: Array  # the largest of any entry, over 1 plus that entry's true size
    reward: Array
    states: State  # from which the steps were taken
    actions: Array


def step_errors(
    env: Environment,
    policy: Callable[[Any], Any] | None = None,
    *,
    episodes: int = 8,
    states_each: int = 8,
    seed: int = 0,
) -> Errors:
    """Compares the environment's engine with `cpu`, from states that are spread evenly over true episodes.

    `policy` takes the observations of all episodes, and returns their actions. By default those are random.
    """
    env = env.variant(action_repeat=1, auto_reset=False)
    exact = env.variant(engine="cpu")
    true_step, (low, high) = jax.jit(jax.vmap(exact.step)), usable_bounds(env.action_spec())
    generator, every = np.random.default_rng(seed), max(1, (env.step_limit or 1000) // states_each)

    state, samples = exact.start(seed + np.arange(episodes)), []
    for step in range(every * (states_each - 1) + 1):
        action = policy(state.obs) if policy else generator.uniform(low, high, (episodes, env.action_size))
        if step % every == 0:
            samples.append((state, jnp.asarray(action, float)))
        state = true_step(state, action)
    states, actions = jax.tree.map(lambda *leaves: np.concatenate(leaves), *samples)

    # Without their exact bits, both engines begin from the very same numbers.
    true = true_step(states.replace(exact=np.zeros_like(states.exact)), actions)
    states = states.replace(exact=np.zeros((len(actions), *env.start(seed).exact.shape), np.uint32))
    tried = jax.jit(jax.vmap(env.step))(states, actions)
    true_obs, obs = (
        np.column_stack([np.reshape(v, (len(v), -1)) for v in jax.tree.leaves(s.obs)]) for s in (true, tried)
    )
    failed = [np.maximum(each.info["diverged"], each.info["overflow"]) for each in (true, tried)]
    penalty = np.where(failed[0] == failed[1], 0, np.inf)
    observation = (abs(obs - true_obs) / (1 + abs(true_obs))).max(axis=1)
    return Errors(observation + penalty, abs(np.asarray(tried.reward - true.reward)) + penalty, states, actions)
