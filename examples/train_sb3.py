"""Trains cartpole-balance with Stable-Baselines3's PPO, on a batch. It needs the extra `sb3`."""

import time

import torch
from stable_baselines3 import PPO
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.vec_env import VecMonitor

from mj_control import gym, suite
from mj_control.gym import sb3

CONFIG = suite.EnvConfig("cartpole-balance", flat_observation=True, float32=True)

if __name__ == "__main__":
    torch.set_num_threads(1)  # the network is too small to gain from more
    started = time.perf_counter()
    envs = VecMonitor(sb3.VecEnv(gym.make_vec(CONFIG, 32)))
    model = PPO("MlpPolicy", envs, n_steps=256, batch_size=512, learning_rate=1e-3, seed=0)
    model.learn(500_000)
    seconds = time.perf_counter() - started

    unseen = VecMonitor(sb3.VecEnv(gym.make_vec(CONFIG, 20, seed=1000)))
    mean, spread = evaluate_policy(model, unseen, n_eval_episodes=20)
    print(f"Return {mean:.1f} ± {spread:.1f} over 20 new episodes, after {seconds:.0f} s of training")
