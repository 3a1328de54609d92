"""What every observation of the suite means.

Each has a line of description, and patterns that name its elements. In a pattern, `{a,b}` stands for each of those in
turn, and `<name>` for each entry of one of the model's lists in `_lists`.
"""

import itertools
import re
from collections.abc import Mapping, Sequence
from typing import Any

from mj_control.mujoco import fields
from mj_control.rl.meaning import Meaning

_POSITION = ("Joint positions: m for slides, rad for hinges; a free joint's are m and a quaternion.", "<qpos>")
_VELOCITY = ("Joint velocities: m/s for slides, rad/s for hinges; a free joint has both.", "<qvel>")
_POSITION_BUT_X = ("Joint positions without the distance travelled: the height in m, then rad.", "<qpos_but_first>")
_HINGE_ANGLES = ("The angles of the hinges, in rad.", "<hinges>")
_ARM = "{arm_root,arm_shoulder,arm_elbow,arm_wrist,finger,fingertip,thumb,thumbtip}"
_POSE = "{x,z,qw,qy}"
_LEGS = "{front_left,front_right,back_right,back_left}"

_HUMANOID = {
    "joint_angles": _HINGE_ANGLES,
    "head_height": ("The head's height above the floor, in m.", "head.z"),
    "extremities": ("Hands and feet in the torso's frame, in m.", "{left,right}_{hand,foot}.{x,y,z}"),
    "torso_vertical": ("The world's up in the torso's frame, a unit vector.", "up.{x,y,z}"),
    "com_velocity": ("The velocity of the centre of mass in the world's frame, in m/s.", "com.{vx,vy,vz}"),
    "position": _POSITION,
    "velocity": _VELOCITY,
}
_MANIPULATOR = {
    "arm_pos": ("The sine and cosine of each of the arm's joint angles.", f"{_ARM}.{{sin,cos}}"),
    "arm_vel": ("The arm's joint velocities, in rad/s.", _ARM),
    "touch": ("The forces on palm and fingers, as log(1 + N).", "{palm,finger,thumb,fingertip,thumbtip}"),
    "hand_pos": ("The hand's position in m, and two parts of its quaternion.", f"hand.{_POSE}"),
    "object_pos": ("The object's position in m, and two parts of its quaternion.", f"object.{_POSE}"),
    "object_vel": ("The object's velocity in m/s, and its spin in rad/s.", "object.{vx,vz,wy}"),
    "target_pos": ("The target's position in m, and two parts of its quaternion.", f"target.{_POSE}"),
}
_BY_DOMAIN: dict[str, Mapping[str, tuple[str, ...]]] = {
    "acrobot": {
        "orientations": ("The sines, then cosines, of the arms' angles from upright.", "{sin,cos}.{upper,lower}_arm"),
        "velocity": _VELOCITY,
    },
    "ball_in_cup": {"position": _POSITION, "velocity": _VELOCITY},
    "cartpole": {
        "position": (
            "The cart's position in m, then the cosine and sine of each pole's angle from upright.",
            "cart.x",
            "<poles>.{cos,sin}",
        ),
        "velocity": _VELOCITY,
    },
    "cheetah": {"position": _POSITION_BUT_X, "velocity": _VELOCITY},
    "dog": {
        "joint_angles": _HINGE_ANGLES,
        "joint_velocites": ("The velocities of the hinges, in rad/s.", "<hinges>"),
        "torso_pelvis_height": ("Heights above the floor, in m.", "{torso,pelvis}.z"),
        "z_projection": ("The world's up in three bodies' frames, as unit vectors.", "{skull,torso,pelvis}.up.{x,y,z}"),
        "torso_com_velocity": ("The velocity of the centre of mass in the torso's frame, in m/s.", "com.{vx,vy,vz}"),
        "inertial_sensors": (
            "Acceleration in m/s^2, velocity in m/s and spin in rad/s, as sensed on the head.",
            "{accelerometer,velocimeter,gyro}.{x,y,z}",
        ),
        "foot_forces": ("The forces through the feet and hands, in N.", "{foot,hand}_{L,R}.{x,y,z}"),
        "touch_sensors": ("The forces on the paws, in N.", "{palm,sole}_{L,R}"),
        "actuator_state": ("The actuators' activations: their smoothed controls, with no unit.", "<actuators>"),
        "ball_state": ("The ball in the head's frame, in m and m/s.", "ball.{x,y,z,vx,vy,vz}"),
        "target_position": ("The target in the head's frame, in m.", "target.{x,y,z}"),
    },
    "finger": {
        "position": (
            "The finger's angles in rad, then the spinner's tip from its hinge in m.",
            "{proximal,distal,tip.x,tip.z}",
        ),
        "velocity": ("The velocities of the finger's joints and of the spinner, in rad/s.", "{proximal,distal,hinge}"),
        "touch": ("The forces on the fingertip's two sides, as log(1 + N).", "{top,bottom}"),
        "target_position": ("The target from the spinner's hinge, in m.", "target.{x,z}"),
        "dist_to_target": ("From the spinner's tip to the target's surface, in m; negative inside.", "distance"),
    },
    "fish": {
        "joint_angles": _HINGE_ANGLES,
        "upright": ("The cosine of the torso's tilt from upright.", "torso.cos"),
        "target": ("The target in the mouth's frame, in m.", "target.{x,y,z}"),
        "velocity": _VELOCITY,
    },
    "hopper": {
        "position": _POSITION_BUT_X,
        "velocity": _VELOCITY,
        "touch": ("The forces on the foot, as log(1 + N).", "{toe,heel}"),
    },
    "humanoid": _HUMANOID,
    "lqr": {"position": _POSITION, "velocity": _VELOCITY},
    "manipulator": _MANIPULATOR,
    "pendulum": {
        "orientation": ("The cosine and sine of the angle from upright.", "pole.{cos,sin}"),
        "velocity": _VELOCITY,
    },
    "point_mass": {"position": _POSITION, "velocity": _VELOCITY},
    "quadruped": {
        "egocentric_state": (
            "The hinges' angles in rad and velocities in rad/s, then the actuators' activations.",
            "<hinges>.angle",
            "<hinges>.velocity",
            "<actuators>.activation",
        ),
        "torso_velocity": ("The torso's velocity in its own frame, in m/s.", "torso.{vx,vy,vz}"),
        "torso_upright": ("The cosine of the torso's tilt from upright.", "torso.cos"),
        "imu": ("The torso's acceleration in m/s^2 and spin in rad/s, in its own frame.", "{accel,gyro}.{x,y,z}"),
        "force_torque": ("The toes' forces in N and torques in N m, as arsinh.", f"{{force,torque}}.{_LEGS}.{{x,y,z}}"),
        "origin": ("The world's origin in the torso's frame, in m.", "origin.{x,y,z}"),
        "rangefinder": ("The distances along 20 rays, as tanh of m; 1 for no hit.", "rf_{0,1,2,3}{0,1,2,3,4}"),
        "ball_state": ("The ball in the torso's frame, in m, m/s and rad/s.", "ball.{x,y,z,vx,vy,vz,wx,wy,wz}"),
        "target_position": ("The target in the torso's frame, in m.", "target.{x,y,z}"),
    },
    "reacher": {
        "position": _POSITION,
        "to_target": ("From the finger to the target, in m.", "target.{x,y}"),
        "velocity": _VELOCITY,
    },
    "stacker": {
        **_MANIPULATOR,
        "box_pos": ("Each box's position in m, and two parts of its quaternion.", f"<boxes>.{_POSE}"),
        "box_vel": ("Each box's velocity in m/s, with its spin in rad/s in the middle.", "<boxes>.{vx,wy,vz}"),
        "target_pos": ("The target's position, in m.", "target.{x,z}"),
    },
    "swimmer": {
        "joints": ("The angles between the links, in rad.", "<qpos_but_three>"),
        "to_target": ("From the nose to the target in the head's frame, in m.", "target.{x,y}"),
        "body_velocities": ("Each link's velocity in m/s and turn in rad/s, in its own frame.", "<bodies>.{vx,vy,wz}"),
    },
    "walker": {
        "orientations": ("The cosine and sine of each body's pitch.", "<bodies>.{cos,sin}"),
        "height": ("The torso's height above the floor, in m.", "torso.z"),
        "velocity": _VELOCITY,
    },
}
_POSITION_PARTS = {fields.FREE: ".x .y .z .qw .qx .qy .qz", fields.BALL: ".qw .qx .qy .qz"}
_VELOCITY_PARTS = {fields.FREE: ".vx .vy .vz .wx .wy .wz", fields.BALL: ".wx .wy .wz"}


