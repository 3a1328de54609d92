"""The Gymnasium vector environment, against our own batch, and against Shimmy under `AsyncVectorEnv`."""

import functools
import logging
import os
from collections.abc import Callable
from typing import Any

import gymnasium
import numpy as np
from timing import SIX_TASKS, median_of, play, print_header, print_machine, print_row, print_summary, seconds

from mj_control import gym, suite

ROWS, TURNS, STEPS_A_TURN = 256, 25, 10
CORES = len(os.sched_getaffinity(0))


def shimmy_env(task: tuple[str, str]) -> Any:
    os.environ["MUJOCO_GL"] = "egl"
    logging.disable(logging.WARNING)  # MuJoCo finds deprecated attributes in the reference's models
    from dm_control import suite as reference
    from shimmy.dm_control_compatibility import DmControlCompatibilityV0

    return DmControlCompatibilityV0(reference.load(*task))


def timer(envs: Any, space: Any, rows: int) -> Callable[[], float]:
    """Returns a function that takes a turn, and gives the seconds for one step of one row."""
    turns = iter(np.random.default_rng(0).uniform(space.low, space.high, (TURNS, STEPS_A_TURN, rows, *space.shape)))
    envs.reset(seed=0)
    return lambda: seconds(play, envs, next(turns)) / (STEPS_A_TURN * rows)


def main() -> None:
    print_machine()
    print_header("Task", "Batch, steps/s", "Vector", "Kept", "Shimmy (its best number of processes)", "Ratio")
    kept, ratios = [], []
    for task in SIX_TASKS:
        counts = (CORES, 2 * CORES, 4 * CORES, 8 * CORES)  # Shimmy has a process for each environment
        peers = [gymnasium.vector.AsyncVectorEnv([functools.partial(shimmy_env, task)] * count) for count in counts]
        vector, batch = gym.make_vec("-".join(task), ROWS), suite.load_batch(*task, ROWS)
        space = vector.single_action_space
        timers = [timer(envs, space, ROWS) for envs in (batch, vector)]
        timers += [timer(envs, space, count) for envs, count in zip(peers, counts, strict=True)]
        bare, ours, *theirs = median_of(TURNS, *timers)
        kept.append(bare / ours)
        ratios.append(min(theirs) / ours)
        best = f"{1 / min(theirs):,.0f} ({counts[np.argmin(theirs)]})"
        print_row("-".join(task), f"{1 / bare:,.0f}", f"{1 / ours:,.0f}", f"{kept[-1]:.0%}", best, f"{ratios[-1]:.1f}")
        for envs in (vector, batch, *peers):
            envs.close()
    print_summary("Share of the batch's rate", kept)
    print_summary("Times Shimmy", ratios)


if __name__ == "__main__":
    main()
