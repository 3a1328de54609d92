"""A batch against EnvPool: 64 environments on 2 threads, whole episodes of random actions with their resets.

The two take short turns, and each episode gives a ratio. The last column is the ratio that our call of MuJoCo's threads
alone would have, with no action checked, no reward, no observation and no reset.
EnvPool brings its own MuJoCo, so it runs in a Python environment of its own: give that one's interpreter.
"""

import argparse
import sys

import numpy as np
import timing

ROWS, THREADS = 64, 2
TURNS, STEPS = 13, 77  # 1,001 steps, with the reset
FEWEST_EPISODES, FEWEST_SECONDS = 5, 30  # of each task

PLAYER = f"""
import functools, sys, time
import numpy as np

@functools.lru_cache(1)
def load(domain, task):
    if sys.argv[1] == "envpool":
        import envpool
        return envpool.make_dm(f"{{domain.title()}}{{task.title()}}-v1", num_envs={ROWS}, num_threads={THREADS}, seed=0)
    from mj_control import suite
    return suite.load_batch(domain, task, {ROWS}, 0, {THREADS})

generator, is_bare = np.random.default_rng(0), sys.argv[1] == "bare"
for line in sys.stdin:
    *task, turn = line.split()
    envs = load(*task)
    actions = generator.uniform(-1, 1, ({STEPS}, {ROWS}, *envs.action_spec().shape))
    started = time.perf_counter()
    if turn == "0":
        envs.reset()
        actions, started = actions[1:], time.perf_counter() if is_bare else started
    if is_bare:
        controls, count = envs.physics.data.ctrl, envs.prototype.loop_settings().n_sub_steps
        for controls[:] in actions:
            envs.physics.step(count)
    else:
        for action in actions:
            time_step = envs.step(action)
    print("seconds", time.perf_counter() - started, flush=True)
    assert is_bare or (time_step.step_type == (2 if turn == "{TURNS - 1}" else 1)).all()
"""

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("python", help="an interpreter that has envpool")
python = parser.parse_args().python

timing.print_machine()
timing.print_header("Task", "EnvPool (steps/s)", "mj_control (steps/s)", "Ratio (quartiles)", "Physics alone")
ratios, ceilings = [], []
with (
    timing.Player(python, PLAYER, "envpool") as envpool,
    timing.Player(sys.executable, PLAYER, "whole") as whole,
    timing.Player(sys.executable, PLAYER, "bare") as bare,
):
    for task in timing.SIX_TASKS:
        episodes = []
        while len(episodes) < FEWEST_EPISODES or np.sum(episodes) < FEWEST_SECONDS:
            episodes.append([[each.ask(*task, turn) for each in (envpool, whole, bare)] for turn in range(TURNS)])
        theirs, ours, physics = np.sum(episodes, axis=1).T
        ratios.append(np.median(theirs / ours))
        ceilings.append(np.median(theirs / physics))
        rates = (f"{ROWS * TURNS * STEPS / np.median(each):,.0f}" for each in (theirs, ours))
        timing.print_row("-".join(task), *rates, timing.with_quartiles(theirs / ours), f"{ceilings[-1]:.2f}")
timing.print_summary("Times faster than EnvPool", ratios)
timing.print_summary("The physics alone", ceilings)
