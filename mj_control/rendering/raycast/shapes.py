"""Where rays meet each shape, and the normal there.

Rays are `work.origin` and `work.direction`, in the item's frame. Each function writes how far along them they first
enter the shape to `work.hit`, or MISS. The distance is negative for a shape that is behind the origin or around it.
A mesh, which a ray may enter many times, has rules of its own.
"""

import math

from mj_control.rendering.raycast import mesh_rays, terrain
from mj_control.rendering.raycast.layout import (
    BOX,
    CAPSULE,
    CYLINDER,
    ELLIPSOID,
    HAZE,
    ITEM,
    LANES,
    LINE,
    MESH,
    PLANE,
    TERRAIN,
)
from mj_control.rendering.raycast.maths import (
    HALF,
    MISS,
    ONE,
    TINY,
    ZERO,
    Real,
    Record,
    Vector,
    along,
    clamp,
    dot,
    get,
    greater,
    inlined,
    lesser,
    put,
    separately_compiled,
    stage,
    times,
    vector,
)
from mj_control.rendering.raycast.memory import pointer

_walk_tree = separately_compiled(mesh_rays.walk_tree)


@stage
def intersect(work: Record, index: int) -> None:
    item = pointer(work.addresses.items, ITEM)[index]
    shape, size = item.shape, vector(item.size)
    if shape == CAPSULE:
        _capsule(work, size[0], size[2])
    elif shape == PLANE:
        _plane(work, size[0], size[1])
    elif shape == ELLIPSOID:
        _ellipsoid(work, (ONE / size[0], ONE / size[1], ONE / size[2]))
    elif shape == BOX:
        _box(work, size)
    elif shape == CYLINDER:
        _cylinder(work, size[0], size[2])
    elif shape == LINE:
        _line(work, HALF * size[0] * work.pixel_angle, size[2])
    elif shape == HAZE:
        _haze(work, size[0], size[1], size[2])
    elif shape == TERRAIN:
        terrain.intersect(work, item.terrain)
    elif shape == MESH:
        _walk_tree(work, index)


@stage
def find_normals(work: Record, item: Record) -> None:
    """Writes the normals at the points `work.local`, at any length. The points may be a little off the shape."""
    shape, size = item.shape, vector(item.size)
    inverse = (ONE / size[0], ONE / size[1], ONE / size[2])
    if shape == CAPSULE:
        for lane in range(LANES):
            x, y, z = get(work.local, lane)
            put(work.local_normal, lane, (x, y, z - clamp(z, -size[2], size[2])))
    elif shape == ELLIPSOID:
        for lane in range(LANES):
            put(work.local_normal, lane, times(times(get(work.local, lane), inverse), inverse))
    elif shape == BOX:
        for lane in range(LANES):
            x, y, z = get(work.local, lane)
            out_x, out_y, out_z = abs(x) - size[0], abs(y) - size[1], abs(z) - size[2]
            most = greater(out_x, greater(out_y, out_z))
            put(
                work.local_normal,
                lane,
                (x if out_x == most else ZERO, y if out_y == most else ZERO, z if out_z == most else ZERO),
            )
    elif shape == CYLINDER:
        for lane in range(LANES):
            x, y, z = get(work.local, lane)
            on_cap = abs(z) - size[2] > math.sqrt(x * x + y * y) - size[0]
            put(work.local_normal, lane, (ZERO if on_cap else x, ZERO if on_cap else y, z if on_cap else ZERO))
    elif shape == TERRAIN:
        terrain.find_normals(work, item.terrain)


@inlined
def _enter_ball(origin: Vector, direction: Vector, radius: Real) -> Real:
    # By way of the ray's nearest point to the centre. The schoolbook quadratic loses small, far balls in float32.
    inverse = ONE / dot(direction, direction)
    middle = -dot(origin, direction) * inverse
    nearest = along(origin, direction, middle)
    room = radius * radius - dot(nearest, nearest)
    entry = middle - math.sqrt(greater(room, ZERO) * inverse)
    return entry if room >= ZERO else MISS


