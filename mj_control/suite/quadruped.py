"""A four-legged robot, with three actuators in each leg."""

import contextlib
import math
from collections import OrderedDict
from typing import Any

import numpy as np
from lxml import etree

from mj_control import mujoco
from mj_control.mujoco import fields
from mj_control.rl.control import Environment, PhysicsError
from mj_control.suite import base, common
from mj_control.suite.base import Kwargs, Observation, Seed, Terms
from mj_control.suite.utils import randomizers
from mj_control.suite.utils import terrain as terrains
from mj_control.utils import arrays, containers, rewards, vectors, xml_tools
from mj_control.utils.batching import batched, steps_with_our_code
from mj_control.utils.vectors import Array, Scalar

SUITE = containers.TaggedTasks()

_DEFAULT_TIME_LIMIT = 20  # s
_CONTROL_TIMESTEP = 0.02  # s
_WALK_SPEED, _RUN_SPEED = 0.5, 5  # m/s
_LIFT = 0.01  # m, between the heights that are tried for a start
_HEIGHTFIELD_ID = 0
_TERRAIN_SMOOTHNESS = 0.15  # the lowest bump, as a fraction of the highest
_TERRAIN_BUMP_SCALE = 2  # m between bumps
_TOES = ["toe_front_left", "toe_back_left", "toe_back_right", "toe_front_right"]
_WALLS = ["wall_px", "wall_py", "wall_nx", "wall_ny"]

_IMU_SENSORS = int(mujoco.mjtSensor.mjSENS_GYRO), int(mujoco.mjtSensor.mjSENS_ACCELEROMETER)
_TOE_SENSORS = int(mujoco.mjtSensor.mjSENS_FORCE), int(mujoco.mjtSensor.mjSENS_TORQUE)
_RANGEFINDER = int(mujoco.mjtSensor.mjSENS_RANGEFINDER)


def make_model(
    floor_size: float | None = None, terrain: bool = False, rangefinders: bool = False, walls_and_ball: bool = False
) -> bytes:
    mjcf = etree.fromstring(common.read_model("quadruped.xml"))
    if floor_size is not None:
        xml_tools.find_element(mjcf, "geom", "floor").set("size", xml_tools.numbers(floor_size, floor_size, 0.5))
    if not walls_and_ball:
        xml_tools.remove_elements(mjcf, "geom", *_WALLS)
        xml_tools.remove_elements(mjcf, "body", "ball")
        xml_tools.remove_elements(mjcf, "site", "target")
    if not terrain:
        xml_tools.remove_elements(mjcf, "geom", "terrain")
    if not rangefinders:
        etree.strip_elements(mjcf, "rangefinder")
    return etree.tostring(mjcf)


def _environment(task: base.Task, model: bytes, time_limit: float, environment_kwargs: Kwargs) -> Environment:
    physics = Physics.from_xml_string(model, common.ASSETS)
    return base.make_environment(physics, task, time_limit, environment_kwargs, _CONTROL_TIMESTEP)


@SUITE.add()
def walk(
    time_limit: float = _DEFAULT_TIME_LIMIT, random: Seed = None, environment_kwargs: Kwargs = None
) -> Environment:
    """Turn upright and walk forward at 0.5 m/s."""
    model = make_model(floor_size=_DEFAULT_TIME_LIMIT * _WALK_SPEED)
    return _environment(Move(_WALK_SPEED, random), model, time_limit, environment_kwargs)


@SUITE.add()
def run(time_limit: float = _DEFAULT_TIME_LIMIT, random: Seed = None, environment_kwargs: Kwargs = None) -> Environment:
    """Turn upright and run forward at 5 m/s."""
    model = make_model(floor_size=_DEFAULT_TIME_LIMIT * _RUN_SPEED)
    return _environment(Move(_RUN_SPEED, random), model, time_limit, environment_kwargs)


@SUITE.add()
def escape(
    time_limit: float = _DEFAULT_TIME_LIMIT, random: Seed = None, environment_kwargs: Kwargs = None
) -> Environment:
    """Climb out of a bowl of rough terrain, which is new in every episode."""
    model = make_model(floor_size=40, terrain=True, rangefinders=True)
    return _environment(Escape(random), model, time_limit, environment_kwargs)


@SUITE.add()
def fetch(
    time_limit: float = _DEFAULT_TIME_LIMIT, random: Seed = None, environment_kwargs: Kwargs = None
) -> Environment:
    """Push a rolling ball to the target."""
    return _environment(Fetch(random), make_model(walls_and_ball=True), time_limit, environment_kwargs)


