"""A batch's hooks in machine code give NumPy's very bits, whatever is changed under them."""

import copy
import gc
import multiprocessing
import pickle
import weakref

import numpy as np
import pytest
from helpers import random_actions

from mj_control import suite
from mj_control.mujoco.compiling.rows import _RowSymbols
from mj_control.mujoco.source import shared_textures
from mj_control.suite import walker
from mj_control.utils import rewards

ROWS = 5
WALKER, REACHER = ("walker", "walk"), ("reacher", "hard")
# The dog's starts store values that differ by row, and its physics is nearly all of its step.
TASKS = [task for task in suite.tasks_tagged(None, extras=True) if task[0] != "dog"]

pytestmark = pytest.mark.vectorized


def load(task, compiles_after=1, **options):
    with shared_textures():
        envs = suite.load_batch(*task, ROWS, seed=0, num_threads=1, environment_kwargs=options)
    envs.backend._compiled.patience = compiles_after
    return envs


def load_pair(task, **options):
    return load(task, **options), load(task, np.inf, **options)


def described(*values):
    *fields, observation = values
    arrays = {**dict(enumerate(fields)), **observation}
    return type(observation), [(k, v.dtype, v.shape, v.flags.writeable, v.tobytes()) for k, v in arrays.items()]


def assert_same_steps(quick, plain, steps=4, **options):
    ours, theirs = ([e.step(action, **options) for action in random_actions(e, steps, ROWS)] for e in (quick, plain))
    assert [described(*each) for each in ours] == [described(*each) for each in theirs]  # afterwards: none is a view
    return ours


def takes_the_short_way(envs):
    compiled = envs.backend._compiled.code
    return compiled and compiled.outcome(envs.task, envs.physics) and compiled.observation(envs.task, envs.physics)


@pytest.mark.parametrize("task", TASKS, ids="-".join)
def test_every_task_after_steps_and_at_states_far_from_them(task):
    envs, generator = load(task), np.random.RandomState(0)
    for action in random_actions(envs, 3, ROWS):
        envs.step(action)
    simulations, task, physics = envs.physics.simulations, envs.task, envs.physics
    compiled, envs.backend._compiled.code = envs.backend._compiled.code, None
    for scale in np.geomspace(1e-3, 10, 10):
        found = compiled.outcome(task, physics)[0], compiled.observation(task, physics)
        assert described(*found) == described(task.get_reward(physics), envs.backend.observe())
        assert described(compiled.reward_terms(task, physics)) == described(envs.reward_terms())
        for name, array in {"states": simulations.states, **simulations.outputs}.items():
            array[:] = scale * generator.uniform(-0.09 if name == "sensordata" else -1, 2, array.shape)


FORMULAS = [
    lambda xp, a, b: (a + b) * (a - b) / (2 - b) + -abs(a),
    lambda xp, a, b: xp.float_power(0.5, a * a) + xp.sqrt(b),
    lambda xp, a, b: xp.where((a <= b) & (a > 0) | (b < -1), a, 3.0),
    lambda xp, a, b: xp.asarray(a == b, float) + 2 * xp.asarray(a != b, float) + 4 * xp.asarray(a >= b, float),
    lambda xp, a, b: xp.tanh(xp.exp(a) * b) + xp.square(b),
    *(lambda xp, a, b, name=name: getattr(xp, name)(a, b) for name in ("maximum", "minimum", "fmax", "fmin")),
]


@pytest.mark.parametrize("formula", FORMULAS)
def test_each_operation_is_numpys_also_for_nan_and_infinity(formula):
    values = [np.nan, np.inf, -np.inf, 0.0, 1.0, 5e-324, *np.random.RandomState(0).normal(0, 3, 30)]
    a, b = (each.reshape(-1, 1) for each in np.meshgrid(values, values))
    symbols, found = _RowSymbols(len(a)), np.empty_like(a)
    job = symbols.job([(found, formula(symbols, symbols.field(a, True), symbols.field(b, True)))], [])
    with np.errstate(all="ignore"):
        assert job()
        np.testing.assert_array_equal(found, formula(np, a, b))


