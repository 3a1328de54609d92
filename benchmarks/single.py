"""One environment against dm_control: whole episodes of the same random actions, resets included.

The two take short turns on one core, each in a process of its own. Each episode gives a ratio. The last column is the
ratio that our physics alone would have, with no action checked, no reward, no observation and no reset.
"""

import os
import sys

import numpy as np
import timing

from mj_control import suite

EPISODES, TURNS, STEPS = 9, 7, 143  # 1,001 steps, with the reset

# Plays a turn of the task that each line of its input names.
PLAYER = f"""
import functools, importlib, sys, time
import numpy as np
suite, is_bare = importlib.import_module(sys.argv[1] + ".suite"), len(sys.argv) > 2
load = functools.lru_cache(1)(lambda *task: suite.load(*task, task_kwargs=dict(random=0)))
generator = np.random.default_rng(0)
for line in sys.stdin:
    *task, turn = line.split()
    env = load(*task)
    actions = generator.uniform(-1, 1, ({STEPS}, *env.action_spec().shape))
    if is_bare and turn == "0":
        env.reset()
        actions, controls, advance, count = actions[1:], env.physics.data.ctrl, env.physics.step, env.loop_settings()[0]
    started = time.perf_counter()
    if is_bare:
        for controls[:] in actions:
            advance(count)
    else:
        for action in actions:
            env.step(action)
    print("seconds", time.perf_counter() - started, flush=True)
"""

timing.print_machine()
timing.print_header("Task", "dm_control (µs a step)", "mj_control (µs a step)", "Ratio (quartiles)", "Physics alone")
os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
os.environ["MUJOCO_GL"] = "disable"
ratios, ceilings = [], []
with (
    timing.Player(sys.executable, PLAYER, "dm_control") as reference,
    timing.Player(sys.executable, PLAYER, "mj_control") as whole,
    timing.Player(sys.executable, PLAYER, "mj_control", "bare") as bare,
):
    for task in suite.BENCHMARKING:
        turns = [
            [each.ask(*task, turn % TURNS) for each in (reference, whole, bare)] for turn in range(EPISODES * TURNS)
        ]
        theirs, ours, physics = np.reshape(turns, (EPISODES, TURNS, 3)).sum(axis=1).T / (TURNS * STEPS)
        ratios.append(np.median(theirs / ours))
        ceilings.append(np.median(theirs / physics))
        times = (f"{np.median(each) * 1e6:.0f}" for each in (theirs, ours))
        timing.print_row("-".join(task), *times, timing.with_quartiles(theirs / ours, 1), f"{ceilings[-1]:.1f}")
timing.print_summary("Times faster than dm_control", ratios)
timing.print_summary("The physics alone", ceilings)
