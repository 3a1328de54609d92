"""A planar arm with a two-fingered hand, and an object to pick up."""

from collections import OrderedDict
from collections.abc import Sequence

import numpy as np
from lxml import etree

from mj_control import mujoco
from mj_control.rl.control import Environment
from mj_control.suite import base, common
from mj_control.suite.base import Kwargs, Observation, Seed, Terms
from mj_control.suite.utils import randomizers
from mj_control.utils import arrays, containers, rewards, vectors, xml_tools
from mj_control.utils.batching import batched
from mj_control.utils.vectors import Array, Scalar

SUITE = containers.TaggedTasks()

_TIME_LIMIT = 10  # s
_CONTROL_TIMESTEP = 0.01  # s
_CLOSE = 0.01  # m; sites nearer than this count as together
_P_IN_HAND, _P_IN_TARGET = 0.1, 0.1  # the chances of an easy start
_ARM_JOINTS = ["arm_root", "arm_shoulder", "arm_elbow", "arm_wrist", "finger", "fingertip", "thumb", "thumbtip"]
_TOUCH_SENSORS = ["palm_touch", "finger_touch", "thumb_touch", "fingertip_touch", "thumbtip_touch"]
_ALL_PROPS = frozenset(["ball", "target_ball", "cup", "peg", "target_peg", "slot"])


def _props(use_peg: bool) -> tuple[str, str, str]:
    """The bodies of the object, its target and its receptacle."""
    return ("peg", "target_peg", "slot") if use_peg else ("ball", "target_ball", "cup")


def make_model(use_peg: bool, insert: bool) -> common.ModelAndAssets:
    mjcf = etree.fromstring(common.read_model("manipulator.xml"))
    xml_tools.remove_elements(mjcf, "body", *_ALL_PROPS.difference(_props(use_peg)[: 3 if insert else 2]))
    return etree.tostring(mjcf), common.ASSETS


def _environment(
    fully_observable: bool, time_limit: float, random: Seed, environment_kwargs: Kwargs, *, use_peg: bool, insert: bool
) -> Environment:
    physics = Physics.from_xml_string(*make_model(use_peg, insert))
    task = Bring(use_peg, insert, fully_observable, random)
    return base.make_environment(physics, task, time_limit, environment_kwargs, _CONTROL_TIMESTEP)


@SUITE.add("benchmarking", "hard")
def bring_ball(
    fully_observable: bool = True,
    time_limit: float = _TIME_LIMIT,
    random: Seed = None,
    environment_kwargs: Kwargs = None,
) -> Environment:
    """Bring the ball to the target."""
    return _environment(fully_observable, time_limit, random, environment_kwargs, use_peg=False, insert=False)


@SUITE.add("hard")
def bring_peg(
    fully_observable: bool = True,
    time_limit: float = _TIME_LIMIT,
    random: Seed = None,
    environment_kwargs: Kwargs = None,
) -> Environment:
    """Bring the peg to the target, at the target's angle."""
    return _environment(fully_observable, time_limit, random, environment_kwargs, use_peg=True, insert=False)


@SUITE.add("hard")
def insert_ball(
    fully_observable: bool = True,
    time_limit: float = _TIME_LIMIT,
    random: Seed = None,
    environment_kwargs: Kwargs = None,
) -> Environment:
    """Put the ball in the cup."""
    return _environment(fully_observable, time_limit, random, environment_kwargs, use_peg=False, insert=True)


@SUITE.add("hard")
def insert_peg(
    fully_observable: bool = True,
    time_limit: float = _TIME_LIMIT,
    random: Seed = None,
    environment_kwargs: Kwargs = None,
) -> Environment:
    """Put the peg in the slot."""
    return _environment(fully_observable, time_limit, random, environment_kwargs, use_peg=True, insert=True)


@batched
class ArmPhysics(mujoco.Physics):
    """What this domain shares with the stacker. Each has a class of its own, so a patch of one leaves the other."""

    def bounded_joint_pos(self, joint_names: Sequence[str]) -> Array:
        """A row of (sine, cosine) for each joint."""
        angles = self.named.data.qpos[joint_names]
        return vectors.join(arrays.sin(angles)[..., None], arrays.cos(angles)[..., None])

    def joint_vel(self, joint_names: Sequence[str]) -> Array:
        return self.named.data.qvel[joint_names]

    def body_2d_pose(self, body_names: str | Sequence[str], orientation: bool = True) -> Array:
        """A body's (x, z), then the (qw, qy) of its orientation. Several names give a row for each."""
        rows = body_names if isinstance(body_names, str) else tuple((name,) for name in body_names)
        position = self.named.data.xpos[rows, ("x", "z")]
        return vectors.join(position, self.named.data.xquat[rows, ("qw", "qy")]) if orientation else position

    def touch(self) -> Array:
        """The forces on the palm and the fingers, as log(1 + force)."""
        return arrays.log1p(self.named.data.sensordata[tuple(_TOUCH_SENSORS)])

    def site_distance(self, site1: str, site2: str) -> Scalar:
        return vectors.norm(self.named.data.site_xpos[site1] - self.named.data.site_xpos[site2])


