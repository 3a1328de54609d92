"""What the benchmarks share: taking turns, and reporting."""

import os
import platform
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import numpy as np

import mj_control

SIX_TASKS = (
    ("cartpole", "swingup"),
    ("cheetah", "run"),
    ("reacher", "easy"),
    ("walker", "walk"),
    ("humanoid", "run"),
    ("quadruped", "walk"),
)


def seconds(job: Callable[..., object], *args: object) -> float:
    started = time.perf_counter()
    job(*args)
    return time.perf_counter() - started


def play(env: Any, actions: Iterable[Any]) -> None:
    for action in actions:
        env.step(action)


def median_of(rounds: int, *timers: Callable[[], Any]) -> list[Any]:
    """Returns each timer's median. They take turns, so that a slow spell of the machine hits them alike."""
    return np.median([[timer() for timer in timers] for _ in range(rounds)], axis=0).tolist()


def with_quartiles(values: Any, digits: int = 2) -> str:
    middle, low, high = (f"{value:.{digits}f}" for value in np.percentile(values, (50, 25, 75)))
    return f"{middle} ({low} to {high})"


class Player(subprocess.Popen[str]):
    """A program in a process of its own, which answers each line with one that is "seconds" and a number."""

    def __init__(self, python: str, code: str, *arguments: str) -> None:
        super().__init__([python, "-c", code, *arguments], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)

    def ask(self, *words: object) -> float:
        print(*words, file=self.stdin, flush=True)
        return float(next(line for line in self.stdout if line.startswith("seconds")).split()[1])


def in_new_process(code: str, setup: str = "") -> tuple[float, float]:
    """Returns the seconds that `code` takes, and the peak bytes of the process."""
    script = f"{setup}\nimport time\nstarted = time.perf_counter()\n{code}\nprint(time.perf_counter() - started)"
    script += "\nprint(open('/proc/self/status').read().partition('VmHWM:')[2].split()[0])"
    output = subprocess.run([sys.executable, "-c", script], check=True, capture_output=True, text=True)
    elapsed, kilobytes = map(float, output.stdout.split())
    return elapsed, 1024 * kilobytes


def print_machine() -> None:
    import mujoco
    from llvmlite import binding

    lines = Path("/proc/cpuinfo").read_text().splitlines()
    name = next((line.partition(": ")[2] for line in lines if "model name" in line), platform.machine())
    processor = f"{name} ({binding.get_host_cpu_name()})"  # a virtual machine may hide the model, but not the design
    print(
        f"{processor}, {len(os.sched_getaffinity(0))} cores; Python {platform.python_version()}, "
        f"MuJoCo {mujoco.__version__}, mj_control {mj_control.__version__}\n"
    )


def print_header(*titles: str) -> None:
    print_row(*titles)
    print_row(*["---"] * len(titles))


def print_row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def print_summary(what: str, ratios: Iterable[float]) -> None:
    ratios = list(ratios)
    print(f"\n{what}: geometric mean {statistics.geometric_mean(ratios):.2f}, least {min(ratios):.2f}\n")
