"""The rules of an episode, on the engine `cpu`, against single environments."""

import re

import jax
import jax.numpy as jnp
import numpy as np
import pucks
import pytest
import scipy.stats
from helpers import ROOT, flatten, random_actions, run, run_code, thorough_but

import mj_control.jax
from mj_control import suite
from mj_control.jax import starts as starts_module

# Their starts each change something else in the model or on the task.
USUAL = "cheetah-run dog-stand finger-turn_easy lqr-lqr_2_1 manipulator-bring_ball point_mass-hard quadruped-escape"
USUAL = [suite.parse_task(name) for name in USUAL.split()]
ALL = thorough_but(USUAL, suite.tasks_tagged(None, extras=True))


@pytest.fixture(autouse=True)
def _with_pucks(registry):
    pucks.register()


def keys(count, seed=0):
    return jax.random.split(jax.random.key(seed), count)


def play(env, state, actions):
    """Returns every state after the first, with the steps in front of the rows."""
    return jax.device_get(jax.lax.scan(lambda s, a: (jax.vmap(env.step)(s, a),) * 2, state, actions)[1])


def assert_follow(env, singles, steps, dtype=np.float32):
    """To the last bit that JAX's numbers have."""

    def shown(value):  # XLA has no subnormal numbers on a CPU
        return dtype(value) * (abs(dtype(value)) >= np.finfo(dtype).tiny)

    actions = random_actions(env, steps, len(singles)).astype(dtype)
    first = env.start(list(singles))
    states = play(env, first, actions)
    for row, single in enumerate(singles.values()):
        np.testing.assert_array_equal(first.obs[row], flatten(single.reset().observation).astype(dtype), strict=True)
        for step, action in enumerate(actions[:, row]):
            time_step = single.step(action)
            expected = flatten(time_step.observation).astype(dtype)
            np.testing.assert_array_equal(states.info["final_obs"][step, row], expected, strict=True)
            ours = states.reward[step, row], states.done[step, row], states.info["discount"][step, row]
            assert ours == (shown(time_step.reward), time_step.last(), time_step.discount)
            terms = {name: shown(value) for name, value in single.reward_terms().items()}
            assert {name: values[step, row] for name, values in states.metrics.items()} == terms
            if time_step.last():
                break
    return states


@pytest.mark.parametrize("task", ALL, ids="-".join)
def test_a_row_is_the_single_environment_at_its_seed(task):
    env = mj_control.jax.load(*task, pool_size=1)
    assert env.engine == "cpu"
    assert_follow(env, {seed: suite.load(*task, seed=seed) for seed in (7, 2**32 - 1)}, 20)


def test_a_whole_chaotic_episode_in_either_precision():
    for x64, dtype in ((False, np.float32), (True, np.float64)):
        with jax.enable_x64(x64):
            env = mj_control.jax.load("walker", "walk", pool_size=1)
            states = assert_follow(env, {3: suite.load("walker", "walk", seed=3)}, 1000, dtype)
        assert states.info["truncation"][:, 0].tolist() == [0] * 999 + [1] and not states.info["termination"].any()
    with pytest.raises(RuntimeError, match="jax_enable_x64 has changed"):
        env.reset(jax.random.key(0))


def test_a_users_task_and_its_true_ending():
    env = mj_control.jax.load("puck", "park", pool_size=64)
    states = assert_follow(env, {seed: suite.load("puck", "park", seed=seed) for seed in range(6)}, 100)
    assert states.info["termination"].any() and set(np.unique(states.info["discount"])) == {0.25, 1}
    np.testing.assert_array_equal(states.done, states.info["termination"] + states.info["truncation"])


def test_a_users_task_keeps_memory_through_automatic_resets():
    env = mj_control.jax.load("puck", "smooth", {"time_limit": 0.1}, pool_size=8)
    singles = {seed: suite.load("puck", "smooth", {"time_limit": 0.1}, seed=seed) for seed in range(3)}
    for single in singles.values():  # JAX passes float32 actions on in float64
        single.step = lambda action, step=single.step: step(action.astype(float))
    states = assert_follow(env, singles, 8)
    np.testing.assert_array_equal(states.task.steps, states.steps)
    assert states.done.any() and states.task.jerk.any()
    with pytest.raises(ValueError, match=r"task\.age lasts from one episode to the next"):
        mj_control.jax.load("puck", "ageing", pool_size=8)


