"""A disk that fills at the nth write, in whichever process makes it, and jobs that have to get over that.

From that write on, the kernel lets each file grow by a few bytes only. Run it with a job's name, in an empty folder.
"""

import json
import mmap
import os
import random
import resource
import shutil
import sys
import warnings
from pathlib import Path

import numpy as np

from mj_control import evaluation, suite
from mj_control.utils import files, locks

DISK, NO_LIMIT = Path("disk").absolute(), resource.RLIM_INFINITY
with open("counter", "a+b") as file:
    file.truncate(16)
    COUNTER = np.frombuffer(mmap.mmap(file.fileno(), 16), np.int64)  # the writes so far, and the first that fails


def before_writing(path):
    if isinstance(path, str | Path) and Path(path).absolute().is_relative_to(DISK):
        COUNTER[0] += 1
        size = os.path.getsize(path) if os.path.exists(path) else 0
        limit = size + random.Random(int(COUNTER[0])).randrange(20) if 0 < COUNTER[1] <= COUNTER[0] else NO_LIMIT
        resource.setrlimit(resource.RLIMIT_FSIZE, (limit, NO_LIMIT))


def make_room():
    COUNTER[1] = 0
    resource.setrlimit(resource.RLIMIT_FSIZE, (NO_LIMIT, NO_LIMIT))


def on_event(event, arguments):
    if event == "open" and arguments[2] & os.O_WRONLY and (arguments[1] is None or "draft" not in str(arguments[0])):
        before_writing(arguments[0])


def append(file, content, plain=locks.LockedFile.append):
    before_writing(file.name)
    plain(file, content)


sys.addaudithook(on_event)
locks.LockedFile.append = append


def until_it_fits(job):
    """Does as a user would, and returns whether there was a complaint."""
    try:
        job()
    except files.NoRoomError as error:
        assert str(DISK.name) in str(error) and "\n" not in str(error)
        assert not list(DISK.rglob("*.draft"))
        make_room()
        job()
        return True
    return False


def policy(env):
    return lambda time_step: -time_step.observation["velocity"][:1]


def evaluate():
    options = {"step_limit": 3, "videos": 1, "trace": True, "agent": "ours"}
    return until_it_fits(lambda: evaluation.evaluate(policy, ["cartpole-swingup"], 2, 0, 1, DISK, **options))


def monitor():
    envs, made = suite.load_mixed(["cartpole-swingup", "reacher-easy"], 2, seed=0), []
    envs.step_limit = 2
    jobs = [
        lambda: made.append(evaluation.Monitor(envs, DISK)),
        *[lambda: made[0].step(0.5)] * 8,
        lambda: made[0].close(),
    ]
    return any([until_it_fits(job) for job in jobs])  # noqa: C419 (all must run)


def train(run):
    env, episode = run.make_env(step_limit=2), run.load_checkpoint(0)
    while episode < 2:
        env.reset(seed=episode)
        while not env.step([1.0]).last():
            pass
        run.save_checkpoint(episode := episode + 1)


def sweep():
    Path("sweep.json").write_text(json.dumps({"agent": f"{__file__}:train", "tasks": "cartpole-swingup"}))
    grid = evaluation.Sweep("sweep.json", DISK)

    def run():
        [status] = grid.run()
        if status.state != "done":
            assert status.state == "failed" and "no room" in status.reason, status
            raise files.NoRoomError(0, "", str(DISK))

    return until_it_fits(run)


def report():
    rows = (f"{agent},walker-walk,{seed},{100 * seed + len(agent)}" for agent in ("a", "bb") for seed in range(3))
    if not hasattr(report, "found"):
        Path("scores.csv").write_text("\n".join(["agent,task,seed,return", *rows]))
        report.found = evaluation.report("scores.csv")
        from mj_control.evaluation.reports import plots

        plots.draw = lambda plot, size, formats: {
            name: f"a drawing as {name}, of {plot.kind}".encode() for name in formats
        }
    DISK.mkdir()
    jobs = {"a.csv": report.found.write_csv, "a.tex": report.found.write_latex, "plots": report.found.write_figures}
    return any([until_it_fits(lambda name=name: jobs[name](DISK / name)) for name in jobs])  # noqa: C419


def contents(path):
    """Less the times, and what only says how the work went."""
    if path.suffix == ".npz":
        return {name: values.tolist() for name, values in np.load(path).items()}
    if path.name in ("episodes.jsonl", "run.json", "done.json"):
        texts = path.read_text().splitlines() if path.suffix == ".jsonl" else [path.read_text()]
        return [json.loads(text) | {"time": 0, "started": 0} for text in texts]
    return None if path.name in ("output.log", "sweep.lock", ".seeds.json", "run.checkpoint") else path.read_bytes()


def result(job, failing):
    shutil.rmtree(DISK, ignore_errors=True)
    make_room()
    COUNTER[:] = 0, failing
    has_complained = job()
    make_room()
    return has_complained, {str(path): contents(path) for path in DISK.rglob("*") if path.is_file()}


if __name__ == "__main__":
    sys.modules["filling_disk"] = sys.modules[__name__]
    warnings.filterwarnings("ignore", "The run's log waits")
    chosen = globals()[sys.argv[1]]
    _, undisturbed = result(chosen, 0)
    writes = int(COUNTER[0])
    for write in range(1, writes + 1):
        complained, found = result(chosen, write)
        assert found == undisturbed, (
            write,
            {name for name in found | undisturbed if found.get(name) != undisturbed.get(name)},
        )
        assert complained, write
    print(writes)
