"""Stable-Baselines3's PPO as the agent of a sweep. It needs `pip install stable-baselines3`.

From this folder:  mj-control sweep Experiments/sb3.json  and then  mj-control report Results/sb3
"""

from stable_baselines3 import PPO
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.vec_env import DummyVecEnv, VecMonitor

from mj_control import evaluation

ROWS, ROLLOUT_STEPS = 4, 500  # the budget should be a multiple of their product, times the action repeat
EVALUATION_EPISODES = 10


def make_envs(run: evaluation.Run, rows: int, evaluation: bool = False) -> VecMonitor:
    def make_row():
        return run.make_gym(evaluation=evaluation, flat_observation=True, float32=True)

    return VecMonitor(DummyVecEnv([make_row] * rows))


def train(run: evaluation.Run) -> None:
    name = run.load_checkpoint()  # there is one if the run was preempted
    envs = make_envs(run, ROWS)
    if name:
        model = PPO.load(run.folder / name, envs)
    else:
        model = PPO("MlpPolicy", envs, n_steps=ROLLOUT_STEPS, batch_size=250, seed=run.seed, **run.params)

    while run.env_steps < run.number_of_steps:
        model.learn(ROWS * ROLLOUT_STEPS, reset_num_timesteps=False)
        name = "odd.zip" if name == "even.zip" else "even.zip"  # a kill in mid-save leaves the other whole
        model.save(run.folder / name)
        run.save_checkpoint(name)

    evaluate_policy(model, make_envs(run, EVALUATION_EPISODES, evaluation=True), EVALUATION_EPISODES)
