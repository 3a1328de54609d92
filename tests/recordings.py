"""Short episodes of dm_control, kept so that the tests mean something without it. Run this file to record them anew."""

import os
from pathlib import Path

import numpy as np
from helpers import flatten, random_actions

from mj_control import suite

PATH = Path(__file__).parent / "data" / "dm_control_episodes.npz"
SEED, STEPS = 7, 6


def play(env):
    """Returns what happens in the first steps of two episodes, and in steps from the model's default pose."""
    observations, rewards = [], []
    for episode, actions in enumerate(random_actions(env, 3, STEPS)):
        first = env.reset()
        observations.append(flatten(first.observation))
        if episode == 2:  # standing figures earn rewards that fallen ones do not
            env.physics.reset()
        for action in actions:
            time_step = env.step(action)
            observations.append(flatten(time_step.observation))
            rewards.append(time_step.reward)
    action_spec = env.action_spec()
    return {
        "specs": np.array([f"{key} {spec.dtype} {spec.shape}" for key, spec in env.observation_spec().items()]),
        "limits": np.concatenate([action_spec.minimum, action_spec.maximum, [env.control_timestep(), env._step_limit]]),
        "observations": np.array(observations),
        "rewards": np.array(rewards),
    }


if __name__ == "__main__":
    os.environ.setdefault("MUJOCO_GL", "egl")
    from dm_control import suite as reference

    episodes = {"-".join(task): play(reference.load(*task, {"random": SEED})) for task in suite.ALL_TASKS}
    np.savez_compressed(PATH, **{f"{task}.{key}": value for task in episodes for key, value in episodes[task].items()})
