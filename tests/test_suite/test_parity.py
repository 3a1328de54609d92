"""The same episodes as dm_control."""

import numpy as np
import pytest
import recordings
from helpers import FIRST_OF_EACH_DOMAIN, assert_close, every_task, every_task_when_thorough, random_actions

from mj_control import suite
from mj_control.mujoco import fields
from mj_control.suite import lqr_solver


def load_both(reference, task, seed=0, environment_kwargs=None, visualize_reward=False, **task_kwargs):
    arguments = (*task, {"random": seed, **task_kwargs}, environment_kwargs, visualize_reward)
    return suite.load(*arguments), reference.load(*arguments)


@every_task
def test_recorded_episodes(task):
    if task in (("quadruped", "escape"), ("dog", "fetch")):
        pytest.importorskip(
            "mujoco", minversion="4.2", reason="their contacts differ between releases, in dm_control too"
        )
    played = recordings.play(suite.load(*task, seed=recordings.SEED))
    with np.load(recordings.PATH) as recorded:
        expected = {key: recorded[f"{'-'.join(task)}.{key}"] for key in played}
    np.testing.assert_array_equal(played["specs"], expected["specs"])
    np.testing.assert_array_equal(played["limits"], expected["limits"])
    np.testing.assert_allclose(played["observations"], expected["observations"], rtol=0, atol=1e-9)
    np.testing.assert_allclose(played["rewards"], expected["rewards"], rtol=0, atol=1e-9)


@every_task
def test_a_whole_episode_and_into_the_next(reference, task):
    ours, theirs = load_both(reference, task, seed=2**32 - 1 - suite.ALL_TASKS.index(task))
    assert ours.action_spec() == theirs.action_spec()
    assert repr(ours.observation_spec()) == repr(theirs.observation_spec())
    assert (ours.reward_spec(), ours.discount_spec()) == (theirs.reward_spec(), theirs.discount_spec())

    step_types = []
    for action in random_actions(ours, 1030):
        mine, expected = ours.step(action), theirs.step(action)
        assert_close(mine, expected)
        step_types.append(mine.step_type)
    assert step_types.count(2) == (task[0] != "lqr")
    assert isinstance(mine.reward, float)
    assert type(mine.observation) is type(expected.observation)
    assert list(map(type, mine.observation.values())) == list(map(type, expected.observation.values()))
    np.testing.assert_array_equal(ours.physics.get_state(), theirs.physics.get_state())


@every_task_when_thorough
def test_many_starts_with_their_colours(reference, task):
    """Rare branches of the starts; and small rewards, to a precision that 1e-9 cannot show."""
    ours, theirs = load_both(reference, task, visualize_reward=True)
    coloured = ["self", "effector", "target"]
    for action in random_actions(ours, 4 if task[1] == "escape" else 25):
        for act in (lambda env: env.reset(), lambda env, action=action: env.step(action)):
            mine, expected = act(ours), act(theirs)
            assert_close(mine, expected)
            colours = (env.physics.named.model.mat_rgba[coloured] for env in (ours, theirs))
            np.testing.assert_allclose(*colours, atol=1e-6)
        assert mine.reward == pytest.approx(expected.reward, rel=1e-9, abs=1e-300)


@pytest.mark.parametrize(
    ("task", "edit"),
    [
        (("dog", "fetch"), lambda data: data.qpos["ball_root"].put([0, 1, 2], [0.1, 0.05, 0.05])),
        (("dog", "trot"), lambda data: data.qvel["root"].put(0, 7.0)),
        (("quadruped", "fetch"), lambda data: data.qpos["ball_root"].put([0, 1, 2], [0.3, 0.1, 2.0])),
        (("finger", "spin"), lambda data: data.qvel["hinge"].fill(-30.0)),
        (("ball_in_cup", "catch"), lambda data: data.qpos["ball_z"].fill(0.35)),
        (("hopper", "hop"), lambda data: data.qvel["rootx"].fill(1.5)),
        (("humanoid", "walk"), lambda data: data.qvel["root"].put([0, 1], [0.4, -0.5])),
        (("humanoid_CMU", "run"), lambda data: data.qvel["root"].put([0, 1], [3.0, -2.0])),
    ],
    ids=lambda value: "-".join(value) if isinstance(value, tuple) else "",
)
def test_rewards_that_random_actions_never_earn(reference, task, edit):
    results = []
    for env in load_both(reference, task):
        env.reset()
        with env.physics.reset_context():
            edit(env.physics.named.data)
        results.append(env.step(0))
    assert_close(*results)
    assert results[0].reward > 0.01


