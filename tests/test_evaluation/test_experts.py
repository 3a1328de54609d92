"""The experts are as good as the manual says, and their episodes are dm_control's."""

import csv
import re

import numpy as np
import pytest
from helpers import ROOT, assert_close, cli, plain_episode, thorough_but

from mj_control import evaluation, suite
from mj_control.evaluation.policies import experts

every_expert = pytest.mark.parametrize("task", evaluation.EXPERT_TASKS)
WEIGHTS = ROOT / "mj_control/evaluation/policies/weights"


def bar_of(task):
    """Returns 90% of the best published mean from state at a million steps, or 800."""
    with (ROOT / "mj_control/evaluation/reports/published.csv").open() as file:
        rows = [row for row in csv.DictReader(file) if (row["task"], row["env_steps"]) == (task, "1000000")]
    return max((0.9 * float(row["mean_return"]) for row in rows if row["observation"] == "state"), default=800)


def manuals_figures(task):
    [row] = re.findall(rf"^\| {task} \|(.*)", (ROOT / "docs/experts.md").read_text(encoding="utf-8"), re.MULTILINE)
    return [float(cell.split()[0]) for cell in row.split("|")[:3]]


def returns_of(policy, envs):
    time_step, returns = envs.reset(), np.zeros(envs.num_envs)
    while not time_step.last().any():
        time_step = envs.step(policy(time_step))
        returns += time_step.reward
    return returns


def actions_of(config, steps=15, rows=None):
    """Returns what the expert sends to the actuators."""
    env = config.load(seed=3) if rows is None else config.load_batch(rows, seed=3)
    policy, time_step, taken = evaluation.make_policy("expert", env), env.reset(), []
    for _ in range(steps):
        time_step = env.step(policy(time_step))
        taken.append(env.physics.control() if rows is None else env.read_row(0, "ctrl").copy())
    return np.array(taken)


def test_most_benchmark_tasks_have_one_and_so_has_the_quadruped():
    assert len(set(map("-".join, suite.BENCHMARKING)) & set(evaluation.EXPERT_TASKS)) >= 20
    assert {"quadruped-walk", "quadruped-run"} <= set(evaluation.EXPERT_TASKS)


def test_the_weights_are_small_plain_arrays():
    assert sum(path.stat().st_size for path in WEIGHTS.iterdir()) < 10e6
    assert sorted(path.name for path in WEIGHTS.iterdir()) == sorted(
        f"{task}.{level}.npz" for task in evaluation.EXPERT_TASKS for level in ("expert", "medium")
    )
    for path in WEIGHTS.iterdir():
        with np.load(path, allow_pickle=False) as arrays:
            assert arrays["version"] == 1 and all(np.isfinite(arrays[name]).all() for name in arrays)


@every_expert
def test_the_manuals_figures_meet_the_bar(task):
    expert, bar, medium = manuals_figures(task)
    assert expert >= bar_of(task) and bar == round(bar_of(task))
    assert 0.35 < medium / expert < 0.65


@pytest.mark.vectorized
@pytest.mark.parametrize("task", thorough_but(evaluation.EXPERT_TASKS[::5], evaluation.EXPERT_TASKS))
def test_the_expert_earns_what_the_manual_says(task):
    envs = suite.EnvConfig(task).load_batch(8, seed=0)
    assert returns_of(evaluation.make_policy("expert", envs), envs).mean() > 0.7 * manuals_figures(task)[0]


@pytest.mark.parametrize("task", thorough_but(evaluation.EXPERT_TASKS[::3], evaluation.EXPERT_TASKS))
def test_an_experts_whole_episode_is_dm_controls(reference, task):
    ours, theirs = (each.load(*suite.parse_task(task), {"random": 5}) for each in (suite, reference))
    policy, time_step = evaluation.make_policy("expert", ours), ours.reset()
    theirs.reset()
    while not time_step.last():
        action = policy(time_step)
        time_step = ours.step(action)
        assert_close(time_step, theirs.step(action))
    np.testing.assert_array_equal(ours.physics.get_state(), theirs.physics.get_state())


