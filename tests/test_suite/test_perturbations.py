"""Delayed actions, noisy observations and pushes, against plain loops and their distributions."""

import numpy as np
import pytest
import scipy.stats
from helpers import assert_row_equals, flatten, random_actions, trace

from mj_control import suite
from mj_control.rl.control import Snapshot
from mj_control.suite import EnvConfig

PUSHES = {"body": "torso", "rate": 8, "force": 60}
EACH = {"delay": {"action_delay": 2}, "noise": {"observation_noise": 0.1}, "pushes": {"pushes": PUSHES}}
EACH["all"] = {"action_repeat": 2, **EACH["delay"], **EACH["noise"], **EACH["pushes"]}
every_one = pytest.mark.parametrize(
    "config", [EnvConfig("walker-walk", step_limit=12, **fields) for fields in EACH.values()], ids=list(EACH)
)


@pytest.mark.parametrize("repeat", [1, 3])
def test_a_delay_counts_actions_and_each_episode_begins_with_zeros(repeat):
    config = EnvConfig("cartpole-swingup", step_limit=5 * repeat, action_repeat=repeat)
    env, plain = config.replace(action_delay=2).load(0), config.load(0)
    for actions in random_actions(env, 2, 5):
        late = np.concatenate([np.zeros((2, 1)), actions[:-2]])
        np.testing.assert_array_equal(trace(env, actions, env.reset()), trace(plain, late, plain.reset()))


def test_noise_is_gaussian_and_changes_only_what_is_observed():
    env, plain = EnvConfig("walker-walk", observation_noise=0.05).load(0), suite.load("walker", "walk", seed=0)
    pairs = [(env.step(action), plain.step(action)) for action in random_actions(env, 300)]
    noise = np.array([flatten(ours.observation) - flatten(theirs.observation) for ours, theirs in pairs])
    assert all(ours.reward == theirs.reward for ours, theirs in pairs)
    assert scipy.stats.kstest(noise.ravel(), scipy.stats.norm(0, 0.05).cdf).pvalue > 0.01
    assert noise.all() and np.abs(np.corrcoef(noise.T) - np.eye(24)).max() < 0.25


def test_pushes_have_their_rate_size_and_duration_and_are_the_only_change():
    env = EnvConfig("point_mass-easy", step_limit=-1, pushes={"body": "pointmass", "rate": 1, "force": 0.2}).load(0)
    plain, forces = suite.load("point_mass", "easy", {"time_limit": np.inf}, seed=0), []
    env.reset(), plain.reset()
    for _ in range(20_000):  # 400 s
        env.step(0)
        forces.append(env.physics.named.data.xfrc_applied["pointmass"].copy())
        plain.physics.named.data.xfrc_applied["pointmass"] = forces[-1]
        plain.step(0)
    np.testing.assert_array_equal(env.physics.get_state(), plain.physics.get_state())
    forces = np.array(forces)
    changes = np.flatnonzero(np.diff(forces, axis=0, prepend=0).any(axis=1))
    begins = forces[changes[:-1]].any(axis=1)
    pushes, lengths = forces[changes[:-1][begins]], np.diff(changes)[begins]
    assert abs(len(pushes) - 400) < 3 * 400**0.5 and lengths.max() == np.median(lengths) == 5
    np.testing.assert_allclose(np.hypot(*pushes.T[:2]), 0.2)
    assert not pushes[:, 2:].any()
    assert scipy.stats.kstest(np.arctan2(*pushes.T[:2]), scipy.stats.uniform(-np.pi, 2 * np.pi).cdf).pvalue > 0.01


@every_one
def test_the_initial_states_stay_the_tasks_own(config):
    env, plain = config.load(4), suite.load("walker", "walk", seed=4)
    for _ in range(3):
        env.reset(), plain.reset()
        np.testing.assert_array_equal(env.physics.get_state(), plain.physics.get_state())
        trace(env, random_actions(env, 5))


@every_one
def test_a_seeded_reset_is_a_fresh_load(config):
    env, fresh = config.load(0), config.load(9)
    actions = random_actions(env, 20)
    trace(env, actions[:4])
    np.testing.assert_array_equal(trace(env, actions, env.reset(seed=9)), trace(fresh, actions, fresh.reset()))


@every_one
def test_a_snapshot_covers_them(config, tmp_path):
    env, other, envs = config.load(0), config.load(1), config.load_batch(2, 7)
    actions = random_actions(env, 20)
    trace(env, actions[:4])
    env.snapshot().save(tmp_path / "moment")
    for target in (other, envs):
        target.restore(Snapshot.load(tmp_path / "moment"))
    for action in actions:
        expected = env.step(action)
        np.testing.assert_array_equal(flatten(other.step(action).observation), flatten(expected.observation))
        assert_row_equals(envs.step(np.array([action, action])), 1, expected)


@every_one
def test_rows_that_wait_or_reset_alone_stay_their_single_environments(config):
    envs, singles = config.load_batch(3, 2), [config.load(2 + row) for row in range(3)]
    generator = np.random.default_rng(0)
    envs.reset(), [single.reset() for single in singles]
    for actions in random_actions(singles[0], 40, 3):
        mask, resets = generator.random(3) < 0.6, generator.random() < 0.15
        time_step = envs.reset(mask) if resets else envs.step(actions, mask=mask)
        for row in np.flatnonzero(mask):
            assert_row_equals(time_step, row, singles[row].reset() if resets else singles[row].step(actions[row]))


def test_a_mixed_batch_has_each_tasks_own():
    config, tasks = EnvConfig(**EACH["all"]), ["cheetah-run", "walker-walk"]
    envs, single = config.load_mixed(tasks, 1, 3), config.replace(task=tasks[0]).load(3)
    for actions in random_actions(single, 10, 2):
        observed = envs.step(actions).observation[0]
        np.testing.assert_array_equal(observed, np.pad(flatten(single.step(actions[0]).observation), (0, 7)))


@pytest.mark.parametrize(("body", "message"), [("trso", "torso"), ("world", "fixed to the world")])
def test_a_body_that_cannot_be_pushed_is_named(body, message):
    with pytest.raises(ValueError, match=message):
        EnvConfig("walker-walk", pushes=PUSHES | {"body": body}).load(0)


@every_one
def test_a_numpy_seed_is_the_same_seed(config):
    actions = random_actions(config.load(), 12)
    np.testing.assert_array_equal(trace(config.load(np.int64(3)), actions), trace(config.load(3), actions))


def test_a_push_does_not_follow_a_snapshot_into_a_plain_environment():
    env, plain = EnvConfig("walker-walk", pushes=PUSHES | {"rate": 40}).load(0), suite.load("walker", "walk")
    trace(env, np.zeros((2, 6)))
    plain.restore(env.snapshot())
    assert env.physics.data.xfrc_applied.any() and not plain.physics.data.xfrc_applied.any()


@pytest.mark.parametrize("wrapper", [suite.wrappers.action_repeat, suite.wrappers.action_delay])
def test_what_no_config_could_describe_is_refused(wrapper):
    with pytest.raises(ValueError, match="action_delay"):
        wrapper.Wrapper(EnvConfig("walker-walk", action_delay=1).load(0), 2)
