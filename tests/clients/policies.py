"""Policies as users write them, some of them faulty."""

import os
import signal
import time
from pathlib import Path

import numpy as np

from mj_control.utils import workers


def constant(env, value=0.0, checkpoint=None):
    value = float(Path(checkpoint).read_text()) if checkpoint else value
    return lambda time_step: np.full(env.action_spec().shape, value)


def careless(env):
    """Draws from NumPy's own generator, and keeps a count that nothing resets."""
    calls = []

    def act(time_step):
        calls.append(None)
        return np.random.uniform(-1, 1, env.action_spec().shape) * np.cos(len(calls))

    return act


class Faulty:
    def __init__(self, env, fault, at_seed=2, unless=""):
        self.fault, self.at_seed = None if os.path.exists(unless) else fault, at_seed

    def reset(self, seed):
        self.seeds = [seed]

    def __call__(self, time_step):
        fault = self.fault if self.at_seed in self.seeds else None
        print("thinking")
        if fault == "raise":
            raise KeyError("no such layer")
        if fault == "hang":
            time.sleep(1000)
        if fault == "kill":
            os.kill(os.getpid(), signal.SIGKILL)
        return np.nan if fault == "nan" else 0.5


class FaultyBatch(Faulty):
    batched = True

    def reset_rows(self, seeds):
        self.seeds = seeds


def by_rows(env, log):
    def act(time_step):
        with open(log, "a") as file:
            print(len(time_step.step_type), file=file)
        return -time_step.observation["velocity"][:, :1]

    return act


by_rows.batched = True


def by_row(env):
    return lambda time_step: -time_step.observation["velocity"][:1]


def brightness(env):
    def act(time_step):
        assert time_step.observation["pixels"].shape == (6, 16, 16)
        return time_step.observation["pixels"].mean() / 255

    return act


def counts_threads(env, log):
    with open(log, "a") as file:
        print(os.getpid(), workers.usable_cores(), os.environ["OMP_NUM_THREADS"], file=file)
    return constant(env)
