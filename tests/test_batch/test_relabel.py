"""Relabelling gives what the usual loop gives, or says why states are not enough."""

import collections
import functools
import tracemalloc
import types
import warnings

import numpy as np
import pytest
from helpers import every_task_when_thorough, flatten, random_actions

from mj_control import suite
from mj_control.batch.relabelling import NotRelabellableError
from mj_control.mujoco import source
from mj_control.rl import control
from mj_control.suite import base, common, pendulum, wrappers
from mj_control.utils import containers
from mj_control.utils.batching import batched

pytestmark = pytest.mark.filterwarnings("ignore:The reward of dog", "ignore:Relabelling takes the states one by one")

WITH_TARGETS = ("finger-turn", "fish-swim", "manipulator", "reacher", "stacker", "swimmer")
WITH_CONTROLS = ("cartpole", "hopper-stand", "humanoid", "lqr", "point_mass")


def load(*task, seed=0):
    with source.shared_textures():
        return suite.load(*task, seed=seed)


@functools.cache
def episode(*task, steps=40):
    """Returns the states, the actions that led to them, and the rewards."""
    env = load(*task, seed=11)
    env.reset()
    actions = random_actions(env, steps)
    rewards, states = zip(*((env.step(action).reward, env.physics.get_state()) for action in actions), strict=True)
    return np.array(states), actions, np.array(rewards)


def assert_is_the_loop(result, env, states, actions=None, tolerance=0.0):
    env.reset()
    physics, task = env.physics, env.task
    for row, state in enumerate(states):
        with physics.reset_context():
            physics.set_state(state)
        if actions is not None:
            physics.set_control(actions[row])
        assert abs(result.rewards[row] - task.get_reward(physics)) <= tolerance
        if result.observations is not None:
            observation = task.get_observation(physics)
            assert list(result.observations) == list(observation)
            for key, value in observation.items():
                np.testing.assert_allclose(result.observations[key][row], value, 0, tolerance, strict=True)


@every_task_when_thorough
def test_every_task_is_the_loop_or_is_refused(task):
    name, (states, actions, rewards) = "-".join(task), episode(*task)
    if name.startswith(WITH_TARGETS):
        with pytest.raises(NotRelabellableError, match=r"its reward reads .*target.* Episodes write model\."):
            suite.relabel(*task, states, actions, observe=False)
        return
    if name == "quadruped-escape":
        with pytest.raises(NotRelabellableError, match=r"its observation .*hfield_data.* observe=False"):
            suite.relabel(*task, states, actions)
    needs_actions = name.startswith(WITH_CONTROLS) and not name.endswith("sparse")
    if needs_actions:
        with pytest.raises(NotRelabellableError, match=r"reads the controls.* Pass the actions"):
            suite.relabel(*task, states)
    given = actions if needs_actions else None
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        result = suite.relabel(*task, states, given, observe=name != "quadruped-escape")
    assert_is_the_loop(result, load(*task), states, given)
    if task[0] == "dog":
        assert ["actuators off" in str(each.message) for each in caught] == [True]
    else:
        assert not caught
        np.testing.assert_array_equal(result.rewards, rewards)


@pytest.mark.parametrize("task", [("quadruped", "run"), ("hopper", "stand"), ("dog", "fetch")], ids="-".join)
def test_against_dm_controls_loop(reference, task):
    states, actions, _ = episode(*task)
    assert_is_the_loop(suite.relabel(*task, states, actions), reference.load(*task), states, actions, 1e-9)


def test_leading_axes_float32_and_files(tmp_path):
    task, (states, actions, _) = ("humanoid", "walk"), episode("humanoid", "run")
    picks = np.random.RandomState(0).randint(len(states), size=(3, 401))
    np.save(tmp_path / "states.npy", states[picks].astype(np.float32))
    mapped = np.load(tmp_path / "states.npy", mmap_mode="r")[:, 1:]
    rewards, observations = suite.relabel(*task, mapped, actions[picks[:, 1:]])
    plain = suite.relabel(*task, states.astype(np.float32), actions.tolist(), num_threads=1)
    assert_is_the_loop(plain, load(*task), states.astype(np.float32), actions)
    np.testing.assert_array_equal(rewards, plain.rewards[picks[:, 1:]], strict=True)
    for key, values in plain.observations.items():
        np.testing.assert_array_equal(observations[key], values[picks[:, 1:]], strict=True)


