"""Time and memory from a new process to the first observation."""

import functools

import timing

CARTPOLE = "from {} import suite; suite.load('cartpole', 'balance').reset()"
HUMANOIDS = "from mj_control import suite; envs = suite.load_batch('humanoid', 'run', 4096); envs.reset(); envs.step(0)"
CASES = {
    "dm_control: import, load and reset cartpole": CARTPOLE.format("dm_control"),
    "mj_control: the same": CARTPOLE.format("mj_control"),
    "mj_control: import, load, reset and step 4,096 humanoids": HUMANOIDS,
}


timing.print_machine()
timing.print_header("Case", "Seconds", "Peak memory (MB)")
results = timing.median_of(7, *(functools.partial(timing.in_new_process, code) for code in CASES.values()))
for name, (seconds, peak) in zip(CASES, results, strict=True):
    timing.print_row(name, f"{seconds:.2f}", f"{peak / 1e6:.0f}")
