"""What a snapshot holds, what it refuses, and what its file may do."""

import gzip
import json
import os
import re
import threading
import tracemalloc

import dm_env
import numpy as np
import pytest
from helpers import assert_batch_follows, random_actions, trace

from mj_control import batch, mujoco, suite
from mj_control.rl import control
from mj_control.rl.control import Snapshot
from mj_control.suite import base, cartpole, wrappers


def through_a_file(snapshot, folder):
    snapshot.save(folder / "moment")
    return Snapshot.load(folder / "moment")


def cartpole_with(task_class=cartpole.Balance, **attributes):
    task = task_class(True, False, 0)
    vars(task).update(attributes)
    return control.Environment(cartpole.Physics.from_xml_string(*cartpole.get_model_and_assets()), task)


WRITES = {
    "velocity": lambda physics: physics.data.qvel.__iadd__(2),
    "position": lambda physics: physics.data.qpos.__iadd__(0.2),  # which lifts it off its contacts
    "mass": lambda physics: physics.model.body_mass.__imul__(2),
    "size": lambda physics: physics.model.geom_size.__imul__(0.5),
    "friction": lambda physics: physics.model.geom_friction.__imul__(0.01),
}


@pytest.mark.parametrize("write", WRITES)
@pytest.mark.parametrize("task", [("cheetah", "run"), ("hopper", "hop"), ("cartpole", "swingup")], ids="-".join)
def test_a_write_with_no_forward_replays(task, write, tmp_path):
    env, unobserved = (suite.load(*task, seed=0) for _ in range(2))
    for each in (env, unobserved):
        trace(each, [0.1] * 60)
        WRITES[write](each.physics)
    snapshot, actions = env.snapshot(), random_actions(env, 5)
    expected = trace(unobserved, actions)
    np.testing.assert_array_equal(trace(env, actions), expected)  # so taking it changed nothing
    env.restore(through_a_file(snapshot, tmp_path))
    np.testing.assert_array_equal(trace(env, actions), expected)

    envs, other = suite.load_batch(*task, 2, seed=6), suite.load(*task, seed=7)
    envs.restore(snapshot, np.array([True, False])), other.reset()
    env.restore(envs.snapshot(0))
    np.testing.assert_array_equal(trace(env, actions), expected)
    env.restore(snapshot)
    assert_batch_follows(envs, [env, other], 5)


@pytest.mark.parametrize(
    "value", [threading.Lock(), (x for x in ()), [{"deep": threading.Lock()}]], ids=["lock", "generator", "deep"]
)
def test_what_cannot_be_saved_is_refused_by_name_or_left_out_on_request(value):
    with pytest.raises(TypeError, match=r'task\.helper cannot be saved: .* not_saved = \("helper",\)'):
        cartpole_with(helper=value).snapshot()
    env = cartpole_with(type("Declared", (cartpole.Balance,), {"not_saved": ("helper",)}), helper=value)
    env.restore(env.snapshot()), env.reset(seed=1)
    assert env.task.helper is value


def test_what_only_a_file_cannot_hold_is_refused_there(tmp_path):
    class Cycles(cartpole.Balance):
        def initialize_episode(self, physics):
            self.goals = iter(self.random.rand(50).tolist())

        def get_reward(self, physics):
            return next(self.goals)

    env = cartpole_with(Cycles)
    env.reset()
    snapshot, expected = env.snapshot(), trace(env, [0] * 5)
    env.restore(snapshot)
    np.testing.assert_array_equal(trace(env, [0] * 5), expected)
    with pytest.raises(TypeError, match=r"task\.goals cannot be saved to a file"):
        snapshot.save(tmp_path / "moment")
    assert not list(tmp_path.iterdir())


def test_code_that_the_task_was_built_with_goes_through_a_file(tmp_path):
    def make(shape):
        return cartpole_with(shape=shape, squash=np.tanh, pattern=re.compile("a"))

    def half(x):
        return x / 2

    saved = through_a_file(make(half).snapshot(), tmp_path)
    make(half).restore(saved)
    with pytest.raises(TypeError, match=r"task\.shape cannot be restored: it has another value here"):
        make(lambda x: x).restore(saved)


@pytest.mark.parametrize("function", ["posix:mkdir", "os:makedirs", "builtins:exec", "subprocess:Popen"])
def test_a_file_cannot_have_anything_called(function, tmp_path):
    env, marker = cartpole_with(), str(tmp_path / "marker")
    env.snapshot().save(tmp_path / "moment")
    contents = json.loads(gzip.decompress((tmp_path / "moment").read_bytes()))
    call = [["object", ["node", 1], ["node", 2], None, ["node", 3], ["node", 3]], ["code", function]]
    for node in (0, 1):  # as a call, and as a hook that the next step would call
        nodes = [*call, ["list", marker], ["list"]]
        contents["rows"][0]["attributes"] = {"values": {"task.after_step": ["node", node]}, "nodes": nodes}
        (tmp_path / "moment").write_bytes(gzip.compress(json.dumps(contents).encode()))
        with pytest.raises(TypeError, match=r"task\.after_step cannot be restored"):
            env.restore(Snapshot.load(tmp_path / "moment"))
    assert not os.path.exists(marker) and "after_step" not in vars(env.task)


