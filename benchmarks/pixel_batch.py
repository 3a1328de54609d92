"""A batch of 64 that is observed through pixels, on one thread and on two; and the time to a process's first frame."""

import re
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import timing

from mj_control import suite

ROWS, TURNS, STEPS = 64, 20, 3
FIRST_FRAME = """
import os, sys, time
os.environ["NUMBA_CACHE_DIR"] = sys.argv[1]
from mj_control import suite
physics, started = suite.load("walker", "walk").physics, time.perf_counter()
physics.render(84, 84, 0)
print(time.perf_counter() - started)
"""


def measure(domain: str, task: str) -> np.ndarray:
    """Returns the steps a second on one thread and on two. They take turns."""
    batches = [
        suite.wrappers.from_pixels(suite.load_batch(domain, task, ROWS, 0, threads), action_repeat=2)
        for threads in (1, 2)
    ]
    seconds = np.zeros(2)
    for envs in batches:
        envs.reset()
    for actions in np.random.default_rng(0).uniform(-1, 1, (TURNS, STEPS, ROWS, *batches[0].action_spec().shape)):
        seconds += [timing.seconds(timing.play, envs, actions) for envs in batches]
    return ROWS * TURNS * STEPS / seconds


timing.print_machine()
timing.print_header("Task", "1 thread (frames/s)", "2 threads (frames/s)", "Ratio")
ratios = []
for task in timing.SIX_TASKS:
    one, two = measure(*task)
    ratios.append(two / one)
    timing.print_row("-".join(task), f"{one:,.0f}", f"{two:,.0f}", f"{ratios[-1]:.2f}")
timing.print_summary("Two threads against one", ratios)
peak = int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0]) * 1024
print(f"Peak memory, with two such batches at a time: {peak / 1e6:.0f} MB")

with tempfile.TemporaryDirectory() as cache:
    for case in ("compiling", "from the cache"):
        output = subprocess.run([sys.executable, "-c", FIRST_FRAME, cache], check=True, capture_output=True, text=True)
        print(f"First frame, {case}: {float(output.stdout):.1f} s")
