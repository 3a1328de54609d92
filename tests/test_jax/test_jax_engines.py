"""Tracing, and the engines `mjx` and `warp`, against NumPy and MuJoCo."""

import ctypes
import importlib.util
import inspect

import jax
import numpy as np
import pucks
import pytest
from helpers import flatten, random_actions, thorough_but
from mujoco.mjx.third_party import mujoco_warp

import mj_control.jax
from mj_control import evaluation, suite
from mj_control.jax import EngineError, engines, step_errors
from mj_control.jax.engines import warp
from mj_control.jax.engines.device import for_device
from mj_control.jax.state import Episode, Fields
from mj_control.jax.tracing import TracedTask
from mj_control.mujoco.source import shared_textures

NOT_ON = {
    "warp": {("quadruped", "escape")},
    "mjx": {("quadruped", "escape"), *(t for t in suite.ALL_TASKS if t[0] == "dog")},
}
each_device_engine = pytest.mark.parametrize("engine", ["mjx", "warp"])
warp_when_thorough = pytest.mark.parametrize("engine", thorough_but(["mjx"], ["mjx", "warp"]))


@pytest.fixture(autouse=True)
def _with_pucks(registry):
    pucks.register()


@pytest.mark.parametrize("task", suite.tasks_tagged(None, extras=True), ids="-".join)
def test_every_tasks_lines_are_traced_to_numpys_numbers(task):
    with shared_textures():
        env = suite.load(*task, seed=0)
    names = "qpos qvel act ctrl xpos xquat xmat xipos xanchor geom_xpos geom_xmat site_xpos site_xmat sensordata"
    names = f"{names} cvel subtree_com subtree_angmom".split()
    data, model, expected = [], [], []
    for actions in random_actions(env, 4, 10):
        env.reset()
        *_, time_step = map(env.step, actions)
        data.append({name: np.array(getattr(env.physics.data, name)) for name in names})
        model.append({name: np.array(getattr(env.physics.model, name)) for name in ("geom_pos", "geom_size")})
        expected.append((flatten(time_step.observation), time_step.reward, env.reward_terms()))

    def assess(data, model):
        return TracedTask(env).assess(Episode(Fields(data), Fields(model), Fields({}), None), data.__getitem__)[0][:3]

    data, model, expected = (jax.tree.map(lambda *a: np.stack(a), *each) for each in (data, model, expected))
    with jax.enable_x64(True):
        traced = jax.jit(jax.vmap(assess))(data, model)
    jax.tree.map(lambda a, b: np.testing.assert_allclose(a, b, rtol=1e-12, atol=1e-12), traced, expected)


@pytest.mark.xdist_group("warp")  # so that one worker compiles its kernels
@each_device_engine
def test_a_users_task_with_random_physics(engine, monkeypatch):
    """Its floor moves with each start, which Warp would miss by itself."""
    monkeypatch.setattr(warp, "_LEAST_TOLERANCE", 0)  # so that the error is not the solver's
    env = mj_control.jax.load("puck", "park", engine=engine, pool_size=8)
    env.randomize_physics(mass={"puck": (0.2, 2)}, damping={"x": (0, 3)}, gravity=(-10, -2), friction={"*": (0, 0.2)})
    errors = step_errors(env)
    assert np.ptp(errors.states.model["opt.gravity"]) > 2
    assert errors.observation.max() < 1e-5 and errors.reward.max() < 1e-5


@warp_when_thorough
def test_a_users_task_keeps_memory(engine):
    env = mj_control.jax.load("puck", "smooth", {"time_limit": 0.1}, engine=engine, pool_size=8)
    actions, results = random_actions(env, 12, 2), []
    for each in (env, env.variant(engine="cpu")):

        def step(state, action, each=each):
            state = jax.vmap(each.step)(state, action)
            return state, (state.reward, state.task.last_action, state.task.steps)

        results.append(jax.lax.scan(step, each.start(range(2)), actions)[1])
    jax.tree.map(lambda a, b: np.testing.assert_allclose(a, b, atol=1e-5), *results)


