"""Reading textures, with OpenGL's trilinear filter.

The `aim_` functions write where each fragment reads: `work.face`, `work.u` and `work.v` from 0 to 1, and `work.level`.
"""

import math

import numpy as np

from mj_control.rendering.raycast import mesh_surface
from mj_control.rendering.raycast.layout import (
    BOX,
    CAPSULE,
    CYLINDER,
    ELLIPSOID,
    LANES,
    MAX_LEVELS,
    MESH,
    PLANE,
    PROJECTS_TEXTURES,
    TERRAIN,
)
from mj_control.rendering.raycast.maths import (
    HALF,
    ONE,
    TINY,
    TWO,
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
    integer,
    lesser,
    minus,
    put,
    real,
    rough_log2,
    scaled,
    stage,
    times,
    vector,
)
from mj_control.rendering.raycast.memory import TEXEL, pointer

_PI = real(math.pi)


@stage
def aim_at_sky(work: Record, item: Record, texture: Record) -> None:
    rays = work.views[0]
    corner, right, down = _upright(vector(rays.corner)), _upright(vector(rays.right)), _upright(vector(rays.down))
    for lane in range(LANES):
        x, y = np.floor(item.x[lane]) + HALF, np.floor(item.y[lane]) + HALF
        put(work.local, lane, along(along(corner, right, x), down, y))
        put(work.origin, lane, right)
        put(work.direction, lane, down)
    _aim_at_cube(work, texture)


@stage
def aim_at_surface(work: Record, item: Record, texture: Record) -> None:
    rays, scale = item.rays, vector(item.texture_scale)
    eye, right, down = vector(rays.origin), vector(rays.right), vector(rays.down)
    for lane in range(LANES):
        # How the point slides over the surface from one pixel to the next says how much of the texture a pixel covers.
        point, normal, depth = get(work.local, lane), get(work.local_normal, lane), item.depth[lane]
        ray = minus(point, eye)
        slide = scaled(ray, -ONE / dot(normal, ray))
        put(work.local, lane, times(point, scale))
        put(work.origin, lane, times(scaled(along(right, slide, dot(normal, right)), depth), scale))
        put(work.direction, lane, times(scaled(along(down, slide, dot(normal, down)), depth), scale))
    if texture.cube:
        _aim_at_cube(work, texture)
        return
    if item.has_uv:
        mesh_surface.unwrap(work, item)
    elif item.shape not in (PLANE, TERRAIN, MESH) and not PROJECTS_TEXTURES:
        _unwrap(work, item)
    repeat_u, repeat_v, shift_u, shift_v = (
        item.texture_map[0],
        item.texture_map[1],
        item.texture_map[2],
        item.texture_map[3],
    )
    texels_u, texels_v = repeat_u * real(texture.width), repeat_v * real(texture.height)
    for lane in range(LANES):
        u, v = work.local[0, lane] * repeat_u + shift_u, work.local[1, lane] * repeat_v + shift_v
        work.u[lane], work.v[lane], work.face[lane] = u - np.floor(u), v - np.floor(v), 0
        across = work.origin[0, lane] * texels_u, work.origin[1, lane] * texels_v
        below = work.direction[0, lane] * texels_u, work.direction[1, lane] * texels_v
        work.level[lane] = _level(across, below)


@stage
def _unwrap(work: Record, item: Record) -> None:
    """Replaces points on a solid of unit size, and their steps, by where they lie on its flattened surface."""
    stretch = item.size[2] / item.size[0]
    for lane in range(LANES):
        point, normal = get(work.local, lane), get(work.local_normal, lane)
        x, y = _flattened(item.shape, point, normal, stretch)
        put(work.local, lane, (x, y, ZERO))
        for steps in (work.origin, work.direction):
            next_x, next_y = _flattened(item.shape, along(point, get(steps, lane), ONE), normal, stretch)
            across = abs(next_x - x)
            put(steps, lane, (lesser(across, TWO - across), next_y - y, ZERO))  # the short way over the seam


@stage
def _flattened(shape: int, point: Vector, normal: Vector, stretch: Real) -> tuple[Real, Real]:
    """Returns MuJoCo's place for a point of a solid on a 2D texture: rightwards and upwards, from -1 to 1."""
    x, y, z = point
    if shape == BOX:
        return (y, z) if normal[0] else ((x, z) if normal[1] else (x, y))
    if shape == CYLINDER and normal[2]:
        return x, -y
    around = math.atan2(-y, -x) / _PI
    if shape == ELLIPSOID:
        return around, TWO * math.asin(clamp(z, -ONE, ONE)) / _PI
    if shape == CAPSULE and normal[2]:  # each cap has the whole texture
        sign = math.copysign(ONE, z)
        return around, real(4) * math.asin(clamp((z - sign) * stretch, -ONE, ONE)) / _PI - sign
    return around, z