def test_steps_are_pure_although_the_batch_behind_them_is_not():
    env = mj_control.jax.load("reacher", "hard", pool_size=8)
    step, actions = jax.jit(jax.vmap(env.step)), random_actions(env, 2)
    a, b = env.start([0, 1]), env.start([2, 3])
    expected = step(a, actions)
    step(step(b, actions), -actions)
    jax.tree.map(np.testing.assert_array_equal, step(a, actions), expected)
    swapped = step(jax.tree.map(lambda leaf: leaf[::-1], a), actions[::-1])
    np.testing.assert_array_equal(swapped.obs[::-1], expected.obs)


def test_what_is_written_into_a_state_is_stepped_from():
    env, single = mj_control.jax.load("reacher", "easy", pool_size=1), suite.load("reacher", "easy", seed=0)
    single.reset()
    single.physics.data.qvel[0], single.physics.named.model.geom_pos["target", "x"] = 2.0, 0.125
    single.physics.forward()
    state, target = env.start(0), single.physics.model.name2id("target", "geom")
    data = state.data.replace(qvel=state.data.qvel.at[0].set(2.0))
    state = state.replace(data=data, model=state.model.replace(geom_pos=state.model.geom_pos.at[target, 0].set(0.125)))
    expected = flatten(single.step(np.ones(2)).observation)
    np.testing.assert_array_equal(env.step(state, np.ones(2)).obs, expected.astype(np.float32))
    with pytest.raises(ValueError, match=r"shape \(3,\), but this state's has shape \(2,\)"):
        state.data.replace(qvel=jnp.zeros(3))
    with pytest.raises(AttributeError, match="Did you mean 'qpos'"):
        state.data.replace(qpoz=jnp.zeros(2))


def distinct(rows):
    return {row.tobytes() for row in np.asarray(rows, np.float32)}


def test_a_pool_has_its_size_and_is_renewed_with_no_compilation():
    env, traces, pools = mj_control.jax.load("reacher", "easy", seed=5, pool_size=128), [], []
    reset = jax.jit(lambda keys: traces.append(1) or jax.vmap(env.reset)(keys).obs)
    for _ in range(3):
        pools.append(reset(keys(4000)))  # which may still be running when the pool is renewed
        env.renew_pool(64)
    assert [len(distinct(pool)) for pool in pools] == [128, 64, 64] and len(distinct(np.concatenate(pools))) == 256
    assert traces == [1] and env.pool_size == 64


def test_by_default_seeds_share_no_start_and_no_body_with_each_other_or_with_eval():
    def randomized(env):
        env.randomize_physics(gravity=(-11, -9), damping={"*": (0.5, 2)})
        return env

    starts, bodies = [], []
    for seed in (0, 1):
        env = randomized(mj_control.jax.load("pendulum", "swingup", seed=seed))
        state = jax.vmap(env.reset)(keys(8192))
        starts.append(distinct(state.exact[:, 2:4].view(np.float32)))  # the angle, with all of its bits
        bodies.append(distinct(np.hstack([state.model["opt.gravity"], state.model.dof_damping])))
    state = env.start(range(1000))
    starts.append(distinct(state.exact[:, 2:4].view(np.float32)))
    bodies.append(distinct(np.hstack([state.model["opt.gravity"], state.model.dof_damping])))
    for sets in (starts, bodies):
        assert min(map(len, sets[:2])) >= 7000 and len(set.union(*sets)) == sum(map(len, sets))
    assert scipy.stats.kstest(jax.vmap(env.reset)(keys(999)).data.qpos[:, 0], "uniform", (-np.pi, 2 * np.pi))[1] > 0.01


@pytest.mark.parametrize("task", ALL, ids="-".join)
def test_a_start_does_not_depend_on_which_were_drawn_before(task, monkeypatch):
    monkeypatch.setattr(starts_module, "_ROWS", 4)
    monkeypatch.setattr(starts_module, "_MOST_KEPT_BYTES", 0)
    pool = mj_control.jax.load(*task)._starts
    first = pool.draw(np.array([7, 3, 100, 5, 9]))
    np.testing.assert_array_equal(pool.draw(np.array([9, 100, 9])), first[[4, 2, 4]])


