"""The registry, and what holds for every task."""

import copy
import pickle
import types

import numpy as np
import pytest
from helpers import ROOT, every_task, flatten, random_actions, run, run_code

from mj_control import suite
from mj_control.rl import control
from mj_control.suite import cartpole, dog, lqr_solver, swimmer, walker
from mj_control.suite.utils import randomizers
from mj_control.utils import containers


def test_list_sizes():
    lists = suite.ALL_TASKS, suite.BENCHMARKING, suite.EASY, suite.HARD, suite.EXTRA, suite.TASKS_BY_DOMAIN
    assert list(map(len, lists)) == [51, 28, 3, 7, 23, 19]


@every_task
def test_time_steps_fit_their_specs_and_are_the_callers(task):
    global_state = np.random.get_state()[1].copy()
    env = suite.load(*task)
    specs, first = env.observation_spec(), env.reset()
    kept = copy.deepcopy(first.observation)
    for action in random_actions(env, 5):
        time_step = env.step(action)
        assert list(time_step.observation) == list(specs)
        for key, value in time_step.observation.items():
            specs[key].validate(value)
            assert np.isfinite(value.flatten()).all()
        assert isinstance(time_step.reward, float)
        assert 0 <= time_step.reward <= 1 or task[0] == "lqr"
    np.testing.assert_array_equal(flatten(first.observation), flatten(kept))
    assert not np.array_equal(flatten(env.reset().observation), flatten(kept))
    np.testing.assert_array_equal(np.random.get_state()[1], global_state)


def test_seed_is_short_for_random():
    task_kwargs = {"time_limit": 1}
    starts = [
        flatten(env.reset().observation)
        for env in (
            suite.load("walker", "walk", task_kwargs, seed=4),
            suite.build_environment("walker", "walk", {"random": 4}),
            walker.walk(random=np.random.RandomState(4)),
        )
    ]
    assert (starts[0] == starts[1]).all() and (starts[0] == starts[2]).all()
    assert task_kwargs == {"time_limit": 1}


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"domain_name": "Walkr"}, ValueError, "Did you mean 'walker'"),
        ({"task_name": "runs"}, ValueError, "Did you mean 'run'"),
        ({"task_kwargs": {"timelimit": 1}}, TypeError, "Did you mean 'time_limit'"),
        ({"environment_kwargs": {"flat_obs": True}}, TypeError, "Did you mean 'flat_observation'"),
        ({"environment_kwargs": {"control_timestep": 0.004}}, ValueError, "whole multiple"),
        ({"environment_kwargs": {"control_timestep": 0.05, "n_sub_steps": 2}}, ValueError, "not both"),
        ({"environment_kwargs": {"n_sub_steps": 0}}, ValueError, "at least 1"),
        ({"seed": -1}, ValueError, "A seed is a whole number"),
        ({"seed": 1, "task_kwargs": {"random": 2}}, ValueError, "not both"),
        ({"visualize_reward": 1}, ValueError, "True or False"),
    ],
    ids=str,
)
def test_bad_arguments(arguments, error, message):
    with pytest.raises(error, match=message):
        suite.load(**{"domain_name": "walker", "task_name": "walk", **arguments})


def test_unknown_tag():
    with pytest.raises(ValueError, match="Did you mean 'benchmarking'"):
        suite.tasks_tagged("benchmark")


@pytest.mark.parametrize("option", [{"control_timestep": 0.05}, {"n_sub_steps": 20}], ids=str)
def test_the_users_control_step_wins(option):
    env = suite.load("walker", "walk", environment_kwargs=option)
    assert (env.control_timestep(), env._step_limit) == (0.05, 500)


def test_action_shapes():
    env = suite.load("walker", "walk")
    env.reset()
    env.step(0.25)
    assert env.physics.control().tolist() == [0.25] * 6
    env.step(types.SimpleNamespace(continuous_actions=[1, 0, 0, 0, 0, 0]))
    assert env.physics.control().tolist() == [1, 0, 0, 0, 0, 0]
    with pytest.raises(ValueError, match=r"\(5,\).*\(6,\)"):
        env.step(np.zeros(5))


