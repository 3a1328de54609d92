"""MT30 as one mixed batch: with a row for each task against a loop over dm_control, and with 16 against 30 batches."""

import os
import statistics

import numpy as np
import timing

from mj_control import suite

os.environ["MUJOCO_GL"] = "disable"
from dm_control import suite as reference

TURNS = 100


def reference_for(domain, task):
    """dm_control lacks TD-MPC2's tasks. Its own on the same body stand in for them, and have cheaper rewards."""
    domain = domain.removeprefix("tdmpc2_")
    return reference.load(
        domain, task if (domain, task) in reference.ALL_TASKS else reference.TASKS_BY_DOMAIN[domain][-1]
    )


def one_by_one(envs, count):
    sizes = [env.action_spec().shape[0] for env in envs]

    def play(steps):
        for actions in steps:
            for index, env in enumerate(envs):
                env.step(
                    actions[index, : sizes[index]]
                    if count is None
                    else actions[index * count : (index + 1) * count, : sizes[index]]
                )

    return play


def compare(title, count, steps, peer):
    mixed, seconds = suite.load_mixed(suite.MT30, count, seed=0), []
    for actions in np.random.default_rng(0).uniform(-1, 1, (1 + TURNS, steps, mixed.num_envs, 6)):
        seconds.append((timing.seconds(timing.play, mixed, actions), timing.seconds(peer, actions)))
    ours, theirs = (mixed.num_envs * steps / statistics.median(column) for column in zip(*seconds[1:], strict=True))
    low, middle, high = statistics.quantiles(peers / own for own, peers in seconds[1:])
    timing.print_row(title, f"{ours:,.0f}", f"{theirs:,.0f}", f"{middle:.2f} ({low:.2f} to {high:.2f})")


timing.print_machine()
timing.print_header("MT30", "Mixed (steps/s)", "Peer (steps/s)", "Ratio (quartiles)")
compare("1 row a task, against dm_control", 1, 50, one_by_one([reference_for(*task) for task in suite.MT30], None))
for count in (4, 16):
    batches = [suite.load_batch(*task, count, seed=index * count) for index, task in enumerate(suite.MT30)]
    compare(f"{count} rows a task, against separate batches", count, 10, one_by_one(batches, count))
