"""A competent policy's mean return on each engine, over whole episodes from the same starts.

Three policies are written by hand. The cheetah's is linear, and is found here by random search on the plain batch.
"""

import os

os.environ.setdefault("XLA_FLAGS", "--xla_cpu_use_fusion_emitters=false")  # which compile several times as slowly
os.environ.setdefault("PJRT_NPROC", "4")  # see "Engines" in docs/jax.md

from collections.abc import Callable

import jax
import numpy as np
import timing
from controllers import Observation, go_home, reach, swing_up

import mj_control.jax
from mj_control import suite

Policy = Callable[[Observation], np.ndarray]

EPISODES, FIRST_SEED = 32, 1000
DIRECTIONS, ELITE, ROUNDS, SEARCH_STEPS, NOISE = 32, 8, 100, 300, 0.1


def features(observation: Observation) -> np.ndarray:
    rows = len(next(iter(observation.values())))
    columns = [np.reshape(value, (rows, -1)) for value in observation.values()]
    return np.column_stack([*columns, np.ones(rows)])


def searched(task: tuple[str, str]) -> Policy:
    """Augmented random search (Mania et al., 2018), on observations that are scaled as random actions spread them."""
    envs, random = suite.load_batch(*task, 2 * DIRECTIONS, seed=0), np.random.default_rng(0)
    shape = (envs.num_envs, *envs.action_spec().shape)
    seen = np.concatenate([features(envs.step(random.uniform(-1, 1, shape)).observation) for _ in range(200)])
    scale = np.maximum(seen.std(0), 0.1)
    weights = np.zeros((shape[1], len(scale)))
    for _ in range(ROUNDS):
        directions = random.normal(0, NOISE, (DIRECTIONS, *weights.shape))
        tried, time_step, returns = weights + np.concatenate([directions, -directions]), envs.reset(), 0
        for _ in range(SEARCH_STEPS):
            time_step = envs.step(np.einsum("rao,ro->ra", tried, features(time_step.observation) / scale).clip(-1, 1))
            returns = returns + time_step.reward
        pairs = returns.reshape(2, -1)
        best = np.argsort(pairs.max(0))[-ELITE:]
        gains = (pairs[0, best] - pairs[1, best]) / (pairs[:, best].std() + 1e-9)
        weights += 0.5 * np.tensordot(gains, directions[best], 1) / ELITE
    return lambda observation: (features(observation) / scale @ weights.T).clip(-1, 1)


def returns_of(env: mj_control.jax.Environment, policy: Policy) -> np.ndarray:
    state, step, total = env.start(FIRST_SEED + np.arange(EPISODES)), jax.jit(jax.vmap(env.step)), np.zeros(EPISODES)
    for _ in range(env.step_limit):
        state = step(state, policy(jax.device_get(state.obs)))
        total += np.asarray(state.reward)
    assert np.all(state.info["truncation"]), "An episode has diverged, or run out of room."
    return total


def with_error(values: np.ndarray) -> str:
    return f"{values.mean():.1f} ± {values.std(ddof=1) / np.sqrt(len(values)):.1f}"


timing.print_machine()
timing.print_header("Task", "Random actions", "cpu", "mjx", "warp")
for name, policy in {
    "cartpole-swingup": swing_up,
    "reacher-easy": reach,
    "point_mass-easy": go_home,
    "cheetah-run": None,
}.items():
    task = suite.parse_task(name)
    policy = policy or searched(task)
    env = mj_control.jax.load(*task, engine="cpu", pool_size=1, flat_observation=False, auto_reset=False)
    chance = returns_of(env, lambda _, size=env.action_size: np.random.uniform(-1, 1, (EPISODES, size)))
    scores = (with_error(returns_of(env.variant(engine=engine), policy)) for engine in ("cpu", "mjx", "warp"))
    timing.print_row(name, f"{chance.mean():.0f}", *scores)
