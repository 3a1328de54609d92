"""`evaluate` with the random policy over the benchmark tasks, against the plain dm_control loop; and its memory."""

import os
import resource
import sys

from timing import in_new_process, print_header, print_machine, print_row

from mj_control import suite

EPISODES = 32
GROUPS = 4  # the reference plays the tasks in so many groups, and between them we play all the tasks

# In a process of its own, as its users run it.
REFERENCE = "import os; os.environ['MUJOCO_GL'] = 'disable'; import numpy as np; from dm_control import suite"
PLAIN_LOOP = """
generator = np.random.default_rng(0)
for task in {tasks}:
    env = suite.load(*task, task_kwargs=dict(random=0))
    spec = env.action_spec()
    for _ in range({episodes}):
        time_step = env.reset()
        while not time_step.last():
            time_step = env.step(generator.uniform(spec.minimum, spec.maximum, spec.shape))
"""
EVALUATE = f"from mj_control import evaluation; evaluation.evaluate('random', episodes={EPISODES})"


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

    ours = theirs = 0.0
    for group in range(GROUPS):
        loop = PLAIN_LOOP.format(tasks=suite.BENCHMARKING[group::GROUPS], episodes=EPISODES)
        theirs += in_new_process(loop, REFERENCE)[0]
        ours += in_new_process(EVALUATE)[0] / GROUPS
    print(f"\n{EPISODES} episodes a task: dm_control {theirs:.0f} s, ours {ours:.1f} s, ratio {theirs / ours:.2f}\n")


if __name__ == "__main__":
    peak_megabytes(int(sys.argv[1])) if sys.argv[1:] else main()
