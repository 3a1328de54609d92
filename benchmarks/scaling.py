"""How a batch of 1,024 scales: its rate on each number of threads that the machine has, and its serial share.

Each figure is over whole episodes with their resets. The serial share is the part of the time on one thread that is
spent outside MuJoCo's steps. Those of a reset, in which the cheetah settles, run on threads too.
EnvPool stands beside ours if you give an interpreter that has it. It then needs 16 GB of memory.
"""

import argparse
import contextlib
import sys

import numpy as np
import timing

from mj_control.utils.workers import usable_cores

ROWS, EPISODES, PROJECTED_CORES = 1024, 3, 32

# It answers with the seconds of an episode. Of those, it then gives the "reset", and MuJoCo's "settling" and "physics".
PLAYER = f"""
import sys, time
import numpy as np

spent = dict(physics=0.0, settling=0.0)

def timed(run, name):
    def call(*arguments):
        started = time.perf_counter()
        result = run(*arguments)
        spent[name] += time.perf_counter() - started
        return result
    return call

def load(domain, task, threads):
    if sys.argv[1] == "envpool":
        import envpool
        return envpool.make_dm(f"{{domain.title()}}{{task.title()}}-v1", num_envs={ROWS}, num_threads=int(threads))
    from mj_control import suite
    from mj_control.batch.threaded import backend
    backend.STEPS_BEFORE_COMPILING = 1  # as in every episode but the first
    envs = suite.load_batch(domain, task, {ROWS}, 0, int(threads))
    engine = envs.physics.simulations._engine
    engine.step = timed(engine.step, "physics")
    for _ in range(3):
        envs.step(0)
    return envs

loaded = None
if sys.argv[1] == "ours":
    import mj_control.suite, mujoco
    mujoco.mj_step = timed(mujoco.mj_step, "settling")

for line in sys.stdin:
    if len(words := line.split()) == 3:
        if words != loaded:
            envs = None  # before the next is made, since EnvPool's takes 16 GB
            envs, loaded = load(*words), words
        actions = np.random.default_rng(0).uniform(-1, 1, (50, {ROWS}, *envs.action_spec().shape))
        spent.update(physics=0.0, settling=0.0)
        started = time.perf_counter()
        envs.reset()
        spent["reset"] = time.perf_counter() - started
        for step in range(1000):
            envs.step(actions[step % 50])
        spent["episode"] = time.perf_counter() - started
    print("seconds", spent[words[0] if len(words) == 1 else "episode"], flush=True)
"""

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("python", nargs="?", help="an interpreter that has envpool")
parser.add_argument("--tasks", nargs="+", default=["cartpole-swingup", "cheetah-run", "reacher-easy"])
parser.add_argument("--threads", nargs="+", type=int, default=range(2, usable_cores() + 1), help="besides one")
options = parser.parse_args()

timing.print_machine()
timing.print_header("Task", "Threads", "Steps/s", "Times one thread", *["EnvPool", "Ratio"] * bool(options.python))
shares = {}
with contextlib.ExitStack() as stack:
    ours = stack.enter_context(timing.Player(sys.executable, PLAYER, "ours"))
    peers = [stack.enter_context(timing.Player(options.python, PLAYER, "envpool"))] if options.python else []
    for task in options.tasks:
        for threads in (1, *options.threads):
            words = (*task.split("-"), threads)
            episodes = [
                [
                    ours.ask(*words),
                    *map(ours.ask, ("reset", "settling", "physics")),
                    *(peer.ask(*words) for peer in peers),
                ]
                for _ in range(EPISODES)
            ]
            whole, reset, settling, physics, *theirs = np.transpose(episodes)
            if threads == 1:
                alone = np.median(whole)
                shares[task] = np.median(1 - physics / (whole - reset)), np.median(1 - (physics + settling) / whole)
            cells = [f"{ROWS * 1000 / np.median(whole):,.0f}", f"{alone / np.median(whole):.2f}"]
            for each in theirs:
                cells += [f"{ROWS * 1000 / np.median(each):,.0f}", f"{np.median(each / whole):.2f}"]
            timing.print_row(task, threads, *cells)

print()
timing.print_header("Task", "Serial share of a step", "With resets", f"Projected gain from {PROJECTED_CORES} cores")
for task, (of_step, of_episode) in shares.items():
    gain = 1 / (of_episode + (1 - of_episode) / PROJECTED_CORES)  # Amdahl's law
    timing.print_row(task, f"{of_step:.1%}", f"{of_episode:.1%}", f"{gain:.0f}")