def test_one_state_none_and_flat_observations():
    states, task = episode("walker", "walk")[0], ("walker", "run")
    many, one = suite.relabel(*task, states), suite.relabel(*task, states[3])
    assert one.rewards == many.rewards[3] and one.observations["velocity"].shape == (9,)
    for nothing, leading in (([], (0,)), (np.empty((4, 0, 18)), (4, 0))):
        rewards, observations = suite.relabel(*task, nothing, [])
        assert rewards.shape == leading and observations["orientations"].shape == (*leading, 14)
    flat = suite.relabel(*task, states, environment_kwargs={"flat_observation": True}).observations
    np.testing.assert_array_equal(flat["observations"][3], flatten(one.observations))


def test_memory_does_not_grow_beyond_the_output():
    def excess(count):
        states = np.zeros((count, 101, 4), np.float32)[:, 1:]
        tracemalloc.start()
        rewards, observations = suite.relabel("acrobot", "swingup", states)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return peak - rewards.nbytes - sum(values.nbytes for values in observations.values())

    excess(1)
    assert excess(1000) < excess(30) + 400_000  # a copy of the states would be 1.6 MB


@pytest.mark.parametrize(
    ("states", "actions", "message"),
    [
        (np.zeros((5, 3)), None, r"shape \(5, 3\), but a state of acrobot-swingup has 4 numbers"),
        (np.zeros((5, 4)), np.zeros((4, 1)), r"shape \(4, 1\), but these states take \(5, 1\)"),
        ([np.zeros((5, 4)), np.zeros((6, 4))], None, "differ in length"),
        ({"physics": np.zeros((5, 4))}, None, "must be an array of numbers"),
        (
            np.where(np.arange(8000).reshape(2, 1000, 4) == 7002, np.nan, 0),
            None,
            r"states\[1, 750\] has nan in column 2",
        ),
        (np.zeros((2, 4)), [[0], [np.inf]], r"actions\[1\] has inf"),
    ],
)
def test_bad_input(states, actions, message):
    with pytest.raises(ValueError, match=message):
        suite.relabel("acrobot", "swingup", states, actions)


# Users' tasks: a pendulum, with a marker, a mocap body and an obstacle that is nearly out of reach.

EXTRAS = """
    <site name="marker" pos="1 0 1"/><geom name="obstacle" size=".01" pos="0 0 3"/>
    <body name="ghost" mocap="true"><site name="ghost"/></body>
</worldbody>"""


@pytest.fixture
def relabel(registry):
    """Registers a task with these methods, and relabels a pendulum's states under it."""

    def run(declared=False, physics_class=pendulum.Physics, wrap=lambda env: env, text=None, **methods):
        options = {name: methods.pop(name) for name in ("states", "actions", "observe") if name in methods}
        task_class = type("Mine", (pendulum.SwingUp,), methods)
        domain = types.SimpleNamespace(SUITE=containers.TaggedTasks())

        @domain.SUITE.add()
        def task(random=None):
            xml = text or common.read_model("pendulum.xml").decode().replace("</worldbody>", EXTRAS)
            mine = (batched(task_class) if declared else task_class)(random)
            return wrap(base.make_environment(physics_class.from_xml_string(xml, common.ASSETS), mine, 2, None))

        suite.register_domain(name := f"mine{len(suite.domains())}", domain)
        options = {"states": episode("pendulum", "swingup")[0]} | options
        result = suite.relabel(name, "task", **options)
        assert_is_the_loop(result, task(0), options["states"], options.get("actions"))

    return run


def starting(write):
    def initialize_episode(self, physics):
        pendulum.SwingUp.initialize_episode(self, physics)
        write(self, physics)

    return {"initialize_episode": initialize_episode}


def stepping(write):
    return {"after_step": lambda self, physics: physics.data.time and write(self, physics)}


def moves(field, name, chance=1.0):
    def write(self, physics):
        part = physics.named.data if field == "mocap_pos" else physics.named.model
        getattr(part, field)[name, "y"] = self.random.uniform(1, 2) if self.random.rand() < chance else 0

    return starting(write)


def sparse(read):
    """A reward that is 0 at every state that is tried, so that only its reads give it away."""
    return {"get_reward": lambda self, physics: (np.sum(read(self, physics)) > 1e6) + 0 * physics.pole_vertical()}


def marker(self, physics):
    return physics.named.data.site_xpos["marker"]


def latch(self, physics):
    if physics.data.qvel[0] > 90:
        self.was_fast = True
    return float(getattr(self, "was_fast", False))


