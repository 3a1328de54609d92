"""Stored starts give the episodes of the seeds that they were drawn at, whatever the seeds of the run."""

import gzip
import json
import pickle

import numpy as np
import pytest
from helpers import ROOT
from typer.testing import CliRunner

from mj_control import evaluation, suite
from mj_control.cli import app

POLICIES = ROOT / "tests/clients/policies.py"
TASKS = ["cartpole-swingup", "reacher-easy"]  # the second keeps its target in the model
SHORT = {"episodes": 3, "step_limit": 8, "workers": 1}


@pytest.fixture(scope="module")
def starts(tmp_path_factory):
    path = tmp_path_factory.mktemp("starts") / "starts.json.gz"
    evaluation.write_starts(path, TASKS, 3, seed=100)
    return path


def rewritten(starts, path, change):
    contents = json.loads(gzip.decompress(starts.read_bytes()))
    change(contents)
    path.write_bytes(gzip.compress(json.dumps(contents).encode()))
    return path


def test_single_and_batched_policies_meet_the_stored_starts(starts, tmp_path):
    options = {"against": f"{POLICIES}:constant", "batch_size": 2, "trace": True, "out": tmp_path}
    assert not evaluation.evaluate("zero", seed=5, starts=starts, **options, **SHORT).failures
    for task in TASKS:
        for episode in range(3):
            env = suite.load(*suite.parse_task(task), seed=100 + episode)
            steps = [env.reset(), *(env.step(0) for _ in range(8))]
            for folder in (tmp_path, tmp_path / "against"):
                trace = np.load(folder / f"traces/{task}-seed{5 + episode}.npz")
                for key in steps[0].observation:
                    np.testing.assert_array_equal(trace[f"observation/{key}"], [s.observation[key] for s in steps])


def test_frames_and_videos_show_the_stored_start(starts, tmp_path):
    options = {"pixels": True, "size": 16, "action_repeat": 2, "videos": 1, "trace": True, **SHORT}
    evaluation.evaluate("zero", TASKS[1:], seed=0, out=tmp_path / "stored", starts=starts, **options)
    evaluation.evaluate("zero", TASKS[1:], seed=100, out=tmp_path / "drawn", **options)
    stored, drawn = (tmp_path / "stored", "reacher-easy-seed0"), (tmp_path / "drawn", "reacher-easy-seed100")
    frames = [np.load(folder / f"traces/{name}.npz")["observation/pixels"] for folder, name in (stored, drawn)]
    np.testing.assert_array_equal(*frames)
    assert len({(folder / f"videos/{name}.mp4").read_bytes() for folder, name in (stored, drawn)}) == 1


def test_the_flags_write_and_read_them(starts, tmp_path):
    def evaluate(*flags):
        common = ("eval", "--policy", "zero", "--episodes", 3, "--steps", 8, "--workers", 1, "--json")
        return json.loads(CliRunner().invoke(app, list(map(str, common + flags)), catch_exceptions=False).stdout)

    first = evaluate("--tasks", TASKS[0], "--tasks", TASKS[1], "--seed", 100, "--write-starts", tmp_path / "mine")
    assert (tmp_path / "mine").read_bytes() == starts.read_bytes()
    assert first == evaluate("--starts", tmp_path / "mine")


def test_other_starts_never_replace_a_file(starts):
    before = starts.read_bytes()
    evaluation.write_starts(starts, TASKS, 3, seed=100)
    with pytest.raises(ValueError, match="exists, and holds other initial states"):
        evaluation.write_starts(starts, TASKS, 3, seed=101)
    assert starts.read_bytes() == before


def test_a_run_resumes_only_with_its_own_starts(starts, tmp_path):
    def evaluate(starts):
        return evaluation.evaluate("zero", TASKS, out=tmp_path / "run", starts=starts, **SHORT).summary()

    first = evaluate(starts)
    evaluation.write_starts(tmp_path / "others", TASKS, 3)
    for others in (tmp_path / "others", None):
        with pytest.raises(ValueError, match="other settings: its starts is"):
            evaluate(others)
    assert evaluate(rewritten(starts, tmp_path / "copy", lambda contents: None)) == first


def test_a_folder_that_says_nothing_of_starts_resumes(tmp_path):
    first = evaluation.evaluate("zero", TASKS, out=tmp_path, **SHORT)
    header = json.loads((tmp_path / "run.json").read_text())
    del header["settings"]["starts"]
    (tmp_path / "run.json").write_text(json.dumps(header))
    assert evaluation.evaluate("zero", TASKS, out=tmp_path, **SHORT).summary() == first.summary()


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        (lambda c: None, {"tasks": ["walker-walk"]}, "no starts for walker-walk, only for cartpole-swingup, reacher"),
        (lambda c: None, {"episodes": 2}, "has 3 start.*Give --episodes 3"),
        (lambda c: None, {"episodes": 4}, "has 3 start.*Give --episodes 3"),
        (lambda c: c.update(version=2), {}, "upgrade mj_control"),
        (lambda c: c.update(tasks=[]), {}, "not a file of starts"),
        (lambda c: c["tasks"].update({TASKS[0]: c["tasks"][TASKS[1]]}), {}, "does not fit cartpole-swingup.*its class"),
        (lambda c: c["tasks"][TASKS[0]][2]["rows"][0].update(step_count=4), {}, "is not the first of an episode"),
    ],
)
def test_a_file_that_does_not_fit_is_refused(starts, tmp_path, change, options, message):
    path = rewritten(starts, tmp_path / "changed", change)
    with pytest.raises(ValueError, match=message):
        evaluation.evaluate("zero", out=tmp_path / "run", starts=path, **SHORT | options)
    assert not (tmp_path / "run").exists()


def test_other_files_are_refused(starts, tmp_path):
    for content in (starts.read_bytes()[:-20], pickle.dumps(TASKS), b""):
        (tmp_path / "bad").write_bytes(content)
        with pytest.raises(ValueError, match="not a file of starts"):
            evaluation.evaluate("zero", starts=tmp_path / "bad")
    with pytest.raises(FileNotFoundError, match="--write-starts"):
        evaluation.evaluate("zero", starts=tmp_path / "nowhere")
