"""Sizes past a limit are refused before the work, with little memory, and by the limit's name."""

import gzip
import json
import tracemalloc
import types

import numpy as np
import psutil
import pytest
from helpers import cli, run_code, write_run, write_sweep

from mj_control import evaluation, rendering, suite
from mj_control.rendering import pictures
from mj_control.rl import snapshot
from mj_control.utils import cgroups, memory

CGROUPS = {
    "version 2": ("0::/slurm/job_7/step_0\n", "slurm/job_7/memory.max", "slurm/job_7/step_0/memory.max", "max"),
    "version 1": (
        "5:cpu,cpuacct:/\n4:memory:/slurm/job_7/step_0\n",
        *("memory/slurm/job_7/memory.limit_in_bytes", "memory/slurm/job_7/step_0/memory.limit_in_bytes", 2**63 - 4096),
    ),
    "a container": ("0::/hidden/from/within\n", "memory.max", "other/memory.max", 1),
}


@pytest.fixture
def small_job(tmp_path, monkeypatch, request):
    """The process is in a cgroup of 500 MB, and holds a page."""
    groups, of_job, of_step, none = CGROUPS[getattr(request, "param", "version 2")]
    for name, text in {"cgroup": groups, of_job: 500_000_000, of_step: none}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{text}")
    monkeypatch.setattr(psutil.Process, "memory_info", lambda _: types.SimpleNamespace(rss=4096, vms=4096, data=4096))
    monkeypatch.setattr(cgroups, "_PROCESS", tmp_path)
    monkeypatch.setattr(cgroups, "_GROUPS", tmp_path)
    monkeypatch.chdir(tmp_path)


def refusal_and_megabytes(attempt):
    tracemalloc.start()
    try:
        with pytest.raises(ValueError) as refusal:
            attempt()
        return str(refusal.value), tracemalloc.get_traced_memory()[1] / 1e6
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("small_job", CGROUPS, indirect=True)
def test_the_limit_of_a_group_above_the_processs_own(small_job):
    memory.require_room("things", 499, 10**6)
    with pytest.raises(ValueError, match=r"501 things .* 0.50 GB left of its cgroup's limit.* well under 499,"):
        memory.require_room("things", 501, 10**6)


def from_pixels(**options):
    return evaluation.evaluate("random", ["cartpole-balance"], 64, pixels=True, **options)


SIZES = {
    "rows": lambda: suite.load_batch("walker", "walk", 10**5),
    "rows with terrain": lambda: suite.load_batch("quadruped", "escape", 1000),
    "mixed rows": lambda: suite.load_mixed(["walker-walk"] * 20, 5000),
    "mixed singles": lambda: suite.load_mixed(["walker-walk"] * 1000, 4),
    "asynchronous rows": lambda: suite.load_async("walker", "walk", 10**5, 25_000),
    "frames": lambda: suite.load_batch("cartpole", "balance", 64).render(2000, 2000),
    "a frame": lambda: suite.load("cartpole", "balance").physics.render(8192, 8192, segmentation=True),
    "a stack": lambda: suite.wrappers.from_pixels(suite.load("cartpole", "balance"), 84, 84, frame_stack=10**5),
    "a video": lambda: rendering.write_video("v.mp4", [np.broadcast_to(np.uint8(0), (4000, 4000, 3))]),
    "results": lambda: suite.relabel("walker", "walk", np.broadcast_to(np.float32(0), (10**7, 18))),
    "plans": lambda: evaluation.make_policy(
        "planner", suite.load("walker", "walk"), arguments={"samples": 10**4, "horizon": 10**4}
    ),
    "an evaluation's frames": lambda: from_pixels(size=4000),
    "its traces": lambda: from_pixels(size=200, trace=True, out="run"),
    "its returns": lambda: evaluation.evaluate("zero", suite.tasks_tagged(None, extras=True), 10**6),
    "its starts": lambda: evaluation.write_starts("starts", ["walker-walk"], 20_000),
}


@pytest.mark.parametrize("size", SIZES)
def test_a_size_that_does_not_fit_the_job(size, small_job):
    refusal, megabytes = refusal_and_megabytes(SIZES[size])
    assert "cgroup's limit" in refusal and megabytes < 50


def test_a_sweeps_workers(small_job):
    with pytest.raises(ValueError, match=r"64 workers .* cgroup's limit"):
        evaluation.Sweep(write_sweep(agent="json:dumps", number_of_runs=64)).run(64)


def test_the_cache_of_videos_keeps_to_a_third_of_a_small_job(small_job):
    assert pictures._default_megabytes.__wrapped__() == 166


@pytest.mark.parametrize(("limit", "name"), [("RLIMIT_AS", "ulimit -v"), ("RLIMIT_DATA", "ulimit -d")])
def test_the_processs_own_limits(limit, name):
    code = f"""
        import resource
        from mj_control import suite
        size = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
        resource.setrlimit(resource.{limit}, (size + 500_000_000, -1))
        for task, threads in ((("quadruped", "escape"), 2), (("cartpole", "balance"), 1024)):
            try:
                suite.load_batch(*task, 4000, 0, threads)
            except ValueError as error:
                print(error)
    """
    assert run_code(code).stdout.count(name) == 2


