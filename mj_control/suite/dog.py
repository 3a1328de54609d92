"""A dog with a full skeleton: 73 joints, moved by 38 actuators."""

import itertools
from collections import OrderedDict

import numpy as np
from lxml import etree

from mj_control import mujoco
from mj_control.mujoco import fields
from mj_control.mujoco.edits.resizing import Inertials
from mj_control.rl.control import Environment
from mj_control.suite import base, common
from mj_control.suite.base import Kwargs, Observation, Seed, Terms
from mj_control.suite.utils import randomizers
from mj_control.utils import arrays, containers, rewards, standing_in, vectors, xml_tools
from mj_control.utils.batching import batched
from mj_control.utils.vectors import Array, Scalar

SUITE = containers.TaggedTasks()

_DEFAULT_TIME_LIMIT = 15  # s
_CONTROL_TIMESTEP = 0.015  # s
_MAX_UPRIGHT_ANGLE = 30  # degrees
_MIN_UPRIGHT_COSINE = np.cos(np.deg2rad(_MAX_UPRIGHT_ANGLE))
_STAND_HEIGHT_FRACTION = 0.9  # of the height in the default pose
_WALK_SPEED, _TROT_SPEED, _RUN_SPEED = 1, 3, 9  # m/s
_STAND_FACTORS = ("torso_high", "pelvis_high", "skull_upright", "torso_upright", "pelvis_upright", "on_paws")
_HINGE_TYPE = fields.HINGE
# Not used here, but copies of dm_control's dog import them.
_EXCESSIVE_LIMIT_TORQUES, _LIMIT_TYPE = 150, int(mujoco.mjtConstraint.mjCNSTR_LIMIT_JOINT)


def _model_files() -> common.ModelAndAssets:
    """Ours has the same physics as dm_control's, which the stand-in prefers, but is drawn from primitives."""
    return standing_in.original_dog() or (common.read_model("dog.xml"), {})


def make_model(floor_size: float, remove_ball: bool) -> bytes:
    mjcf = etree.fromstring(_model_files()[0])
    xml_tools.find_element(mjcf, "geom", "floor").set("size", xml_tools.numbers(floor_size, floor_size, 0.1))
    if remove_ball:
        xml_tools.remove_elements(mjcf, "camera", "ball", "head")
        xml_tools.remove_elements(mjcf, "body", "ball")
        xml_tools.remove_elements(mjcf, "geom", "target", "wall_px", "wall_nx", "wall_py", "wall_ny")
    return etree.tostring(mjcf)


def get_model_and_assets(floor_size: float = 10, remove_ball: bool = True) -> common.ModelAndAssets:
    return make_model(floor_size, remove_ball), common.ASSETS | _model_files()[1]


def _environment(task: base.Task, top_speed: float, time_limit: float, environment_kwargs: Kwargs) -> Environment:
    physics = Physics.from_xml_string(*get_model_and_assets(floor_size=top_speed * _DEFAULT_TIME_LIMIT))
    return base.make_environment(physics, task, time_limit, environment_kwargs, _CONTROL_TIMESTEP)


@SUITE.add("no_reward_visualization")
def stand(
    time_limit: float = _DEFAULT_TIME_LIMIT, random: Seed = None, environment_kwargs: Kwargs = None
) -> Environment:
    """Stand upright on all four paws."""
    return _environment(Stand(random), _WALK_SPEED, time_limit, environment_kwargs)


@SUITE.add("no_reward_visualization")
def walk(
    time_limit: float = _DEFAULT_TIME_LIMIT, random: Seed = None, environment_kwargs: Kwargs = None
) -> Environment:
    """Walk forward at 1 m/s."""
    return _environment(Move(_WALK_SPEED, random), _WALK_SPEED, time_limit, environment_kwargs)


@SUITE.add("no_reward_visualization")
def trot(
    time_limit: float = _DEFAULT_TIME_LIMIT, random: Seed = None, environment_kwargs: Kwargs = None
) -> Environment:
    """Trot forward at 3 m/s."""
    return _environment(Move(_TROT_SPEED, random), _TROT_SPEED, time_limit, environment_kwargs)


@SUITE.add("no_reward_visualization")
def run(time_limit: float = _DEFAULT_TIME_LIMIT, random: Seed = None, environment_kwargs: Kwargs = None) -> Environment:
    """Run forward at 9 m/s."""
    return _environment(Move(_RUN_SPEED, random), _RUN_SPEED, time_limit, environment_kwargs)


