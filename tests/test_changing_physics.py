"""Changed and randomised parameters, divergence, and fingerprints."""

import numpy as np
import pytest
from helpers import assert_batch_follows, assert_row_equals, every_task, flatten, random_actions, run_code
from lxml import etree

from mj_control import mujoco, suite
from mj_control.mujoco.edits.watcher import ModelWatcher
from mj_control.mujoco.fields import read_field
from mj_control.rl import control
from mj_control.suite import common, wrappers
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

    model = expected.physics.model.ptr
    for name, values in ModelWatcher(env.physics.model.ptr).differences_from(ModelWatcher(model)).items():
        np.testing.assert_allclose(values, read_field(model, name), rtol=1e-9, atol=1e-12, err_msg=name)
    for action in random_actions(env, 15):
        mine, theirs = env.step(action), expected.step(action)
        np.testing.assert_allclose(flatten(mine.observation), flatten(theirs.observation), rtol=0, atol=1e-9)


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


@every_task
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


def test_fingerprints_tell_tasks_apart_and_ignore_seeds_and_episodes():
    prints = {}
    for task in suite.ALL_TASKS:
        env = suite.load(*task, seed=0, visualize_reward=True)
        prints[task] = env.fingerprint()
        env.reset(seed=5), env.step(0.3)
        assert env.fingerprint() == suite.load_batch(*task, 1, seed=9).fingerprint() == prints[task], task
    assert len(set(prints.values())) == 51
    code = "from mj_control import suite; print(suite.load('stacker', 'stack_2').fingerprint())"
    assert run_code(code).stdout.strip() == prints["stacker", "stack_2"]


def test_a_fingerprint_follows_the_physics_and_the_definition():
    env = suite.load("walker", "walk")
    prints = [env.fingerprint()]
    for change in (
        lambda: env.change_physics(mass={"torso": 1.001}, scale=True),
        lambda: env.randomize_physics(gravity=(-10, -9)),
        lambda: env.physics.model.dof_damping.put(4, 7),
        lambda: setattr(env, "step_limit", 500),
        lambda: setattr(env.task, "_move_speed", 2),
    ):
        change()
        prints.append(env.fingerprint())
    env.reset()
    assert len(set(prints)) == 6 and env.fingerprint() == prints[-1]
