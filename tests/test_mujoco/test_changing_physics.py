"""Changed and randomised parameters, and divergence."""

import warnings

import numpy as np
import pytest
from helpers import (
    assert_batch_follows,
    assert_row_equals,
    every_task_when_thorough,
    flatten,
    random_actions,
)
from lxml import etree

from mj_control import batch, mujoco, suite
from mj_control.mujoco.edits.watcher import ModelWatcher
from mj_control.mujoco.fields import read_field
from mj_control.rl import control
from mj_control.suite import common, pendulum, wrappers
from mj_control.utils import xml_tools

SHORT = {"environment_kwargs": {"step_limit": 6}}
RANGES = {"mass": {"*": (0.7, 1.3)}, "gear": {"*": (0.9, 1.1)}, "damping": {"*": (0.5, 2)}, "gravity": (0.8, 1.2)}


@pytest.mark.parametrize(
    ("domain", "change", "edits"),
    [
        ("walker", {"mass": {"torso": 20}}, [("geom", "torso", "mass", "20")]),
        (
            "walker",
            {"mass": {"*_leg": 3}, "scale": True},
            [("geom", f"{side}_leg", "density", "3000") for side in ("left", "right")],
        ),
        ("walker", {"size": {"torso": (0.1, 0.25)}}, [("geom", "torso", "size", "0.1 0.25")]),
        ("walker", {"size": {"torso": 2}, "scale": True}, [("geom", "torso", "size", "0.14 0.6")]),
        (
            "walker",
            {"size": {"torso": 0.1}, "mass": {"torso": 5}},
            [("geom", "torso", "size", "0.1 0.3"), ("geom", "torso", "mass", "5")],
        ),
        (
            "hopper",
            {"size": {"thigh": (0.05, 0.2)}},
            [("geom", "thigh", "size", "0.05"), ("geom", "thigh", "fromto", "0 0 0.035 0 0 -0.365")],
        ),
        ("walker", {"friction": {"floor": 2}}, [("geom", "floor", "friction", "2 0.1 0.1")]),
        ("humanoid", {"damping": {"left_knee": 3}}, [("joint", "left_knee", "damping", "3")]),
        ("cheetah", {"stiffness": {"bshin": 0.5}, "scale": True}, [("joint", "bshin", "stiffness", "90")]),
        ("humanoid", {"armature": {"left_knee": 0.3}}, [("joint", "left_knee", "armature", "0.3")]),
        ("reacher", {"gear": {"wrist": 0.2}}, [("motor", "wrist", "gear", "0.2")]),
        ("hopper", {"gravity": -3.7}, [("option", None, "gravity", "0 0 -3.7")]),
    ],
    ids=lambda value: "+".join(value) if isinstance(value, dict) else "",
)
def test_a_change_equals_compiling_the_edited_mjcf(domain, change, edits):
    mjcf = etree.fromstring(common.read_model(f"{domain}.xml"))
    for tag, name, attribute, text in edits:
        (xml_tools.find_element(mjcf, tag, name) if name else mjcf.find(tag)).set(attribute, text)
    env, expected = (suite.load(domain, suite.TASKS_BY_DOMAIN[domain][0], seed=0, **SHORT) for _ in range(2))
    expected.physics.reload_from_xml_string(etree.tostring(mjcf), common.ASSETS)
    env.change_physics(**change)
    env.change_physics(**change)  # factors do not pile up

    assert_same_model(env, expected)
    for action in random_actions(env, 15):
        mine, theirs = env.step(action), expected.step(action)
        np.testing.assert_allclose(flatten(mine.observation), flatten(theirs.observation), rtol=0, atol=1e-9)


DERIVING = """
<mujoco>
  <worldbody>
    <geom name="floor" type="plane" size="1 1 1" pos="0 0 -2"/>
    <body name="upper">
      <joint name="shoulder" axis="0 1 0" springdamper="0.1 0.8" armature="{armature}" range="-90 90"/>
      <geom name="upper" type="capsule" size="{size}" fromto="0 0 0 0.3 0 0"/>
      <body name="lower" pos="0.3 0 0">
        <joint name="elbow" axis="0 1 0" range="-90 90"/>
        <geom name="lower" type="box" size="0.1 0.02 0.03" pos="0.1 0 0" euler="10 20 0" density="{density}"/>
      </body>
    </body>
  </worldbody>
  <tendon><fixed armature="0.2"><joint joint="elbow" coef="1"/></fixed></tendon>
  <actuator>
    <position name="servo" joint="elbow" kp="5" dampratio="1" gear="{gear}"/>
    <muscle name="muscle" joint="shoulder" gear="{gear}"/>
  </actuator>
</mujoco>
"""