@SUITE.add("no_reward_visualization", "hard")
def fetch(
    time_limit: float = _DEFAULT_TIME_LIMIT, random: Seed = None, environment_kwargs: Kwargs = None
) -> Environment:
    """Catch a thrown ball and bring it to the target."""
    physics = Physics.from_xml_string(*get_model_and_assets(remove_ball=False))
    return base.make_environment(physics, Fetch(random), time_limit, environment_kwargs, _CONTROL_TIMESTEP)


@batched
class Physics(mujoco.Physics):
    inertials = Inertials(include_geoms=True, fixed=("torso", "skull", "jaw"))  # as in dm_control

    def joint_angles(self) -> Array:
        return self.named.data.qpos[self.model.names_of("joint", _HINGE_TYPE)]

    def joint_velocities(self) -> Array:
        return self.named.data.qvel[self.model.names_of("joint", _HINGE_TYPE)]

    def torso_pelvis_height(self) -> Array:
        return self.named.data.xpos[("torso", "pelvis"), "z"]

    def z_projection(self) -> Array:
        """The world's up, as seen from the skull, the torso and the pelvis: a row for each."""
        return self.named.data.xmat[("skull", "torso", "pelvis"), 6:]

    def upright(self) -> Array:
        """For the skull, the torso and the pelvis, from 1 when upright to -1 when upside down."""
        return self.z_projection()[..., 2]

    def center_of_mass_velocity(self) -> Array:
        return self.named.data.sensordata["torso_linvel"]

    def torso_com_velocity(self) -> Array:
        """The velocity of the centre of mass, in the torso's frame."""
        return vectors.in_frame(self.named.data.xmat["torso"], self.center_of_mass_velocity())

    def com_forward_velocity(self) -> Scalar:
        return vectors.component(self.torso_com_velocity(), 0)

    def inertial_sensors(self) -> Array:
        return self.named.data.sensordata["accelerometer", "velocimeter", "gyro"]

    def touch_sensors(self) -> Array:
        return self.named.data.sensordata["palm_L", "palm_R", "sole_L", "sole_R"]

    def foot_forces(self) -> Array:
        return self.named.data.sensordata["foot_L", "foot_R", "hand_L", "hand_R"]

    def ball_in_head_frame(self) -> Array:
        """The ball's position and velocity, relative to the head."""
        data, model = self.named.data, self.named.model
        ball, head, head_frame = data.geom_xpos["ball"], data.site_xpos["head"], data.site_xmat["head"]
        velocity = self._velocity_at(ball, model.geom_bodyid["ball"]) - self._velocity_at(
            head, model.site_bodyid["head"]
        )
        return vectors.in_frame(head_frame, ball - head, velocity)

    def target_in_head_frame(self) -> Array:
        data = self.named.data
        return vectors.in_frame(data.site_xmat["head"], data.geom_xpos["target"], origin=data.site_xpos["head"])

    def ball_to_mouth_distance(self) -> Scalar:
        ball, sites = self.named.data.geom_xpos["ball"], self.named.data.site_xpos
        return (vectors.norm(ball - sites["upper_bite"]) + vectors.norm(ball - sites["lower_bite"])) / 2

    def ball_to_target_distance(self) -> Scalar:
        return vectors.norm(self.named.data.geom_xpos["ball"] - self.named.data.geom_xpos["target"])

    def _velocity_at(self, point: Array, body: int) -> Array:
        """The velocity of a point that moves with a body. MuJoCo's `cvel` is about the tree's centre of mass."""
        motion, centre = self.data.cvel[..., body, :], self.data.subtree_com[..., self.model.body_rootid[body], :]
        return motion[..., 3:] + vectors.cross(motion[..., :3], point - centre)


