"""One environment against dm_control: whole episodes of random actions, resets included, on every benchmark task.

The two take turns, on one core, each in a process of its own.
"""

import os
import subprocess
import sys

import numpy as np
import timing

from mj_control import suite

STEPS, TURN = 6000, 200

# Plays a turn of the task that each line of its input names, and prints the seconds.
PLAYER = f"""
import functools, importlib, sys, time
import numpy as np
suite = importlib.import_module(sys.argv[1] + ".suite")
load = functools.lru_cache(1)(lambda *task: suite.load(*task, task_kwargs=dict(random=0)))
generator = np.random.default_rng(0)
for line in sys.stdin:
    env = load(*line.split())
    actions = generator.uniform(-1, 1, ({TURN}, *env.action_spec().shape))
    started = time.perf_counter()
    for action in actions:
        env.step(action)
    print(time.perf_counter() - started, flush=True)
"""


def start(library: str) -> subprocess.Popen[str]:
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    return subprocess.Popen([sys.executable, "-c", PLAYER, library], env=os.environ | {"MUJOCO_GL": "disable"}, **pipes)


def turn_seconds(player: subprocess.Popen[str], task: tuple[str, str]) -> float:
    print(*task, file=player.stdin, flush=True)
    return float(player.stdout.readline())


timing.print_machine()
timing.print_header("Task", "dm_control (µs a step)", "mj_control (µs a step)", "Ratio")
os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
ratios = []
with start("dm_control") as reference, start("mj_control") as player:
    for task in suite.BENCHMARKING:
        turns = [(turn_seconds(reference, task), turn_seconds(player, task)) for _ in range(STEPS // TURN)]
        theirs, ours = np.sum(turns, axis=0) / STEPS
        ratios.append(theirs / ours)
        timing.print_row("-".join(task), f"{theirs * 1e6:.0f}", f"{ours * 1e6:.0f}", f"{ratios[-1]:.1f}")
timing.print_summary("Times faster than dm_control", ratios)
