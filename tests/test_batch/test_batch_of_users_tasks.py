"""Tasks that users write, in a batch: scalar code through a loop, and `@batched` code all at once."""

import collections
import math
import types

import numpy as np
import pytest
from helpers import assert_batch_follows, assert_row_equals

from mj_control import suite
from mj_control.rl import control
from mj_control.suite import base, common, pendulum, reacher, walker
from mj_control.utils import containers, rewards
from mj_control.utils.batching import batched, works_on_batches


class Backflip(walker.PlanarWalker):
    """Scalar code, with branches, a memory, its own forces and an early end."""

    def initialize_episode(self, physics):
        self.history = []
        physics.named.model.geom_friction["floor", 0] = self.random.uniform(0.5, 2)
        super().initialize_episode(physics)

    def before_step(self, action, physics):
        physics.named.data.xfrc_applied["torso", 0] = self.random.normal(0, 50)
        super().before_step(action, physics)

    def get_reward(self, physics):
        self.history.append(float(physics.torso_height()))
        return math.tanh(max(self.history)) if physics.torso_upright() > 0 else 0.0

    def get_termination(self, physics):
        return 0.5 if physics.torso_height() < 1.0 else None


@batched
class HoldAngle(base.Task):
    """Stores a goal at each start, and changes a setting and a field of the model."""

    def __init__(self, random=None):
        super().__init__(random)
        self.goal, self.episodes = np.zeros(1), 0

    def initialize_episode(self, physics):
        self.goal[0] = self.random.uniform(-1, 1)
        self.episodes += 1
        physics.model.opt.gravity[2] = self.random.uniform(-12, -6)
        physics.model.dof_damping[0] *= self.random.uniform(1, 2)  # builds on the row's earlier episodes

    def get_observation(self, physics):
        return collections.OrderedDict(goal=self.goal.copy(), angle=physics.position(), constant=np.ones(2))

    def get_reward(self, physics):
        return rewards.tolerance(physics.pole_vertical() - self.goal[..., 0], margin=self.episodes)


def pendulum_with(task, text=None):
    physics = pendulum.Physics.from_xml_string(text or common.read_model("pendulum.xml"), common.ASSETS)
    return control.Environment(physics, task, time_limit=0.2)


def backflip(random=None):
    physics = walker.Physics.from_xml_string(*walker.get_model_and_assets())
    return control.Environment(physics, Backflip(1, random), time_limit=1, n_sub_steps=10)


def hold_angle(random=None):
    return pendulum_with(HoldAngle(random))


def heavy_by_seed(random=None):
    text = common.read_model("pendulum.xml").replace(b'mass="1"', f'mass="{1 + random}"'.encode())
    return pendulum_with(pendulum.SwingUp(random), text)


def different_by_seed(random=None):
    return reacher.easy(0.2, random, {"n_sub_steps": 1 + random % 2})


def wrapped(random=None):
    return suite.wrappers.action_scale.Wrapper(reacher.easy(0.2, random), -3, 3)


def fast_by_seed(random=None):
    physics = walker.Physics.from_xml_string(*walker.get_model_and_assets())
    return control.Environment(physics, walker.PlanarWalker(random % 3, random), step_limit=20)


def patched(random=None):
    env = reacher.easy(0.2, random)
    step = env.step
    env.step = lambda action: step(-action)
    return env


@batched
class GoalOnPhysics(pendulum.SwingUp):
    def initialize_episode(self, physics):
        physics.goal = self.random.uniform()

    def get_reward(self, physics):
        return physics.goal * physics.pole_vertical()


def goal_on_physics(random=None):
    return pendulum_with(GoalOnPhysics(random))


def dimmed(random=None):
    env = reacher.easy(0.2, random)
    env.physics.model.tex_data[:] //= 2
    return env


@pytest.fixture(autouse=True)
def _domain(registry):
    tasks = containers.TaggedTasks()
    for factory in (backflip, hold_angle, heavy_by_seed, different_by_seed, wrapped):
        tasks.add()(factory)
    for factory in (fast_by_seed, patched, goal_on_physics, dimmed):
        tasks.add()(factory)
    suite.register_domain("mine", types.SimpleNamespace(SUITE=tasks))