@stage
def sample(work: Record, texture: Record) -> None:
    """Writes `work.texel`."""
    texels = pointer(work.addresses.texels, TEXEL)
    coarsest, shrunk = real(texture.levels - 1), False
    for lane in range(LANES):
        work.level[lane] = clamp(work.level[lane], ZERO, coarsest)
        shrunk |= work.level[lane] > ZERO
        put(work.texel, lane, (ZERO, ZERO, ZERO))
    width, height, last_face = texture.width, texture.height, integer(texture.faces - 1)

    for step in range(1 + shrunk):
        for lane in range(LANES):
            finer = np.floor(work.level[lane])
            level = integer(clamp(finer + real(step), ZERO, coarsest)) & (MAX_LEVELS - 1)  # so shifts are narrow
            columns, rows = max(integer(width >> level), integer(1)), max(integer(height >> level), integer(1))
            x = clamp(work.u[lane], ZERO, ONE) * real(columns) + HALF  # counted from the border
            y = clamp(work.v[lane], ZERO, ONE) * real(rows) + HALF
            pitch, face = integer(columns + 2), min(work.face[lane], last_face)
            work.address[0, lane] = (face * integer(rows + 2) + integer(y)) * pitch + integer(x)
            work.address[1, lane], work.address[2, lane] = pitch, level
            share = work.level[lane] - finer if step else ONE - (work.level[lane] - finer)
            put(work.blend, lane, (x - np.floor(x), y - np.floor(y), share * real(1 / 255)))
        for lane in range(LANES):
            upper = np.uint64(texture.start[np.uint32(work.address[2, lane])] + work.address[0, lane])
            lower, one = upper + np.uint64(work.address[1, lane]), np.uint64(1)
            work.taps[0, lane], work.taps[1, lane] = texels[upper], texels[upper + one]
            work.taps[2, lane], work.taps[3, lane] = texels[lower], texels[lower + one]
        for lane in range(LANES):
            x, y, share = get(work.blend, lane)
            top, bottom = share - share * y, share * y
            rgb = along(get(work.texel, lane), _unpacked(work.taps[0, lane]), top - top * x)
            rgb = along(rgb, _unpacked(work.taps[1, lane]), top * x)
            rgb = along(rgb, _unpacked(work.taps[2, lane]), bottom - bottom * x)
            put(work.texel, lane, along(rgb, _unpacked(work.taps[3, lane]), bottom * x))


@inlined
def _unpacked(texel: int) -> Vector:
    return real(integer(texel & 255)), real(integer(texel >> 8 & 255)), real(integer(texel >> 16 & 255))


@inlined
def _upright(direction: Vector) -> Vector:
    """A skybox has y for its up."""
    return direction[0], direction[2], -direction[1]


@inlined
def _level(across: tuple[Real, Real], below: tuple[Real, Real]) -> Real:
    """Returns the level of detail at which a step of one pixel, either way, is at most one texel."""
    longest = greater(across[0] * across[0] + across[1] * across[1], below[0] * below[0] + below[1] * below[1])
    return HALF * rough_log2(longest + TINY)


@inlined
def _on_face(direction: Vector, on_x: bool, on_y: bool, sign: Real) -> Vector:
    """Returns a direction as (rightwards, downwards, outwards) on one face of a cube map."""
    x, y, z = direction
    rightwards = -sign * z if on_x else (x if on_y else sign * x)
    return rightwards, sign * z if on_y else -y, sign * (x if on_x else (y if on_y else z))


@stage
def _aim_at_cube(work: Record, texture: Record) -> None:
    """`work.local` are the directions, and `work.origin` and `work.direction` their changes to the next pixels."""
    half_width = HALF * real(texture.width)
    for lane in range(LANES):
        x, y, z = get(work.local, lane)
        on_x = (abs(x) >= abs(y)) & (abs(x) >= abs(z))
        on_y = (not on_x) & (abs(y) >= abs(z))
        backwards = (x if on_x else (y if on_y else z)) < ZERO
        sign = -ONE if backwards else ONE
        work.face[lane] = (0 if on_x else (2 if on_y else 4)) + backwards

        u, v, out = _on_face((x, y, z), on_x, on_y, sign)
        inverse = ONE / (out + TINY)
        u, v, texels = u * inverse, v * inverse, half_width * inverse
        work.u[lane], work.v[lane] = HALF + HALF * u, HALF + HALF * v
        a = scaled(_on_face(get(work.origin, lane), on_x, on_y, sign), texels)
        b = scaled(_on_face(get(work.direction, lane), on_x, on_y, sign), texels)
        work.level[lane] = _level((a[0] - u * a[2], a[1] - v * a[2]), (b[0] - u * b[2], b[1] - v * b[2]))
