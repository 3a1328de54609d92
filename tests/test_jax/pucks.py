"""Users' tasks, on a puck that slides over a floor."""

import types
from collections import OrderedDict

import numpy as np

from mj_control import mujoco, suite
from mj_control.suite import base
from mj_control.utils import arrays, containers, vectors
from mj_control.utils.batching import batched

MJCF = """
<mujoco>
  <option timestep="0.01"/>
  <worldbody>
    <geom name="floor" type="plane" size="2 2 0.1" pos="0 0 0.001" friction="0.02"/>
    <site name="goal" pos="1 0 0"/>
    <site name="stuck"/>
    <body name="puck" pos="0 0 0.05">
      <joint name="x" type="slide" axis="1 0 0" damping="1"/>
      <joint name="z" type="slide" axis="0 0 1"/>
      <geom name="puck" size="0.05" friction="0.02"/>
    </body>
  </worldbody>
  <actuator><motor name="x" joint="x" ctrlrange="-1 1"/></actuator>
</mujoco>
"""
SHIFT = np.array([0.1, 0.2, 0.3])  # which JAX meets in both precisions


@batched
class Park(base.Task):
    """Has a little of all that a task may do."""

    def initialize_episode(self, physics):
        physics.named.data.qpos["x"] = self.random.uniform(-0.2, 0.2)
        physics.named.model.site_pos["goal", "x"] = self.random.uniform(-1, 1)
        physics.named.model.site_pos["stuck", "x"] = 1  # which MuJoCo ignores, since it began at the origin
        physics.named.model.geom_pos["floor", "z"] = self.random.uniform(0, 0.005)
        self.wind, self.side = self.random.uniform(-1, 1), int(self.random.choice([-1, 1]))

    def before_step(self, action, physics):
        super().before_step(action, physics)
        physics.named.data.xfrc_applied["puck", 0] = 3 * self.wind - physics.named.data.xpos["puck", "x"]

    def get_observation(self, physics):
        to_goal = physics.named.data.site_xpos["goal"] - physics.named.data.xpos["puck"]
        return OrderedDict(
            to_goal=to_goal, velocity=physics.velocity(), stuck=physics.named.data.site_xpos["stuck"] + SHIFT
        )

    def get_reward_terms(self, physics):
        x = physics.named.data.xpos["puck", "x"]
        return {"near": arrays.exp(-x * x), "on_its_side": arrays.where(self.side * x > 0, 1.0, 0.5)}

    def get_termination(self, physics):
        return base.terminate_if(abs(physics.named.data.xpos["puck", "x"]) > 0.25, 0.25)


@batched
class WithNumpy(Park):
    def get_reward(self, physics):
        return np.tanh(vectors.norm(physics.velocity()))


@batched
class ThroughAView(Park):
    def before_step(self, action, physics):
        super().before_step(action, physics)
        control = physics.data.ctrl[..., :1]
        control *= 0.5


class Undeclared(Park):
    def get_reward(self, physics):
        return 1.0


@batched
class WithText(Park):
    def initialize_episode(self, physics):
        super().initialize_episode(physics)
        self.colour = ["red", "green"][self.random.randint(2)]


@batched
class SeldomHeavy(Park):
    def initialize_episode(self, physics):
        super().initialize_episode(physics)
        if self.random.uniform() < 0.002:
            physics.model.dof_damping[0] = 5


@batched
class Smooth(Park):
    """Remembers its last action, and counts."""

    def initialize_episode(self, physics):
        super().initialize_episode(physics)
        self.last_action, self.jerk, self.steps = np.zeros(1), 0, 0
        self.earlier = self.earliest = 0  # which become floats only in the second and the third step

    def before_step(self, action, physics):
        super().before_step(action, physics)
        self.earliest, self.earlier = self.earlier, self.jerk
        self.jerk, self.last_action = vectors.squared_norm(action - self.last_action), action

    def after_step(self, physics):
        self.steps += 1

    def get_reward_terms(self, physics):
        return {"smooth": arrays.exp(-self.jerk - self.earliest), "early": 1 / (1 + self.steps)}


@batched
class Ageing(Park):
    def __init__(self, random):
        super().__init__(random)
        self.age = 0

    def after_step(self, physics):
        self.age += 1


def register():
    tasks = containers.TaggedTasks()
    for kind in (Park, WithNumpy, ThroughAView, Undeclared, WithText, SeldomHeavy, Smooth, Ageing):

        def factory(time_limit=2, random=None, environment_kwargs=None, kind=kind):
            physics = mujoco.Physics.from_xml_string(MJCF)
            return base.make_environment(physics, kind(random), time_limit, environment_kwargs, 0.02)

        factory.__name__ = kind.__name__.lower()
        tasks.add()(factory)
    suite.register_domain("puck", types.SimpleNamespace(SUITE=tasks))
