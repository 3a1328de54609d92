"""Physics, its structures and named indexing."""

import copy
import pickle

import mujoco as native
import numpy as np
import pytest

from mj_control import mujoco, suite
from mj_control.rl import control
from mj_control.suite import common


@pytest.fixture
def physics():
    env = suite.load("humanoid", "walk", seed=0)
    for _ in range(30):
        env.step(0.3)
    return env.physics


KEYS = [
    ("xpos", "torso"),
    ("xpos", ("head", "z")),
    ("xpos", (["head", "torso"], "x")),
    ("xpos", (["head", "torso"], ["x", "z"])),
    ("xpos", (np.array([["head"], ["torso"]]), ["x", "z"])),
    ("xpos", (slice(2, 5), ["z", "x"])),
    ("xpos", (3, slice(None, 2))),
    ("xpos", [1, 4]),
    ("xpos", np.arange(17) > 10),
    ("xquat", ("torso", "qy")),
    ("xmat", (slice(1, None), "zx")),
    ("qpos", "root"),
    ("qpos", "left_knee"),
    ("qpos", ["left_knee", "root"]),
    ("qvel", "root"),
    ("qvel", slice(3, None)),
    ("ctrl", "left_knee"),
    ("actuator_force", ["left_knee", "abdomen_x"]),
    ("sensordata", "torso_subtreelinvel"),
    ("xfrc_applied", ("torso", 2)),
    ("dof_damping", "left_knee"),
    ("geom_rgba", (["head", "floor"], "a")),
    ("jnt_range", ["left_knee", "abdomen_x"]),
    ("actuator_gear", ("left_knee", 0)),
    ("body_mass", "head"),
]


@pytest.mark.parametrize(("field", "key"), KEYS, ids=[f"{field}-{n}" for n, (field, _) in enumerate(KEYS)])
def test_named_reads_and_writes_equal_the_reference(reference, physics, field, key):
    theirs = reference.load("humanoid", "walk").physics
    struct = "data" if hasattr(physics.data, field) else "model"
    arrays = [getattr(getattr(p, struct), field) for p in (physics, theirs)]
    mine, expected = (getattr(getattr(p.named, struct), field) for p in (physics, theirs))
    arrays[0][:] = arrays[1][:] = np.random.RandomState(0).rand(*arrays[0].shape)
    for _ in range(2):  # resolved, then remembered
        np.testing.assert_array_equal(mine[key], expected[key], strict=True)
        assert np.shares_memory(mine[key], arrays[0]) == np.shares_memory(expected[key], arrays[1])
    mine[key] = expected[key] = -expected[key]
    np.testing.assert_array_equal(*arrays)
    assert mine.axes.row.names == expected.axes.row.names


def test_named_indexing_follows_mujocos_own_views(physics):
    named, data = physics.named, physics.data
    assert named.data.xpos["head", "z"] == data.body("head").xpos[2]
    np.testing.assert_array_equal(named.data.qvel["root"], data.joint("root").qvel)
    named.model.geom_size["head", "x"] = 0.5
    assert physics.model.geom("head").size[0] == 0.5
    assert named.data.xpos[[True, False] * 8 + [True]].shape == (9, 3)


def test_named_fields_print_as_tables():
    lines = repr(suite.load("cartpole", "balance").physics.named.data.xpos).splitlines()
    assert lines[1].split() == ["x", "y", "z"]
    assert lines[3].split() == ["1", "cart", "[", "0", "0", "1", "]"]


def test_unknown_names_suggest_the_nearest(physics):
    with pytest.raises(KeyError, match="Did you mean 'torso'"):
        physics.named.data.xpos["torzo"]
    with pytest.raises(AttributeError, match="Did you mean 'xpos'"):
        physics.named.data.xposs  # noqa: B018
    with pytest.raises(mujoco.wrapper.Error, match="Did you mean 'left_knee'"):
        physics.model.name2id("leftknee", "joint")


def test_model_conveniences(physics):
    model = physics.model
    assert model.name == "humanoid"
    assert model.name2id("head", "body") == model.name2id("head", mujoco.mjtObj.mjOBJ_BODY) == model.body("head").id
    assert model.id2name(model.name2id("left_knee", "joint"), "joint") == "left_knee"
    with model.disable("gravity", mujoco.mjtDisableBit.mjDSBL_CONTACT):
        physics.forward()
        assert physics.data.ncon == 0
    physics.forward()
    assert len(physics.data.contact) == physics.data.ncon > 0
    assert len(physics.data.efc_force) == physics.data.nefc