def test_episodes_with_resets_waiting_rows_flat_observations_and_a_true_ending():
    quick, plain = load_pair(REACHER, step_limit=5)
    assert_same_steps(quick, plain, 14)
    assert_same_steps(quick, plain, 7, mask=np.arange(ROWS) < 2)
    assert takes_the_short_way(quick)

    quick, plain = load_pair(("lqr", "lqr_2_1"), flat_observation=True)
    assert_same_steps(quick, plain)
    for envs in (quick, plain):
        envs.physics.data.qpos[3] = envs.physics.data.qvel[3] = 0
    assert described(*(last := quick.step(0))) == described(*plain.step(0))
    assert last.discount.tolist() == [1, 1, 1, 0, 1] and takes_the_short_way(quick)


def restore_a_faster_row(envs, _):
    single = suite.load(*WALKER, seed=1)
    single.reset()
    single.task._move_speed = 8
    envs.restore(single.snapshot(), np.arange(ROWS) == 1)


CHANGES = {
    "an attribute": (WALKER, lambda envs, patch: setattr(envs.task, "_move_speed", 0)),
    "a module's constant": (WALKER, lambda envs, patch: patch(walker, "_STAND_HEIGHT", 5.0)),
    "a helper": (WALKER, lambda envs, patch: patch(rewards, "tolerance", lambda *_, **__: 0.25)),
    "a method": (WALKER, lambda envs, patch: patch(walker.Physics, "torso_height", lambda _: 0.5)),
    "an instance's hook": (WALKER, lambda envs, patch: setattr(envs.task, "get_reward", lambda _: 42.0)),
    "an instance's quantity": (WALKER, lambda envs, patch: setattr(envs.physics, "torso_height", lambda: 0.5)),
    "a field that was shared": (REACHER, lambda envs, patch: setattr(envs.physics.model, "geom_size", 9.0)),
    "a model for each row": (REACHER, lambda envs, patch: envs.physics.simulations.use_own_models() or envs.reset()),
    "one row's attribute": (WALKER, restore_a_faster_row),
}


@pytest.mark.filterwarnings("ignore:This batch now rewards and observes row by row")
@pytest.mark.parametrize("change", CHANGES)
def test_a_change_in_mid_episode_holds_from_the_next_step(change, monkeypatch):
    task, apply = CHANGES[change]
    quick, plain = load_pair(task)
    assert_same_steps(quick, plain)
    without = copy.deepcopy(plain).step(random_actions(plain, 8, ROWS)[0])
    assert takes_the_short_way(quick)
    for envs in (quick, plain):
        apply(envs, monkeypatch.setattr)
    assert described(*assert_same_steps(quick, plain, 8)[0]) != described(*without)


def test_errors_warnings_and_colours_are_not_compiled_away():
    quick, plain = load_pair(("hopper", "stand"))
    assert_same_steps(quick, plain)
    quick.physics.simulations.outputs["sensordata"][2] = -5
    with pytest.warns(RuntimeWarning, match="log1p"):
        assert not takes_the_short_way(quick) and np.isnan(quick.backend.observe()["touch"][2]).all()
    quick.task.visualize_reward = plain.task.visualize_reward = True
    assert_same_steps(quick, plain, 8)
    np.testing.assert_array_equal(quick.physics.model.mat_rgba, plain.physics.model.mat_rgba, strict=True)

    quick, plain = load_pair(REACHER)
    quick.physics.model.geom_size = sizes = quick.physics.model.geom_size.copy()
    assert_same_steps(quick, plain)
    assert takes_the_short_way(quick)
    quick.physics.model.geom_size = -sizes
    with pytest.raises(ValueError, match="lower bound"):
        quick.step(0)


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_copies_and_forks_go_their_own_way_and_closing_lets_go(monkeypatch):
    monkeypatch.setattr("mj_control.batch.threaded.backend.STEPS_BEFORE_COMPILING", 1)
    quick, plain = load_pair(WALKER)
    assert_same_steps(quick, plain)
    for twin in (copy.deepcopy(quick), pickle.loads(pickle.dumps(quick))):
        assert_same_steps(twin, copy.deepcopy(plain), 6)
        assert takes_the_short_way(twin)
    child = multiprocessing.get_context("fork").Process(target=assert_same_steps, args=(quick, plain, 8))
    child.start()
    child.join()
    assert child.exitcode == 0
    gc.disable()
    try:
        states = weakref.ref(quick.physics.data.qvel)
        quick.close()
        assert states() is None
    finally:
        gc.enable()
