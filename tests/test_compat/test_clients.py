"""Agent code runs with only its import lines changed."""

import json
import re
import shutil

import numpy as np
import pytest
from helpers import ROOT, run

CLIENTS = ROOT / "tests" / "clients"


def output_of(script, **variables):
    result = run(script, cwd=script.parent, **variables)
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)


@pytest.fixture
def moved_agent(tmp_path):
    shutil.copy(CLIENTS / "slider.xml", tmp_path)
    (tmp_path / "utils.py").write_text("raise ImportError('agents have a utils.py of their own')")
    script = tmp_path / "agent.py"
    script.write_text(re.sub("^from dm_control", "from mj_control", (CLIENTS / "agent.py").read_text(), flags=re.M))
    return script


def test_the_agent_sees_what_it_saw_in_dm_control(reference, moved_agent):
    ours = output_of(moved_agent, MJ_CONTROL_RENDERER="opengl")
    theirs = output_of(CLIENTS / "agent.py", MUJOCO_GL="egl")
    assert list(ours) == list(theirs) == ["walker", "slider", "cartpole"]
    for domain, seen in ours.items():
        np.testing.assert_allclose(seen["numbers"], theirs[domain]["numbers"], rtol=0, atol=1e-9)
        assert seen["frames"] == theirs[domain]["frames"]


def test_the_agent_needs_no_opengl(moved_agent):
    for seen in output_of(moved_agent, MUJOCO_GL="off").values():
        assert np.isfinite(seen["numbers"]).all() and len(set(seen["frames"])) > 10
