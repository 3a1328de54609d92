"""A batch of 64 that is observed through pixels, on one thread and on two; and the time to a process's first frame."""

import tempfile

import numpy as np
import timing

from mj_control import suite

ROWS, TURNS, STEPS = 64, 20, 3
ONE_BATCH = f"""
from mj_control import suite
envs = suite.wrappers.from_pixels(suite.load_batch("humanoid", "run", {ROWS}, 0, 2), action_repeat=2)
for _ in range(50):
    envs.step(0.3)
"""
LOAD = (
    "import os; os.environ['NUMBA_CACHE_DIR'] = {!r}; from mj_control import suite; env = suite.load('walker', 'walk')"
)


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
print(f"Peak memory of a process with one such batch of humanoids: {timing.in_new_process(ONE_BATCH)[1] / 1e6:.0f} MB")

with tempfile.TemporaryDirectory() as cache:
    for case in ("compiling", "from the cache"):
        seconds, _ = timing.in_new_process("env.physics.render(84, 84, 0)", setup=LOAD.format(cache))
        print(f"First frame, {case}: {seconds:.1f} s")