@pytest.mark.parametrize("threads", [1, 3])
@pytest.mark.parametrize(
    ("name", "vectorized"),
    [
        ("backflip", False),
        ("hold_angle", True),
        ("heavy_by_seed", True),
        ("different_by_seed", False),
        ("wrapped", False),
        ("fast_by_seed", False),
        ("patched", False),
        ("goal_on_physics", False),
    ],
)
def test_rows_equal_single_environments(name, vectorized, threads):
    envs = suite.load_batch("mine", name, 4, seed=1, num_threads=threads)
    singles = [suite.load("mine", name, seed=1 + row) for row in range(4)]
    assert envs.vectorized == vectorized
    assert_batch_follows(envs, singles, 45)
    assert_row_equals(envs.reset(np.arange(4) == 2), 2, singles[2].reset())
    assert_batch_follows(envs, singles, 45)


def test_a_looped_batch_refuses_bad_actions_before_any_row_moves_and_names_diverged_rows():
    envs = suite.load_batch("mine", "backflip", 3, seed=0)
    envs.reset()
    with pytest.raises(ValueError, match="row 2"):
        envs.step([[0] * 6, [0] * 6, [np.inf] * 6])
    assert [env.physics.time() for env in envs.envs] == [0, 0, 0]
    envs.envs[1].physics.data.qvel[:] = 1e12
    with pytest.raises(control.PhysicsError, match="row 1: MuJoCo warned"):
        envs.step(0)


def test_rows_of_a_looped_batch_do_not_each_hold_the_textures():
    models = [env.physics.model for env in suite.load_batch("mine", "backflip", 2).envs]
    assert models[0].nbuffer < 100_000
    assert np.shares_memory(models[0].tex_data, models[1].tex_data) and models[0].tex_data.size > 10**7


def test_the_declaration_does_not_cover_replaced_methods(monkeypatch):
    class OnlyAdds(walker.PlanarWalker):
        def __init__(self):
            super().__init__(move_speed=3)

        def describe(self):
            return "brisk"

    class ScalarHeight(walker.Physics):
        def torso_height(self):
            return float(super().torso_height())

    patched = walker.PlanarWalker(1)
    patched.after_step = print
    assert works_on_batches(OnlyAdds())
    assert not any(map(works_on_batches, [Backflip(1), patched, object.__new__(ScalarHeight)]))
    monkeypatch.setattr(walker.PlanarWalker, "get_reward", lambda self, physics: 0.0)
    assert not works_on_batches(OnlyAdds())


@pytest.mark.parametrize("name", ["backflip", "hold_angle", "heavy_by_seed", "fast_by_seed"])
def test_seeded_resets_and_snapshots_undo_what_users_tasks_have_built_up(name):
    envs, used = suite.load_batch("mine", name, 2, seed=20), suite.load("mine", name, seed=30)
    for _ in range(50):
        envs.step(0.2), used.step(0.2)
    singles = [suite.load("mine", name, seed=3), used]
    first = envs.reset(seed=3)
    assert_row_equals(first, 0, singles[0].reset())
    assert_row_equals(first, 1, used.reset(seed=4))
    assert_batch_follows(envs, singles, 25)
    snapshot = envs.snapshot()
    for _ in range(25):
        envs.step(0.2)
    envs.restore(snapshot)
    assert_batch_follows(envs, singles, 25)


def test_a_parameter_that_the_task_draws_cannot_be_changed():
    with pytest.raises(ValueError, match="Backflip samples the friction of 'floor' in each episode"):
        suite.load_batch("mine", "backflip", 2).change_physics(friction={"floor": 1})
    with pytest.raises(ValueError, match="HoldAngle samples the gravity"):
        suite.load("mine", "hold_angle").randomize_physics(gravity=(-9, -8))


def test_rows_whose_task_edits_textures_have_their_own():
    envs = suite.load_batch("mine", "dimmed", 3, seed=0)
    assert {int(env.physics.model.tex_data.max()) for env in envs.envs} == {127}
