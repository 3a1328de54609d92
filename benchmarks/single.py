"""One environment against dm_control: whole episodes of random actions, reset included, on every benchmark task."""

import functools
import os

import numpy as np
import timing

from mj_control import suite

os.environ["MUJOCO_GL"] = "disable"
from dm_control import suite as reference


def play(env: object, actions: np.ndarray) -> None:
    env.reset()
    for action in actions:
        env.step(action)


def episode_seconds(library: object, domain: str, task: str) -> float:
    env = library.load(domain, task, task_kwargs={"random": 0})
    actions = np.random.default_rng(0).uniform(-1, 1, (1000, *env.action_spec().shape))
    return timing.seconds(lambda: play(env, actions))


timing.print_machine()
timing.print_header("Task", "dm_control (µs a step)", "mj_control (µs a step)", "Ratio")
ratios = []
for domain, task in suite.BENCHMARKING:
    timers = (functools.partial(episode_seconds, library, domain, task) for library in (reference, suite))
    theirs, ours = timing.best_of(3, *timers)
    ratios.append(theirs / ours)
    timing.print_row(f"{domain}-{task}", f"{theirs * 1e3:.0f}", f"{ours * 1e3:.0f}", f"{ratios[-1]:.1f}")
timing.print_summary("Times faster than dm_control", ratios)
