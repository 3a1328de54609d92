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


def measure(domain: str, task: str) -> tuple[float, float, float]:
    """Returns the frames a second on one thread and on two, and the ratio that two threads reach with no Python.

    For that last, two rows draw large frames, which is nearly all in the kernel. All four take turns.
    """
    batches = [
        suite.wrappers.from_pixels(suite.load_batch(domain, task, ROWS, 0, threads), action_repeat=2)
        for threads in (1, 2)
    ]
    pairs = [suite.load_batch(domain, task, 2, 0, threads) for threads in (1, 2)]
    seconds = np.zeros(4)
    for envs in batches:
        envs.reset()
    for envs in pairs:
        envs.render(8, 8, 0)
    for actions in np.random.default_rng(0).uniform(-1, 1, (TURNS, STEPS, ROWS, *batches[0].action_spec().shape)):
        seconds[:2] += [timing.seconds(timing.play, envs, actions) for envs in batches]
        seconds[2:] += [timing.seconds(envs.render, 720, 960, 0) for envs in pairs]
    return *(ROWS * TURNS * STEPS / seconds[:2]), seconds[2] / seconds[3]


timing.print_machine()
timing.print_header("Task", "1 thread (frames/s)", "2 threads (frames/s)", "Ratio", "Ratio with no Python")
ratios = []
for task in timing.SIX_TASKS:
    one, two, ceiling = measure(*task)
    ratios.append(two / one)
    timing.print_row("-".join(task), f"{one:,.0f}", f"{two:,.0f}", f"{ratios[-1]:.2f}", f"{ceiling:.2f}")
timing.print_summary("Two threads against one", ratios)
print(f"Peak memory of a process with one such batch of humanoids: {timing.in_new_process(ONE_BATCH)[1] / 1e6:.0f} MB")

with tempfile.TemporaryDirectory() as cache:
    for case in ("compiling", "from the cache"):
        seconds, _ = timing.in_new_process("env.physics.render(84, 84, 0)", setup=LOAD.format(cache))
        print(f"First frame, {case}: {seconds:.1f} s")
