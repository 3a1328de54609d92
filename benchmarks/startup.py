"""Time and memory from a new process to the first observation."""

import functools
import subprocess
import sys

import timing

MEASURED = """
import re, time
started = time.perf_counter()
{}
print(time.perf_counter() - started, int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1]) * 1024)
"""
CARTPOLE = "from {} import suite; suite.load('cartpole', 'balance').reset()"
HUMANOIDS = "from mj_control import suite; envs = suite.load_batch('humanoid', 'run', 4096); envs.reset(); envs.step(0)"
CASES = {
    "dm_control: import, load and reset cartpole": CARTPOLE.format("dm_control"),
    "mj_control: the same": CARTPOLE.format("mj_control"),
    "mj_control: import, load, reset and step 4,096 humanoids": HUMANOIDS,
}


def run(code: str) -> tuple[float, float]:
    output = subprocess.run([sys.executable, "-c", MEASURED.format(code)], check=True, capture_output=True, text=True)
    seconds, peak = output.stdout.split()
    return float(seconds), float(peak)


timing.print_machine()
timing.print_header("Case", "Seconds", "Peak memory (MB)")
results = timing.best_of(3, *(functools.partial(run, code) for code in CASES.values()))
for name, (seconds, peak) in zip(CASES, results, strict=True):
    timing.print_row(name, f"{seconds:.2f}", f"{peak / 1e6:.0f}")