@pytest.mark.parametrize("task", [task for task in FIRST_OF_EACH_DOMAIN if task[0] != "dog"], ids="-".join)
def test_compiled_models_are_identical(reference, task):
    ours, theirs = (env.physics.model.ptr for env in load_both(reference, task))
    assert [
        name for name in fields.MODEL_EXTENTS if not np.array_equal(getattr(ours, name), getattr(theirs, name))
    ] == []
    assert (ours.opt, ours.vis, ours.stat) == (theirs.opt, theirs.vis, theirs.stat)


@pytest.mark.parametrize(
    ("task", "arguments"),
    [
        (("cheetah", "run"), {"environment_kwargs": {"legacy_step": False}}),
        (("finger", "turn_hard"), {"environment_kwargs": {"legacy_step": False}}),
        (("acrobot", "swingup"), {"environment_kwargs": {"legacy_step": False, "n_sub_steps": 3}}),
        (("reacher", "hard"), {"environment_kwargs": {"control_timestep": 0.06}}),
        (("manipulator", "insert_peg"), {"environment_kwargs": {"flat_observation": True}}),
        (("stacker", "stack_4"), {"fully_observable": False}),
        (("cartpole", "three_poles"), {"num_poles": 5, "sparse": True}),
        (("cartpole", "balance"), {"time_limit": 0.07}),
        (("cartpole", "balance"), {"time_limit": 0}),
    ],
    ids=str,
)
def test_options(reference, task, arguments):
    ours, theirs = load_both(reference, task, **arguments)
    assert repr(ours.observation_spec()) == repr(theirs.observation_spec())
    for action in random_actions(ours, 30):
        assert_close(ours.step(action), theirs.step(action))


@pytest.mark.filterwarnings("ignore::RuntimeWarning")  # dm_control's own overflow
@pytest.mark.parametrize("size", [7.0, 1e200])
def test_actions_far_out_of_bounds(reference, size):
    ours, theirs = load_both(reference, ("humanoid", "stand"))
    for action in random_actions(ours, 5):
        assert_close(ours.step(size * action), theirs.step(size * action))


@pytest.mark.parametrize("name", ["lqr_2_1", "lqr_6_2"])
def test_lqr_solution_and_termination(reference, name):
    from dm_control.suite import lqr_solver as reference_solver

    ours, theirs = load_both(reference, ("lqr", name))
    solution = lqr_solver.solve(ours)
    for mine, expected in zip(solution, reference_solver.solve(theirs), strict=True):
        np.testing.assert_allclose(mine, expected, rtol=1e-6, atol=1e-6)
    if name == "lqr_2_1":  # the longer chain takes minutes to come to rest
        time_step, _ = ours.reset(), theirs.reset()
        while not time_step.last():
            action = solution[1] @ ours.physics.state()
            time_step = ours.step(action)
            assert_close(time_step, theirs.step(action))
        assert time_step.discount == 0


def test_lists_of_tasks(reference):
    for name in ("ALL_TASKS", "BENCHMARKING", "EASY", "HARD", "EXTRA", "NO_REWARD_VIZ", "REWARD_VIZ"):
        assert getattr(suite, name) == getattr(reference, name)
    assert list(suite.TASKS_BY_DOMAIN.items()) == list(reference.TASKS_BY_DOMAIN.items())


@pytest.mark.parametrize("domain", suite.TASKS_BY_DOMAIN)
def test_domains_keep_their_constants_and_quantities(reference, domain):
    ours, theirs = suite._DOMAINS[domain], reference._DOMAINS[domain]
    for name, value in vars(theirs).items():
        if name.lstrip("_").isupper() and name not in ("SUITE", "_ASSET_DIR"):
            assert getattr(ours, name) == value, name

    task = domain, suite.TASKS_BY_DOMAIN[domain][-1]
    mine, expected = load_both(reference, task)
    for action in random_actions(mine, 5):
        mine.step(action), expected.step(action)
    for name, method in vars(theirs.Physics).items():
        absent_part = (domain, name) == ("quadruped", "rangefinder")
        if not name.startswith("_") and method.__code__.co_argcount == 1 and not absent_part:
            value, wanted = getattr(mine.physics, name)(), getattr(expected.physics, name)()
            assert np.shape(value) == np.shape(wanted), name
            np.testing.assert_allclose(value, wanted, rtol=0, atol=1e-9, err_msg=name)