def test_a_force_at_a_start_is_the_single_environments():
    env, single = mj_control.jax.load("dog", "stand", data_fields=("qacc",)), suite.load("dog", "stand", seed=3)
    single.reset()
    np.testing.assert_array_equal(env.start(3).data.qacc, single.physics.data.qacc.astype(np.float32))


def test_lqrs_pool_has_the_springs_of_its_seed():
    env = mj_control.jax.load("lqr", "lqr_2_1", seed=3, pool_size=4)
    springs = jax.vmap(env.reset)(keys(16)).model.jnt_stiffness
    assert (springs == suite.load("lqr", "lqr_2_1", seed=3).physics.model.jnt_stiffness.astype(np.float32)).all()


def test_each_automatic_reset_draws_a_fresh_start_with_its_model():
    env = mj_control.jax.load("reacher", "easy", environment_kwargs={"step_limit": 2}, pool_size=4096)
    states = play(env, jax.vmap(env.reset)(keys(3)), np.zeros((8, 3, 2)))
    assert states.done[:, 0].tolist() == [0, 1] * 4 and states.info["steps"][:, 0].tolist() == [1, 2] * 4
    starts = states.obs[1::2].reshape(12, -1)
    assert (
        len(np.unique(starts, axis=0)) == 12 and not (states.info["final_obs"][1::2] == states.obs[1::2]).all(-1).any()
    )
    # With no torque the arm stays, so the next observation is the start's only if the target came along.
    np.testing.assert_allclose(states.obs[2::2, :, :4], states.obs[1:-1:2, :, :4], atol=1e-6)
    other = play(env, jax.vmap(env.reset)(keys(3, seed=1)), np.zeros((8, 3, 2)))
    assert not np.array_equal(other.obs[1], states.obs[1])


def test_rows_that_go_on_are_left_alone_by_those_that_end():
    env = mj_control.jax.load("cartpole", "swingup", pool_size=8)
    state, step = env.start([0, 1]), jax.vmap(env.step)
    plain, mixed = step(state, np.ones((2, 1))), step(state.replace(steps=np.int32([999, 0])), np.ones((2, 1)))
    assert mixed.done.tolist() == [1, 0] and mixed.steps.tolist() == [0, 1]
    jax.tree.map(lambda a, b: np.testing.assert_array_equal(a[1], b[1]), plain, mixed)


@pytest.mark.xdist_group("warp")
@pytest.mark.parametrize("engine", ["cpu", "mjx", "warp"])
def test_divergence_is_told_apart_and_no_nan_gets_out(engine):
    env = mj_control.jax.load("puck", "park", engine=engine, pool_size=8)
    state = env.start([0, 1, 2])
    state = state.replace(data=state.data.replace(qvel=state.data.qvel.at[1, 0].set(1e20)))
    after = jax.vmap(env.step)(state, np.array([[0.0], [0.0], [np.nan]]))
    assert after.info["diverged"].tolist() == after.done.tolist() == (1 - after.info["discount"]).tolist() == [0, 1, 1]
    assert not after.reward[1:].any() and not (after.info["truncation"] + after.info["termination"]).any()
    assert all(np.isfinite(leaf).all() for leaf in jax.tree.leaves(after))
    assert not jax.vmap(env.step)(after, np.zeros((3, 1))).done.any()


def test_action_repeat_sums_and_stops_at_the_end():
    options = {"environment_kwargs": {"step_limit": 5}}
    env = mj_control.jax.load("cartpole", "balance", **options, action_repeat=3, auto_reset=False, pool_size=1)
    states, single = play(env, env.start([0]), np.ones((3, 1, 1))), suite.load("cartpole", "balance", **options, seed=0)
    single.reset()
    rewards = [single.step([1.0]).reward for _ in range(5)]
    assert states.reward[:, 0] == pytest.approx([sum(rewards[:3]), sum(rewards[3:]), 0], abs=1e-6)
    assert states.done[:, 0].tolist() == [0, 1, 1] and states.steps[:, 0].tolist() == [3, 5, 5] and env.dt == 0.03
    again = play(env.variant(auto_reset=True), env.start([0]), np.ones((4, 1, 1)))
    assert again.info["steps"][:, 0].tolist() == [3, 5, 3, 5]


