"""Row i of a batch is the single environment at seed + i."""

import copy
import os
import pickle
import time

import numpy as np
import pytest
from helpers import (
    assert_batch_follows,
    assert_row_equals,
    every_task_when_thorough,
    random_actions,
    run_code,
    short_episodes,
)

from mj_control import batch, suite
from mj_control.rl import control
from mj_control.suite import lqr_solver


def load_pair(task, rows, seed=5, threads=2, **arguments):
    singles = [suite.load(*task, seed=seed + row, **arguments) for row in range(rows)]
    return suite.load_batch(*task, rows, seed, threads, **arguments), singles


@every_task_when_thorough
def test_rows_equal_single_environments_across_ends_and_masked_resets(task):
    threads = 1 + suite.ALL_TASKS.index(task) % 3
    envs, singles = load_pair(task, 3, threads=threads, task_kwargs=short_episodes(task, 25))
    assert envs.vectorized
    assert (envs.observation_spec(), envs.action_spec()) == (singles[0].observation_spec(), singles[0].action_spec())
    before = assert_batch_follows(envs, singles, 10)

    after = envs.reset(np.array([False, True, False]))
    assert_row_equals(after, 1, singles[1].reset())
    for key, values in before.observation.items():
        np.testing.assert_array_equal(after.observation[key][::2], values[::2])
    assert after.step_type.tolist() == [1, 0, 1]
    assert_batch_follows(envs, singles, 50)  # the rows now end at different steps


@pytest.mark.parametrize("task", [("dog", "fetch"), ("reacher", "hard"), ("cheetah", "run")], ids=str)
def test_rows_that_share_their_data_equal_single_environments(task, monkeypatch):
    """Large batches keep no MjData for each row."""
    assert suite.load_batch(*task, 5).physics.simulations._engine.persistent  # or this would try nothing new
    monkeypatch.setattr("mj_control.batch.threaded.requirements._PERSISTENT_BUDGET", 0)
    envs, singles = load_pair(task, 5, task_kwargs=short_episodes(task, 60))
    assert not envs.physics.simulations._engine.persistent
    assert_batch_follows(envs, singles, 130)


@pytest.mark.parametrize("task", [("walker", "run"), ("finger", "turn_easy")], ids=str)
def test_a_whole_episode(task):
    assert_batch_follows(*load_pair(task, 2), 1005)


@pytest.mark.parametrize("options", [{"flat_observation": True}, {"legacy_step": False}, {"n_sub_steps": 3}], ids=str)
@pytest.mark.parametrize("task", [("stacker", "stack_2"), ("hopper", "stand")], ids=str)
def test_environment_options(task, options):
    assert_batch_follows(*load_pair(task, 2, task_kwargs={"time_limit": 0.1}, environment_kwargs=options), 45)


def test_reward_colours_differ_by_row():
    envs, singles = load_pair(("cartpole", "balance"), 3, visualize_reward=True)
    assert_batch_follows(envs, singles, 20)
    np.testing.assert_array_equal(envs.physics.model.mat_rgba, [env.physics.model.mat_rgba for env in singles])


def test_rows_terminate_on_their_own():
    envs, singles = load_pair(("lqr", "lqr_2_1"), 2, seed=0)
    gains, endings = [lqr_solver.solve(env)[1] for env in singles], []
    while len(endings) < 2:
        actions = np.array([gain @ env.physics.state() for gain, env in zip(gains, singles, strict=True)])
        time_step = envs.step(actions)
        for row, env in enumerate(singles):
            assert_row_equals(time_step, row, env.step(actions[row]))
        endings += [time_step.discount.tolist()] * bool(time_step.last().any())
    assert sorted(endings) == [[0, 1], [1, 0]]


@pytest.mark.parametrize("task", [("walker", "walk"), ("quadruped", "fetch"), ("dog", "fetch")], ids=str)
def test_returned_arrays_are_the_callers(task):
    envs, singles = load_pair(task, 2)
    for _ in range(3):
        time_step = assert_batch_follows(envs, singles, 1)
        for array in (*time_step[:3], *time_step.observation.values()):
            assert array.flags.c_contiguous
            array.fill(2)