@inlined
def _cross_tube(origin: Vector, direction: Vector, radius: Real) -> tuple[Real, Real, Real]:
    """For an endless tube along z: the middle of the ray's way through, half that way, and a sign that it meets it."""
    inverse = ONE / (direction[0] * direction[0] + direction[1] * direction[1] + TINY)
    middle = -(origin[0] * direction[0] + origin[1] * direction[1]) * inverse
    x, y = origin[0] + middle * direction[0], origin[1] + middle * direction[1]
    room = radius * radius - x * x - y * y
    return middle, math.sqrt(greater(room, ZERO) * inverse), room


@inlined
def _cross_slab(origin: Real, direction: Real, half_width: Real) -> tuple[Real, Real]:
    inverse = ONE / (direction + TINY)
    middle, half = -origin * inverse, half_width * abs(inverse)
    return middle - half, middle + half


@stage
def _capsule(work: Record, radius: Real, half_length: Real) -> None:
    for lane in range(LANES):
        origin, direction = get(work.origin, lane), get(work.direction, lane)
        # A capsule is a ball slid along its axis. The ray meets the ball at the height where it enters the tube.
        middle, half, _ = _cross_tube(origin, direction, radius)
        height = clamp(origin[2] + (middle - half) * direction[2], -half_length, half_length)
        work.hit[lane] = _enter_ball((origin[0], origin[1], origin[2] - height), direction, radius)


@stage
def _ellipsoid(work: Record, inverse_size: Vector) -> None:
    for lane in range(LANES):
        origin, direction = times(get(work.origin, lane), inverse_size), times(get(work.direction, lane), inverse_size)
        work.hit[lane] = _enter_ball(origin, direction, ONE)


@stage
def _cylinder(work: Record, radius: Real, half_length: Real) -> None:
    for lane in range(LANES):
        origin, direction = get(work.origin, lane), get(work.direction, lane)
        middle, half, room = _cross_tube(origin, direction, radius)
        enter, leave = _cross_slab(origin[2], direction[2], half_length)
        enter, leave = greater(enter, middle - half), lesser(leave, middle + half)
        work.hit[lane] = enter if (room >= ZERO) & (enter <= leave) else MISS


@stage
def _box(work: Record, size: Vector) -> None:
    for lane in range(LANES):
        origin, direction = get(work.origin, lane), get(work.direction, lane)
        enter_x, leave_x = _cross_slab(origin[0], direction[0], size[0])
        enter_y, leave_y = _cross_slab(origin[1], direction[1], size[1])
        enter_z, leave_z = _cross_slab(origin[2], direction[2], size[2])
        enter, leave = greater(enter_x, greater(enter_y, enter_z)), lesser(leave_x, lesser(leave_y, leave_z))
        work.hit[lane] = enter if enter <= leave else MISS


@stage
def _plane(work: Record, half_x: Real, half_y: Real) -> None:
    for lane in range(LANES):
        origin, direction = get(work.origin, lane), get(work.direction, lane)
        distance = -origin[2] / direction[2]
        x, y, _ = along(origin, direction, distance)
        work.hit[lane] = distance if (abs(x) <= half_x) & (abs(y) <= half_y) else MISS


@stage
def _line(work: Record, radius_per_depth: Real, length: Real) -> None:
    """A line keeps its width in pixels, however far away it is."""
    for lane in range(LANES):
        origin, direction = get(work.origin, lane), get(work.direction, lane)
        middle, _, _ = _cross_tube(origin, direction, ZERO)
        x, y, z = along(origin, direction, middle)
        radius = middle * radius_per_depth
        work.hit[lane] = middle if (x * x + y * y <= radius * radius) & (z >= ZERO) & (z <= length) else MISS


@stage
def _haze(work: Record, horizon: Real, share: Real, eye_height: Real) -> None:
    """A cone around the eye, which rises from the floor to meet the horizon at the eye's level."""
    for lane in range(LANES):
        x, y, z = get(work.direction, lane)
        distance = horizon / (math.sqrt(x * x + y * y) - horizon * share * z / eye_height)
        work.hit[lane] = distance if (z <= ZERO) & (distance * -z <= eye_height) else MISS
