"""A batch against EnvPool: 64 environments on 2 threads, whole episodes of random actions with their resets.

EnvPool brings its own MuJoCo, so it runs in a Python environment of its own: give that one's interpreter.
"""

import argparse
import functools
import subprocess

import numpy as np
import timing

from mj_control import suite

ROWS, THREADS, STEPS = 64, 2, 1001  # the last step of these starts the next episode

ENVPOOL = f"""
import sys, time, envpool, numpy as np
envs = envpool.make_dm(sys.argv[1], num_envs={ROWS}, num_threads={THREADS}, seed=0)
actions = np.random.default_rng(0).uniform(-1, 1, ({STEPS}, {ROWS}, *envs.action_spec().shape))
envs.reset()
started = time.perf_counter()
for action in actions:
    time_step = envs.step(action)
print(time.perf_counter() - started)
assert (time_step.step_type == 0).all()
"""


def envpool_seconds(python: str, domain: str, task: str) -> float:
    command = [python, "-c", ENVPOOL, f"{domain.title()}{task.title()}-v1"]
    return float(subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout.split()[-1])


def our_seconds(domain: str, task: str) -> float:
    with suite.load_batch(domain, task, ROWS, seed=0, num_threads=THREADS) as envs:
        actions = np.random.default_rng(0).uniform(-1, 1, (STEPS, ROWS, *envs.action_spec().shape))
        envs.reset()
        return timing.seconds(timing.play, envs, actions)


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("python", help="an interpreter that has envpool")
python = parser.parse_args().python

timing.print_machine()
timing.print_header("Task", "EnvPool (steps/s)", "mj_control (steps/s)", "Ratio")
ratios = []
for task in timing.SIX_TASKS:
    theirs, ours = timing.best_of(
        2, functools.partial(envpool_seconds, python, *task), functools.partial(our_seconds, *task)
    )
    ratios.append(theirs / ours)
    timing.print_row("-".join(task), *(f"{ROWS * STEPS / time:,.0f}" for time in (theirs, ours)), f"{ratios[-1]:.2f}")
timing.print_summary("Times faster than EnvPool", ratios)