def test_loading_asks_for_no_more_memory_than_it_needs(tmp_path, monkeypatch):
    suite.load("cartpole", "swingup").snapshot().save(tmp_path / "moment")
    tracemalloc.start()
    Snapshot.load(tmp_path / "moment")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 3e6
    monkeypatch.setattr("mj_control.rl.snapshot.MAX_BYTES", 1000)
    with pytest.raises(ValueError, match="unpacks to more than"):
        Snapshot.load(tmp_path / "moment")


def test_gravity_compensation_is_restored():
    env, other = (suite.load("pendulum", "swingup", seed=0) for _ in range(2))
    env.physics.model.body_gravcomp[:] = 1
    mujoco.mj_setConst(env.physics.model.ptr, env.physics.data.ptr)
    env.reset(), other.restore(env.snapshot())
    np.testing.assert_array_equal(trace(other, [0] * 5), trace(env, [0] * 5))


class Smoothed(wrappers.base.Wrapper):
    last = 0.0

    def step(self, action, **rows):
        self.last = (self.last + action) / 2
        return super().step(self.last, **rows)


class Delayed(dm_env.Environment):
    """Knows nothing of snapshots."""

    def __init__(self, env):
        self._env, self.queue = env, [0.0]

    def step(self, action):
        self.queue.append(action)
        return self._env.step(self.queue.pop(0))

    def __getattr__(self, name):
        return getattr(self._env, name)

    reset, action_spec, observation_spec = (
        property(lambda self, name=name: getattr(self._env, name))
        for name in ("reset", "action_spec", "observation_spec")
    )


@pytest.mark.parametrize("where", ["single", "around a batch", "in each row"])
def test_users_wrappers_are_remembered(where, tmp_path):
    def wrap(env):
        return Smoothed(Delayed(Smoothed(env)))

    def make(seed):
        if where == "in each row":
            return batch.build(lambda row_seed: wrap(suite.load("reacher", "easy", seed=row_seed)), 2, seed)
        return wrap((suite.load_batch if rows else suite.load)("reacher", "easy", *rows, seed=seed))

    rows = () if where == "single" else (2,)
    env, other = make(0), make(5)
    before, after = random_actions(env, 2, 6, *rows)
    trace(env, before)
    other.restore(through_a_file(env.snapshot(), tmp_path))
    np.testing.assert_array_equal(trace(other, after), trace(env, after))
    if where == "around a batch":
        with pytest.raises(TypeError, match=r"Smoothed\.last cannot be restored for single rows"):
            env.restore(env.snapshot(0))


def test_waiting_rows_repeat_the_reward_of_the_restored_moment():
    envs = wrappers.action_repeat.Wrapper(suite.load_batch("walker", "walk", 2, seed=0), 2)
    envs.reset()
    reward, snapshot = envs.step(0.5).reward[1], envs.snapshot()
    trace(envs, [-1.0] * 5), envs.restore(snapshot)
    assert envs.step(0.5, mask=np.array([True, False])).reward[1] == reward


class Counter(control.Physics):
    """Only the abstract methods."""

    def step(self, n_sub_steps=1):
        self.count += n_sub_steps

    def reset(self):
        self.count = 0

    def time(self):
        return self.count

    def timestep(self):
        raise AssertionError("there is no time limit")

    def after_reset(self):
        pass


class Counting(base.Task):
    def initialize_episode(self, physics):
        physics.count = self.random.randint(1000)

    def before_step(self, action, physics):
        pass

    def action_spec(self, physics):
        return dm_env.specs.Array((1,), float)

    def get_observation(self, physics):
        return {"count": np.array(physics.count)}

    def get_reward(self, physics):
        return float(physics.count)


def test_a_physics_with_only_the_abstract_methods_works(tmp_path):
    def make(seed):
        return control.Environment(Counter(), Counting(seed))

    env, other = make(0), make(1)
    env.reset(), env.step(0)
    other.restore(through_a_file(env.snapshot(), tmp_path))
    assert other.step(0).reward == env.step(0).reward == np.random.RandomState(0).randint(1000) + 2
    assert env.reset(seed=4).observation == make(4).reset().observation
    assert env.fingerprint() == other.fingerprint() and env.action_names() == ("action[0]",) and not env.drawn_physics()
    envs = batch.build(make, 2, 0)
    envs.restore(envs.snapshot())
    assert_batch_follows(envs, [make(0), make(1)], 3)
    with pytest.raises(TypeError, match="no parameters to change"):
        env.change_physics(gravity=0)
    env.close()
