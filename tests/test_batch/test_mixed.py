"""Batches of several tasks."""

import copy
import gc
import pickle
import threading

import gymnasium
import numpy as np
import pytest
from helpers import AutoresetMode, episodes_in, flatten, random_actions, run_code, wait_until

from mj_control import evaluation, gym, suite
from mj_control.batch import DivergenceError
from mj_control.rl.control import InvalidActionError
from mj_control.rl.snapshot import Snapshot
from mj_control.suite import wrappers

TASKS = ["walker-walk", ("cartpole", "swingup"), "quadruped-walk", "tdmpc2_reacher-three_easy"]
either_kind = pytest.mark.parametrize("count", [1, 5], ids=["singles", "batches"])


def load(count, seed=3, tasks=TASKS, steps=6, **options):
    envs = suite.load_mixed(tasks, count, seed, 3, **options)
    envs.step_limit = steps
    return envs


def singles_of(envs, rows, seed=3, steps=6):
    singles = {row: suite.load(*suite.parse_task(envs.tasks[envs.task_ids[row]]), seed=seed + row) for row in rows}
    for env in singles.values():
        env.step_limit = steps
    return singles


def last_rows(envs):
    return range(envs.envs_per_task - 1, envs.num_envs, envs.envs_per_task)


def assert_row(time_step, row, single):
    assert time_step.step_type[row] == single.step_type
    assert (time_step.reward[row], time_step.discount[row]) == ((0, 1) if single.first() else single[1:3])
    if "pixels" in single.observation:
        np.testing.assert_array_equal(time_step.observation["pixels"][row], single.observation["pixels"])
        return
    flat = flatten(single.observation)
    np.testing.assert_array_equal(
        time_step.observation[row], np.pad(flat, (0, time_step.observation.shape[1] - flat.size))
    )


def assert_follows(envs, singles, steps):
    for actions in random_actions(envs, steps, envs.num_envs):
        time_step = envs.step(actions)
        for row, env in singles.items():
            assert_row(time_step, row, env.step(actions[row, envs.action_mask[row]]))


def numbers(envs, steps=9):
    return np.array([np.concatenate(envs.step(a), axis=None) for a in random_actions(envs, steps, envs.num_envs)])


def test_mt30_is_its_single_environments():
    envs = load(1, tasks=suite.MT30, steps=20)
    assert envs.observation_spec().shape == (24,) and envs.action_spec().shape == (6,)
    assert_follows(envs, singles_of(envs, range(30), steps=20), 30)


@pytest.mark.parametrize("count", [2, 5])
def test_rows_are_single_environments_through_masks_and_seeds(count):
    envs = load(count)
    singles, rows = singles_of(envs, range(envs.num_envs)), np.arange(envs.num_envs)
    assert envs.task_ids.tolist() == sorted([0, 1, 2, 3] * count)
    assert envs.observation_mask.sum(axis=1)[::count].tolist() == [24, 5, 78, 8]
    assert envs.action_mask.sum(axis=1)[::count].tolist() == [6, 1, 12, 3]
    time_step = envs.reset(rows % 3 == 0, seed=50)  # the first reset starts the others too
    for row, env in singles.items():
        assert_row(time_step, row, env.reset(seed=50 + row) if row % 3 == 0 else env.reset())
    before = envs.step(0.5, mask=rows % 2 == 0)
    for row in rows[::2]:
        assert_row(before, row, singles[row].step(0.5))
    np.testing.assert_array_equal(before.observation[1::2], time_step.observation[1::2])
    assert_follows(envs, singles, 16)
    assert envs.episode_steps.tolist() == [env.episode_steps for env in singles.values()]
    terms = envs.reward_terms()
    for row, env in singles.items():
        assert {name: values[row] for name, values in terms.items() if not np.isnan(values[row])} == env.reward_terms()


@either_kind
def test_the_excess_of_an_action_is_ignored_and_the_rest_checked(count):
    envs, twin = load(count), load(count)
    actions = np.where(envs.action_mask, 0.2, np.nan)
    for _ in range(3):
        np.testing.assert_array_equal(envs.step(actions).observation, twin.step(0.2).observation)
    actions[count, 0] = np.inf
    with pytest.raises(InvalidActionError, match=f"inf for actuator 'slide' in row {count}"):
        envs.step(actions)
    np.testing.assert_array_equal(numbers(envs), numbers(twin))


