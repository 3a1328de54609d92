import enum
import json
import os
import subprocess
import sys
import textwrap
import time
from pathlib import Path

import gymnasium
import numpy as np
import pytest

from mj_control import suite

ROOT = Path(__file__).parent.parent

# An older Gymnasium has none. The tests that use it are then skipped, but they must be collected first.
AutoresetMode = getattr(gymnasium.vector, "AutoresetMode", enum.Enum("AutoresetMode", "NEXT_STEP SAME_STEP DISABLED"))

every_task = pytest.mark.parametrize("task", suite.ALL_TASKS, ids="-".join)
FIRST_OF_EACH_DOMAIN = [(domain, tasks[0]) for domain, tasks in suite.TASKS_BY_DOMAIN.items()]
# A domain's last task is the one whose resets write most, such as a target. Only the quadruped has two such.
RICHEST_TASKS = [*((domain, tasks[-1]) for domain, tasks in suite.TASKS_BY_DOMAIN.items()), ("quadruped", "escape")]


def thorough_but(quick, cases):
    """Returns the cases as parameters, of which `make test` runs only the quick ones."""
    return [pytest.param(case, marks=[] if case in quick else pytest.mark.thorough) for case in cases]


every_task_when_thorough = pytest.mark.parametrize("task", thorough_but(RICHEST_TASKS, suite.ALL_TASKS), ids="-".join)


def random_actions(env, *shape, seed=0):
    """Actions that go a little beyond the usual bounds, since nothing may clip them early."""
    return np.random.RandomState(seed).uniform(-1.2, 1.2, (*shape, *env.action_spec().shape))


def short_episodes(task, steps):
    """Returns the task_kwargs for episodes of this many steps."""
    return {"time_limit": (steps - 0.5) * suite.load_batch(*task, 1).control_timestep()}


def flatten(observation):
    return np.concatenate(list(observation.values()), axis=None)


def trace(env, actions, *first):
    """Returns every number of every time step, after those of a `first` one."""
    steps = [*first, *(env.step(action) for action in actions)]
    return np.concatenate(
        [part for s in steps for part in (s.step_type, 0 if s.reward is None else s.reward, flatten(s.observation))],
        axis=None,
    )


def assert_close(ours, theirs):
    """Two time steps agree as promised: to 1e-9, and exactly in their structure."""
    assert (ours.step_type, ours.discount) == (theirs.step_type, theirs.discount)
    assert ours.reward is None if theirs.first() else abs(ours.reward - theirs.reward) <= 1e-9
    assert list(ours.observation) == list(theirs.observation)
    assert np.abs(flatten(ours.observation) - flatten(theirs.observation)).max() <= 1e-9


def assert_row_equals(batch_step, row, single_step):
    """A row of a batch has the very bits of a single environment's time step."""
    assert batch_step.step_type[row] == single_step.step_type
    expected = (0.0, 1.0) if single_step.first() else (single_step.reward, single_step.discount)
    assert (batch_step.reward[row], batch_step.discount[row]) == expected
    assert list(batch_step.observation) == list(single_step.observation)
    for key, value in single_step.observation.items():
        np.testing.assert_array_equal(batch_step.observation[key][row], value, err_msg=key, strict=True)


def assert_batch_follows(envs, singles, steps):
    """Steps a batch beside its single environments, and returns its last time step."""
    for actions in random_actions(envs, steps, len(singles)):
        time_step = envs.step(actions)
        for row, env in enumerate(singles):
            assert_row_equals(time_step, row, env.step(actions[row]))
    return time_step


def run(*arguments, cwd=None, timeout=150, **variables):
    """Runs Python in a new process, in which no variable chooses a renderer unless it is given here."""
    chosen = ("MUJOCO_GL", "PYOPENGL_PLATFORM", "DISPLAY", "WAYLAND_DISPLAY", "MJ_CONTROL_RENDERER")
    environment = {name: value for name, value in os.environ.items() if name not in chosen} | variables
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(command, cwd=cwd, env=environment, capture_output=True, text=True, timeout=timeout)


def run_code(code, **options):
    """Runs code that must succeed, and returns the finished process."""
    result = run("-c", textwrap.dedent(code), **options)
    assert result.returncode == 0, result.stderr
    return result


def cli(*arguments, **options):
    return run("-m", "mj_control", *arguments, **options)


def plain_episode(env, policy):
    """Returns the return of one episode."""
    time_step, total = env.reset(), 0.0
    while not time_step.last():
        time_step = env.step(policy(time_step))
        total += time_step.reward
    return total


def wait_until(condition, seconds=90):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.1)


def episodes_in(folder, name="episodes.jsonl"):
    return [json.loads(line) for line in (folder / name).read_text().splitlines()]


def notes_in(folder):
    """Returns what a function of clients/trainers.py noted in each attempt."""
    return episodes_in(folder, "notes.jsonl")


def write_run(folder, task, returns, evaluations=(), agent="agent", fingerprint="usual"):
    """Writes a training run in version 1 of the format, by hand, so that these tests hold the format still."""
    settings = {"agent": agent, "task": task, "seed": 0, "observation": "state", "action_repeat": 2, "params": {}}
    header = {"format": "mj_control run", "version": 1, "kind": "training", "settings": settings | {"sub_sample": 1}}
    folder.mkdir(exist_ok=True)
    (folder / "run.json").write_text(json.dumps(header | {"fingerprints": {task: fingerprint}, "started": 0}))
    episodes = [("training", value, count) for count, value in enumerate(returns, 1)]
    episodes += [("evaluation", value, len(episodes)) for value in evaluations]
    with (folder / "episodes.jsonl").open("w") as file:
        for kind, value, count in episodes:
            line = {"task": task, "seed": 0, "return": value, "length": 1000, "type": kind, "env_steps": 1000 * count}
            print(json.dumps(line | {"time": count}), file=file)


def write_sweep(**changes):
    """Writes a small sweep file in the working folder, less the keys that are given as None."""
    content = {"agent": "trainers.py:train", "environment": "cartpole", "task": "balance", "number_of_steps": 20}
    path = Path("Experiments/first/sweep.json")
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps({key: value for key, value in (content | changes).items() if value is not None}))
    return path


def states(sweep):
    return [run.state for run in sweep.status()]