@batched
class Stand(base.Task):
    _FACTOR_NAMES: tuple[str, ...] = _STAND_FACTORS

    def __init__(self, random: Seed = None, observe_reward_factors: bool = False) -> None:
        super().__init__(random)
        self._observe_reward_factors = observe_reward_factors
        # Each start measures these two, so that they follow changes to the model.
        self._stand_height: Array = np.zeros(2)
        self._body_weight = 0.0

    def initialize_episode(self, physics: Physics) -> None:
        physics.reset()
        self._stand_height = physics.torso_pelvis_height() * _STAND_HEIGHT_FRACTION
        self._body_weight = -physics.model.opt.gravity[2] * physics.named.model.body_subtreemass["torso"]
        physics.named.data.qpos["root"][3:] = randomizers.heading_quaternion(self.random.uniform(0, 2 * np.pi))
        physics.data.qvel[[0, 1, 5]] = 2 * self.random.randn(3)  # along the floor, and turning
        physics.data.act[:] = self.random.uniform(*physics.model.actuator_ctrlrange.T)

    def get_observation_components(self, physics: Physics) -> Observation:
        return OrderedDict(
            joint_angles=physics.joint_angles(),
            joint_velocites=physics.joint_velocities(),  # spelled as agents expect it
            torso_pelvis_height=physics.torso_pelvis_height(),
            z_projection=vectors.merge_last_axes(physics.z_projection()),
            torso_com_velocity=physics.torso_com_velocity(),
            inertial_sensors=physics.inertial_sensors(),
            foot_forces=physics.foot_forces(),
            touch_sensors=physics.touch_sensors(),
            actuator_state=physics.data.act.copy(),
        )

    def get_observation(self, physics: Physics) -> Observation:
        observation = self.get_observation_components(physics)
        if self._observe_reward_factors:
            observation["reward_factors"] = self.get_reward_factors(physics)
        return observation

    def get_reward_factors(self, physics: Physics) -> Array:
        """The numbers whose product is the reward."""
        cosine, weight = _MIN_UPRIGHT_COSINE, self._body_weight
        torso, pelvis = self._high_enough(physics, 0), self._high_enough(physics, 1)
        upright = rewards.tolerance(
            physics.upright(), bounds=(cosine, np.inf), margin=cosine + 1, sigmoid="linear", value_at_margin=0
        )
        load = vectors.total(physics.touch_sensors())
        on_paws = rewards.tolerance(load, bounds=(weight, np.inf), margin=weight, sigmoid="linear", value_at_margin=0.9)
        return vectors.join(vectors.stack(torso, pelvis), upright, vectors.stack(on_paws))

    def get_reward_terms(self, physics: Physics) -> Terms:
        factors = map(arrays.as_numpy, vectors.components(self.get_reward_factors(physics)))
        names = itertools.chain(self._FACTOR_NAMES, map("factor_{}".format, itertools.count(len(self._FACTOR_NAMES))))
        return dict(zip(names, factors, strict=False))

    def _high_enough(self, physics: Physics, part: int) -> Scalar:
        height, least = (vectors.component(each, part) for each in (physics.torso_pelvis_height(), self._stand_height))
        return rewards.tolerance(height, bounds=(least, np.inf), margin=least)


@batched
class Move(Stand):
    _FACTOR_NAMES = (*_STAND_FACTORS, "at_speed")

    def __init__(self, move_speed: float, random: Seed = None, observe_reward_factors: bool = False) -> None:
        super().__init__(random, observe_reward_factors)
        self._move_speed = move_speed

    def get_reward_factors(self, physics: Physics) -> Array:
        standing, speed = super().get_reward_factors(physics), self._move_speed
        forward = rewards.tolerance(
            physics.com_forward_velocity(),
            bounds=(speed, 2 * speed),
            margin=arrays.maximum(1.0, speed),
            sigmoid="linear",
            value_at_margin=0,
        )
        return vectors.join(standing, vectors.stack((4 * forward + 1) / 5))


@batched
class Fetch(Stand):
    _FACTOR_NAMES = (*_STAND_FACTORS, "ball_in_mouth", "ball_at_target")

    def initialize_episode(self, physics: Physics) -> None:
        super().initialize_episode(physics)
        # The ball is thrown from near the walls, roughly towards the middle.
        bearing = self.random.uniform(0, 2 * np.pi)
        outward = np.array([np.sin(bearing), np.cos(bearing)])
        radius = 0.75 * physics.named.model.geom_size["floor", 0]
        apex, speed = self.random.uniform(0, 3), self.random.uniform(0, 5)
        aim = -outward + 0.05 * self.random.randn(2)
        physics.named.data.qpos["ball_root"][:3] = *(radius * outward), 0.05
        physics.named.data.qvel["ball_root"][:3] = *(speed * aim), np.sqrt(2 * -physics.model.opt.gravity[2] * apex)

    def get_observation_components(self, physics: Physics) -> Observation:
        observation = super().get_observation_components(physics)
        observation["ball_state"] = physics.ball_in_head_frame()
        observation["target_position"] = physics.target_in_head_frame()
        return observation

    def get_reward_factors(self, physics: Physics) -> Array:
        standing, model = super().get_reward_factors(physics), physics.named.model
        bite, target = model.site_size["upper_bite", 0], model.geom_size["target", 0]
        in_mouth = rewards.tolerance(physics.ball_to_mouth_distance(), bounds=(0, bite), margin=2, sigmoid="reciprocal")
        brought = rewards.tolerance(
            physics.ball_to_target_distance(),
            bounds=(0, target),
            margin=model.geom_size["floor", 0],
            sigmoid="reciprocal",
        )
        may_let_go = physics.ball_to_target_distance() < 2 * target
        reached = arrays.where(may_let_go, 1.0, (6 * in_mouth + 1) / 7)
        return vectors.join(standing, vectors.stack(reached, (brought + 1) / 2))