@either_kind
def test_wrappers_treat_each_row_as_its_task(count):
    def wrapped(env, camera):
        env = wrappers.action_scale.Wrapper(wrappers.action_noise.Wrapper(env, 0.1), -2, 2)
        env = wrappers.distracting.Wrapper(env, "medium", True, camera_id=camera)
        return wrappers.from_pixels(env, 24, 24, camera, action_repeat=2)

    cameras = [0, 0, 2, 0]
    envs = wrapped(load(count), cameras)
    singles = {row: wrapped(env, cameras[row // count]) for row, env in singles_of(envs, last_rows(envs)).items()}
    assert_follows(envs, singles, 5)
    whole, one, row = envs.snapshot(), singles[count - 1].snapshot(), count - 1
    expected = [envs.step(0.1).observation["pixels"] for _ in range(4)]
    envs.restore(whole)
    np.testing.assert_array_equal([envs.step(0.1).observation["pixels"] for _ in range(4)], expected)
    envs.restore(one, np.arange(envs.num_envs) == row)
    np.testing.assert_array_equal(envs.step(0.1).observation["pixels"][row], expected[0][row])


@either_kind
def test_snapshots_and_copies_replay(count, tmp_path):
    envs = load(count)
    envs.randomize_physics(mass={"*": (0.8, 1.2)}, scale=True)
    numbers(envs, 3)
    envs.snapshot().save(tmp_path / "moment")
    row, twins = envs.snapshot(count), [copy.deepcopy(envs), pickle.loads(pickle.dumps(envs))]
    seen = envs.reset(np.zeros(envs.num_envs, bool)).observation
    expected = numbers(envs)
    for other in (envs, load(count, seed=9)):
        other.restore(Snapshot.load(tmp_path / "moment"))
        np.testing.assert_array_equal(other.reset(np.zeros(envs.num_envs, bool)).observation, seen)
        np.testing.assert_array_equal(numbers(other), expected)
    for twin in twins:
        np.testing.assert_array_equal(numbers(twin), expected)

    with pytest.raises(ValueError, match="from another task"):
        envs.restore(row)
    with pytest.raises(ValueError, match="from another task"):
        load(count, tasks=TASKS[::-1]).restore(envs.snapshot())
    envs.restore(row, envs.task_ids == 1)
    [cartpole] = singles_of(envs, [count]).values()
    cartpole.restore(row)
    assert_follows(envs, {2 * count - 1: cartpole}, 9)


@either_kind
def test_a_change_that_one_task_cannot_take_changes_none(count):
    envs = load(count)
    before = envs.fingerprint()
    with pytest.raises((ValueError, KeyError), match="torso"):
        envs.change_physics(mass={"torso": 3})
    assert envs.fingerprint() == before
    envs.change_physics(gravity=-3)
    singles = singles_of(envs, last_rows(envs))
    for env in singles.values():
        env.change_physics(gravity=-3)
    assert_follows(envs, singles, 4)


@either_kind
@pytest.mark.parametrize("policy", ["raise", "end"])
def test_divergence_is_one_rows(count, policy, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)  # for MuJoCo's log
    envs, twin = (load(count, steps=99, environment_kwargs={"on_divergence": policy}) for _ in range(2))
    for each in (envs, twin):
        numbers(each, 6)
    envs.parts[0].physics.data.qvel.flat[0] = 1e30
    if policy == "raise":
        with pytest.raises(DivergenceError, match="in row 0") as error:
            envs.step(0)
    time_step = error.value.time_step if policy == "raise" else envs.step(0)
    assert envs.diverged.nonzero()[0].tolist() == [0] * (policy == "end")
    np.testing.assert_array_equal(time_step.observation[1:], twin.step(0).observation[1:])


def test_rows_after_one_that_raised_are_stepped_all_the_same():
    envs, twin = (suite.load_mixed(["walker-walk"] * 4, 1, 0, 2) for _ in range(2))
    for each in (envs, twin):
        numbers(each, 6)
    first, *others = range(4)
    envs.parts[first].physics.model.opt.integrator = 99
    with pytest.raises(DivergenceError, match=f"row {first}: .*integrator") as error:
        envs.step(0)
    np.testing.assert_array_equal(error.value.time_step.observation[others], twin.step(0).observation[others])


def test_threads_end_with_the_batch():
    gc.collect()
    before = set(threading.enumerate())
    envs = load(1)
    numbers(envs)
    started = set(threading.enumerate()) - before
    assert started
    envs.close()
    wait_until(lambda: not any(thread.is_alive() for thread in started), 10)


def test_it_survives_a_fork_and_exits_without_being_closed():
    code = """
        import os
        from mj_control import suite
        envs = suite.load_mixed(["humanoid-run", "quadruped-run", "walker-run"], 2, 0, 2)
        for _ in range(12):
            envs.step(0.1)
        child = os.fork()
        total = sum(envs.step(0.1).observation.sum() for _ in range(12))
        if child:
            assert os.waitpid(child, 0)[1] == 0
        print(total, flush=True)
    """
    in_child, in_parent = run_code(code).stdout.split()
    assert in_child == in_parent


@either_kind
@pytest.mark.filterwarnings("ignore:This batch runs")
def test_a_users_task_can_be_among_them(count, registry):
    class Counting(suite.cartpole.Balance):
        def get_reward(self, physics):
            self.count = getattr(self, "count", 0) + 1
            return float(self.count)

    @suite.cartpole.SUITE.add()
    def counting(random=None):
        physics = suite.cartpole.Physics.from_xml_string(*suite.cartpole.get_model_and_assets())
        return suite.base.make_environment(physics, Counting(True, False, random), 10, None)

    envs = load(count, tasks=["cartpole-counting", "hopper-hop"])
    assert_follows(envs, singles_of(envs, last_rows(envs)), 10)


@either_kind
def test_a_monitor_writes_a_run_for_each_task(count, tmp_path):
    tasks = ["cartpole-swingup", "cheetah-run", "cartpole-swingup"]
    with evaluation.Monitor(wrappers.action_repeat.Wrapper(load(count, tasks=tasks), 2), tmp_path) as envs:
        rewards = [envs.step(0.4).reward for _ in range(4)]
        checkpoint = envs.env_steps_by_task
        assert checkpoint == {"cartpole-swingup": 12 * count, "cheetah-run": 6 * count} and envs.env_steps == 18 * count
        for _ in range(4):
            envs.step(0.4)
    assert len(episodes_in(tmp_path / "cheetah-run")) == 2 * count
    with pytest.raises(ValueError, match="env_steps_by_task"):
        evaluation.Monitor(load(count, tasks=tasks), tmp_path, resume=18 * count)
    evaluation.Monitor(wrappers.action_repeat.Wrapper(load(count, tasks=tasks), 2), tmp_path, resume=checkpoint).close()
    returns = sum(rewards).reshape(3, count)
    for task, expected in (("cheetah-run", returns[1]), ("cartpole-swingup", returns[::2].ravel())):
        assert [(line["task"], line["return"]) for line in episodes_in(tmp_path / task)] == [
            (task, r) for r in expected
        ]
    single = suite.load("cheetah", "run")
    single.step_limit = 6
    evaluation.Monitor(wrappers.action_repeat.Wrapper(single, 2), tmp_path / "cheetah-run", resume=True).close()


@either_kind
@pytest.mark.parametrize("mode", AutoresetMode)
def test_the_vector_form_is_gymnasiums_single_environments(count, mode):
    options = {"max_episode_steps": 3, "scale_actions": True, "float32": True, "flat_observation": True}
    envs = gym.make_mixed(TASKS[1:3], count, autoreset_mode=mode, **options)
    row, single = (
        envs.num_envs - 1,
        gymnasium.vector.SyncVectorEnv([lambda: gym.make(TASKS[2], **options)], autoreset_mode=mode),
    )
    assert envs.task_ids[row] == 1 and envs.single_action_space == gymnasium.spaces.Box(-1, 1, (12,))
    np.testing.assert_array_equal(envs.reset(seed=4)[0][row], single.reset(seed=4 + row)[0][0])
    for _ in range(3 if mode is AutoresetMode.DISABLED else 8):
        actions = envs.action_space.sample()
        ours, theirs = envs.step(actions), single.step(actions[row:])
        assert ours[0] in envs.observation_space
        for a, b in zip(ours[:4], theirs[:4], strict=True):
            np.testing.assert_array_equal(a[row], b[0].astype(a.dtype))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: suite.load_batch(suite.MT30, 4), "load_mixed"),
        (lambda: suite.load_batch(["walker-walk"], num_envs=4), "load_mixed"),
        (lambda: suite.load_batch("walker", ["walk", "run"], 4), "load_mixed"),
        (lambda: gym.make_vec(["walker-walk"], 4), "make_mixed"),
        (lambda: suite.load_mixed("walker-walk"), "a list of tasks"),
        (lambda: suite.load_mixed([]), "number of tasks"),
        (lambda: suite.load_mixed(["walker-wlak"]), "walker-walk"),
        (lambda: suite.load_mixed(TASKS, 0), "envs_per_task"),
        (lambda: [envs.step(np.zeros((4, 6))) for envs in [load(1)] * 2], r"takes \(4, 12\)"),
        (lambda: load(1).render(8, 8, [0, 0]), "2 cameras for 4 tasks"),
    ],
)
def test_mistakes_are_named(call, message):
    with pytest.raises((TypeError, ValueError), match=message):
        call()