class Idle(pendulum.SwingUp):
    def initialize_episode(self, physics):
        pass


def deriving(**figures):
    text = DERIVING.format(**{"armature": 0.01, "size": 0.03, "density": 1000, "gear": 1} | figures)
    return control.Environment(mujoco.Physics.from_xml_string(text), Idle(0))


def assert_same_model(env, expected):
    model = expected.physics.model.ptr
    for name, values in ModelWatcher(env.physics.model.ptr).differences_from(ModelWatcher(model)).items():
        np.testing.assert_allclose(values, read_field(model, name), rtol=1e-9, atol=1e-12, err_msg=name)


@pytest.mark.parametrize(
    ("changes", "figures"),
    [
        ([{"mass": {"lower": 3}}], {"density": 3000}),
        ([{"armature": {"shoulder": 5}}], {"armature": 0.05}),
        ([{"gear": {"*": 2}}], {"gear": 2}),
        ([{"size": {"upper": (2, 1)}}], {"size": 0.06}),
        (
            [{"mass": {"lower": 3}}, {"size": {"upper": (2, 1)}}, {"gear": {"*": 2}}],
            {"density": 3000, "size": 0.06, "gear": 2},
        ),
    ],
    ids=str,
)
@pytest.mark.needs("mujoco", "4.2")
def test_what_the_compiler_derives_follows(changes, figures):
    env = deriving()
    for change in changes:
        env.change_physics(**change, scale=True)
    assert_same_model(env, deriving(**figures))


@pytest.mark.needs("mujoco", "4.2")
def test_what_the_compiler_derives_follows_a_draw():
    env = deriving()
    env.randomize_physics(mass={"lower": (1, 3)}, scale=True)
    for _ in range(2):
        env.start_episode()
        assert_same_model(env, deriving(density=repr(1000 * env.drawn_physics()["mass"]["lower"])))


@pytest.mark.needs("mujoco", "4.2")
def test_a_number_that_the_compiler_would_overrule_is_set_with_a_warning():
    env = deriving()
    with pytest.warns(UserWarning, match="damping of 'shoulder' is set as asked, as if the MJCF's springdamper"):
        env.change_physics(damping={"shoulder": 3})
    assert env.physics.named.model.dof_damping["shoulder"] == 3


def test_a_size_carries_mass_where_the_inertials_are_spelled_out():
    env = suite.load("cheetah", "run")
    env.change_physics(size={"bthigh": 1.5 * 0.046})
    assert env.physics.named.model.body_mass["bthigh"] == pytest.approx(3.257, abs=1e-3)
    assert env.physics.model.body_mass.sum() == pytest.approx(14)


def test_a_change_that_would_lose_an_edit_by_hand_is_refused():
    env = suite.load("walker", "walk")
    env.physics.named.model.body_mass["torso"] = 20
    before = env.fingerprint()
    with pytest.raises(ValueError, match="body_mass again"):
        env.change_physics(gravity=-1, size={"torso": 0.1})
    assert env.fingerprint() == before


def test_a_second_change_replaces_only_its_own_entries():
    env = suite.load("walker", "walk", seed=0)
    model = env.physics.named.model
    env.change_physics(gravity=(1, 2, -3), friction={"floor": (2, 0.3, 0.4)}, size={"torso": (0.1, 0.25)})
    env.change_physics(gravity=-5, friction={"floor": 3}, size={"torso": 0.08})
    env.reset(seed=1)
    assert env.physics.model.opt.gravity.tolist() == [1, 2, -5]
    assert model.geom_friction["floor"].tolist() == [3, 0.3, 0.4] and model.geom_size["torso", :2].tolist() == [
        0.08,
        0.25,
    ]


def test_an_edit_by_hand_of_a_changed_entry_stays_until_it_is_changed_again():
    env = suite.load("walker", "walk", seed=0)
    gravity = env.physics.model.opt.gravity
    env.change_physics(gravity=-3)
    before, gravity[2] = env.fingerprint(), -20
    assert env.fingerprint() != before
    env.change_physics(mass={"torso": 5}), env.randomize_physics(damping={"*": (1, 2)})
    env.reset(), env.reset(seed=0)
    assert gravity[2] == -20
    env.change_physics(gravity=-3)
    assert gravity[2] == -3


