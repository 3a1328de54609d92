"""Each expert's and medium policy's return, on 100 seeds that neither training nor choosing has used."""

import sys

import numpy as np
import timing

from mj_control import evaluation

EPISODES = 100

if __name__ == "__main__":
    found = evaluation.evaluate(
        "expert", sys.argv[1:] or evaluation.EXPERT_TASKS, EPISODES, against="medium", batch_size=50
    )
    timing.print_header("Task", "`expert`", "`medium`")
    for task in found.returns:
        both = found.returns[task], found.against[task]
        timing.print_row(task, *(f"{each.mean():.0f} ± {each.std(ddof=1) / np.sqrt(EPISODES):.0f}" for each in both))
