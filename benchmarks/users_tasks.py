"""What a user's own hooks cost: a subclass that overrides the reward, against ours."""

import functools
import statistics

import numpy as np
import timing

from mj_control import batch, suite
from mj_control.mujoco.source import shared_textures
from mj_control.utils.batching import batched

ROWS, TURNS, TURN = 64, 60, 30


@functools.cache
def users_class(ours: type) -> type:
    return batched(type("Users", (ours,), {"get_reward": lambda task, physics: ours.get_reward(task, physics)}))


def load(task: tuple[str, str], is_users: bool, seed: int):
    env = suite.load(*task, seed=seed)
    if is_users:
        env.task.__class__ = users_class(type(env.task))
    return env


def microseconds(envs: list, *rows: int) -> list[float]:
    actions = np.random.default_rng(0).uniform(-1, 1, (TURNS, TURN, *rows, *envs[0].action_spec().shape))
    turns = [[timing.seconds(timing.play, env, turn) for env in envs] for turn in actions]
    return [statistics.median(column) / TURN * 1e6 for column in zip(*turns, strict=True)]


timing.print_machine()
timing.print_header("Task", "Ours (µs a step)", "A user's", f"Ours, {ROWS} rows", "A user's", "Verifying it (ms)")
for task in (("cartpole", "swingup"), ("walker", "walk")):
    makers = [functools.partial(load, task, is_users) for is_users in (False, True)]
    with shared_textures():
        singles = [make(0) for make in makers]
    batches = [batch.build(make, ROWS, 0, seed_reaches_only_task=True) for make in makers]
    assert all(envs.vectorized for envs in batches)
    builds = [functools.partial(timing.seconds, batch.build, make, ROWS, 0, None, True) for make in makers]
    untried, tried = timing.median_of(3, *builds)
    cells = *microseconds(singles), *microseconds(batches, ROWS), (tried - untried) * 1e3
    timing.print_row("-".join(task), *(f"{cell:.0f}" for cell in cells))
