"""What version 0.1 could import, or has pickled, still loads."""

import importlib
import json
import pickle

import numpy as np
import pytest
from helpers import ROOT, run_code

from mj_control import evaluation, gym, rendering, suite
from mj_control.compat.moved import MOVED

# For each module, its `__all__` and the names that it defined with no underscore.
RELEASED = json.loads((ROOT / "tests/data/names-0.1.json").read_text(encoding="utf-8"))


@pytest.mark.parametrize("path", RELEASED)
def test_a_released_module_has_all_its_names(path):
    module = importlib.import_module(path)
    assert not [name for name in RELEASED[path] if not hasattr(module, name)]


@pytest.mark.parametrize(("old", "new"), MOVED.items())
def test_an_old_path_gives_the_very_same_module(old, new):
    module = importlib.import_module(old)
    assert module is importlib.import_module(new)
    assert module.__name__ == module.__spec__.name == new


def test_old_paths_work_however_they_are_first_reached():
    code = """
        import mj_control.evaluation.monitor
        from mj_control import evaluation, rendering
        from mj_control.evaluation import scorers
        from mj_control.evaluation.planner import Planner

        assert mj_control.evaluation.monitor.Monitor is evaluation.Monitor
        assert scorers.LastEpisodes is evaluation.LastEpisodes
        assert Planner is evaluation.Planner
        assert evaluation.benchmarks.Trial is evaluation.Trial
        assert rendering.shot.Shot is rendering.FrameSpec
    """
    run_code(code)


def test_paths_that_never_were_do_not_import():
    assert not hasattr(evaluation, "monitors")
    with pytest.raises(ModuleNotFoundError):
        importlib.import_module("mj_control.evaluation.monitors")


def test_serving_old_paths_loads_nothing_else():
    loaded = run_code("import sys, mj_control; print(*sorted(m for m in sys.modules if m.startswith('mj_control.')))")
    assert {name.split(".")[1] for name in loaded.stdout.split()} == {"_startup", "compat", "utils"}


def test_released_pickles_load():
    found = pickle.loads((ROOT / "tests/data/objects-0.1.pickle").read_bytes())
    env = suite.load("cartpole", "balance")
    np.testing.assert_array_equal(found["policy"](env.reset()), evaluation.make_policy("random", env, 3)(env.reset()))
    assert found["settings"].samples == 7
    assert found["benchmark"].summary() == evaluation.benchmark_spec("dmc-100k").summary()
    assert not found["benchmark"].config("walker-walk").distractions
    assert found["evaluation"].summary()["walker-walk"]["mean"] == 2
    assert type(found["evaluation"].failures[0]) is evaluation.EpisodeFailure
    assert found["scores"] == evaluation.Scores("dmc-100k", {}, [])
    assert found["frame"] == rendering.FrameSpec(4, 6)
    assert type(found["check"]) is gym.CheckFailure
    assert found["submission"].jobs[0].function == "agent.py:train"  # what a queued Slurm job loads when it starts
