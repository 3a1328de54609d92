"""Scores a random policy on the 28 benchmark tasks, playing all of a task's episodes at once as a batch."""

import argparse
import time

import numpy as np

from mj_control import evaluation, suite

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--episodes", type=int, default=16, help="for each task")
episodes = parser.parse_args().episodes

print(f"{'task':<26}{'return':>8}{'std':>8}{'steps/s':>10}")
for domain, task in suite.BENCHMARKING:
    with suite.load_batch(domain, task, num_envs=episodes, seed=0) as envs:
        policy = evaluation.make_policy("random", envs, seed=0)  # yours goes here
        returns, steps, started = np.zeros(episodes), 0, time.perf_counter()
        time_step = envs.reset()
        while not time_step.last().all():  # these tasks all end on their time limit, so the rows end together
            time_step = envs.step(policy(time_step))
            returns += time_step.reward
            steps += episodes
        rate = steps / (time.perf_counter() - started)
    print(f"{domain + '-' + task:<26}{returns.mean():>8.1f}{returns.std():>8.1f}{rate:>10,.0f}", flush=True)
