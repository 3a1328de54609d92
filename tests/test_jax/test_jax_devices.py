"""Rows on two devices give what they give on one."""

import itertools

import jax
import jax.numpy as jnp
import numpy as np
import pucks
import pytest

import mj_control.jax

ROWS = jax.P("rows")
WAYS = ["shard_map", "default mesh", "automatic mesh"]
QUICK = {("shard_map", "mjx"), *((way, "cpu") for way in WAYS)}


@pytest.fixture(autouse=True)
def _with_pucks(registry):
    pucks.register()


def mesh_of(axis_type):
    return jax.make_mesh((2,), ("rows",), axis_types=(axis_type,))


def on_two_devices(way, function, rows):
    mesh = mesh_of(jax.sharding.AxisType.Auto if way == "automatic mesh" else jax.sharding.AxisType.Explicit)
    if way == "shard_map":
        function = jax.shard_map(function, mesh=mesh, in_specs=ROWS, out_specs=ROWS)
    with jax.set_mesh(mesh):
        result = jax.jit(function)(jax.device_put(rows, jax.NamedSharding(mesh, ROWS)))
    assert all(len(shard.data) == len(rows) // 2 for shard in jax.tree.leaves(result)[0].addressable_shards)
    return jax.device_get(result)


@pytest.mark.parametrize(
    ("way", "engine"),
    [
        pytest.param(*case, marks=[] if case in QUICK else pytest.mark.thorough)
        for case in itertools.product(WAYS, mj_control.jax.ENGINES)
    ],
)
def test_episodes_with_contacts_and_automatic_resets(way, engine):
    env = mj_control.jax.load("puck", "park", environment_kwargs={"step_limit": 2}, engine=engine, pool_size=64)

    def rollout(keys):
        def step(state, _):
            return jax.vmap(env.step)(state, state.obs[:, :1]), None

        state = jax.lax.scan(step, jax.vmap(env.reset)(keys), length=3)[0]
        return state.obs, state.reward

    keys = jax.random.split(jax.random.key(0), 4)
    tolerance = 0 if engine == "cpu" else 1e-3  # a solver in float32 rounds differently for another number of rows
    for shared, alone in zip(on_two_devices(way, rollout, keys), jax.jit(rollout)(keys), strict=True):
        np.testing.assert_allclose(shared, alone, rtol=0, atol=tolerance)


@pytest.mark.thorough
@pytest.mark.parametrize("way", WAYS)
def test_gradients_are_each_rows_own(way):
    env = mj_control.jax.load("pendulum", "swingup", engine="mjx", pool_size=8)

    def slopes(keys):
        state = jax.vmap(env.reset)(keys)
        return jax.grad(lambda actions: jnp.sum(jax.vmap(env.step)(state, actions).obs ** 2))(0.5 * state.obs[:, :1])

    keys = jax.random.split(jax.random.key(0), 4)
    np.testing.assert_allclose(on_two_devices(way, slopes, keys), jax.jit(slopes)(keys), rtol=1e-5)


@pytest.mark.thorough
@pytest.mark.parametrize("axis_type", [jax.sharding.AxisType.Auto, jax.sharding.AxisType.Explicit])
def test_each_device_simulates_only_its_own_rows_on_warp(axis_type):
    env, mesh = mj_control.jax.load("puck", "park", engine="warp", pool_size=1), mesh_of(axis_type)
    rows = jax.device_put((env.start(range(202)), np.zeros((202, 1))), jax.NamedSharding(mesh, ROWS))
    program = jax.jit(jax.vmap(env.step)).lower(*rows).compile().as_text()
    [call] = [line for line in program.splitlines() if "custom-call(" in line and "func_wrapper" in line]
    assert "[101," in call and "[202," not in call and "all-gather" not in program


def test_callbacks_work_as_on_an_accelerator_and_need_the_cpu(monkeypatch):
    envs = [mj_control.jax.load("puck", "park", pool_size=1) for _ in range(3)]
    rows = envs[0].start(range(2)), np.ones((2, 1))
    expected = jax.vmap(envs[0].step)(*rows).obs
    monkeypatch.setattr(jax, "default_backend", lambda: "gpu")
    np.testing.assert_array_equal(jax.vmap(envs[1].step)(*rows).obs, expected)
    monkeypatch.setattr(jax, "devices", lambda backend, real=jax.devices: real("none"))
    with pytest.raises(RuntimeError, match="JAX_PLATFORMS"):
        jax.vmap(envs[2].step)(*rows)
