"""An agent's environment code, written for dm_control in the manner of DrQ-v2 and TD-MPC2.

The tests run it as it is, and again with only its import lines changed. It prints what it saw, as JSON.
"""

import collections
import json
import os
import zlib

import dm_env
import numpy as np
from dm_control import mujoco, suite
from dm_control.mujoco.wrapper import mjbindings
from dm_control.rl import control
from dm_control.suite import base, common, walker
from dm_control.suite.utils import randomizers
from dm_control.suite.wrappers import action_scale, pixels
from dm_control.utils import containers, rewards, xml_tools
from dm_control.utils import io as resources
from dm_env import specs
from lxml import etree

HERE = os.path.dirname(os.path.abspath(__file__))


# A task added to one of the suite's domains.


class Backwards(walker.PlanarWalker):
    def get_reward(self, physics):
        standing = rewards.tolerance(physics.torso_height(), bounds=(walker._STAND_HEIGHT, float("inf")), margin=0.6)
        if self._move_speed == 0:
            return standing
        speed = -physics.horizontal_velocity()
        return standing * rewards.tolerance(speed, (self._move_speed, np.inf), self._move_speed / 2, "linear", 0.5)


@walker.SUITE.add("custom")
def walk_backwards(time_limit=walker._DEFAULT_TIME_LIMIT, random=None, environment_kwargs=None):
    mjcf = etree.XML(common.read_model("walker.xml"))
    xml_tools.find_element(mjcf, "geom", "floor").set("pos", "0 0 0")
    physics = walker.Physics.from_xml_string(etree.tostring(mjcf), common.ASSETS)
    task = Backwards(walker._WALK_SPEED, random)
    return control.Environment(
        physics, task, time_limit=time_limit, control_timestep=walker._CONTROL_TIMESTEP, **(environment_kwargs or {})
    )


# A domain of the agent's own.


class Slider:
    SUITE = containers.TaggedTasks()


class SliderPhysics(mujoco.Physics):
    def _reload_from_data(self, data):
        super()._reload_from_data(data)
        self._touch_names = None

    def touch(self):
        if self._touch_names is None:
            [ids] = np.where(self.model.sensor_type == mjbindings.enums.mjtSensor.mjSENS_TOUCH)
            self._touch_names = [self.model.id2name(index, "sensor") for index in ids]
        return np.log1p(self.named.data.sensordata[self._touch_names])

    def to_goal(self):
        return self.named.data.geom_xpos["goal", ["x", "z"]] - self.named.data.xpos["puck", ["x", "z"]]


class Reach(base.Task):
    def initialize_episode(self, physics):
        randomizers.randomize_limited_and_rotational_joints(physics, self.random)
        physics.named.model.geom_pos["goal", "x"] = self._random.uniform(-0.5, 0.5)
        mjbindings.mjlib.mj_kinematics(physics.model.ptr, physics.data.ptr)
        super().initialize_episode(physics)

    def get_observation(self, physics):
        speed = physics.data.object_velocity("puck", "body")[0, 0]
        return collections.OrderedDict(to_goal=physics.to_goal(), touch=physics.touch(), speed=speed)

    def get_reward(self, physics):
        return rewards.tolerance(np.linalg.norm(physics.to_goal()), margin=1, sigmoid="long_tail")


@Slider.SUITE.add("custom")
def reach(time_limit=0.3, random=None, environment_kwargs=None):
    physics = SliderPhysics.from_xml_string(resources.GetResource(os.path.join(HERE, "slider.xml")), common.ASSETS)
    return control.Environment(physics, Reach(random), time_limit, n_sub_steps=5, **(environment_kwargs or {}))


suite._DOMAINS["slider"] = Slider
suite.ALL_TASKS = suite.ALL_TASKS + suite._get_tasks("custom")
suite.TASKS_BY_DOMAIN = suite._get_tasks_by_domain(suite.ALL_TASKS)


class RepeatFloat32(dm_env.Environment):
    def __init__(self, env, repeats):
        self._env, self._repeats = env, repeats

    def reset(self):
        return self._env.reset()

    def step(self, action):
        reward = 0.0
        for _ in range(self._repeats):
            time_step = self._env.step(action.astype(self._env.action_spec().dtype))
            reward += time_step.reward or 0.0
            if time_step.last():
                break
        return time_step._replace(reward=reward)

    def action_spec(self):
        inner = self._env.action_spec()
        return specs.BoundedArray(inner.shape, np.float32, inner.minimum, inner.maximum, "action")

    def observation_spec(self):
        return self._env.observation_spec()

    def __getattr__(self, name):
        return getattr(self._env, name)


def play(domain, task):
    assert (domain, task) in suite.ALL_TASKS and task in suite.TASKS_BY_DOMAIN[domain]
    env = suite.load(domain, task, task_kwargs={"random": 1}, visualize_reward=False)
    assert isinstance(env, control.Environment) and type(env.action_spec()) is specs.BoundedArray
    env.task._random = np.random.RandomState(2)
    env = action_scale.Wrapper(RepeatFloat32(env, 2), minimum=-1.0, maximum=+1.0)
    env = pixels.Wrapper(env, pixels_only=False, render_kwargs={"height": 32, "width": 32, "camera_id": 0})
    assert isinstance(env, pixels.Wrapper) and env._step_limit > 1

    numbers, frames, spec = [], [], env.action_spec()
    env.reset()
    for action in np.random.RandomState(0).uniform(-1, 1, (20, *spec.shape)).astype(spec.dtype):
        time_step = env.step(action)
        frames.append(zlib.crc32(time_step.observation.pop("pixels").tobytes()))
        numbers += [time_step.reward, *np.concatenate([value.flatten() for value in time_step.observation.values()])]
    return {"numbers": numbers, "frames": frames}


tasks = [("walker", "walk_backwards"), ("slider", "reach"), ("cartpole", "swingup")]
print(json.dumps({domain: play(domain, task) for domain, task in tasks}))
