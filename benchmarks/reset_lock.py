"""How long a batch's reset holds the interpreter lock, as a share of an episode's time, on every task.

That is the reset's time on one thread, less the time inside the calls that are known to release the lock: MuJoCo's
`mj_` functions. SciPy's spline, in quadruped-escape, is counted as holding it.
"""

import contextlib
import time
from collections.abc import Callable, Iterator
from unittest import mock

import mujoco
import numpy as np
import timing

from mj_control import evaluation, suite

ROWS, STEPS = 64, 100
RELEASING = ("mj_resetData", "mj_forward", "mj_step", "mj_step1", "mj_step2", "mj_kinematics", "mj_collision")


@contextlib.contextmanager
def time_in_mujoco() -> Iterator[list[float]]:
    spans: list[float] = []

    def timed(function: Callable[..., None]) -> Callable[..., None]:
        def call(*args: object) -> None:
            started = time.perf_counter()
            function(*args)
            spans.append(time.perf_counter() - started)

        return call

    with mock.patch.multiple(mujoco, **{name: timed(getattr(mujoco, name)) for name in RELEASING}):
        yield spans


def measure(domain: str, task: str) -> tuple[float, float]:
    """Returns the seconds of a row's step, and those for which its reset holds the lock."""
    envs = suite.load_batch(domain, task, ROWS, seed=0, num_threads=1)
    policy, first = evaluation.make_policy("random", envs, seed=0), envs.reset()
    actions = [policy(first) for _ in range(STEPS)]
    step = timing.seconds(lambda: [envs.step(action) for action in actions]) / STEPS

    def held() -> float:
        with time_in_mujoco() as spans:
            return timing.seconds(envs.reset) - sum(spans)

    return step / ROWS, np.median([held() for _ in range(5)]) / ROWS


timing.print_machine()
timing.print_header("Task", "Step (µs)", "Lock held by a reset (µs)", "Share of 1,000 steps", "Allowed")
for task in suite.ALL_TASKS:
    step, held = measure(*task)
    allowed = "10%" if step < 10e-6 else "2%"
    timing.print_row("-".join(task), f"{step * 1e6:.1f}", f"{held * 1e6:.0f}", f"{held / (1000 * step):.2%}", allowed)
