"""How long a batch's reset holds the interpreter lock, as a share of an episode's time, on every task.

That is the reset's time on one thread, less the time inside the calls that are known to release the lock: MuJoCo's
`mj_` functions, and the kernel of SciPy's spline, which makes quadruped-escape's terrain.
"""

import contextlib
import time
from collections.abc import Callable, Iterator
from unittest import mock

import mujoco
import timing
from scipy.ndimage import _nd_image

import mj_control.mujoco
from mj_control import evaluation, suite

ROWS, STEPS = 64, 30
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

    functions = {name: timed(getattr(mujoco, name)) for name in RELEASING}
    with (
        mock.patch.multiple(mujoco, **functions),
        mock.patch.multiple(mj_control.mujoco, **functions),
        mock.patch.object(_nd_image, "zoom_shift", timed(_nd_image.zoom_shift)),
    ):
        yield spans


def measure(domain: str, task: str) -> tuple[float, float]:
    """Returns the seconds of a row's step, and those for which its reset holds the lock."""
    envs = suite.load_batch(domain, task, ROWS, seed=0, num_threads=1)
    policy, first = evaluation.make_policy("random", envs, seed=0), envs.reset()
    actions = [policy(first) for _ in range(STEPS)]

    def step() -> float:
        return timing.seconds(timing.play, envs, actions) / STEPS

    def held() -> float:
        with time_in_mujoco() as spans:
            return timing.seconds(envs.reset) - sum(spans)

    step_seconds, held_seconds = timing.median_of(5, step, held)
    return step_seconds / ROWS, held_seconds / ROWS


timing.print_machine()
timing.print_header("Task", "Step (µs)", "Lock held by a reset (µs)", "Share of 1,000 steps", "Allowed")
for task in suite.ALL_TASKS:
    step, held = measure(*task)
    allowed = "10%" if step < 10e-6 else "2%"
    timing.print_row("-".join(task), f"{step * 1e6:.1f}", f"{held * 1e6:.0f}", f"{held / (1000 * step):.2%}", allowed)
