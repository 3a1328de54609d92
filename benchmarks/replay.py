"""The cost of snapshots, and memory over 1,000 rounds of load, step, render and close."""

import os
import statistics
from pathlib import Path

import timing

from mj_control import suite

ROWS, ROUNDS = 256, 1000


def microseconds(job: object, *args: object) -> str:
    return f"{1e6 * statistics.median(timing.seconds(job, *args) for _ in range(100)):,.0f}"


def resident_megabytes() -> float:
    return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") / 1e6


timing.print_machine()
timing.print_header(
    "Task", "Snapshot (µs)", "Restore (µs)", f"Restore into {ROWS} rows (µs)", "A step of those rows (µs)"
)
for task in timing.SIX_TASKS:
    env, envs = suite.load(*task, seed=0), suite.load_batch(*task, ROWS, seed=0, num_threads=2)
    timing.play(env, [0.3] * 20)
    snapshot = env.snapshot()
    costs = microseconds(env.snapshot), microseconds(env.restore, snapshot), microseconds(envs.restore, snapshot)
    timing.print_row("-".join(task), *costs, microseconds(envs.step, 0.3))

print()
timing.print_header("Round", "Resident memory (MB)")
for number in range(1, ROUNDS + 1):
    task = suite.BENCHMARKING[number % len(suite.BENCHMARKING)]
    batched = number % 5 == 0
    with suite.load_batch(*task, 4, seed=number) if batched else suite.load(*task, seed=number) as env:
        timing.play(env, [0.3] * 5)
        (env if batched else env.physics).render(32, 32, 0)
    if number % 200 == 0:
        timing.print_row(number, f"{resident_megabytes():.0f}")