def test_a_chain_that_mujoco_could_not_read():
    with pytest.raises(ValueError, match="at most 496 poles"):
        suite.load("cartpole", "three_poles", {"num_poles": 10**7})


def test_a_frame_past_the_largest_side_is_refused_before_any_episode():
    result = cli("eval", "--tasks", "cartpole-balance", "--pixels", "--size", 8193)
    assert result.stderr == "Error: size must be a whole number from 1 to 8,192, but it is 8193.\n"


@pytest.mark.parametrize(
    ("rows_before", "cells", "limit"),
    [(0, 10**7, "1,000,000 characters"), (99, 10**7, "1,000,000"), (0, 10**5, "16,384")],
)
def test_a_long_line_in_a_csv_file(rows_before, cells, limit, tmp_path):
    (tmp_path / "a.csv").write_text("agent,task,seed,return\n" + "a,walker-walk,0,1\n" * rows_before + "1," * cells)
    evaluation.report  # noqa: B018 (imported before the measurement)
    refusal, megabytes = refusal_and_megabytes(lambda: evaluation.report(tmp_path / "a.csv"))
    assert f"row {rows_before + 2}: it has more than {limit}" in refusal and megabytes < 10


def test_a_long_line_in_a_run(tmp_path):
    write_run(tmp_path, "walker-walk", [1.0])
    with (tmp_path / "episodes.jsonl").open("ab") as file:
        file.truncate(10**8)
    evaluation.report  # noqa: B018
    refusal, megabytes = refusal_and_megabytes(lambda: evaluation.report(tmp_path))
    assert "Line 2 " in refusal and "1 MiB" in refusal and megabytes < 10


@pytest.mark.parametrize("read", [snapshot.Snapshot.load, lambda path: evaluation.evaluate("zero", starts=path)])
def test_a_packed_file_that_is_too_large_is_not_called_damaged(read, tmp_path, monkeypatch):
    monkeypatch.setattr(snapshot, "MAX_BYTES", 50 << 20)
    (tmp_path / "large").write_bytes(gzip.compress(bytes(1 << 20)) * 60)
    refusal, megabytes = refusal_and_megabytes(lambda: read(tmp_path / "large"))
    assert "unpacks to more than" in refusal and megabytes < 10


@pytest.mark.usefixtures("project")
@pytest.mark.parametrize("depth", [300, 900, 100_000])
def test_deep_nesting(depth, tmp_path):
    text, value = "[" * depth + "]" * depth, []
    for _ in range(depth):
        value = [value]
    path = write_sweep(meta_parameters={"a": "DEEP"})
    path.write_text(path.read_text().replace('"DEEP"', text))
    attempts = [
        lambda: evaluation.Sweep(path),
        lambda: evaluation.Monitor(suite.load("cartpole", "balance"), "run", params={"a": value}),
        lambda: evaluation.evaluate("random", policy_args={"a": value}),
        lambda: evaluation.Sweep(write_sweep(), defaults={"a": value}),
    ]
    for attempt in attempts:
        with pytest.raises(ValueError, match="nested more than 100 deep"):
            attempt()
    for name, key in (("run.json", '"params": {}'), ("episodes.jsonl", '"seed": 0'), ("done.json", "")):
        write_run(tmp_path / name, "walker-walk", [1.0])
        file = tmp_path / name / name
        file.write_text(file.read_text().replace(key, f"{key.partition(':')[0]}: {text}") if key else text)
        with pytest.raises(ValueError, match=name):
            evaluation.report(tmp_path / name)
    contents = {"format": snapshot.FORMAT, "version": 2, "task": "DEEP", "shared": {}, "rows": []}
    (tmp_path / "snapshot").write_bytes(gzip.compress(json.dumps(contents).replace('"DEEP"', text).encode()))
    with pytest.raises(ValueError, match="snapshot"):
        snapshot.Snapshot.load(tmp_path / "snapshot")


def test_a_deeply_nested_value_on_a_task_is_named(tmp_path):
    env = suite.load("cartpole", "balance")
    env.task.chain = None
    for _ in range(5000):
        env.task.chain = [env.task.chain]
    with pytest.raises(TypeError, match=r"task\.chain"):
        env.snapshot().save(tmp_path / "snapshot")


@pytest.mark.vectorized
def test_batches_of_several_parts_fit_under_ulimit_or_are_refused_by_its_name():
    code = """
        import gc, resource
        from mj_control import suite
        size = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
        resource.setrlimit(resource.RLIMIT_AS, (size + 1_000_000_000, -1))
        stacks = lambda envs: suite.wrappers.from_pixels(envs, frame_stack=50)
        for load in (
            lambda: suite.load_mixed(suite.MT30, envs_per_task=8),
            lambda: suite.load_mixed(suite.MT30, envs_per_task=4),
            lambda: suite.load_async("dog", "run", 8, 2, num_threads=2),
            lambda: suite.load_async("cartpole", "balance", 320, 80, num_threads=1, wrap=stacks),
        ):
            try:
                load()
            except ValueError as error:
                print(error)
            gc.collect()  # which Python 3.14 is slow to do
        print(suite.load_batch("cheetah", "run", 128, num_threads=2).step(0.0).first().all())
    """
    said = run_code(code).stdout
    assert said.count("ulimit -v") == 4 and said.endswith("True\n"), said
