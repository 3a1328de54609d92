"""Trains cartpole-balance with Stable-Baselines3's PPO, on a batch. It needs `pip install stable-baselines3`."""

import time
from typing import Any

import numpy as np
import torch
from gymnasium.vector import AutoresetMode
from stable_baselines3 import PPO
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.vec_env import VecEnv, VecMonitor

from mj_control import gym


class SuiteVecEnv(VecEnv):
    """Stable-Baselines3 has a vector interface of its own, which resets in the step where an episode ends."""

    def __init__(self, task: str, num_envs: int, **options: Any) -> None:
        self.envs = gym.make_vec(
            task, num_envs, autoreset_mode=AutoresetMode.SAME_STEP, flat_observation=True, float32=True, **options
        )
        super().__init__(num_envs, self.envs.single_observation_space, self.envs.single_action_space)

    def reset(self) -> np.ndarray:
        observations, _ = self.envs.reset(seed=self._seeds)
        self._reset_seeds()
        return observations

    def step_async(self, actions: np.ndarray) -> None:
        self._actions = actions

    def step_wait(self) -> tuple[np.ndarray, np.ndarray, np.ndarray, list[dict[str, Any]]]:
        observations, rewards, terminated, truncated, info = self.envs.step(self._actions)
        done, infos = terminated | truncated, [{} for _ in range(self.num_envs)]
        for row in done.nonzero()[0]:
            infos[row] = {"terminal_observation": info["final_obs"][row], "TimeLimit.truncated": not terminated[row]}
        return observations, rewards, done, infos

    def close(self) -> None:
        self.envs.close()

    def get_attr(self, attr_name: str, indices: Any = None) -> list[Any]:
        return [getattr(self.envs, attr_name) for _ in self._get_indices(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: Any = None) -> None:
        setattr(self.envs, attr_name, value)

    def env_method(self, method_name: str, *args: Any, indices: Any = None, **kwargs: Any) -> list[Any]:
        raise NotImplementedError("The rows of a batch are not separate objects. Call self.envs.dm_env instead.")

    def env_is_wrapped(self, wrapper_class: type, indices: Any = None) -> list[bool]:
        return [False for _ in self._get_indices(indices)]


if __name__ == "__main__":
    torch.set_num_threads(1)  # the network is too small to gain from more
    started = time.perf_counter()
    envs = VecMonitor(SuiteVecEnv("cartpole-balance", 32))
    model = PPO("MlpPolicy", envs, n_steps=256, batch_size=512, learning_rate=1e-3, seed=0)
    model.learn(500_000)
    seconds = time.perf_counter() - started

    unseen = VecMonitor(SuiteVecEnv("cartpole-balance", 20, seed=1000))
    mean, spread = evaluate_policy(model, unseen, n_eval_episodes=20)
    print(f"Return {mean:.1f} ± {spread:.1f} over 20 new episodes, after {seconds:.0f} s of training")
