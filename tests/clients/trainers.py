"""Functions for sweeps to run."""

import json
import os
import signal
import time
from pathlib import Path

import numpy as np

from mj_control import suite


def play(env, episodes=1):
    for _ in range(episodes):
        time_step = env.reset()
        while not np.all(time_step.last()):
            time_step = env.step(np.zeros((*np.shape(time_step.step_type), 1)))


def note(run, **facts):
    with (run.folder / "notes.jsonl").open("a") as file:
        print(json.dumps({"params": run.params, "job": os.environ.get("SLURM_JOB_ID"), **facts}), file=file)


def train(run):
    """Its parameter `fate` strikes as long as there is a file named `trouble` in the working folder."""
    envs, test_envs = run.make_batch(2, step_limit=5), run.make_batch(2, evaluation=True, step_limit=5)
    note(run, seeds=[batch.seed + row for batch in (envs, test_envs) for row in range(2)])
    fate = run.params.get("fate") if Path("trouble").exists() else None
    if fate == "raise":
        raise KeyError("the agent's own error")
    if fate == "crash":
        os.kill(os.getpid(), signal.SIGKILL)
    while fate == "hang" and Path("trouble").exists():
        time.sleep(0.1)
    while run.env_steps < run.number_of_steps:
        play(envs)
    play(test_envs)


def train_with_checkpoints(run):
    """Saves after two episodes of five, and the first time hangs after four."""
    own_file, kind = run.folder / "weights.txt", run.params["checkpoint"]
    is_retry, done = (run.folder / "hanging.log").exists(), 0
    if kind == "ours":
        done = run.load_checkpoint(0)
    elif kind == "own" and own_file.exists():
        done = int(own_file.read_text())
        run.resume(10 * done)
    else:  # one of the kind "unread" is written, and never loaded
        run.resume(0)
    env = run.make_env(step_limit=10)
    note(run, began_at=done)
    for episode in range(done + 1, 6):
        play(env)
        if episode == 2:
            run.save_checkpoint(2) if kind == "ours" else own_file.write_text("2")
        (run.folder / "metrics.json").write_text("{}")
        if episode == 4 and not is_retry:
            (run.folder / "hanging.log").touch()
            time.sleep(600)


def train_otherwise(run):
    play(run.make_env(step_limit=5))


def train_unlogged(run):
    """Plays in an environment that is not the run's, as long as there is a file named `trouble`."""
    play(suite.load("cartpole", "balance") if Path("trouble").exists() else run.make_env(step_limit=5))