@pytest.mark.parametrize("bad", [np.nan, np.inf, -np.inf])
def test_an_action_that_is_not_finite_moves_nothing(bad):
    env, twin = (suite.load("walker", "walk", seed=0) for _ in range(2))
    env.reset(), twin.reset()
    with pytest.raises(control.PhysicsError, match="right_ankle") as caught:
        env.step([1, 1, bad, 1, 1, 1])
    assert isinstance(caught.value, ValueError)
    assert not env.physics.control().any()
    np.testing.assert_array_equal(flatten(env.step(0.5).observation), flatten(twin.step(0.5).observation))


def test_divergence_raises_every_time_and_leaves_no_log(tmp_path):
    code = """
        from mj_control import suite
        from mj_control.rl.control import PhysicsError
        env = suite.load("walker", "walk")
        env.reset()
        for _ in range(3):
            env.physics.data.qvel[:] = 1e12
            try:
                env.step(0)
            except PhysicsError as error:
                print("raised", error)
    """
    assert (
        run_code(code, cwd=tmp_path).stdout.count("raised The simulation is invalid: MuJoCo warned of mjWARN_BADQ") == 3
    )
    assert list(tmp_path.iterdir()) == []


def test_a_start_that_cannot_be_found_is_an_error():
    env = suite.load("humanoid", "stand")
    with pytest.raises(RuntimeError, match="no contact in 3 attempts"):
        for _ in randomizers.until_contact_free(env.physics, max_attempts=3):
            env.physics.data.qpos[2] = 0  # half underground


def test_register_domain(registry):
    mine = types.SimpleNamespace(SUITE=containers.TaggedTasks())
    mine.SUITE.add("easy")(cartpole.balance)
    suite.register_domain("mine", mine)
    assert ("mine", "balance") in suite.EASY and ("mine", "balance") in suite.EXTRA
    assert suite.TASKS_BY_DOMAIN["mine"] == ("balance",)
    assert suite.load("mine", "balance").reset().first()
    with pytest.raises(ValueError, match="exists already"):
        suite.register_domain("walker", mine)
    with pytest.raises(TypeError, match="SUITE"):
        suite.register_domain("empty", types.SimpleNamespace())


def test_unregistered_variants():
    assert swimmer.swimmer(n_links=4).observation_spec()["body_velocities"].shape == (12,)
    physics = dog.Physics.from_xml_string(*dog.get_model_and_assets())
    env = control.Environment(physics, dog.Move(1, 0, observe_reward_factors=True))
    assert env.observation_spec()["reward_factors"].shape == (7,)
    env.reset()
    time_step = env.step(0)
    assert time_step.reward == pytest.approx(time_step.observation["reward_factors"].prod())


def test_lqr_solver_predicts_the_cost_of_its_policy():
    env = suite.load("lqr", "lqr_2_1", seed=0)
    cost_to_go, gain, decay = lqr_solver.solve(env)
    time_step, start, cost = env.reset(), env.physics.state(), 1.0  # every start has a state cost of 1
    while not time_step.last():
        time_step = env.step(gain @ env.physics.state())
        cost += 1 - time_step.reward
    assert cost == pytest.approx(start @ cost_to_go @ start / 2, rel=1e-6)
    assert time_step.discount == 0 and decay < 1


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_a_copy_continues_identically(duplicate):
    env = suite.load("hopper", "hop", {"time_limit": 1}, seed=0)
    actions = random_actions(env, 80)
    for action in actions[:40]:
        env.step(action)
    twin = duplicate(env)
    for action in actions[40:]:
        np.testing.assert_array_equal(flatten(twin.step(action).observation), flatten(env.step(action).observation))


@pytest.mark.parametrize("platform", ["egl", "osmesa", "nonsense"])
def test_running_a_task_loads_nothing_heavy(platform):
    code = """
        import os, sys
        from mj_control import suite
        suite.load("cartpole", "balance").reset()
        heavy = {"OpenGL", "glfw", "numba", "scipy", "av", "PIL", "typer", "rich", "gymnasium", "dm_control"}
        print(os.environ["MUJOCO_GL"], *heavy & set(sys.modules))
    """
    assert run_code(code, MUJOCO_GL=platform).stdout.split() == [platform]


@pytest.mark.thorough
def test_examples():
    returns = [float(line.split()[-1]) for line in run(ROOT / "examples/agent_loop.py").stdout.splitlines()]
    assert len(returns) == 3 and min(returns) > 990
    table = run(ROOT / "examples/evaluate_benchmarking.py", "--episodes", 2).stdout.splitlines()
    assert [line.split()[0] for line in table[1:]] == list(map("-".join, suite.BENCHMARKING))
