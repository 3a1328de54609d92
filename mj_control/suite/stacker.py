"""The manipulator's arm, with boxes to stack."""

import numpy as np
from lxml import etree

from mj_control.rl.control import Environment
from mj_control.suite import base, common, manipulator
from mj_control.suite.base import Kwargs, Observation, Seed, Terms
from mj_control.suite.utils import randomizers
from mj_control.utils import containers, rewards, vectors, xml_tools
from mj_control.utils.batching import batched

SUITE = containers.TaggedTasks()

_TIME_LIMIT = 10  # s
_CONTROL_TIMESTEP = 0.01  # s
_CLOSE = 0.01  # m
_ARM_JOINTS = ["arm_root", "arm_shoulder", "arm_elbow", "arm_wrist", "finger", "fingertip", "thumb", "thumbtip"]
_MAX_BOXES = 4


def make_model(n_boxes: int) -> common.ModelAndAssets:
    if not 1 <= n_boxes <= _MAX_BOXES:
        raise ValueError(f"n_boxes must be from 1 to {_MAX_BOXES}, but it is {n_boxes}.")
    mjcf = etree.fromstring(common.read_model("stacker.xml"))
    xml_tools.remove_elements(mjcf, "body", *(f"box{index}" for index in range(n_boxes, _MAX_BOXES)))
    return etree.tostring(mjcf), common.ASSETS


def _environment(
    n_boxes: int, fully_observable: bool, time_limit: float, random: Seed, environment_kwargs: Kwargs
) -> Environment:
    physics = Physics.from_xml_string(*make_model(n_boxes))
    task = Stack(n_boxes, fully_observable, random)
    return base.make_environment(physics, task, time_limit, environment_kwargs, _CONTROL_TIMESTEP)


@SUITE.add("hard")
def stack_2(
    fully_observable: bool = True,
    time_limit: float = _TIME_LIMIT,
    random: Seed = None,
    environment_kwargs: Kwargs = None,
) -> Environment:
    """With two boxes, get one to the target and let go of it."""
    return _environment(2, fully_observable, time_limit, random, environment_kwargs)


@SUITE.add("hard")
def stack_4(
    fully_observable: bool = True,
    time_limit: float = _TIME_LIMIT,
    random: Seed = None,
    environment_kwargs: Kwargs = None,
) -> Environment:
    """With four boxes, get one to the target and let go of it."""
    return _environment(4, fully_observable, time_limit, random, environment_kwargs)


@batched
class Physics(manipulator.ArmPhysics):
    """The arm has the same quantities as the manipulator's."""


@batched
class Stack(base.Task):
    def __init__(self, n_boxes: int, fully_observable: bool, random: Seed = None) -> None:
        super().__init__(random)
        self._n_boxes = n_boxes
        self._fully_observable = fully_observable
        self._box_names = tuple(f"box{index}" for index in range(n_boxes))
        self._box_joint_names = tuple(f"{box}_{axis}" for box in self._box_names for axis in "xyz")

    def initialize_episode(self, physics: Physics) -> None:
        model, qpos, random = physics.named.model, physics.named.data.qpos, self.random
        for _ in randomizers.until_contact_free(physics):
            manipulator.draw_arm_pose(physics, _ARM_JOINTS, random)
            boxes_below = random.randint(self._n_boxes)
            model.body_pos["target", "z"] = model.geom_size["target", 0] * (2 * boxes_below + 1)
            model.body_pos["target", "x"] = random.uniform(-0.37, 0.37)
            for box in self._box_names:
                qpos[f"{box}_x"] = random.uniform(0.1, 0.3)
                qpos[f"{box}_z"] = random.uniform(0, 0.7)
                qpos[f"{box}_y"] = random.uniform(0, 2 * np.pi)
        super().initialize_episode(physics)

    def get_observation(self, physics: Physics) -> Observation:
        observation = manipulator.arm_observation(physics, _ARM_JOINTS)
        if self._fully_observable:
            observation["hand_pos"] = physics.body_2d_pose("hand")
            observation["box_pos"] = physics.body_2d_pose(list(self._box_names))
            observation["box_vel"] = physics.joint_vel(list(self._box_joint_names))
            observation["target_pos"] = physics.body_2d_pose("target", orientation=False)
        return observation

    def get_reward_terms(self, physics: Physics) -> Terms:
        nearest = vectors.smallest(vectors.stack(*(physics.site_distance(box, "target") for box in self._box_names)))
        box_in_place = rewards.tolerance(nearest, margin=2 * physics.named.model.geom_size["target", 0])
        hand_away = rewards.tolerance(physics.site_distance("grasp", "target"), bounds=(0.1, np.inf), margin=_CLOSE)
        return {"box_in_place": box_in_place, "hand_away": hand_away}