@pytest.mark.parametrize("rows", [None, 1, 5])
@pytest.mark.parametrize(
    "form",
    [
        {},
        {"as_gymnasium": True},
        {"as_gymnasium": True, "flat_observation": True},
        {"flat_observation": True, "scale_actions": True},
        {"environment_kwargs": {"flat_observation": True}},
        {"pixels": True, "height": 8, "width": 8, "distractions": "easy-dynamic"},
        {"pixels": True, "height": 8, "width": 8, "flat_observation": True, "as_gymnasium": True},
        {"pixels": True, "height": 8, "width": 8, "pixels_only": False},
        {"pixels": True, "height": 8, "width": 8, "environment_kwargs": {"flat_observation": True}},
    ],
    ids=str,
)
def test_it_acts_the_same_whatever_is_observed_alone_and_in_a_batch(form, rows):
    plain = actions_of(suite.EnvConfig("walker-stand"))
    np.testing.assert_array_equal(actions_of(suite.EnvConfig("walker-stand", **form), rows=rows), plain)


@pytest.mark.vectorized
def test_it_reads_the_state_of_a_batch_whose_hooks_have_been_compiled():
    plain, seen = (suite.EnvConfig("cartpole-swingup", pixels=pixels, height=4, width=4) for pixels in (False, True))
    np.testing.assert_array_equal(actions_of(seen, 1100, rows=2), actions_of(plain, 1100, rows=2))


def test_it_meets_the_noise_on_what_is_observed():
    noisy = actions_of(suite.EnvConfig("walker-stand", observation_noise=0.1), 1)
    assert not np.array_equal(noisy, actions_of(suite.EnvConfig("walker-stand"), 1))


def test_the_network_is_pytorchs(sb3):
    import torch
    from torch import nn

    arrays = dict(np.load(WEIGHTS / "walker-stand.expert.npz"))
    layers = (
        nn.Linear(24, 128),
        nn.LayerNorm(128),
        nn.ReLU(),
        nn.Linear(128, 128),
        nn.ReLU(),
        nn.Linear(128, 6),
        nn.Tanh(),
    )
    actor = nn.Sequential(*layers)
    actor.load_state_dict({name: torch.tensor(value) for name, value in arrays.items() if "." in name})
    states = np.random.default_rng(0).normal(size=(50, 24)).astype(np.float32)
    expected = actor(torch.tensor((states - arrays["mean"]) / arrays["scale"])).detach().numpy()
    np.testing.assert_allclose(experts.Network(arrays)(states), expected, atol=1e-4)


def test_eval_gives_the_single_environments_returns_and_the_medium_about_half():
    found = evaluation.evaluate("expert", ["cartpole-swingup"], 6, against="medium")
    env = suite.load("cartpole", "swingup", seed=2)
    assert found.returns["cartpole-swingup"][2] == plain_episode(env, evaluation.make_policy("expert", env))
    assert 0.3 < found.against["cartpole-swingup"].mean() / found.returns["cartpole-swingup"].mean() < 0.7


def test_a_task_with_no_expert_offers_the_planner(tmp_path):
    for command in (("video", "dog-run", "--policy", "expert"), ("eval", "--policy", "medium", "--tasks", "dog-run")):
        [line] = cli(*command, cwd=tmp_path).stderr.splitlines()
        assert re.search("There is no (expert|medium) for dog-run.*'planner'", line)
    with pytest.raises(ValueError, match="task_kwargs"):
        evaluation.make_policy(
            "expert", suite.load("reacher", "easy"), arguments={"weights": WEIGHTS / "walker-stand.expert.npz"}
        )
    np.savez(tmp_path / "other.npz", observation=np.zeros(3))
    with pytest.raises(ValueError, match="not a file of weights"):
        experts.Network.read(tmp_path / "other.npz")
    with pytest.raises(ValueError, match="one task"):
        evaluation.make_policy("expert", suite.load_mixed(["walker-stand", "cartpole-swingup"]))