def test_object_velocity_and_contact_force(physics):
    linear, angular = physics.data.object_velocity("torso", "xbody")
    np.testing.assert_allclose(linear, physics.data.qvel[:3], atol=1e-12)
    np.testing.assert_allclose(physics.data.object_velocity(1, "xbody", local_frame=True)[1], physics.data.qvel[3:6])
    assert np.linalg.norm(angular) == pytest.approx(np.linalg.norm(physics.data.qvel[3:6]))

    ball = '<geom type="plane" size="1 1 1"/><body pos="0 0 .1"><freejoint/><geom size=".1" mass="2"/></body>'
    resting = mujoco.Physics.from_xml_string(f"<mujoco><worldbody>{ball}</worldbody></mujoco>")
    resting.step(500)
    assert resting.data.contact_force(0)[0, 0] == pytest.approx(2 * 9.81)


def test_stepping_equals_a_plain_loop(physics):
    model, data = physics.model.ptr, copy.copy(physics.data.ptr)
    physics.step(7)
    for _ in range(7):
        native.mj_step(model, data)
    np.testing.assert_array_equal(physics.data.qpos, data.qpos)
    native.mj_kinematics(model, data)
    np.testing.assert_array_equal(physics.data.xpos, data.xpos)


@pytest.mark.parametrize("sig", [None, native.mjtState.mjSTATE_INTEGRATION])
def test_state_round_trip(physics, sig):
    state = physics.get_state(sig)
    physics.reset()
    assert physics.time() == 0
    physics.set_state(state, sig)
    np.testing.assert_array_equal(physics.get_state(sig), state)
    with pytest.raises(ValueError, match="shape"):
        physics.set_state(state[1:], sig)


@pytest.mark.parametrize(
    "duplicate",
    [copy.copy, copy.deepcopy, lambda p: p.copy(share_model=True), lambda p: pickle.loads(pickle.dumps(p))],
)
def test_copies_are_independent_and_continue_identically(physics, duplicate):
    twin = duplicate(physics)
    twin.step(20)
    assert twin.time() > physics.time()
    physics.step(20)
    assert type(twin) is type(physics) and twin.head_height() == physics.head_height()
    assert twin.data.model is twin.model


def test_only_a_shared_model_is_shared(physics):
    own, shared = physics.copy(), physics.copy(share_model=True)
    physics.named.model.body_mass["head"] = 9
    assert shared.named.model.body_mass["head"] == 9 != own.named.model.body_mass["head"]


def test_loading_and_reloading(tmp_path, physics):
    text = common.read_model("pendulum.xml")
    physics.reload_from_xml_string(text.decode().replace("./common/", "../elsewhere/common/"), assets=common.ASSETS)
    assert physics.named.data.qpos.axes.row.names == ["hinge"]
    path = tmp_path / "ball.xml"
    path.write_text('<mujoco model="ball"><worldbody><geom size="1"/></worldbody></mujoco>')
    assert mujoco.Physics.from_xml_path(path).model.name == "ball"
    assert common.read_model(str(path)) == path.read_bytes()
    assert mujoco.Physics.from_model(native.MjModel.from_xml_path(str(path))).model.ngeom == 1


def test_errors_can_be_checked_for_or_suppressed(physics, caplog):
    physics.data.qpos[0] = np.nan
    with pytest.raises(control.PhysicsError, match="BADQPOS"), physics.check_invalid_state():
        native.mj_checkPos(physics.model.ptr, physics.data.ptr)
    physics.data.qvel[0] = np.inf
    with physics.suppress_physics_errors():
        physics.step(2)
    assert "mjWARN_BADQ" in caplog.text
    physics.step()


def test_an_environment_needs_only_the_abstract_interfaces():
    class Clock(control.Physics):
        def reset(self):
            self.ticks = 0

        def after_reset(self):
            self.ticks += 100

        def step(self, n_sub_steps=1):
            self.ticks += n_sub_steps

        def time(self):
            return self.ticks / 2

        def timestep(self):
            return 0.5

    class Watch(control.Task):
        initialize_episode = before_step = action_spec = get_reward = lambda *_: None

        def get_observation(self, physics):
            return {"ticks": physics.ticks, "one": 1}

    env = control.Environment(Clock(), Watch(), time_limit=3, control_timestep=1.5, flat_observation=True)
    steps = [env.step(None) for _ in range(4)]
    assert [step.step_type for step in steps] == [0, 1, 2, 0]
    assert steps[2].observation["observations"].tolist() == [1, 106]