@warp_when_thorough
def test_a_whole_episode_of_a_small_task(engine):
    env = mj_control.jax.load("pendulum", "swingup", {"time_limit": 2}, engine=engine, pool_size=8)
    actions, results = random_actions(env, 120, 4), []
    for each in (env, env.variant(engine="cpu")):

        def step(state, action, each=each):
            state = jax.vmap(each.step)(state, action)
            return state, (state.obs, state.reward, state.done, state.info)

        results.append(jax.lax.scan(step, each.start(range(4)), actions)[1])
    assert results[0][2].sum() == 4
    jax.tree.map(lambda a, b: np.testing.assert_allclose(a, b, atol=1e-3), *results)


@pytest.mark.parametrize("legacy_step", [True, pytest.param(False, marks=pytest.mark.thorough)])
def test_mjx_in_float64(legacy_step):
    with jax.enable_x64(True):
        options = {"environment_kwargs": {"legacy_step": legacy_step}}
        errors = step_errors(mj_control.jax.load("cartpole", "swingup", **options, engine="mjx", pool_size=1))
    assert errors.observation.max() < 1e-9 and errors.reward.max() < 1e-9
    # MJX's constants for RK4 must not stay float64.
    env = mj_control.jax.load("cartpole", "swingup", engine="mjx", pool_size=1)
    assert jax.jit(env.step).lower(env.start(0), np.zeros(1)).out_info.obs.dtype == np.float32


def test_the_measure_of_error_sees_a_wrong_engine():
    env = mj_control.jax.load("puck", "park", engine="mjx", pool_size=1)
    env._engine._substeps = 1
    assert np.median(step_errors(env).observation) > 1e-4


@pytest.mark.thorough
@each_device_engine
@pytest.mark.parametrize("task", suite.tasks_tagged(None, extras=True), ids="-".join)
def test_every_task_steps_as_in_mujoco(task, engine):
    if task in NOT_ON[engine]:
        with pytest.raises(EngineError, match=r'It runs with .*engine="cpu"'):
            mj_control.jax.load(*task, engine=engine, pool_size=1)
        return
    errors = step_errors(mj_control.jax.load(*task, engine=engine, pool_size=1))
    jax.clear_caches()
    assert np.isfinite(errors.observation).all()
    assert np.median(errors.observation) < 1e-3 and np.median(errors.reward) < 1e-4


@pytest.mark.parametrize(
    ("task", "engine", "message"),
    [
        (("dog", "stand"), "mjx", 'ELLIPSOID.*collisions.* It runs with engine="warp" or engine="cpu".'),
        (("quadruped", "escape"), "warp", 'model.hfield_data.* It runs with engine="cpu".'),
        (("puck", "throughaview"), "mjx", "has other values when JAX traces"),
    ],
)
def test_a_refusal_names_the_feature_and_an_engine_that_can(task, engine, message):
    with pytest.raises(EngineError, match=message):
        mj_control.jax.load(*task, engine=engine, pool_size=1)


def test_a_line_that_cannot_be_traced_is_named():
    with pytest.raises(EngineError) as refusal:
        mj_control.jax.load("puck", "withnumpy", engine="mjx", pool_size=1)
    (_, line), first = inspect.getsourcelines(pucks.WithNumpy.get_reward)
    assert f"get_reward cannot be traced at {pucks.__file__}, line {first + 1}: `{line.strip()}`" in str(refusal.value)
    env = mj_control.jax.load("puck", "withnumpy", pool_size=1)
    assert env.step(env.start(0), np.ones(1)).reward > 0


