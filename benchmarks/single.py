"""One environment against dm_control: whole episodes of random actions, resets included, on every benchmark task.

The two take turns of 50 steps. They share a process, so dm_control also gains from MuJoCo's profiler being off.
"""

import os

import numpy as np
import timing

from mj_control import suite

os.environ["MUJOCO_GL"] = "disable"
from dm_control import suite as reference

STEPS, TURN = 3000, 50


def measure(domain: str, task: str) -> np.ndarray:
    """Returns the seconds that a step takes in dm_control, and here."""
    envs = [library.load(domain, task, task_kwargs={"random": 0}) for library in (reference, suite)]
    totals = np.zeros(2)
    for turn in np.random.default_rng(0).uniform(-1, 1, (STEPS // TURN, TURN, *envs[0].action_spec().shape)):
        totals += [timing.seconds(timing.play, env, turn) for env in envs]
    return totals / STEPS


timing.print_machine()
timing.print_header("Task", "dm_control (µs a step)", "mj_control (µs a step)", "Ratio")
ratios = []
for domain, task in suite.BENCHMARKING:
    theirs, ours = measure(domain, task)
    ratios.append(theirs / ours)
    timing.print_row(f"{domain}-{task}", f"{theirs * 1e6:.0f}", f"{ours * 1e6:.0f}", f"{ratios[-1]:.1f}")
timing.print_summary("Times faster than dm_control", ratios)