def test_friction_that_a_priority_overrules_is_named():
    env = suite.load("quadruped", "fetch")
    with pytest.warns(
        UserWarning, match="friction of 'floor' is not used in contacts with 'ball', which have a higher"
    ):
        env.change_physics(friction={"floor": 2})
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        env.change_physics(friction={"floor": 2, "ball": 2})


@pytest.mark.parametrize("row", [0, 1])
def test_rows_that_have_not_drawn_yet_show_nan(row):
    envs = suite.load_batch("walker", "walk", 2, seed=0)
    envs.reset(), envs.randomize_physics(gravity=(-11, -9), mass={"torso": (5, 6)})
    envs.reset(np.arange(2) == row)
    for drawn in (envs.drawn_physics()["gravity"], envs.drawn_physics()["mass"]["torso"]):
        assert np.isnan(drawn).tolist() == [row == 1, row == 0]


def test_a_change_holds_at_once_and_wins_over_a_tasks_constants():
    env = suite.load("finger", "spin", seed=0)
    env.reset()
    before = env.step(1).observation
    env.change_physics(damping={"hinge": 0.5})  # the MJCF's value, which every start replaces by 0.03
    np.testing.assert_array_equal(flatten(env._observe()), flatten(before))
    for seed in (None, 4):
        env.reset(seed=seed)
        assert env.physics.named.model.dof_damping["hinge"] == 0.5
    env.change_physics(damping={"hinge": 2}, scale=True)
    assert env.physics.named.model.dof_damping["hinge"] == 0.06

    env = suite.load("reacher", "hard")
    env.change_physics(size={"target": 2}, scale=True)
    env.reset()
    assert env.physics.named.model.geom_size["target", 0] == 0.03


@every_task_when_thorough
@pytest.mark.filterwarnings("ignore:The damping of .* is set as asked")
def test_rows_are_changed_and_randomised_as_single_environments_are(task):
    envs, singles = suite.load_batch(*task, 2, seed=0, **SHORT), [suite.load(*task, seed=s, **SHORT) for s in (0, 1)]
    assert_batch_follows(envs, singles, 3)
    geom = singles[0].physics.model.names_of("geom")[-1]
    for env in (envs, *singles):
        env.change_physics(size={geom: 1.05}, armature={"*": 1.5}, scale=True)
    assert_batch_follows(envs, singles, 2)
    for env in (envs, *singles):
        env.randomize_physics(**RANGES, scale=True)
    assert_batch_follows(envs, singles, 11)
    assert envs.drawn_physics()["gravity"].tolist() == [env.drawn_physics()["gravity"] for env in singles]
    assert envs.fingerprint() == singles[0].fingerprint() == singles[1].fingerprint()

    bare = suite.load(*task, **SHORT)  # a snapshot brings the changes with it
    bare.restore(envs.snapshot(1))
    assert_batch_follows(envs, [singles[0], bare], 8)


def test_draws_follow_the_seed_and_leave_the_starts_alone():
    env, plain = (suite.load("walker", "walk", seed=3) for _ in range(2))
    env.change_physics(mass={"torso": 10})
    env.randomize_physics(mass={"torso": (0.5, 1.5)}, scale=True)
    env.randomize_physics(friction={"floor": (1, 2)})
    draws = []
    for _ in range(5):
        np.testing.assert_array_equal(flatten(env.reset().observation), flatten(plain.reset().observation))
        draws.append(env.drawn_physics())
        factor, model = draws[-1]["mass"]["torso"], env.physics.named.model
        assert 0.5 <= factor <= 1.5 and model.body_mass["torso"] == 10 * factor
        assert model.body_subtreemass["torso"] == pytest.approx(model.body_mass[:].sum())
        assert model.geom_friction["floor"].tolist() == [draws[-1]["friction"]["floor"], 0.1, 0.1]
    assert len({draw["mass"]["torso"] for draw in draws}) == 5
    env.reset(seed=4)
    assert env.drawn_physics() != draws[0]
    env.reset(seed=3)
    assert env.drawn_physics() == draws[0]
    env.randomize_physics()
    env.reset()
    assert env.drawn_physics() == {} and env.physics.named.model.body_mass["torso"] == 10