@batched
class Physics(mujoco.Physics):
    def egocentric_state(self) -> Array:
        """The legs' angles and speeds, and the actuators' activations."""
        hinges = self.model.names_of("joint", fields.HINGE)
        return vectors.join(self.named.data.qpos[hinges], self.named.data.qvel[hinges], self.data.act)

    def torso_velocity(self) -> Array:
        """In the torso's own frame."""
        return self.named.data.sensordata["velocimeter"].copy()

    def torso_upright(self) -> Array:
        """From 1 when upright to -1 when upside down."""
        return arrays.asarray(self.named.data.xmat["torso", "zz"])

    def imu(self) -> Array:
        return self._sensors(*_IMU_SENSORS)

    def force_torque(self) -> Array:
        """The forces, then the torques, at the toes, each as its inverse hyperbolic sine."""
        return arrays.arcsinh(self._sensors(*_TOE_SENSORS))

    def rangefinder(self) -> Array:
        """The hyperbolic tangent of each distance. A ray that hits nothing gives 1."""
        distances = self._sensors(_RANGEFINDER)
        return arrays.where(distances == -1, 1.0, arrays.tanh(distances))

    def toe_positions(self) -> Array:
        """A row for each toe, in the torso's frame."""
        toes = vectors.join(*[self._from_torso(self.named.data.xpos[toe]) for toe in _TOES])
        return toes.reshape(*toes.shape[:-1], -1, 3)

    def origin(self) -> Array:
        """The world's origin, in the torso's frame."""
        return self._from_torso(np.zeros(3))

    def origin_distance(self) -> Array:
        return arrays.asarray(vectors.norm(self.named.data.site_xpos["workspace"]))

    def ball_state(self) -> Array:
        """The ball's position, velocity and spin, relative to the torso."""
        data = self.named.data
        frame, ball_motion = data.xmat["torso"], data.qvel["ball_root"]
        velocity = vectors.in_frame(frame, ball_motion[..., :3] - data.qvel["root"][..., :3])
        spin = vectors.in_frame(frame, ball_motion[..., 3:])  # not a world vector, but dm_control treats it as one
        return vectors.join(self._from_torso(data.xpos["ball"]), velocity, spin)

    def target_position(self) -> Array:
        """In the torso's frame."""
        return self._from_torso(self.named.data.site_xpos["target"])

    def ball_to_target_distance(self) -> Scalar:
        return self._ground_distance_to_ball("target")

    def self_to_ball_distance(self) -> Scalar:
        return self._ground_distance_to_ball("workspace")

    def _sensors(self, *types: int) -> Array:
        return self.named.data.sensordata[self._get_sensor_names(*types)]

    def _get_sensor_names(self, *sensor_types: int) -> list[str]:
        return list(self.model.names_of("sensor", *sensor_types))

    def _from_torso(self, point: Array) -> Array:
        return vectors.in_frame(self.named.data.xmat["torso"], point, origin=self.named.data.xpos["torso"])

    def _ground_distance_to_ball(self, site: str) -> Scalar:
        return vectors.norm((self.named.data.site_xpos[site] - self.named.data.xpos["ball"])[..., :2])


@batched
class Move(base.Task):
    def __init__(self, desired_speed: float, random: Seed = None) -> None:
        super().__init__(random)
        self._desired_speed = desired_speed

    def initialize_episode(self, physics: Physics) -> None:
        _find_non_contacting_height(physics, randomizers.unit(self.random.randn(4)))
        super().initialize_episode(physics)

    def get_observation(self, physics: Physics) -> Observation:
        return _common_observations(physics)

    def get_reward_terms(self, physics: Physics) -> Terms:
        forward, speed = vectors.component(physics.torso_velocity(), 0), self._desired_speed
        fast = rewards.tolerance(forward, bounds=(speed, np.inf), margin=speed, sigmoid="linear", value_at_margin=0.5)
        return {"upright": _upright_reward(physics), "fast": fast}


