"""A `@batched` task may reassign, in its steps, the numbers and arrays that its start has stored."""

import copy
import pickle

import numpy as np
import pytest
from helpers import assert_batch_follows, assert_row_equals, random_actions

from mj_control import batch
from mj_control.rl import control
from mj_control.suite import base, reacher
from mj_control.utils import arrays, vectors
from mj_control.utils.batching import batched


@batched
class Smooth(reacher.Reacher):
    """Has a penalty on the change of action, a sum that grows in place, a count, and a flag that latches."""

    def __init__(self, random):
        super().__init__(0.05, random)
        self.last_action, self.travel, self.jerk, self.steps, self.was_fast = np.zeros(2), np.zeros(2), 0, 0, False

    def initialize_episode(self, physics):
        super().initialize_episode(physics)
        self.last_action, self.travel, self.jerk, self.steps, self.was_fast = np.zeros(2), np.zeros(2), 0, 0, False

    def before_step(self, action, physics):
        super().before_step(action, physics)
        self.jerk, self.last_action = vectors.squared_norm(action - self.last_action), action

    def after_step(self, physics):
        self.travel += abs(physics.data.qvel)
        self.steps += 1
        self.was_fast = self.was_fast | (vectors.norm(physics.velocity()) > 3)

    def get_observation(self, physics):
        return {**super().get_observation(physics), "travel": self.travel.copy()}

    def get_reward(self, physics):
        return super().get_reward(physics) - self.jerk + self.steps

    def get_termination(self, physics):
        return base.terminate_if(self.was_fast & (self.steps > 3))


def maker(task=Smooth, **options):
    def make(seed):
        physics = reacher.Physics.from_xml_string(*reacher.get_model_and_assets())
        return control.Environment(physics, task(seed), step_limit=9, **options)

    return make


def load(count=4, task=Smooth, **options):
    envs = batch.build(maker(task, **options), count, 0)
    assert envs.vectorized, envs.why_looped
    return envs, [maker(task, **options)(seed) for seed in range(count)]


@pytest.mark.parametrize("count", [1, 2, 5])  # two rows are as many as an action has numbers
def test_rows_equal_single_environments(count):
    envs, singles = load(count)
    assert_batch_follows(envs, singles, 40)
    np.testing.assert_array_equal(envs.task.last_action, [env.task.last_action for env in singles])
    envs.reset(seed=7), [env.reset(seed=7 + row) for row, env in enumerate(singles)]
    assert_batch_follows(envs, singles, 12)


def test_rows_that_wait_keep_their_memory():
    envs, singles = load()
    assert_batch_follows(envs, singles, 2)
    for actions, mask in zip(random_actions(envs, 30, 4), np.random.RandomState(0).rand(30, 4) < 0.6, strict=True):
        time_step = envs.step(actions, mask)
        for row in np.flatnonzero(mask):
            assert_row_equals(time_step, row, singles[row].step(actions[row]))


def test_a_row_that_diverges_has_no_after_step(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)  # for MuJoCo's log
    envs, singles = load(on_divergence="end")
    assert_batch_follows(envs, singles, 2)
    envs.physics.data.qvel[1] = singles[1].physics.data.qvel[:] = 1e30
    assert assert_batch_follows(envs, singles, 1).last()[1]
    assert envs.task.steps.tolist() == [2, 1, 2, 2]


def test_snapshots_copies_and_edits_carry_it():
    envs, singles = load()
    assert_batch_follows(envs, singles, 3)
    singles[0].restore(envs.snapshot(2))
    envs.restore(singles[2].snapshot(), np.arange(4) == 0)
    envs.task.last_action[3] = singles[3].task.last_action = np.ones(2)
    for twin in (copy.deepcopy(envs), pickle.loads(pickle.dumps(envs)), envs):
        assert_batch_follows(twin, copy.deepcopy(singles), 12)


def test_an_array_that_only_the_constructor_sets_counts_no_trial_step():
    @batched
    class Lifetime(reacher.Reacher):
        def __init__(self, random):
            super().__init__(0.05, random)
            self.age = np.zeros(1)

        def before_step(self, action, physics):
            super().before_step(action, physics)
            self.age += 1

        def get_reward(self, physics):
            return arrays.indicator(self.age[..., 0] >= 30)

    assert_batch_follows(*load(3, Lifetime), 45)


def test_float32_actions_give_the_single_environments_bits():
    envs, singles = load()
    for actions in random_actions(envs, 4, 4).astype(np.float32):
        time_step = envs.step(actions)
        for row, env in enumerate(singles):
            assert_row_equals(time_step, row, env.step(actions[row]))


def test_a_mix_of_precisions_is_pointed_out():
    envs, _ = load()
    envs.reset(), envs.step(np.ones((4, 2), np.float32))
    with pytest.warns(UserWarning, match=r"task\.last_action is float32 in some environments"):
        envs.reset(np.arange(4) == 0)


FALSE = {
    r"after_step gives row \d other values for task\.jerk": lambda t, p: setattr(t, "jerk", np.max(p.data.qvel)),
    r"after_step changes task\.new": lambda t, p: np.any(p.time()) and setattr(t, "new", p.time()),
    r"after_step changes task\.jerk": lambda t, p: setattr(t, "jerk", arrays.stack(t.jerk, t.jerk, t.jerk, t.jerk)),
}


@pytest.mark.parametrize("reason", FALSE)
def test_what_is_no_memory_by_row_goes_to_the_loop(reason):
    methods = {"after_step": FALSE[reason], "get_reward": lambda task, physics: physics.time()}
    with pytest.warns(UserWarning, match=reason):
        assert not batch.build(maker(batched(type("Mine", (Smooth,), methods))), 3, 0).vectorized