def test_the_dictionary_and_other_fields_on_request():
    env = mj_control.jax.load("walker", "walk", flat_observation=False, data_fields=("xpos", "qacc"), pool_size=1)
    single, state = suite.load("walker", "walk", seed=0), env.step(env.start(0), np.ones(6))
    single.reset()
    observation = single.step(np.ones(6)).observation
    assert list(state.obs) == list(observation) and env.observation_size == {k: v.shape for k, v in observation.items()}
    for key, value in observation.items():
        np.testing.assert_array_equal(state.obs[key], np.float32(value), strict=True)
    for name in ("xpos", "qacc", "qpos", "time"):
        np.testing.assert_array_equal(state.data[name], np.float32(getattr(single.physics.data, name)))


def test_changed_and_random_physics_are_the_single_environments():
    env = mj_control.jax.load("cheetah", "run", pool_size=8)
    singles = {seed: suite.load("cheetah", "run", seed=seed) for seed in range(3)}
    for each in (env, *singles.values()):
        each.change_physics(gravity=-3.7)
        each.randomize_physics(mass={"*": (0.5, 2)}, friction={"*foot": (0.5, 2)}, scale=True)
    assert_follow(env, singles, 30)
    inertias = [np.float32(single.physics.model.stat.meaninertia) for single in singles.values()]
    assert env.start(range(3)).model["stat.meaninertia"].tolist() == inertias
    assert len(np.unique(jax.vmap(env.reset)(keys(200)).model.body_mass, axis=0)) == 8
    with pytest.raises(RuntimeError, match="before the first reset"):
        env.randomize_physics()


def test_it_runs_under_any_transformation():
    env = mj_control.jax.load("cartpole", "balance", environment_kwargs={"step_limit": 2}, pool_size=64)

    def episode(key):
        state = jax.lax.while_loop(lambda s: s.done == 0, lambda s: env.step(s, jnp.ones(1)), env.reset(key))
        return jax.lax.cond(state.obs[0] > 0, lambda: env.reset(key).obs, lambda: state.obs)

    expected = np.stack(list(map(jax.jit(episode), keys(4))))
    for mapped in (jax.vmap(jax.vmap(episode)), jax.pmap(jax.vmap(episode))):
        np.testing.assert_array_equal(mapped(keys(4).reshape(2, 2)).reshape(4, -1), expected)
    mesh = jax.make_mesh((2,), ("rows",), axis_types=(jax.sharding.AxisType.Auto,))
    sharded = jax.device_put(keys(4), jax.NamedSharding(mesh, jax.P("rows")))
    np.testing.assert_array_equal(jax.jit(jax.vmap(episode))(sharded), expected)
    np.testing.assert_array_equal(episode(jax.random.key_data(keys(4)[0])), expected[0])


@pytest.mark.parametrize("task", [("reacher", "easy"), ("quadruped", "escape")], ids="-".join)
def test_a_state_is_filmed_as_its_single_environment(task):
    with jax.enable_x64(True):
        env = mj_control.jax.load(*task, pool_size=1)
        first = env.start([0, 1])
        frames = env.render([first, jax.vmap(env.step)(first, np.ones((2, env.action_size)))], 48, 64, camera_id=0)
    for seed in (0, 1):
        single = suite.load(*task, seed=seed)
        for step in (0, 1):
            single.step(np.ones(env.action_size))
            np.testing.assert_array_equal(frames[step, seed], single.physics.render(48, 64, camera_id=0))


