"""The Distracting Control Suite's camera, which wanders about the point that it looks at.

It works on Python's floats, since NumPy takes ten times as long for vectors of three.
"""

import dataclasses
import math
from typing import NamedTuple

import numpy as np

Vector = tuple[float, float, float]

STRAIGHT_DOWN = 0.999  # the cosine from which a camera counts as overhead
_IN_FRONT = -math.pi, 0.0  # the azimuths from which a planar task is seen the right way round


class Sight(NamedTuple):
    """The camera as it would be with no distraction."""

    position: list[float]
    frame: list[float]  # row by row; its columns point right, up and back
    centre: list[float]  # of the mass of the model's first tree of bodies
    tracks: bool

    @property
    def origin(self) -> list[float]:
        return self.centre if self.tracks else [0.0, 0.0, 0.0]

    @property
    def aim(self) -> Vector:
        (x, y, z), distance = self.position, math.dist(self.position, self.centre)
        return x - distance * self.frame[2], y - distance * self.frame[5], z - distance * self.frame[8]

    @property
    def is_overhead(self) -> bool:
        return self.frame[8] > STRAIGHT_DOWN


@dataclasses.dataclass
class Orbit:
    """One episode's path. `place`, `least` and `most` are (distance, azimuth, angle from the vertical)."""

    place: Vector
    least: Vector
    most: Vector
    velocity: Vector
    roll: float
    roll_rate: float
    most_roll: float
    pace: float  # 0 for a static camera
    length: float  # the unit of its speed
    fixed_aim: Vector
    overhead: bool

    @classmethod
    def draw(cls, random: np.random.RandomState, sight: Sight, scale: float, dynamic: bool) -> "Orbit":
        (x, y, z), (origin_x, origin_y, origin_z) = sight.position, sight.origin
        distance, azimuth, tilt = _spherical(x - origin_x, y - origin_y, z - origin_z)
        swing, pace = scale * math.pi / 2, scale * dynamic
        least = [distance * (1 - 0.5 * scale), azimuth - swing, tilt - swing]
        most = [distance * (1 + 1.5 * scale), azimuth + swing, tilt + swing]
        if not sight.is_overhead:
            least[2], most[2] = max(least[2], 0.0), min(most[2], max(math.pi / 2, tilt))
            if abs(azimuth + math.pi / 2) < math.pi / 4:
                least[1], most[1] = max(least[1], _IN_FRONT[0]), min(most[1], _IN_FRONT[1])

        azimuth, tilt, start = (random.uniform(least[axis], most[axis]) for axis in (1, 2, 0))
        roll, heading = random.uniform(-swing, swing), random.normal(size=3).tolist()
        speed = random.uniform(0, 0.4 * pace) / math.hypot(*heading)
        roll_rate = random.uniform(-pace * math.pi / 50, pace * math.pi / 50)
        orbit = cls(
            place=(start, azimuth, tilt),
            least=(least[0], least[1], least[2]),
            most=(most[0], most[1], most[2]),
            velocity=(speed * heading[0], speed * heading[1], speed * heading[2]),
            roll=roll,
            roll_rate=roll_rate,
            most_roll=swing,
            pace=pace,
            length=distance / 4,
            fixed_aim=sight.aim,
            overhead=sight.is_overhead,
        )
        orbit.move(random, 1)
        return orbit

    def move(self, random: np.random.RandomState, steps: int) -> None:
        (least_distance, least_azimuth, least_tilt), (most_distance, most_azimuth, most_tilt) = self.least, self.most
        push, top_speed = 0.1 * self.pace * self.length, 0.4 * self.pace * self.length
        twist, top_roll_rate = self.pace * math.pi / 300, self.pace * math.pi / 50
        (u, v, w), (x, y, z) = self.velocity, _cartesian(*self.place)
        for noise_x, noise_y, noise_z, noise_roll in random.standard_normal((steps, 4)).tolist():
            u, v, w = u + noise_x * push, v + noise_y * push, w + noise_z * push
            if (speed := math.hypot(u, v, w)) > top_speed:
                u, v, w = u * top_speed / speed, v * top_speed / speed, w * top_speed / speed
            distance, azimuth, tilt = _spherical(x + u, y + v, z + w)
            if most_azimuth > math.pi or least_azimuth < -math.pi:  # the range spans the seam of atan2
                azimuth += math.tau * round((self.place[1] - azimuth) / math.tau)
            self.place = (
                _clip(distance, least_distance, most_distance),
                _clip(azimuth, least_azimuth, most_azimuth),
                _clip(tilt, least_tilt, most_tilt),
            )
            new_x, new_y, new_z = _cartesian(*self.place)
            u, v, w, x, y, z = new_x - x, new_y - y, new_z - z, new_x, new_y, new_z

            roll_rate = _clip(self.roll_rate + noise_roll * twist, -top_roll_rate, top_roll_rate)
            roll = _clip(self.roll + roll_rate, -self.most_roll, self.most_roll)
            self.roll, self.roll_rate = roll, roll - self.roll
        self.velocity = u, v, w

    def pose(self, sight: Sight) -> tuple[Vector, list[float]]:
        """Returns the camera's position and frame."""
        (x, y, z), (origin_x, origin_y, origin_z) = _cartesian(*self.place), sight.origin
        position = x + origin_x, y + origin_y, z + origin_z
        aim = sight.aim if sight.tracks else self.fixed_aim
        distance = math.dist(aim, position)
        ahead = (aim[0] - position[0]) / distance, (aim[1] - position[1]) / distance, (aim[2] - position[2]) / distance
        rows, roll = _upright(*ahead), self.roll
        if self.overhead:
            rows, roll = _tipped(*ahead), roll + math.atan2(sight.frame[3], sight.frame[0])
        cos, sin = math.cos(roll), math.sin(roll)
        frame: list[float] = []
        for right, up, back in rows:
            frame += right * cos + up * sin, up * cos - right * sin, back
        return position, frame


def _upright(x: float, y: float, z: float) -> tuple[Vector, Vector, Vector]:
    """Returns the frame that looks along a unit vector with the horizon level."""
    heading, level = math.atan2(x, y), math.hypot(x, y)
    cos, sin = math.cos(heading), math.sin(heading)
    return (cos, -sin * z, -sin * level), (-sin, -cos * z, -cos * level), (0.0, level, -z)


def _tipped(x: float, y: float, z: float) -> tuple[Vector, Vector, Vector]:
    """Returns the shortest turn from straight down to a unit vector. As in the original, it is not quite a rotation."""
    sin, cos = math.hypot(x, y), -z
    a, b = y / (sin + 1e-4), -x / (sin + 1e-4)  # the axis, which is level
    shared = (1 - cos) * a * b
    return (
        (cos + (1 - cos) * a * a, shared, sin * b),
        (shared, cos + (1 - cos) * b * b, -sin * a),
        (-sin * b, sin * a, cos),
    )


def _spherical(x: float, y: float, z: float) -> Vector:
    return math.hypot(x, y, z), math.atan2(y, x), math.atan2(math.hypot(x, y), z)


def _cartesian(distance: float, azimuth: float, tilt: float) -> Vector:
    level = distance * math.sin(tilt)
    return level * math.cos(azimuth), level * math.sin(azimuth), distance * math.cos(tilt)


def _clip(value: float, least: float, most: float) -> float:
    return least if value < least else most if value > most else value
