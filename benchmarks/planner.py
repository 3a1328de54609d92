"""The planner's returns and time on the benchmark tasks, beside the random policy's, on seeds it was not tuned on."""

import sys
import time

import numpy as np
from timing import print_header, print_machine, print_row

from mj_control import evaluation, suite

FIRST_SEED, EPISODES = 2000, 4
SOLVED = 800


def main(tasks: list[str]) -> None:
    print_machine()
    print_header("Task", "Random", "Planner", "Its least", "Seconds an episode")
    chance = evaluation.evaluate("random", tasks, EPISODES, FIRST_SEED).returns
    solved = 0
    for task in tasks:
        env, returns, started = suite.load(*suite.parse_task(task)), np.zeros(EPISODES), time.perf_counter()
        planner = evaluation.Planner(env)
        for episode in range(EPISODES):  # one after another, each with all the cores
            time_step = env.reset(seed=FIRST_SEED + episode)
            planner.reset(FIRST_SEED + episode)
            while not time_step.last():
                time_step = env.step(planner(time_step))
                returns[episode] += time_step.reward
        seconds = (time.perf_counter() - started) / EPISODES
        print_row(task, *(f"{figure:.0f}" for figure in (chance[task].mean(), returns.mean(), returns.min(), seconds)))
        solved += returns.mean() >= SOLVED
    print(f"\nA mean of {SOLVED} or more on {solved} of {len(tasks)} tasks\n")


if __name__ == "__main__":
    main(sys.argv[1:] or ["-".join(task) for task in suite.BENCHMARKING])
