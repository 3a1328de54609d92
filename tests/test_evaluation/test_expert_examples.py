"""The PyTorch examples: one trains the experts, and one clones them."""

import json
import shutil

import pytest
from helpers import ROOT, cli, run, run_code

from mj_control import evaluation

pytestmark = [pytest.mark.vectorized, pytest.mark.usefixtures("sb3")]  # which brings PyTorch

SWEEP = json.loads((ROOT / "examples/Experiments/experts.json").read_text(encoding="utf-8"))


def test_the_sweep_covers_every_expert():
    printed = run_code("from train_expert import *; print(*sum(ALSO_PLAYS.values(), []))", cwd=ROOT / "examples").stdout
    assert sorted(SWEEP["tasks"] + printed.split()) == list(evaluation.EXPERT_TASKS)


@pytest.mark.thorough
def test_the_trainer_learns_and_its_weights_play(tmp_path):
    shutil.copy(ROOT / "examples/train_expert.py", tmp_path)
    short = SWEEP | {"tasks": ["cartpole-balance"], "number_of_steps": 160_000}
    (tmp_path / "short.json").write_text(json.dumps(short))
    swept = cli("sweep", "short.json", "--out", "out", cwd=tmp_path, timeout=300)
    assert swept.returncode == 0, swept.stderr
    chosen = run("train_expert.py", "out", "weights", cwd=tmp_path)
    assert chosen.returncode == 0, chosen.stderr

    def mean_return(level):
        arguments = {"weights": str(tmp_path / f"weights/{{task}}.{level}.npz")}
        return (
            evaluation.evaluate("expert", ["cartpole-balance"], policy_args=arguments)
            .returns["cartpole-balance"]
            .mean()
        )

    assert mean_return("expert") > 900  # random actions earn about 350
    assert 400 < mean_return("medium") < 800


@pytest.mark.thorough
def test_a_clone_comes_near_its_expert(tmp_path):
    code = "import clone_expert; print(clone_expert.main('walker-stand', episodes=30, updates=1500)['mean'])"
    printed = run_code(code, cwd=tmp_path, PYTHONPATH=str(ROOT / "examples"), OMP_NUM_THREADS="1").stdout
    assert float(printed.split()[-1]) > 600  # random actions earn about 130
