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


def best_of(rounds: int, *timers: Callable[[], float]) -> list[float]:
    """Returns each timer's least result. They take turns, so that a slow spell of the machine hits them alike."""
    return [min(column) for column in zip(*([timer() for timer in timers] for _ in range(rounds)), strict=True)]


def in_new_process(code: str, setup: str = "") -> tuple[float, float]:
    """Returns the seconds that `code` takes, and the peak bytes of the process."""
    script = f"{setup}\nimport time\nstarted = time.perf_counter()\n{code}\nprint(time.perf_counter() - started)"
    script += "\nprint(open('/proc/self/status').read().partition('VmHWM:')[2].split()[0])"
    output = subprocess.run([sys.executable, "-c", script], check=True, capture_output=True, text=True)
    elapsed, kilobytes = map(float, output.stdout.split())
    return elapsed, 1024 * kilobytes


def print_machine() -> None:
    import mujoco

    lines = Path("/proc/cpuinfo").read_text().splitlines()
    processor = next((line.partition(": ")[2] for line in lines if "model name" in line), platform.machine())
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