def test_any_field_of_the_data_can_be_read_at_any_time():
    envs, singles = load_pair(("hopper", "hop"), 2)
    before = assert_batch_follows(envs, singles, 40)
    np.testing.assert_array_equal(envs.physics.data.geom_xpos, [env.physics.data.geom_xpos for env in singles])
    np.testing.assert_array_equal(envs.physics.touch(), before.observation["touch"])
    assert_batch_follows(envs, singles, 5)


def test_model_fields_are_assigned_whole():
    envs, singles = load_pair(("pendulum", "swingup"), 2, task_kwargs={"time_limit": 0.2})
    with pytest.raises(ValueError, match="read-only"):  # it would have no effect
        envs.physics.named.model.dof_damping["hinge"] = 2
    envs.physics.model.dof_damping = [[0.5], [2.0]]
    envs.physics.model.opt.gravity = [0, 0, -3]
    for env, damping in zip(singles, (0.5, 2.0), strict=True):
        env.physics.model.dof_damping = damping
        env.physics.model.opt.gravity = [0, 0, -3]
    assert_batch_follows(envs, singles, 25)


def test_actions():
    envs, singles = load_pair(("reacher", "easy"), 3, task_kwargs={"time_limit": 0.04})
    assert_batch_follows(envs, singles, 1)
    for shape in [(3,), (2,), (2, 2), (3, 1)]:
        with pytest.raises(ValueError, match=rf"{np.zeros(shape).shape}.*\(3, 2\)".replace("(3,)", r"\(3,\)")):
            envs.step(np.zeros(shape))
    with pytest.raises(control.InvalidActionError, match="'wrist' in row 2"):
        envs.step([[1, 1], [1, 1], [1, np.nan]])
    assert_row_equals(envs.step(0.5), 0, singles[0].step(0.5))
    assert envs.step(0).last().all()
    assert envs.step(np.nan).first().all()  # rows that have ended ignore their action


@pytest.mark.parametrize("mask", [[0, 1], [True], np.ones((2, 1), bool)], ids=str)
def test_bad_masks(mask):
    with pytest.raises(ValueError, match=r"must be bool \(2,\)"):
        suite.load_batch("reacher", "easy", 2).reset(mask)


