"""Trains Brax's PPO on a task in JAX, and saves a policy that `mj-control eval` can play.

    pip install brax
    python examples/train_jax.py
    mj-control eval --policy examples/train_jax.py:policy --policy-arg checkpoint=ppo.npz --tasks cartpole-balance

On an accelerator the settings are MuJoCo Playground's. A CPU would take hours over those, so there it has less data,
smaller batches and a smaller critic. PPO can lose a skill again, so the policy that is saved is the best one evaluated.
"""

import argparse
import functools
from collections.abc import Callable
from typing import Any

import dm_env
import numpy as np

from mj_control import suite
from mj_control.rl.control import flatten_observation

PLAYGROUND = {
    "num_timesteps": 60_000_000,
    "num_envs": 2048,
    "batch_size": 1024,
    "num_minibatches": 32,
    "num_updates_per_batch": 16,
    "unroll_length": 30,
    "num_evals": 10,
    "num_resets_per_eval": 10,
    "learning_rate": 1e-3,
    "entropy_cost": 1e-2,
    "discounting": 0.995,
    "reward_scaling": 10.0,
    "normalize_observations": True,
}
ON_A_CPU = {
    "num_timesteps": 12_000_000,
    "num_envs": 256,
    "batch_size": 32,
    "num_updates_per_batch": 4,
    "learning_rate": 5e-4,  # for the smaller batches
    "num_evals": 13,
    "num_resets_per_eval": 0,
}


def train(task: str, engine: str | None, seed: int, steps: int | None, out: str) -> None:
    import jax  # here, so that playing the policy needs neither JAX nor Brax
    from brax.training.agents.ppo import networks
    from brax.training.agents.ppo import train as ppo

    import mj_control.jax

    def replicated(tree: Any, devices: list[Any]) -> Any:
        spread = jax.pmap(lambda _, each: each, "i", in_axes=(0, None), devices=devices)  # "i" is Brax's axis
        return spread(np.zeros(len(devices)), tree)

    jax.device_put_replicated = replicated  # Brax 0.14 calls it, and JAX has dropped it in 0.10

    env = mj_control.jax.load(*suite.parse_task(task), engine=engine, seed=seed)
    settings = dict(PLAYGROUND)
    if jax.default_backend() == "cpu":
        settings |= ON_A_CPU
        settings["network_factory"] = functools.partial(networks.make_ppo_networks, value_hidden_layer_sizes=(64, 64))
    settings["num_timesteps"] = steps or settings["num_timesteps"]

    returns: dict[int, float] = {}
    parameters: dict[int, Any] = {}

    def keep(step: int, _: Any, present: Any) -> None:
        parameters[step] = jax.device_get(present)

    def report(step: int, metrics: dict[str, float]) -> None:
        returns[step] = metrics["eval/episode_reward"]
        print(f"{step:>12,} steps: return {returns[step]:.0f}", flush=True)
        env.renew_pool()

    print(env)
    ppo.train(
        env,
        wrap_env_fn=mj_control.jax.wrap_for_brax,
        episode_length=env.step_limit or 1000,
        seed=seed,
        progress_fn=report,
        policy_params_fn=keep,
        **settings,
    )
    normalizer, actor, _ = parameters[max(parameters, key=returns.__getitem__)]
    layers = {f"{kind}{i}": layer[kind] for i, layer in enumerate(actor["params"].values()) for kind in layer}
    np.savez(out, mean=normalizer.mean, std=normalizer.std, **layers)


def policy(env: dm_env.Environment, checkpoint: str) -> Callable[[dm_env.TimeStep], np.ndarray]:
    """Returns the trained network without its noise."""
    with np.load(checkpoint) as file:
        saved = dict(file)
    *hidden, last = [(saved[f"kernel{i}"], saved[f"bias{i}"]) for i in range(len(saved) // 2 - 1)]

    def act(time_step: dm_env.TimeStep) -> np.ndarray:
        x = (flatten_observation(time_step.observation)["observations"] - saved["mean"]) / saved["std"]
        for kernel, bias in hidden:
            x = x @ kernel + bias
            x = x * (1 + np.tanh(x / 2)) / 2  # swish
        mean, _ = np.split(x @ last[0] + last[1], 2)
        return np.tanh(mean)

    return act


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--task", default="cartpole-balance")
    parser.add_argument("--engine", help="warp, mjx or cpu; by default the best that is at hand")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--steps", type=int, help="of training")
    parser.add_argument("--out", default="ppo.npz")
    train(**vars(parser.parse_args()))
