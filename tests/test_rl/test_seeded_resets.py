"""A seeded reset takes all that a task stores back to how it was built, but for what the user has assigned."""

import copy
import pickle
import threading
import types

import numpy as np
import pytest
from composed_tasks import Curriculum
from helpers import assert_batch_follows, episodes_in, plain_episode

from mj_control import evaluation, suite
from mj_control.rl import control
from mj_control.rl.control import Snapshot
from mj_control.suite import cartpole


class Explore(cartpole.Balance):
    """Counts its visits in place, and its steps by assignment."""

    def __init__(self, random, side=10, **others):
        super().__init__(True, False, random)
        self.visits, self.steps, self.scale = types.SimpleNamespace(grid=np.zeros((side, side))), 0, 1.0
        vars(self).update(others)

    def get_reward(self, physics):
        cell = -1, int(10 * physics.data.qpos[0]) % len(self.visits.grid)
        self.visits.grid[cell] += 1
        self.steps += 1
        return self.scale * self.visits.grid[cell] ** -0.5 + self.steps


def make(task):
    physics = cartpole.Physics.from_xml_string(*cartpole.get_model_and_assets())
    return control.Environment(physics, task, step_limit=8)


def seeded_return(env, seed=0):
    env.reset(seed=seed)
    return sum(env.step(1.0).reward for _ in range(8))


@pytest.mark.parametrize("side", [10, 100, 3000])  # the last is 72 MB
def test_a_table_of_any_size_goes_back(side):
    env = make(Explore(0, side))
    assert seeded_return(env) == seeded_return(env) == plain_episode(make(Explore(0, side)), lambda _: 1.0)


def through_a_file(env, folder):
    env.snapshot().save(folder / "moment")
    other = make(Explore(5))
    other.restore(Snapshot.load(folder / "moment"))
    return other


@pytest.mark.parametrize(
    "carry",
    [
        lambda env, _: env,
        lambda env, _: copy.deepcopy(env),
        lambda env, _: pickle.loads(pickle.dumps(env)),
        through_a_file,
    ],
    ids=["itself", "copy", "pickle", "snapshot"],
)
def test_what_the_user_assigns_stays(carry, tmp_path):
    env = make(Explore(0))
    env.reset(), env.step(0)
    env.task.scale, env.task.notes = 3.0, ["mine"]
    env.step(0)
    env = carry(env, tmp_path)
    assert seeded_return(env) == seeded_return(env) == seeded_return(make(Explore(0, scale=3.0)))
    assert env.task.notes == ["mine"]


def test_what_hooks_assign_goes_back_to_what_the_user_gave_before_they_did():
    env = make(Explore(0))
    env.task.steps = 100
    expected = seeded_return(make(Explore(0, steps=100)))
    assert seeded_return(env) == expected
    env.task.get_reward(env.physics), env.reward_terms(), env.observe_again()
    assert seeded_return(env) == expected


def test_what_a_factory_sets_last_is_part_of_how_it_was_built(registry):
    @cartpole.SUITE.add()
    def explore(random=None):
        env = make(Explore(random))
        env.task.scale, env.task.visits.grid[:] = env.task.random.rand(), 5
        return env

    expected = plain_episode(suite.load("cartpole", "explore", seed=7), lambda _: 1.0)
    env = suite.load("cartpole", "explore", seed=0)
    assert seeded_return(env, 7) == seeded_return(env, 7) == expected


def test_data_that_the_user_assigns_goes_back_to_what_they_gave_and_an_added_log_is_left():
    class Sums(Explore):
        def after_step(self, physics):
            self.total += 1
            self.log.append(1)

    env, log = make(Sums(0, total=np.zeros(1))), []
    env.task.total, env.task.log = np.array([10.0]), log
    seeded_return(env), seeded_return(env)
    assert env.task.total == 19 and env.task.log is log and len(log) == 18


def test_a_seed_that_is_refused_leaves_the_episode_running():
    env = make(Explore(0))
    env.reset()
    with pytest.raises(ValueError, match="A seed must be"):
        env.reset(seed=-1)
    assert env.step(0).mid()


@pytest.mark.vectorized
def test_an_assignment_to_a_batchs_task_stays_in_every_row():
    envs, singles = suite.load_batch("walker", "walk", 2), [suite.load("walker", "run", seed=seed) for seed in (4, 5)]
    envs.reset()
    envs.task._move_speed = 8
    envs.reset(seed=4), [env.reset() for env in singles]
    assert_batch_follows(envs, singles, 5)


def test_an_object_is_filled_in_place_unless_it_is_not_saved():
    class Climbs(Explore):
        not_saved = ("log",)

        def initialize_episode(self, physics):
            self.curriculum.level += 1
            self.log.append(1)

    curriculum, log = Curriculum(), []
    env = make(Climbs(0, curriculum=curriculum, log=log))
    env.reset()
    snapshot = env.snapshot()
    env.reset(), env.restore(snapshot)
    assert env.task.curriculum is curriculum and curriculum.level == 1
    env.reset(), env.reset(seed=0)
    assert env.task.curriculum is curriculum and curriculum.level == 1 and len(log) == 4


def test_an_object_that_every_load_is_given_is_left_alone(registry):
    @cartpole.SUITE.add()
    def explore(settings, random=None):
        return make(Explore(random, settings=settings, parts={"settings": settings}))

    settings = Curriculum()
    env = suite.load("cartpole", "explore", {"settings": settings})
    settings.level = 7
    assert seeded_return(env) == seeded_return(env) and env.task.settings is settings and settings.level == 7
    env.task.parts["count"], twin = 1, copy.deepcopy(env)
    twin.task.settings.level = 2
    env.reset(seed=0), twin.reset(seed=0)
    assert env.task.parts == {"settings": settings} and env.task.parts["settings"] is settings
    assert twin.task.settings.level == 2


def test_what_cannot_be_copied_is_refused_by_name_but_for_files_and_locks(tmp_path):
    with (tmp_path / "log").open("w") as log:
        env = make(Explore(0, log=log, lock=threading.Lock()))
        assert seeded_return(env) == seeded_return(env) and env.task.log is log
    with pytest.raises(TypeError, match=r'task\.goals cannot be reset .* not_saved = \("goals",\)'):
        make(Explore(0, goals=(goal for goal in range(9)))).reset(seed=0)


class Drifting(cartpole.Balance):
    def initialize_episode(self, physics):
        physics.model.opt.wind[0] = 0

    def after_step(self, physics):
        physics.model.opt.wind[0] += self.random.rand()


@pytest.mark.parametrize("rows", [None, 2])
def test_a_hooks_writes_into_the_model_are_not_logged_as_edits(rows, registry, tmp_path):
    @cartpole.SUITE.add()
    def drift(random=None):
        return make(Drifting(True, False, random))

    env = suite.load_batch("cartpole", "drift", rows) if rows else suite.load("cartpole", "drift")
    with evaluation.Monitor(env, tmp_path) as monitor:
        for _ in range(28):
            monitor.step(0)
    lines = episodes_in(tmp_path)
    assert len(lines) == 3 * (rows or 1) and not any("edited" in line for line in lines)
    assert {line["fingerprint"] for line in lines} == {suite.load("cartpole", "drift").fingerprint()}
