"""Giving an item's queued fragments their colours, and adding them to the frame."""

import numpy as np

from mj_control.rendering.raycast import lighting, mesh_surface, shadows, shapes, texturing
from mj_control.rendering.raycast.layout import (
    BAND_PIXELS,
    FRACTION_BITS,
    HAZE,
    ITEM,
    LANES,
    LINE,
    MESH,
    PLANE,
    SKY,
    TEXTURE,
)
from mj_control.rendering.raycast.maths import (
    HALF,
    HUGE,
    ONE,
    ZERO,
    Record,
    along,
    axes_of,
    clamp,
    get,
    inlined,
    integer,
    put,
    real,
    stage,
    times,
    to_world,
    unit,
    vector,
)
from mj_control.rendering.raycast.memory import SUM, pointer

_FULL = real(255 << FRACTION_BITS)
_INSET = real(0.9999)  # short of a plane's very edge, which may lie in its neighbour


@stage
def shade(work: Record, index: int) -> None:
    """Takes up to 64 fragments off the item's queue."""
    items, textures = pointer(work.addresses.items, ITEM), pointer(work.addresses.textures, TEXTURE)
    item = items[index]
    for lane in range(item.queued, LANES):  # spare lanes repeat a real fragment, so that they widen no bounds
        item.x[lane], item.y[lane], item.depth[lane], item.weight[lane] = item.x[0], item.y[0], item.depth[0], ZERO
        item.triangle[lane] = item.triangle[0]

    if item.shape == SKY and work.settings.sky_texture >= 0:
        texturing.aim_at_sky(work, item, textures[work.settings.sky_texture])
        texturing.sample(work, textures[work.settings.sky_texture])
        for lane in range(LANES):
            put(work.rgb, lane, get(work.texel, lane))
    elif item.shape in (SKY, HAZE, LINE):
        colour = (ZERO, ZERO, ZERO) if item.shape == SKY else vector(item.colour)
        for lane in range(LANES):
            put(work.rgb, lane, colour)
    else:
        _find_surface(work, item)
        shadowed = item.mirrored == 0 and item.opacity == ONE  # as in OpenGL
        for light in range(work.light_count):
            if shadowed and work.lights[light].casts_shadows:
                shadows.find_sunny(work, items, index, light)
        lighting.illuminate(work, item, shadowed)
        if item.texture >= 0:
            texturing.aim_at_surface(work, item, textures[item.texture])
            texturing.sample(work, textures[item.texture])
            for lane in range(LANES):
                put(work.rgb, lane, times(get(work.rgb, lane), get(work.texel, lane)))
    _add_to_frame(work, item)

    item.queued = max(item.queued - LANES, 0)
    for lane in range(item.queued):
        item.x[lane], item.y[lane] = item.x[LANES + lane], item.y[LANES + lane]
        item.depth[lane], item.weight[lane] = item.depth[LANES + lane], item.weight[LANES + lane]
        item.triangle[lane] = item.triangle[LANES + lane]


@stage
def _find_surface(work: Record, item: Record) -> None:
    """Writes each fragment's point and normal, in the item's frame and in the world's."""
    rays, axes, centre = item.rays, axes_of(item), vector(item.centre)
    origin, corner, right, down = vector(rays.origin), vector(rays.corner), vector(rays.right), vector(rays.down)
    if item.shape == PLANE:
        for lane in range(LANES):
            # At the pixel's centre, as OpenGL does, unless that is beyond the plane's horizon.
            direction = along(along(corner, right, item.x[lane]), down, item.y[lane])
            x, y = np.floor(item.x[lane]) + HALF, np.floor(item.y[lane]) + HALF
            central = along(along(corner, right, x), down, y)
            direction = central if central[2] * direction[2] > ZERO else direction
            item.depth[lane] = -origin[2] / direction[2]
            put(work.local, lane, along(origin, direction, item.depth[lane]))
            put(work.local_normal, lane, (ZERO, ZERO, ONE))
            put(work.normal, lane, axes[2])
    elif item.shape == MESH:
        mesh_surface.find_points(work, item)
    else:
        for lane in range(LANES):
            direction = along(along(corner, right, item.x[lane]), down, item.y[lane])
            put(work.local, lane, along(origin, direction, item.depth[lane]))
        shapes.find_normals(work, item)
        for lane in range(LANES):
            put(work.normal, lane, unit(to_world(axes, get(work.local_normal, lane))))
    # A pixel's centre may lie past a plane's edge, as under the floor at the foot of a wall, where no light reaches.
    half_x, half_y = (_INSET * item.size[0], _INSET * item.size[1]) if item.shape == PLANE else (HUGE, HUGE)
    for lane in range(LANES):
        x, y, z = get(work.local, lane)
        local = clamp(x, -half_x, half_x), clamp(y, -half_y, half_y), z
        put(work.point, lane, along(centre, to_world(axes, local), ONE))


@inlined
def _channel(value: float, weight: float) -> np.uint64:
    return np.uint64(np.uint32(integer(clamp(value, ZERO, ONE) * weight + HALF)))


@stage
def _add_to_frame(work: Record, item: Record) -> None:
    sums = pointer(work.addresses.sums, SUM)
    pitch, top, last = work.band_pitch, work.band_top, np.uint32(BAND_PIXELS - 1)
    for lane in range(LANES):
        (red, green, blue), weight = get(work.rgb, lane), item.weight[lane] * _FULL
        work.packed[lane] = (
            _channel(red, weight) | _channel(green, weight) << np.uint64(16) | _channel(blue, weight) << np.uint64(32)
        )
        work.place[lane] = min(np.uint32((integer(item.y[lane]) - top) * pitch + integer(item.x[lane])), last)
    for lane in range(LANES):
        sums[work.place[lane]] += work.packed[lane]