def test_a_start_that_seldom_writes_a_field_is_carried_or_refused():
    large = mj_control.jax.load("puck", "seldomheavy", pool_size=2048)
    assert set(np.unique(jax.vmap(large.reset)(keys(20000)).model.dof_damping[:, 0])) == {1, 5}
    small = mj_control.jax.load("puck", "seldomheavy", pool_size=1)
    with pytest.raises(ValueError, match=r"model\.dof_damping.*larger pool_size"):
        small.renew_pool(2048)
    assert small.pool_size == 1


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda load: load("walker", "walk", engine="wrap"), "Did you mean 'warp'"),
        (lambda load: load("walker", "walk", {"random": 0}), "Remove `random`"),
        (lambda load: load("walker", "walk", pool_size=0), "pool_size"),
        (lambda load: load("walker", "walk", data_fields=("xpoz",)), "Did you mean 'xpos'"),
        (lambda load: load("puck", "undeclared"), "Undeclared.get_reward is not declared @batched"),
        (lambda load: load("puck", "withtext"), "task.colour, which is not an array"),
        (
            lambda load: (env := load("puck", "park", pool_size=1)).step(env.start([0, 1]), np.zeros((2, 1))),
            "use jax.vmap",
        ),
        (
            lambda load: (env := load("puck", "park", pool_size=1)).step(env.start(0), np.zeros(2)),
            r"action of shape \(1,\)",
        ),
        (lambda load: load("puck", "park", pool_size=1).start([-1]), "A seed"),
    ],
)
def test_mistakes(attempt, message):
    with pytest.raises(ValueError, match=message):
        attempt(mj_control.jax.load)


def test_without_jax_there_is_one_clear_line():
    result = run("-c", "import sys; sys.modules['jax'] = None; import mj_control.jax")
    assert result.stderr.splitlines()[-1].startswith("ImportError: mj_control.jax needs JAX: install")


def test_the_manuals_examples(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    for example in re.findall(r"```python\n(.*?)```", (ROOT / "docs/jax.md").read_text(encoding="utf-8"), re.DOTALL):
        exec(example, names)
    assert (tmp_path / "walker.mp4").exists()


def test_a_config_gives_the_episode_that_it_loads():
    config = suite.EnvConfig(
        "quadruped-walk",
        action_repeat=2,
        step_limit=6,
        scale_actions=True,
        flat_observation=True,
        physics={"gravity": -3},
    )
    env, single = mj_control.jax.load(config, auto_reset=False, pool_size=1), config.load(5)
    actions = np.random.default_rng(0).uniform(-1, 1, (3, 1, 12))
    states = play(env, env.start([5]), actions)
    single.reset()
    time_steps = [single.step(action[0]) for action in actions]
    np.testing.assert_allclose(states.reward[:, 0], [each.reward for each in time_steps], atol=1e-5)
    assert states.done[:, 0].tolist() == [0, 0, 1] and env.config == config == single.config

    changed = mj_control.jax.load("cartpole", "balance", pool_size=1)
    changed.change_physics(gravity=0)
    expected = suite.EnvConfig("cartpole-balance", flat_observation=True, step_limit=9, physics=changed.config.physics)
    assert changed.variant(step_limit=9).config == expected and expected.load().physics.model.opt.gravity[2] == 0
    with pytest.raises(ValueError, match="no action_delay"):
        mj_control.jax.load(config.replace(action_delay=1))


@pytest.mark.parametrize("engine", ["cpu", pytest.param("warp", marks=pytest.mark.thorough)])
def test_ctrl_c_is_a_keyboard_interrupt(engine):
    code = f"""
        import signal, threading, time, jax, numpy as np, mj_control.jax
        signal.signal(signal.SIGINT, signal.default_int_handler)
        env = mj_control.jax.load("cartpole", "swingup", engine="{engine}", pool_size=1)
        step, rows = jax.jit(jax.vmap(env.step)), (env.start(range(256)), np.ones((256, 1)))
        expected = np.array(step(*rows).obs)
        for attempt in range(20):
            try:
                threading.Timer(0.02, signal.raise_signal, [signal.SIGINT]).start()
                deadline = time.monotonic() + 5
                while time.monotonic() < deadline:
                    assert np.array_equal(step(*rows).obs, expected)  # JAX would compile `==`, and can lose it there
                raise SystemExit("The interrupt was lost.")
            except KeyboardInterrupt:
                pass
    """
    assert "Traceback" not in run_code(code, timeout=400).stderr