@batched
class Escape(base.Task):
    def initialize_episode(self, physics: Physics) -> None:
        model = physics.model
        bumps_across = int(2 * model.hfield_size[_HEIGHTFIELD_ID, 0] / _TERRAIN_BUMP_SCALE)
        bumps = self.random.uniform(_TERRAIN_SMOOTHNESS, 1, (bumps_across, bumps_across))
        heights = terrains.bumpy_bowl(bumps, int(model.hfield_nrow[_HEIGHTFIELD_ID]))
        model.hfield_data[model.hfield_adr[_HEIGHTFIELD_ID] :][: heights.size] = heights.ravel()
        super().initialize_episode(physics)
        _find_non_contacting_height(physics, randomizers.unit(self.random.randn(4)))

    def get_observation(self, physics: Physics) -> Observation:
        observation = _common_observations(physics)
        observation["origin"] = physics.origin()
        observation["rangefinder"] = physics.rangefinder()
        return observation

    def get_reward_terms(self, physics: Physics) -> Terms:
        rim = physics.named.model.hfield_size[_HEIGHTFIELD_ID, 0]
        escaped = rewards.tolerance(
            physics.origin_distance(), bounds=(rim, np.inf), margin=rim, sigmoid="linear", value_at_margin=0
        )
        return {"upright": _upright_reward(physics, deviation_angle=20), "escaped": arrays.as_numpy(escaped)}


@batched
class Fetch(base.Task):
    def initialize_episode(self, physics: Physics) -> None:
        data, random = physics.named.data, self.random
        spread = 0.9 * physics.named.model.geom_size["floor", 0]
        heading = randomizers.heading_quaternion(random.uniform(0, 2 * np.pi))
        _find_non_contacting_height(physics, heading, *random.uniform(-spread, spread, 2))
        data.qpos["ball_root"][:3] = *random.uniform(-spread, spread, 2), 2
        data.qvel["ball_root"][:2] = 5 * random.randn(2)
        super().initialize_episode(physics)

    def get_observation(self, physics: Physics) -> Observation:
        observation = _common_observations(physics)
        observation["ball_state"] = physics.ball_state()
        observation["target_position"] = physics.target_position()
        return observation

    def get_reward_terms(self, physics: Physics) -> Terms:
        model = physics.named.model
        arena = model.geom_size["floor", 0] * math.sqrt(2)
        reach, target = model.site_size["workspace", 0] + model.geom_size["ball", 0], model.site_size["target", 0]
        reached = rewards.tolerance(
            physics.self_to_ball_distance(), bounds=(0, reach), margin=arena, sigmoid="linear", value_at_margin=0
        )
        brought = rewards.tolerance(
            physics.ball_to_target_distance(), bounds=(0, target), margin=arena, sigmoid="linear", value_at_margin=0
        )
        return {"upright": _upright_reward(physics), "at_ball": reached, "ball_at_target": 0.5 + 0.5 * brought}


def _find_non_contacting_height(physics: Physics, orientation: Any, x_pos: float = 0.0, y_pos: float = 0.0) -> None:
    """Resets the simulation, and lifts the robot a centimetre at a time until nothing touches."""
    root = physics.named.data.qpos["root"]
    height = _least_height(physics, (x_pos, y_pos, 0.0, *orientation)) if steps_with_our_code(physics) else 0.0
    for _ in randomizers.attempts("a height with no contact"):
        with contextlib.suppress(PhysicsError), physics.reset_context():  # as when deep in the floor
            root[:] = x_pos, y_pos, height, *orientation
        if physics.data.ncon == 0:
            return
        height += _LIFT


def _least_height(physics: Physics, pose: tuple[float, ...]) -> float:
    """Gives what that search does, ten times as fast, but calls none of the methods that a user may override."""
    model, data, root = physics.model.ptr, physics.data.ptr, physics.named.data.qpos["root"]
    mujoco.mj_resetData(model, data)
    root[:] = pose
    for _ in randomizers.attempts("a height with no contact"):
        mujoco.mj_kinematics(model, data)
        mujoco.mj_collision(model, data)
        if data.ncon == 0:
            break
        root[2] += _LIFT
    return float(root[2])


def _common_observations(physics: Physics) -> Observation:
    return OrderedDict(
        egocentric_state=physics.egocentric_state(),
        torso_velocity=physics.torso_velocity(),
        torso_upright=physics.torso_upright(),
        imu=physics.imu(),
        force_torque=physics.force_torque(),
    )


def _upright_reward(physics: Physics, deviation_angle: float = 0) -> Scalar:
    """1 within `deviation_angle` degrees of upright, falling to 0 when upside down."""
    cosine = math.cos(math.radians(deviation_angle))
    upright = rewards.tolerance(
        physics.torso_upright(), bounds=(cosine, np.inf), margin=1 + cosine, sigmoid="linear", value_at_margin=0
    )
    return arrays.as_numpy(upright)