def test_the_default_on_a_gpu_is_the_first_engine_that_can(monkeypatch):
    monkeypatch.setattr(engines, "preferred", lambda: mj_control.jax.ENGINES)
    assert mj_control.jax.load("puck", "park", pool_size=1).engine == "warp"
    find = importlib.util.find_spec
    monkeypatch.setattr(importlib.util, "find_spec", lambda name, *rest: None if name == "warp" else find(name, *rest))
    with pytest.warns(UserWarning, match="extra `warp`. So it runs on mjx"):
        assert mj_control.jax.load("puck", "park", pool_size=1).engine == "mjx"


def test_warp_has_its_own_tolerance():
    model = for_device(suite.load("cartpole", "balance").physics.model.ptr)
    assert (
        warp.put_model(model).opt.tolerance == mujoco_warp.put_model(model).opt.tolerance.numpy() > model.opt.tolerance
    )


@pytest.mark.parametrize("task", thorough_but(["hopper-stand"], evaluation.EXPERT_TASKS))
def test_warp_has_twice_the_room_that_an_expert_needs(task):
    env, needs = suite.EnvConfig(task).load(0), []
    model, data, policy = env.physics.model.ptr, env.physics.data, evaluation.make_policy("expert", env)
    first, second = pairs = mujoco_warp.put_model(for_device(model)).nxn_geom_pair_filtered.numpy().reshape(-1, 2).T
    contacts, constraints = warp.usual_room(env)
    time_step = env.reset()
    for _ in range(4000):
        apart = data.geom_xpos[second] - data.geom_xpos[first]
        above_plane = (apart * data.geom_xmat[first, 2::3]).sum(1)
        distance = np.where(model.geom_type[first] == 0, above_plane, np.linalg.norm(apart, axis=1))
        near = distance <= model.geom_rbound[pairs].sum(0)  # of which Warp's broad phase keeps only some
        needs.append((2 * data.ncon, 2 * data.nefc, near.sum()))
        time_step = env.step(policy(time_step))
    assert (np.max(needs, 0) <= (contacts, constraints, contacts)).all()


@pytest.mark.thorough
def test_warp_finds_the_contacts_between_resting_boxes():
    errors = step_errors(mj_control.jax.load("stacker", "stack_4", engine="warp", pool_size=1))
    assert errors.observation.max() < 1e-2


@pytest.mark.xdist_group("warp")
@pytest.mark.parametrize(
    ("room", "word"),
    [("max_contacts", "nconmax"), pytest.param("max_constraints", "njmax", marks=pytest.mark.thorough)],
)
def test_warp_reports_running_out_of_room(room, word, monkeypatch, capfd):
    two_spheres = '<geom size="0.05" pos="0 0.2 0"/><geom name="puck"'
    monkeypatch.setattr(pucks, "MJCF", pucks.MJCF.replace('<geom name="puck"', two_spheres))
    env = mj_control.jax.load("puck", "park", engine="warp", pool_size=4, **{room: 1})
    rows = env.start([0, 1]), np.zeros((2, 1))
    step = jax.jit(jax.vmap(env.step)).lower(*rows)
    assert "python_cpu_callback" not in step.as_text()
    after = jax.block_until_ready(step.compile()(*rows))
    assert after.info["overflow"].all() and after.done.all() and not (after.info["diverged"] + after.reward).any()
    ctypes.CDLL(None).fflush(None)
    assert f"increase {word} beyond 1" in capfd.readouterr().out


def test_a_devices_pool_is_the_hosts_and_needs_no_callback():
    env = mj_control.jax.load("pendulum", "swingup", engine="mjx", pool_size=32)
    keys, pools = jax.random.split(jax.random.key(0), 8), []
    reset = jax.jit(jax.vmap(env.reset))
    for _ in range(2):
        pools.append(reset(keys).obs)
        np.testing.assert_array_equal(pools[-1], jax.vmap(env.variant(engine="cpu").reset)(keys).obs)
        env.renew_pool()
    assert not np.array_equal(*pools)
    assert "callback" not in jax.jit(env.step).lower(env.start(0), np.zeros(1)).as_text()
