"""What each mechanism that is only there for speed gains: the time of a step without it, over the time with it."""

import contextlib
import functools
import math
import statistics
from unittest import mock

import numpy as np
import timing

from mj_control import suite

ROWS, TURNS = 64, 41
LIGHT = ("cartpole", "cheetah", "reacher")


def single(task):
    return suite.load(*task, seed=0)


def batch(task):
    return suite.load_batch(*task, ROWS, seed=0)


def mixed(task):
    return suite.load_mixed([task] * 8, seed=0)


# For each: what it serves, and the setting with which that does without it.
MECHANISMS = {
    "Compiled hooks, one environment": (single, "rl.environment.STEPS_BEFORE_COMPILING", math.inf),
    "MuJoCo's profiler off, one environment": (single, "mujoco.timers.unwanted", -1),
    f"Compiled hooks, {ROWS} rows": (batch, "batch.threaded.backend.STEPS_BEFORE_COMPILING", math.inf),
    f"An MjData for each of {ROWS} rows": (batch, "batch.threaded.requirements._PERSISTENT_BUDGET", 0),
    "Single environments as the parts of a mixed batch": (mixed, "batch.building._MOST_SINGLES", 0),
}


def gain(task, load, setting, value):
    sides = contextlib.nullcontext, functools.partial(mock.patch, f"mj_control.{setting}", value)
    envs, ratios = [], []
    for side in sides:
        with mock.patch("mj_control.batch.threaded.backend.STEPS_BEFORE_COMPILING", 1), side():
            envs.append(load(task))
    rows = getattr(envs[0], "num_envs", None)
    steps = (40 if task[0] in LIGHT else 5) * (1 if rows == ROWS else 10)
    shape = TURNS, steps, *([rows] if rows else []), *envs[0].action_spec().shape
    for actions in np.random.default_rng(0).uniform(-1, 1, shape):
        seconds = []
        for side, env in zip(sides, envs, strict=True):
            with side():
                seconds.append(timing.seconds(timing.play, env, actions))
        ratios.append(seconds[1] / seconds[0])
    return statistics.median(ratios)


timing.print_machine()
timing.print_header("Mechanism", *(domain for domain, _ in timing.SIX_TASKS), "Geometric mean")
for name, mechanism in MECHANISMS.items():
    gains = [gain(task, *mechanism) for task in timing.SIX_TASKS]
    timing.print_row(name, *(f"{each:.2f}" for each in (*gains, statistics.geometric_mean(gains))))
