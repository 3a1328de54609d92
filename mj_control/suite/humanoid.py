"""A simplified human figure with 21 joints."""

from collections import OrderedDict

import numpy as np

from mj_control import mujoco
from mj_control.rl.control import Environment
from mj_control.suite import base, common
from mj_control.suite.base import Kwargs, Observation, Seed, Terms
from mj_control.suite.utils import randomizers
from mj_control.utils import containers, rewards, vectors
from mj_control.utils.batching import batched
from mj_control.utils.vectors import Array, Scalar

SUITE = containers.TaggedTasks()

_DEFAULT_TIME_LIMIT = 25  # s
_CONTROL_TIMESTEP = 0.025  # s
_STAND_HEIGHT = 1.4  # m, of the head
_WALK_SPEED, _RUN_SPEED = 1, 10  # m/s


def get_model_and_assets() -> common.ModelAndAssets:
    return common.read_model("humanoid.xml"), common.ASSETS


def _environment(task: base.Task, time_limit: float, environment_kwargs: Kwargs) -> Environment:
    physics = Physics.from_xml_string(*get_model_and_assets())
    return base.make_environment(physics, task, time_limit, environment_kwargs, _CONTROL_TIMESTEP)


@SUITE.add("benchmarking")
def stand(
    time_limit: float = _DEFAULT_TIME_LIMIT, random: Seed = None, environment_kwargs: Kwargs = None
) -> Environment:
    """Get up and stand still."""
    return _environment(Humanoid(0, pure_state=False, random=random), time_limit, environment_kwargs)


@SUITE.add("benchmarking")
def walk(
    time_limit: float = _DEFAULT_TIME_LIMIT, random: Seed = None, environment_kwargs: Kwargs = None
) -> Environment:
    """Walk at 1 m/s, in any direction."""
    return _environment(Humanoid(_WALK_SPEED, pure_state=False, random=random), time_limit, environment_kwargs)


@SUITE.add("benchmarking")
def run(time_limit: float = _DEFAULT_TIME_LIMIT, random: Seed = None, environment_kwargs: Kwargs = None) -> Environment:
    """Run at 10 m/s, in any direction."""
    return _environment(Humanoid(_RUN_SPEED, pure_state=False, random=random), time_limit, environment_kwargs)


@SUITE.add()
def run_pure_state(
    time_limit: float = _DEFAULT_TIME_LIMIT, random: Seed = None, environment_kwargs: Kwargs = None
) -> Environment:
    """Run, observing only the raw positions and velocities."""
    return _environment(Humanoid(_RUN_SPEED, pure_state=True, random=random), time_limit, environment_kwargs)


@batched
class FigurePhysics(mujoco.Physics):
    """What this domain shares with humanoid_CMU. Each has classes of its own, so a patch of one leaves the other."""

    _TORSO: str
    _EXTREMITIES: tuple[str, ...]

    def torso_upright(self) -> Scalar:
        """From 1 when upright to -1 when upside down."""
        return self.named.data.xmat[self._TORSO, "zz"]

    def head_height(self) -> Scalar:
        return self.named.data.xpos["head", "z"]

    def center_of_mass_position(self) -> Array:
        return self.named.data.subtree_com[self._TORSO].copy()

    def center_of_mass_velocity(self) -> Array:
        return self.named.data.sensordata[f"{self._TORSO}_subtreelinvel"].copy()

    def torso_vertical_orientation(self) -> Array:
        """The world's up, in the torso's frame."""
        return self.named.data.xmat[self._TORSO, ("zx", "zy", "zz")]

    def joint_angles(self) -> Array:
        return self.data.qpos[..., 7:].copy()  # after the free joint

    def extremities(self) -> Array:
        """The positions of hands and feet, in the torso's frame."""
        xpos, frame = self.named.data.xpos, self.named.data.xmat[self._TORSO]
        return vectors.in_frame(frame, *[xpos[limb] for limb in self._EXTREMITIES], origin=xpos[self._TORSO])


@batched
class Physics(FigurePhysics):
    _TORSO = "torso"
    _EXTREMITIES = ("left_hand", "left_foot", "right_hand", "right_foot")


@batched
class FigureTask(base.Task):
    def __init__(self, move_speed: float, pure_state: bool, random: Seed = None) -> None:
        super().__init__(random)
        self._move_speed = move_speed
        self._pure_state = pure_state

    def initialize_episode(self, physics: FigurePhysics) -> None:
        for _ in randomizers.until_contact_free(physics):
            randomizers.randomize_limited_and_rotational_joints(physics, self.random)
        super().initialize_episode(physics)

    def get_observation(self, physics: FigurePhysics) -> Observation:
        if self._pure_state:
            return OrderedDict(position=physics.position(), velocity=physics.velocity())
        return OrderedDict(
            joint_angles=physics.joint_angles(),
            head_height=physics.head_height(),
            extremities=physics.extremities(),
            torso_vertical=physics.torso_vertical_orientation(),
            com_velocity=physics.center_of_mass_velocity(),
            velocity=physics.velocity(),
        )

    def get_reward_terms(self, physics: FigurePhysics) -> Terms:
        height, speed = self._standing_height(), self._move_speed
        standing = rewards.tolerance(physics.head_height(), bounds=(height, np.inf), margin=height / 4)
        upright = rewards.tolerance(
            physics.torso_upright(), bounds=(0.9, np.inf), margin=1.9, sigmoid="linear", value_at_margin=0
        )
        small_control = rewards.effort(physics.control())
        velocity = physics.center_of_mass_velocity()[..., :2]
        if speed == 0:
            pace = vectors.mean(rewards.tolerance(velocity, margin=2))
        else:
            fast = rewards.tolerance(
                vectors.norm(velocity), bounds=(speed, np.inf), margin=speed, sigmoid="linear", value_at_margin=0
            )
            pace = (5 * fast + 1) / 6
        return {"standing": standing, "upright": upright, "pace": pace, "small_control": small_control}

    def _standing_height(self) -> float:
        raise NotImplementedError


@batched
class Humanoid(FigureTask):
    def _standing_height(self) -> float:
        return _STAND_HEIGHT
