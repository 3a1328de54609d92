"""`evaluate` with the random policy over the benchmark tasks, against the plain dm_control loop; and its memory."""

import logging
import os
import resource
import sys
from typing import Any

import numpy as np
from timing import in_new_process, print_header, print_machine, print_row, seconds

from mj_control import suite

EPISODES = 32
GROUPS = 4  # of tasks. The two sides take turns by group, and ours pays for starting its workers each time


def plain_loop(reference: Any, tasks: Any) -> None:
    generator = np.random.default_rng(0)
    for task in tasks:
        env = reference.load(*task, task_kwargs={"random": 0})
        spec = env.action_spec()
        for _ in range(EPISODES):
            time_step = env.reset()
            while not time_step.last():
                time_step = env.step(generator.uniform(spec.minimum, spec.maximum, spec.shape))


def peak_megabytes(episodes: int) -> None:
    """Prints the peaks of this process and of its largest worker."""
    from mj_control import evaluation

    evaluation.evaluate("random", ["cartpole-swingup"], episodes, step_limit=50)
    peaks = (resource.getrusage(who).ru_maxrss / 1024 for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    print_row(f"{episodes:,}", *(f"{peak:.0f}" for peak in peaks))


def main() -> None:
    print_machine()
    print_header("Episodes", "Parent's peak memory (MB)", "A worker's (MB)")
    for episodes in (320, 3_200, 32_000):
        os.spawnv(os.P_WAIT, sys.executable, [sys.executable, __file__, str(episodes)])

    os.environ["MUJOCO_GL"] = "egl"
    logging.disable(logging.WARNING)  # MuJoCo finds deprecated attributes in the reference's models
    from dm_control import suite as reference

    ours = theirs = 0.0
    for group in range(GROUPS):
        tasks = suite.BENCHMARKING[group::GROUPS]
        ours += in_new_process(
            f"from mj_control import evaluation\nevaluation.evaluate('random', {tasks}, {EPISODES})"
        )[0]
        theirs += seconds(plain_loop, reference, tasks)
    print(
        f"\n{EPISODES} episodes a task: dm_control {theirs:.0f} s, evaluate {ours:.1f} s, ratio {theirs / ours:.2f}\n"
    )


if __name__ == "__main__":
    peak_megabytes(int(sys.argv[1])) if sys.argv[1:] else main()