def of_task(task: Any, physics: Any) -> dict[str, Meaning]:
    """Returns the meanings for the domain that the task's class, or the nearest of its parents, belongs to."""
    modules = (cls.__module__.removeprefix("mj_control.suite.") for cls in type(task).__mro__)
    table = next((_BY_DOMAIN[module] for module in modules if module in _BY_DOMAIN), {})
    lists = _lists(physics.model) if table else {}
    return {
        key: Meaning(description, tuple(name for pattern in patterns for name in _expand(pattern, lists)))
        for key, (description, *patterns) in table.items()
    }


def _lists(model: Any) -> dict[str, Sequence[str]]:
    joints = list(zip(model.names_of("joint"), model.jnt_type.tolist(), strict=True))
    qpos, qvel = (
        [name + part for name, kind in joints for part in parts.get(kind, "").split(" ")]
        for parts in (_POSITION_PARTS, _VELOCITY_PARTS)
    )
    bodies = model.names_of("body")[1:]
    return {
        "qpos": qpos,
        "qpos_but_first": qpos[1:],
        "qpos_but_three": qpos[3:],
        "qvel": qvel,
        "hinges": model.names_of("joint", fields.HINGE),
        "actuators": model.names_of("actuator"),
        "bodies": bodies,
        "poles": bodies[1:],
        "boxes": [name for name in bodies if name.startswith("box")],
    }


def _expand(pattern: str, lists: dict[str, Sequence[str]]) -> list[str]:
    choices = [
        lists[part[1:-1]] if part[0] == "<" else part[1:-1].split(",") if part[0] == "{" else [part]
        for part in re.findall(r"<\w+>|\{[^}]*\}|[^<{]+", pattern)
    ]
    return ["".join(parts) for parts in itertools.product(*choices)]
