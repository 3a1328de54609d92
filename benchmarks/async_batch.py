"""An asynchronous batch against our synchronous one and EnvPool's asynchronous mode, on 2 threads.

All have as many environments, of which the asynchronous ones hand out half at a time, and the same policy, which
sleeps as one on a GPU would. For each row it takes as long as our synchronous step does. The three take short turns,
and the medians are given, which leave out the rare resets.
EnvPool brings its own MuJoCo, so it runs in a Python environment of its own: give that one's interpreter.
"""

import argparse
import statistics
import sys

import timing

THREADS, TURNS, TURN_SECONDS = 2, 11, 0.03  # the last is of simulation alone
LIGHT_TASKS = timing.SIX_TASKS[:3]  # 64 rows of these step in well under a millisecond
CASES = [
    *((*task, "state", 64) for task in timing.SIX_TASKS),
    *((*task, "state", 512) for task in LIGHT_TASKS),  # for which EnvPool takes 8 GB
    ("walker", "walk", "pixels", 32),
]

# A line of input is "load", or asks for so many steps of all rows, each with so many seconds of policy.
PLAYER = f"""
import itertools, statistics, sys, time
import numpy as np

def load(domain, task, observation, rows):
    if sys.argv[1] == "envpool":
        import envpool
        name = f"{{domain.title()}}{{task.title()}}-v1"
        return envpool.make_dm(name, num_envs=rows, batch_size=rows // 2, num_threads={THREADS}, seed=0)
    from mj_control import suite
    wrap = suite.wrappers.from_pixels if observation == "pixels" else lambda envs: envs
    if sys.argv[1] == "synchronous":
        return wrap(suite.load_batch(domain, task, rows, 0, {THREADS}))
    return suite.load_async(domain, task, rows, rows // 2, 0, {THREADS}, wrap=wrap)

def sleep(seconds):
    started = time.perf_counter()
    time.sleep(seconds)
    return time.perf_counter() - started

def policy(seconds):
    if seconds:
        time.sleep(max(0, seconds - oversleep))
    return next(actions)

def receive():
    received = envs.recv()
    return received.observation.env_id if sys.argv[1] == "envpool" else received[1]

def play(steps, seconds):
    for _ in range(steps):
        if sys.argv[1] == "synchronous":
            envs.step(policy(seconds))
        else:
            for _ in range(2):
                ids = receive()
                envs.send(policy(seconds / 2), ids)

oversleep = statistics.median(sleep(1e-3) for _ in range(51)) - 1e-3
for line in sys.stdin:
    words, is_async = line.split(), sys.argv[1] != "synchronous"
    if words[0] == "load":
        envs, rows = None, int(words[4])
        envs = load(*words[1:4], rows)
        shape = 101, rows // 2 if is_async else rows, *envs.action_spec().shape
        actions = itertools.cycle(np.random.default_rng(0).uniform(-1, 1, shape))
        envs.async_reset() if is_async else envs.reset()
        elapsed = 0
    else:
        steps, seconds = int(words[0]), float(words[1])
        for ids in held:
            envs.send(next(actions), ids)
        play(1, seconds)  # which fills the pipeline, so that no work is timed short
        started = time.perf_counter()
        play(steps, seconds)
        elapsed = (time.perf_counter() - started) / steps
    held = [receive(), receive()] if is_async else []  # so that nothing runs in another's turn
    print("seconds", elapsed, flush=True)
"""


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("python", help="an interpreter that has envpool")
python = parser.parse_args().python

timing.print_machine()
rate_titles = (f"{kind} (steps/s)" for kind in ("Synchronous", "Asynchronous", "EnvPool"))
timing.print_header("Task", "Rows", *rate_titles, "Times synchronous", "Times EnvPool")
over_ours, over_envpool = [], []
with (
    timing.Player(sys.executable, PLAYER, "synchronous") as synchronous,
    timing.Player(sys.executable, PLAYER, "asynchronous") as asynchronous,
    timing.Player(python, PLAYER, "envpool") as envpool,
):
    for *case, rows in CASES:
        players = [synchronous, asynchronous, envpool][: 3 if case[2] == "state" else 2]
        for player in players:
            player.ask("load", *case, rows)
            player.ask(2, 0)
        steps, turns = max(3, round(TURN_SECONDS / synchronous.ask(3, 0))), []
        for _ in range(TURNS):
            policy_seconds = synchronous.ask(steps, 0)  # anew for each turn, as the machine's speed drifts
            turns.append([player.ask(steps, policy_seconds) for player in players])
        rates = [f"{rows / statistics.median(column):,.0f}" for column in zip(*turns, strict=True)]
        ratios = [statistics.median(turn[other] / turn[1] for turn in turns) for other in range(0, len(players), 2)]
        over_ours += ratios[:1]
        over_envpool += ratios[1:]
        blank = [""] * (3 - len(players))
        name = "-".join(case[:2]) + ", from pixels" * (case[2] == "pixels")
        timing.print_row(name, rows, *rates, *blank, *(f"{ratio:.2f}" for ratio in ratios), *blank)
timing.print_summary("Times faster than the synchronous batch", over_ours)
timing.print_summary("Times faster than EnvPool", over_envpool)
