"""A batch of 256 against bare `Batch.step`, which observes nothing, rewards nothing and never starts an episode.

Both take the same random actions from the same start, in turns of 50 steps. The bare batch has MuJoCo's defaults, and
computes the same stages as ours, without which poses would be a substep old. MuJoCo's profiler is off for both.
"""

import mujoco
import numpy as np
import timing
from mujoco import batch

from mj_control import suite
from mj_control.mujoco import timers

ROWS, THREADS, STEPS, TURN = 256, 2, 1000, 50


def measure(domain: str, task: str) -> tuple[float, float, float]:
    """Returns the seconds that an episode's steps take, bare and ours, and those of our reset."""
    single = suite.load(domain, task)
    substeps = round(single.control_timestep() / single.physics.timestep())
    envs = suite.load_batch(domain, task, ROWS, seed=0, num_threads=THREADS)
    envs.reset()
    bare = batch.Batch(single.physics.model.ptr, ROWS, THREADS)
    bare.state[:], controls = envs.physics.simulations.states, bare.ctrl

    def step_bare(actions: np.ndarray) -> None:
        timers.switch_off_unless_wanted()
        for controls[:] in actions:
            bare.step(nstep=substeps, stage=mujoco.mjtStage.mjSTAGE_VEL)
        timers.switch_back()

    theirs = ours = 0.0
    for turn in np.random.default_rng(0).uniform(-1, 1, (STEPS // TURN, TURN, *controls.shape)):
        theirs += timing.seconds(step_bare, turn)
        ours += timing.seconds(timing.play, envs, turn)
    return theirs, ours, timing.seconds(envs.reset)


timing.print_machine()
timing.print_header("Task", "Bare (steps/s)", "mj_control (steps/s)", "Share", "Share, resets aside")
shares = []
for task in timing.SIX_TASKS:
    theirs, ours, reset = measure(*task)
    shares.append(theirs / (ours + reset))
    rates = (f"{ROWS * STEPS / time:,.0f}" for time in (theirs, ours + reset))
    timing.print_row("-".join(task), *rates, f"{shares[-1]:.0%}", f"{theirs / ours:.0%}")
timing.print_summary("Share of the bare rate", shares)
