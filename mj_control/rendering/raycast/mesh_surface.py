"""What a mesh is like at each fragment: its triangle, and where on that the fragment lies."""

import numpy as np

from mj_control.rendering.raycast.layout import LANES, TRIANGLE
from mj_control.rendering.raycast.maths import (
    ONE,
    ZERO,
    Real,
    Record,
    Vector,
    along,
    axes_of,
    clamp,
    cross,
    dot,
    get,
    inlined,
    minus,
    put,
    real,
    scaled,
    stage,
    to_world,
    unit,
    vector,
)
from mj_control.rendering.raycast.memory import pointer

_FARTHEST = real(1000)  # from a triangle, in its own widths: one that is seen edge on has no point at all


@stage
def find_points(work: Record, item: Record) -> None:
    """Fetches each fragment's triangle, and writes its flat normal and the point on its plane, in the item's frame.

    As in OpenGL, the point is at the pixel's centre even where the triangle is not, and so may lie beyond its edges.
    """
    triangles, face, rays = pointer(item.tree.triangles, TRIANGLE), work.triangle, item.rays
    eye, corner_ray, right, down = vector(rays.origin), vector(rays.corner), vector(rays.right), vector(rays.down)
    for lane in range(LANES):
        triangle = triangles[np.uint32(item.triangle[lane])]
        for corner in range(3):
            for axis in range(3):
                face.corners[3 * corner + axis, lane] = triangle.corners[corner, axis]
                face.normals[3 * corner + axis, lane] = triangle.normals[corner, axis]
    for lane in range(LANES):
        first = _corner(face.corners, 0, lane)
        to_second, to_third = minus(_corner(face.corners, 1, lane), first), minus(_corner(face.corners, 2, lane), first)
        normal = cross(to_second, to_third)
        scaled_normal = scaled(normal, ONE / dot(normal, normal))
        towards_second, towards_third = cross(to_third, scaled_normal), cross(scaled_normal, to_second)
        direction = along(along(corner_ray, right, item.x[lane]), down, item.y[lane])
        work.hit[lane] = depth = dot(minus(first, eye), normal) / dot(direction, normal)
        offset = along(minus(eye, first), direction, depth)
        second = clamp(dot(offset, towards_second), -_FARTHEST, _FARTHEST)
        third = clamp(dot(offset, towards_third), -_FARTHEST, _FARTHEST)
        put(face.shares, lane, (ONE - second - third, second, third))
        put(face.towards_second, lane, towards_second)
        put(face.towards_third, lane, towards_third)
        put(work.local, lane, along(along(first, to_second, second), to_third, third))
        put(work.local_normal, lane, normal)
    for lane in range(LANES):  # apart, since the loop above vectorises only while it writes to one record
        item.depth[lane] = work.hit[lane]


@stage
def move_to_corner(work: Record, item: Record, corner: int) -> None:
    """Points `work.lit_point` and `work.normal` at one corner of each triangle, since OpenGL lights only those."""
    face, axes, centre = work.triangle, axes_of(item), vector(item.centre)
    for lane in range(LANES):
        put(work.lit_point, lane, along(centre, to_world(axes, _corner(face.corners, corner, lane)), ONE))
        put(work.normal, lane, unit(to_world(axes, _corner(face.normals, corner, lane))))
        work.lit_share[lane] = face.shares[corner, lane]


@stage
def unwrap(work: Record, item: Record) -> None:
    """Replaces points on the mesh, and their steps to the next pixels, by their texture coordinates."""
    triangles, face = pointer(item.tree.triangles, TRIANGLE), work.triangle
    for lane in range(LANES):
        triangle = triangles[np.uint32(item.triangle[lane])]
        for corner in range(3):
            face.uv[2 * corner, lane], face.uv[2 * corner + 1, lane] = triangle.uv[corner, 0], triangle.uv[corner, 1]
    for lane in range(LANES):
        first = face.uv[0, lane], face.uv[1, lane], ZERO
        to_second = minus((face.uv[2, lane], face.uv[3, lane], ZERO), first)
        to_third = minus((face.uv[4, lane], face.uv[5, lane], ZERO), first)
        offset = minus(get(work.local, lane), _corner(face.corners, 0, lane))
        put(work.local, lane, along(first, _on_texture(face, lane, offset, to_second, to_third), ONE))
        put(work.origin, lane, _on_texture(face, lane, get(work.origin, lane), to_second, to_third))
        put(work.direction, lane, _on_texture(face, lane, get(work.direction, lane), to_second, to_third))


@inlined
def _on_texture(face: Record, lane: int, step: Vector, to_second: Vector, to_third: Vector) -> Vector:
    second, third = dot(step, get(face.towards_second, lane)), dot(step, get(face.towards_third, lane))
    return along(scaled(to_second, second), to_third, third)


@inlined
def _corner(rows: Record, corner: int, lane: int) -> tuple[Real, Real, Real]:
    return rows[3 * corner, lane], rows[3 * corner + 1, lane], rows[3 * corner + 2, lane]