@batched
class Physics(ArmPhysics):
    """The manipulator's."""


@batched
class Bring(base.Task):
    reward_methods = ("get_reward", "_peg_reward", "_ball_reward")

    def __init__(self, use_peg: bool, insert: bool, fully_observable: bool, random: Seed = None) -> None:
        super().__init__(random)
        self._use_peg = use_peg
        self._insert = insert
        self._fully_observable = fully_observable
        self._object, self._target, self._receptacle = _props(use_peg)
        self._object_joints = tuple(f"{self._object}_{axis}" for axis in "xzy")

    def initialize_episode(self, physics: Physics) -> None:
        for _ in randomizers.until_contact_free(physics):
            draw_arm_pose(physics, _ARM_JOINTS, self.random)
            target_pose = self._place_target(physics)
            physics.named.data.qpos[self._object_joints] = self._draw_object_pose(physics, target_pose)
        super().initialize_episode(physics)

    def get_observation(self, physics: Physics) -> Observation:
        observation = arm_observation(physics, _ARM_JOINTS)
        if self._fully_observable:
            observation["hand_pos"] = physics.body_2d_pose("hand")
            observation["object_pos"] = physics.body_2d_pose(self._object)
            observation["object_vel"] = physics.joint_vel(list(self._object_joints))
            observation["target_pos"] = physics.body_2d_pose(self._target)
        return observation

    def get_reward_terms(self, physics: Physics) -> Terms:
        def together(site1: str, site2: str) -> Scalar:
            return self._is_close(physics.site_distance(site1, site2))

        if not self._use_peg:
            return {"brought": together("ball", "target_ball")}
        grasped = (together("peg_grasp", "grasp") + together("peg_pinch", "pinch")) / 2
        brought = (together("peg", "target_peg") + together("target_peg_tip", "peg_tip")) / 2
        return {"brought": brought, "grasped": grasped}

    def get_reward(self, physics: Physics) -> Scalar:
        """`brought`; with the peg, at least `grasped` / 3"""
        return self._peg_reward(physics) if self._use_peg else self._ball_reward(physics)

    def _peg_reward(self, physics: Physics) -> Scalar:
        terms = self.get_reward_terms(physics)
        return arrays.maximum(terms["brought"], terms["grasped"] / 3)

    def _ball_reward(self, physics: Physics) -> Scalar:
        return self.get_reward_terms(physics)["brought"]

    def _is_close(self, distance: Scalar) -> Scalar:
        return rewards.tolerance(distance, (0, _CLOSE), 2 * _CLOSE)

    def _place_target(self, physics: Physics) -> tuple[float, float, float]:
        x, z = self.random.uniform(-0.4, 0.4), self.random.uniform(0.1, 0.4)
        steepest = np.pi / 3 if self._insert else np.pi
        angle = self.random.uniform(-steepest, steepest)
        for body in [self._target, self._receptacle] if self._insert else [self._target]:
            physics.named.model.body_pos[body, ("x", "z")] = x, z
            physics.named.model.body_quat[body, ("qw", "qy")] = np.cos(angle / 2), np.sin(angle / 2)
        return x, z, angle

    def _draw_object_pose(self, physics: Physics, target_pose: tuple[float, float, float]) -> tuple[float, ...]:
        data, random = physics.named.data, self.random
        chance = random.rand()
        if chance < _P_IN_HAND:
            physics.after_reset()
            angle = np.pi - np.arctan2(*data.site_xmat["grasp", ("zx", "xx")])
            return *data.site_xpos["grasp", ("x", "z")], angle
        if chance < _P_IN_HAND + _P_IN_TARGET:
            return target_pose
        pose = random.uniform(-0.5, 0.5), random.uniform(0, 0.7), random.uniform(0, 2 * np.pi)
        data.qvel[f"{self._object}_x"] = random.uniform(-5, 5)  # stays even if this pose is rejected, as in dm_control
        return pose


def draw_arm_pose(physics: ArmPhysics, joints: list[str], random: np.random.RandomState) -> None:
    model, qpos = physics.named.model, physics.named.data.qpos
    ranges = np.where(model.jnt_limited[joints][:, None], model.jnt_range[joints, :], (-np.pi, np.pi))
    qpos[joints] = random.uniform(*ranges.T)
    qpos["finger"] = qpos["thumb"]


def arm_observation(physics: ArmPhysics, joints: list[str]) -> Observation:
    return OrderedDict(
        arm_pos=physics.bounded_joint_pos(joints), arm_vel=physics.joint_vel(joints), touch=physics.touch()
    )