FAST = np.array([[0.0, 0.0], [0.0, 100.0], [0.0, 0.0]])
GOAL = starting(lambda self, physics: setattr(self, "goal", self.random.rand()))
REFUSED = {
    "a target": (moves("site_pos", "marker") | sparse(marker), r"site_xpos\['marker'\].*model.site_pos"),
    "a target now and then": (moves("site_pos", "marker", 0.2) | sparse(marker), "model.site_pos"),
    "a target by index": (moves("site_pos", "marker") | sparse(lambda _, p: p.data.site_xpos[0]), "data.site_xpos"),
    "a target through ptr": (moves("site_pos", "marker") | sparse(lambda _, p: p.data.ptr.site_xpos), "data.ptr"),
    "a target behind a branch": (
        moves("site_pos", "marker") | sparse(lambda t, p: p.data.qvel[0] > 90 and marker(t, p)) | {"states": FAST},
        "model.site_pos",
    ),
    "a mocap target": (moves("mocap_pos", "ghost") | sparse(lambda _, p: p.named.data.xpos["ghost"]), "mocap_pos"),
    "an obstacle": (moves("geom_pos", "obstacle") | sparse(lambda _, p: p.data.ncon), "data.ncon.*model.geom_pos"),
    "a stored goal": (GOAL | sparse(lambda self, _: self.goal), "task.goal"),
    "what steps store": (stepping(lambda t, p: setattr(t, "last", 1)) | sparse(lambda t, _: t.last), "task.last"),
    "what late steps write": (
        stepping(lambda _, p: p.data.time > 1.5 and p.model.site_pos.fill(2)) | sparse(marker),
        "model.site_pos",
    ),
    "a latch": ({"get_reward": latch, "states": FAST}, "task.was_fast"),
    "the time": (sparse(lambda _, physics: physics.time()), "data.time"),
    "noise": (sparse(lambda self, _: self.random.rand()), "task._random"),
    "the controls": (sparse(lambda _, physics: physics.control()), "Pass the actions"),
    "scaled actions": (
        sparse(lambda _, physics: physics.control())
        | {"before_step": lambda _, action, physics: physics.set_control(action / 2), "actions": np.ones((40, 1))},
        "not the actions",
    ),
    "an observed goal": (GOAL | {"get_observation": lambda self, _: {"goal": self.goal}}, "observation.*task.goal"),
    "a wrapper": ({"wrap": wrappers.action_noise.Wrapper}, "no wrapper"),
}


@pytest.mark.parametrize(("methods", "reason"), REFUSED.values(), ids=REFUSED)
def test_a_users_task_is_refused_with_the_reason(relabel, methods, reason):
    with pytest.raises(NotRelabellableError, match=reason):
        relabel(**methods)


@pytest.mark.parametrize("declared", [False, True])
def test_what_the_hooks_do_not_read_is_no_obstacle(relabel, declared):
    def write(self, physics):
        self.unused, self.height, physics.named.model.site_pos["marker", "y"] = (
            self.random.rand(),
            2.0,
            self.random.rand(),
        )

    def get_reward(self, physics):
        return physics.named.data.xipos["pole", "z"] / self.height + physics.named.data.site_xpos["marker", "x"]

    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        relabel(declared, **starting(write), get_reward=get_reward)
    assert ["not declared @batched" in str(each.message) for each in caught] == [True] * (not declared)


def test_a_target_that_get_state_includes_is_no_obstacle(relabel):
    class WithTarget(pendulum.Physics):
        def get_state(self):
            return np.append(super().get_state(), self.named.model.site_pos["marker", "y"])

        def set_state(self, state):
            self.data.qpos[0], self.data.qvel[0], self.named.model.site_pos["marker", "y"] = state

    methods = moves("site_pos", "marker") | {"get_reward": lambda self, physics: marker(self, physics)[..., 1]}
    relabel(True, batched(WithTarget), states=np.random.RandomState(0).rand(5, 3), **methods)


def test_a_false_declaration_goes_to_the_loop(relabel):
    def get_observation(self, physics):
        return collections.OrderedDict(speed=physics.data.qvel / np.abs(physics.data.qvel).max(initial=1e-3))

    with pytest.warns(UserWarning, match="Mine.get_observation gives row . other values"):
        relabel(True, get_observation=get_observation)


def test_a_reward_that_reads_the_actuators_forces_warns(relabel):
    with pytest.warns(UserWarning, match="actuator_force.*actuators off"):
        relabel(get_reward=lambda self, physics: physics.data.actuator_force[0], actions=np.ones((40, 1)))


def test_a_state_that_mujoco_cannot_compute_is_named(relabel):
    balls = '<geom size=".1" pos="0 0 1"/>' * 30
    text = f"""<mujoco><size memory="40K"/><worldbody>{balls.replace("0 0 1", "0 0 -1")}
        <body name="pole"><joint name="hinge" axis="0 1 0" range="-1 1"/>{balls}</body></worldbody></mujoco>"""
    with pytest.raises(control.PhysicsError, match=r"cannot compute states\[2\]"):
        relabel(True, text=text, states=[[0, 0], [0, 0], [np.pi, 0]], observe=False, initialize_episode=lambda *_: None)
