"""Brax's PPO, through the adapter and the example."""

import json

import jax
import numpy as np
import pytest
from brax.envs.wrappers.training import EvalWrapper
from helpers import ROOT, cli, run

import mj_control.jax
from mj_control import suite

EXAMPLE = ROOT / "examples/train_jax.py"


def test_braxs_evaluation_adds_up_the_single_environments_return():
    env = mj_control.jax.load("cartpole", "swingup", pool_size=1)
    wrapped = EvalWrapper(mj_control.jax.wrap_for_brax(env, episode_length=6, action_repeat=2))
    state, single = wrapped.reset(jax.random.split(jax.random.key(0), 2)), suite.load("cartpole", "swingup", seed=0)
    single.task.random.seed([0, 0, 0])  # the pool's only start
    single.reset()
    expected = pytest.approx([sum(single.step([0.5]).reward for _ in range(6))] * 2, rel=1e-5)
    for step in range(1, 7):
        state = wrapped.step(state, np.full((2, 1), 0.5))
        assert state.info["truncation"].tolist() == state.info["episode_done"].tolist() == [step % 3 == 0] * 2
        if step % 3 == 0:
            assert state.info["episode_metrics"]["sum_reward"].tolist() == expected
    assert state.info["eval_metrics"].episode_metrics["reward"].tolist() == expected
    assert (
        state.info["eval_metrics"].episode_steps.tolist() == state.info["episode_metrics"]["length"].tolist() == [6, 6]
    )


def test_what_brax_would_get_wrong_is_refused():
    env = mj_control.jax.load("cartpole", "swingup", pool_size=1, action_repeat=2)
    with pytest.raises(ValueError, match="action_repeat=2"):
        mj_control.jax.wrap_for_brax(env)
    with pytest.raises(ValueError, match="randomize_physics"):
        mj_control.jax.wrap_for_brax(env, action_repeat=2, randomization_fn=print)


@pytest.mark.thorough
def test_the_example_solves_cartpole_balance(tmp_path):
    trained = run(EXAMPLE, cwd=tmp_path, timeout=900, XLA_FLAGS="", JAX_DISABLE_MOST_OPTIMIZATIONS="0")
    assert trained.returncode == 0, trained.stderr
    policy = "--policy", f"{EXAMPLE}:policy", "--policy-arg", "checkpoint=ppo.npz"
    played = cli("eval", *policy, "--tasks", "cartpole-balance", "--out", "run", cwd=tmp_path)
    assert played.returncode == 0, played.stderr
    episodes = map(json.loads, (tmp_path / "run/episodes.jsonl").read_text().splitlines())
    assert np.mean([episode["return"] for episode in episodes]) > 900
