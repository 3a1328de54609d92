"""Subclasses and patches act as they do in dm_control: each change is made in both libraries, with the same result."""

import contextlib
import importlib
import inspect
import itertools
from collections import OrderedDict

import numpy as np
import pytest
from helpers import assert_batch_follows, assert_close

from mj_control import suite
from mj_control.rl import control
from mj_control.suite import cartpole, humanoid, manipulator, walker
from mj_control.utils import rewards

NEVER_CALLED = ("_make_rendering_contexts", "_free_rendering_contexts")
CONTEXTS = ("check_invalid_state", "reset_context")


def modules_beside(env):
    package = type(env).__module__.partition(".")[0]
    names = (f"{package}.utils.rewards", f"{package}.suite.utils.randomizers", type(env.task).__module__)
    return [importlib.import_module(name) for name in names]


def owners_of(env):
    return [type(env.physics), type(env.task), *modules_beside(env)]


def functions_of(env):
    """Yields (the owner's place in `owners_of`, name) for all that it defines or inherits."""
    for place, owner in enumerate(owners_of(env)):
        for name in dir(owner):
            if inspect.isfunction(inspect.getattr_static(owner, name)) and not name.startswith("__"):
                yield place, name


def shifted(value, by):
    if isinstance(value, dict):
        return OrderedDict((key, shifted(entry, by)) for key, entry in value.items())
    if isinstance(value, list):  # of names, or of arrays
        return value[::-1]
    return 0.9 * value + by


def changed(name, original, env):
    """The change grows from call to call, so one call too many, or two in the wrong order, give another episode."""
    calls = itertools.count(1)

    def push(by):
        env.physics.data.qvel[-1] += by

    @contextlib.contextmanager
    def pushing(context, by):
        with context:
            yield
        push(by)

    def function(*args, **kwargs):
        result = original(*args, **kwargs)
        by = 1e-3 * (next(calls) % 7)
        if name in CONTEXTS:
            return pushing(result, by)
        if name == "get_termination":
            return 0.5 if by > 1e-3 else None
        if name == "tolerance":  # a replacement may read its arguments by position or by name
            by += 1e-2 * len(args)
        return push(by) if result is None else shifted(result, by)

    return function


def play(env):
    env.task._random = np.random.RandomState(0)
    actions = np.random.RandomState(0).uniform(-1.2, 1.2, (3, env.physics.model.nu))
    return [env.reset(), *map(env.step, actions)]


def called_in_an_episode(env, functions):
    called = set()

    def noting(function, original):
        return lambda *args, **kwargs: called.add(function) or original(*args, **kwargs)

    with pytest.MonkeyPatch.context() as patch:
        for place, name in functions:
            if hasattr(owner := owners_of(env)[place], name):
                patch.setattr(owner, name, noting((place, name), getattr(owner, name)))
        play(env)
    return called


def assert_same_episode(ours, theirs, what, patch_one):
    """Ours has compiled its hooks by then, so this also holds that a change reaches those."""
    ours._compiled.patience = 0
    ours.step(0), ours.step(0)
    episodes = []
    for env in (ours, theirs):
        with pytest.MonkeyPatch.context() as patch:
            patch_one(env, patch)
            episodes.append(play(env))
    for mine, expected in zip(*episodes, strict=True):
        try:
            assert_close(mine, expected)
        except AssertionError:
            pytest.fail(f"A change to {what} has another effect than in dm_control.")


# The other tasks differ from one of these only in numbers.
_LISTED = """
    acrobot-swingup acrobot-swingup_sparse ball_in_cup-catch cartpole-balance cartpole-swingup_sparse cartpole-two_poles
    cheetah-run dog-stand dog-trot dog-fetch finger-spin finger-turn_easy fish-upright fish-swim hopper-stand hopper-hop
    humanoid-stand humanoid-walk humanoid-run_pure_state humanoid_CMU-stand humanoid_CMU-walk lqr-lqr_2_1
    manipulator-bring_ball manipulator-insert_peg pendulum-swingup point_mass-easy point_mass-hard quadruped-walk
    quadruped-escape quadruped-fetch reacher-easy stacker-stack_2 swimmer-swimmer6 walker-stand walker-walk
"""
TASKS = _LISTED.split()


def load_both(reference, task):
    return [library.load(*task.split("-"), {"random": 0}) for library in (suite, reference)]


@pytest.mark.vectorized
def test_every_class_of_task_is_tried(reference):
    tried = {type(suite.load_batch(*task.split("-"), 1).task).__name__ + task.partition("-")[0] for task in TASKS}
    members = ((domain, each) for domain, module in reference._DOMAINS.items() for each in vars(module).values())
    assert tried == {c.__name__ + d for d, c in members if inspect.isclass(c) and issubclass(c, reference.base.Task)}


@pytest.mark.parametrize("task", TASKS)
def test_a_change_to_any_method_or_function(reference, task):
    ours, theirs = load_both(reference, task)
    functions = [function for function in functions_of(theirs) if function[1] not in NEVER_CALLED]
    called = called_in_an_episode(theirs, functions)
    assert called_in_an_episode(ours, functions) == called and len(called) > 12
    for place, name in sorted(called):

        def patch_one(env, patch, place=place, name=name):
            owner = owners_of(env)[place]
            patch.setattr(owner, name, changed(name, getattr(owner, name), env))

        assert_same_episode(ours, theirs, name, patch_one)