@pytest.mark.parametrize(
    ("method", "arguments", "message"),
    [
        ("change_physics", {"masses": {"torso": 1}}, "Did you mean 'mass'"),
        ("change_physics", {"gravity": -1, "mass": {"torzo": 1}}, "Did you mean 'torso'"),
        ("change_physics", {"mass": 3}, "body name: value"),
        ("change_physics", {"mass": {"torso": 0}}, "must be positive"),
        ("change_physics", {"mass": {"world": 1}}, "no mass"),
        ("change_physics", {"damping": {"*": np.nan}}, "finite"),
        ("change_physics", {"size": {"torso": (1, 1, 1)}}, "has 2 number"),
        ("randomize_physics", {"size": {"torso": (1, 2)}}, "cannot be drawn"),
        ("randomize_physics", {"mass": {"torso": (2, 1)}}, r"\(low, high\)"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_change_changes_nothing(method, arguments, message):
    env = suite.load("walker", "walk")
    before = env.fingerprint()
    with pytest.raises((ValueError, TypeError), match=message):
        getattr(env, method)(**arguments)
    assert env.fingerprint() == before


@pytest.mark.parametrize("speed", [1e12, np.nan, 3e5])
@pytest.mark.parametrize("task", [("walker", "walk"), ("cartpole", "swingup"), ("humanoid", "run")], ids="-".join)
@pytest.mark.vectorized
def test_divergence_can_end_just_that_episode(task, speed):
    options = {"environment_kwargs": {"on_divergence": "end", "step_limit": 30}}
    envs, singles = (
        suite.load_batch(*task, 3, seed=0, **options),
        [suite.load(*task, seed=s, **options) for s in range(3)],
    )
    assert_batch_follows(envs, singles, 3)
    envs.physics.data.qvel[1] = singles[1].physics.data.qvel[:] = speed
    mujoco.mj_forward(singles[1].physics.model.ptr, singles[1].physics.data.ptr)
    while not (time_step := assert_batch_follows(envs, singles, 1)).last().any():
        pass
    assert envs.diverged.tolist() == [env.diverged for env in singles] == [False, True, False]
    assert time_step.discount.tolist() == [1, 0, 1] and np.isfinite(flatten(time_step.observation)).all()
    while not (time_step := assert_batch_follows(envs, singles, 1)).last()[0]:
        pass
    assert not envs.diverged.any() and time_step.discount[0] == 1
    with pytest.raises(control.InvalidActionError):
        singles[1].step(np.nan)


@pytest.mark.vectorized
def test_rows_that_do_not_diverge_finish_their_step_through_wrappers():
    envs, single = (
        wrappers.from_pixels(env, 8, 8, action_repeat=4)
        for env in (suite.load_batch("walker", "walk", 2, 0), suite.load("walker", "walk", seed=0))
    )
    envs.reset(), single.reset()
    envs.physics.data.qvel[1] = 1e12
    with pytest.raises(control.PhysicsError, match="row 1") as caught:
        envs.step(0.1)
    assert_row_equals(caught.value.time_step, 0, single.step(0.1))


def test_a_model_with_one_file_name_in_two_folders(tmp_path):
    def tetrahedron(side):
        return f"v 0 0 0\nv {side} 0 0\nv 0 {side} 0\nv 0 0 {side}\nf 1 3 2\nf 1 2 4\nf 1 4 3\nf 2 3 4\n"

    def part(name):
        geoms = f'<geom type="mesh" mesh="{name}"/><geom name="{name}" size=".1"/>'
        asset = f'<asset><mesh name="{name}" file="{name}/part.obj"/></asset>'
        return f"<mujoco>{asset}<worldbody><body><joint/>{geoms}</body></worldbody></mujoco>"

    files = {"robot.xml": '<mujoco><include file="small/part.xml"/><include file="large/part.xml"/></mujoco>'}
    for name, side in (("small", 0.1), ("large", 0.2)):
        files |= {f"{name}/part.xml": part(name), f"{name}/part.obj": tetrahedron(side)}
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)

    def make_env(seed):
        return control.Environment(mujoco.Physics.from_xml_path(tmp_path / "robot.xml"), Still(seed))

    masses = mujoco.MjModel.from_xml_path(str(tmp_path / "robot.xml")).body_mass
    envs, env = batch.build(make_env, 2, seed=0), make_env(0)
    assert masses[1] != masses[2] and envs.prototype.physics.model.body_mass.tolist() == masses.tolist()
    mujoco.wrapper.save_last_parsed_model_to_xml(tmp_path / "saved.xml", check_model=env.physics.model)
    np.testing.assert_allclose(mujoco.Physics.from_xml_path(tmp_path / "saved.xml").model.body_mass, masses, rtol=1e-5)
    env.change_physics(size={"small": 0.2})
    np.testing.assert_allclose(env.physics.model.body_mass - masses, [0, 1000 * 4 / 3 * np.pi * 0.007, 0], atol=1e-9)


class Still(suite.base.Task):
    def get_observation(self, physics):
        return {"position": physics.position()}

    def get_reward(self, physics):
        return 0.0