def test_divergence_names_the_rows_and_spares_the_others():
    envs, singles = load_pair(("walker", "walk"), 4)
    assert_batch_follows(envs, singles, 2)
    for _ in range(2):
        envs.physics.data.qvel[[1, 3]] = 1e12
        with pytest.raises(control.PhysicsError, match="rows 1, 3: MuJoCo warned of mjWARN_BADQ") as caught:
            envs.step(0.1)
        assert_row_equals(caught.value.time_step, 0, singles[0].step(0.1))
    assert pickle.loads(pickle.dumps(caught.value)).rows == [1, 3]
    assert_row_equals(envs.reset(np.arange(4) % 2 == 1), 3, singles[3].reset())
    assert_row_equals(envs.step(0.2), 0, singles[0].step(0.2))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"num_envs": 0}, "num_envs must be a whole number from 1"),
        ({"num_envs": 2.5}, "num_envs must be"),
        ({"num_envs": 10**9}, "num_envs must be"),
        ({"num_envs": batch.MAX_ENVS, "task_name": "escape"}, "GB of memory"),
        ({"num_threads": 0}, "num_threads must be"),
        ({"seed": 2**32 - 1}, "seed of a batch of 2"),
        ({"task_kwargs": {"random": np.random.RandomState(0)}}, "seed of a batch"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_sizes_are_refused(arguments, message):
    with pytest.raises(ValueError, match=message):
        suite.load_batch(**{"domain_name": "quadruped", "task_name": "walk", "num_envs": 2, **arguments})


def test_without_a_seed_the_batch_says_which_it_took():
    envs = suite.load_batch("reacher", "easy", 2)
    assert envs.seed != suite.load_batch("reacher", "easy", 2).seed
    assert_row_equals(envs.reset(), 1, suite.load("reacher", "easy", seed=envs.seed + 1).reset())


def test_closing_stops_the_threads():
    def threads():
        return set(os.listdir("/proc/self/task"))  # not a count: other tests' threads may end meanwhile

    before = threads()
    with suite.load_batch("quadruped", "walk", 8, num_threads=4) as envs:
        envs.reset(), envs.step(random_actions(envs, 8))
        assert len(threads() - before) >= 3
    time.sleep(0.1)  # the kernel lists a joined thread for a moment longer
    assert threads() <= before
    with pytest.raises(RuntimeError, match="closed"):
        envs.step(0)


def test_threads_follow_cpu_affinity():
    code = """
        import os
        from mj_control import suite
        os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
        print(suite.load_batch("reacher", "easy", 8).num_threads)
    """
    assert run_code(code).stdout == "1\n"


@pytest.mark.parametrize("task", [("reacher", "easy"), ("quadruped", "escape")], ids=str)
def test_a_batch_survives_a_fork(task):
    code = f"""
        import gc, os, sys
        from mj_control import suite
        envs, idle, dropped = (suite.load_batch(*{task}, 4, 0, 3, {{"time_limit": 0.1}}) for _ in range(3))
        for batch in (envs, idle, dropped) * 3:
            batch.step(0.1)
        child = os.fork()
        del dropped, batch
        gc.collect()
        result = [sum(values.sum() for values in envs.step(0.3).observation.values()) for _ in range(10)]
        if child:
            assert os.waitpid(child, 0)[1] == 0
        print(result, flush=True)
    """
    in_child, in_parent = run_code(code).stdout.splitlines()
    assert in_child == in_parent


def test_the_energy_is_there_once_it_is_asked_for():
    envs, env = suite.load_batch("acrobot", "swingup", 2, seed=0), suite.load("acrobot", "swingup", seed=1)
    envs.reset()
    env.reset()
    envs.physics.keep("energy")
    for _ in range(2):
        envs.step(1.0)
        env.step([1.0])
        np.testing.assert_array_equal(envs.physics.data.energy[1], env.physics.data.energy)
        envs = copy.deepcopy(envs)
    assert env.physics.data.energy.all()


def test_sensors_are_right_after_the_step():
    envs, env = suite.load_batch("humanoid", "run", 2, seed=0), suite.load("humanoid", "run", seed=1)
    envs.reset()
    env.reset()
    for actions in random_actions(envs, 40, 2):  # long enough to touch the floor
        envs.step(actions)
        env.step(actions[1])
        np.testing.assert_array_equal(envs.physics.data.sensordata[1], env.physics.data.sensordata)


def test_a_forward_pass_does_not_reset_an_invalid_row_unseen():
    envs = suite.load_batch("reacher", "easy", 2, seed=0)
    envs.reset()
    envs.physics.data.qvel[1] = 1e12
    envs.physics.forward()
    with pytest.raises(control.PhysicsError, match="row 1"):
        envs.step(0.0)


def test_a_row_that_diverges_in_an_inner_substep_is_noticed():
    envs = suite.load_batch("humanoid", "run", 2, seed=0)
    envs.reset()
    envs.physics.data.qvel[1] = 1e12
    with pytest.raises(control.PhysicsError) as caught:
        envs.step(0.0)
    assert list(caught.value.rows) == [1]


FORCES = ("qfrc_constraint", "qacc", "actuator_force", "cfrc_ext", "energy")


@pytest.mark.parametrize("task", [("walker", "walk"), ("quadruped", "walk"), ("cartpole", "balance")], ids="-".join)
def test_a_force_that_was_asked_for_is_exact_from_the_first_reset(task):
    envs, singles = load_pair(task, 2, task_kwargs=short_episodes(task, 20))
    envs.physics.keep(*FORCES)
    for _ in range(25):
        assert_batch_follows(envs, singles, 1)
        for name in FORCES:
            np.testing.assert_array_equal(getattr(envs.physics.data, name)[1], getattr(singles[1].physics.data, name))


def test_a_force_that_was_not_kept_is_refused_until_every_row_has_one():
    envs, singles = load_pair(("walker", "walk"), 2)
    assert_batch_follows(envs, singles, 30)
    for row, env in enumerate(singles):
        with pytest.raises(RuntimeError, match=r'envs.physics.keep\("qacc"\)'):
            envs.physics.named.data.qacc["rootz"]
        assert "qacc" not in envs.snapshot(row).rows[0].simulation.lagging
        envs.step(0.5, mask=np.arange(2) == row), env.step(0.5)
    np.testing.assert_array_equal(envs.physics.data.qacc, [env.physics.data.qacc for env in singles])
    with pytest.raises(ValueError, match="Did you mean 'qacc'"):
        envs.physics.keep("qac")