@pytest.mark.parametrize("task", TASKS)
def test_a_change_to_any_constant(reference, task):
    ours, theirs = load_both(reference, task)
    for place, owner in enumerate(owners_of(theirs)):
        for name, value in vars(owner).items():
            if name.lstrip("_").isupper() and isinstance(value, int | float) and not name.endswith(("_TYPE", "_ID")):

                def patch_one(env, patch, place=place, name=name, value=value):
                    patch.setattr(owners_of(env)[place], name, 0.7 * value)

                assert_same_episode(ours, theirs, name, patch_one)


USES = {
    "state": lambda physics: physics.state(),
    "get_state": lambda physics: physics.get_state(),
    "set_state": lambda physics: physics.set_state(np.ones(18)),
    "step": lambda physics: physics.step(2),
    "reset": lambda physics: physics.reset(),
    "reload": lambda physics: physics.reload_from_xml_string(*walker.get_model_and_assets()),
}


@pytest.mark.parametrize("use", USES)
def test_methods_that_no_episode_calls_call_the_same_others(reference, use):
    ours, theirs = load_both(reference, "walker-walk")
    names = [name for place, name in functions_of(theirs) if place == 0 and name not in NEVER_CALLED]

    def calls(physics):
        called = set()

        def noting(name):
            return lambda self, *a, **k: called.add(name) or getattr(type(physics).__base__, name)(self, *a, **k)

        physics.__class__ = type("Subclass", (type(physics),), {name: noting(name) for name in names})
        USES[use](physics)
        return called

    assert calls(ours.physics) == calls(theirs.physics)


@pytest.mark.parametrize("name", NEVER_CALLED)
def test_an_override_that_cannot_be_honoured_is_refused_by_name(name):
    physics = type("Mine", (walker.Physics,), {name: lambda self: None}).from_xml_string(*walker.get_model_and_assets())
    with pytest.raises(TypeError, match=f"Mine.{name} would never be called"):
        physics.render(8, 8)


def test_a_copy_renews_what_a_subclass_keeps_of_the_data(reference):
    for library in (suite, reference):

        class Keeping(library.walker.Physics):
            def _reload_from_data(self, data):
                super()._reload_from_data(data)
                self.kept = self.data.qpos

        twin = Keeping.from_xml_string(*library.walker.get_model_and_assets()).copy()
        twin.data.qpos[0] = 3
        assert twin.kept[0] == 3


def test_a_physics_that_ignores_divergence(reference):
    for env in load_both(reference, "cartpole-balance"):
        env.reset()
        env.physics.check_invalid_state = contextlib.nullcontext
        env.physics.data.qvel[:] = 1e12
        assert env.step([0.0]).mid()


def test_a_private_reward_is_earned_and_has_no_false_terms():
    class HangDown(cartpole.Balance):
        def _get_reward(self, physics, sparse):
            return float((1 - physics.pole_angle_cosine().mean()) / 2)

    physics = cartpole.Physics.from_xml_string(*cartpole.get_model_and_assets())
    env = control.Environment(physics, HangDown(swing_up=True, sparse=False, random=0), time_limit=10)
    env.reset()
    rewards_earned = [env.step([0.0]).reward for _ in range(1000)]
    assert sum(rewards_earned) == pytest.approx(1000, abs=0.1)
    assert env.reward_terms() == {"reward": rewards_earned[-1]}


def test_the_other_reward_can_be_asked_for():
    dense, sparse = (suite.load("cartpole", name, seed=0) for name in ("balance", "balance_sparse"))
    dense.reset(), sparse.reset()
    assert dense.task._get_reward(dense.physics, sparse=True) == sparse.task.get_reward(sparse.physics) == 1
    assert sparse.task._get_reward(sparse.physics, sparse=False) == dense.task.get_reward(dense.physics) < 1


def test_terms_are_not_given_for_a_patched_class(monkeypatch):
    monkeypatch.setattr(manipulator.Bring, "_peg_reward", lambda self, physics: 0.25)
    assert suite.load("manipulator", "bring_peg").reward_terms() == {"reward": 0.25}


def test_a_patch_of_one_domain_leaves_its_relative_alone(monkeypatch):
    relatives = [suite.load(*task, seed=0) for task in (("humanoid_CMU", "stand"), ("stacker", "stack_2"))]
    before = [play(env) for env in relatives]
    monkeypatch.setattr(humanoid.Physics, "head_height", lambda self: 0.0)
    monkeypatch.setattr(humanoid.Humanoid, "get_reward", lambda self, physics: 7.0)
    monkeypatch.setattr(manipulator.Physics, "touch", lambda self: np.ones(5))
    monkeypatch.setattr(manipulator, "_ARM_JOINTS", ["finger", "thumb"])
    for env, expected in zip(relatives, before, strict=True):
        list(map(assert_close, play(env), expected))


@pytest.mark.parametrize("for_one_row", [False, True])
@pytest.mark.vectorized
def test_a_batch_follows_a_replaced_tolerance(monkeypatch, for_one_row):
    tolerance = rewards.tolerance

    def replacement(x, **options):
        value = tolerance(x, **options)
        return np.sqrt(value) if not for_one_row else value / (1 + np.max(value))

    monkeypatch.setattr(rewards, "tolerance", replacement)
    envs = suite.load_batch("walker", "walk", 3, seed=0)
    assert envs.vectorized is not for_one_row
    assert_batch_follows(envs, [suite.load("walker", "walk", seed=seed) for seed in range(3)], 5)
