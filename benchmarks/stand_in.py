"""An unedited Shimmy loop from pixels, as it is and under `mj-control run`; and what the stand-in adds to a child."""

import os
import statistics
import subprocess
import sys

import timing

from mj_control.compat import stand_in

TASKS, TURNS, TURN, STARTS = ("cartpole-swingup", "cheetah-run", "walker-walk"), 21, 20, 100

# Plays a turn for each line of its input, and prints the seconds.
LOOP = f"""
import sys, time, gymnasium, shimmy
view = dict(height=84, width=84, camera_id=0)
env = gymnasium.make(f"dm_control/{{sys.argv[1]}}-v0", render_mode="rgb_array", render_kwargs=view)
env = gymnasium.wrappers.AddRenderObservation(env)
env.reset(seed=0)
for _ in sys.stdin:
    started = time.perf_counter()
    for _ in range({TURN}):
        env.step(env.action_space.sample())
    print(time.perf_counter() - started, flush=True)
"""


def start(task: str, *prefix: str) -> subprocess.Popen[str]:
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    return subprocess.Popen([*prefix, sys.executable, "-c", LOOP, task], env=os.environ | {"MUJOCO_GL": "egl"}, **pipes)


def turn_seconds(player: subprocess.Popen[str]) -> float:
    print(file=player.stdin, flush=True)
    return float(player.stdout.readline())


def start_seconds(variables: dict[str, str]) -> float:
    return timing.seconds(lambda: subprocess.run([sys.executable, "-c", "pass"], env=variables, check=True))


timing.print_machine()
timing.print_header("Task", "dm_control (ms a step)", "Under `mj-control run`", "Ratio")
ratios = []
for task in TASKS:
    with start(task) as plain, start(task, sys.executable, "-m", "mj_control", "run", "--") as standing_in:
        turns = [(turn_seconds(plain), turn_seconds(standing_in)) for _ in range(TURNS)]
    theirs, ours = (statistics.median(column) / TURN * 1e3 for column in zip(*turns, strict=True))
    ratios.append(theirs / ours)
    timing.print_row(task, f"{theirs:.1f}", f"{ours:.2f}", f"{ratios[-1]:.0f}")
timing.print_summary("Times faster", ratios)

without = dict(os.environ)
stand_in.stand_in()
added = [start_seconds(dict(os.environ)) - start_seconds(without) for _ in range(STARTS)]
print(f"Added to the start of a child that never imports dm_control: {statistics.median(added) * 1e3:.1f} ms")
