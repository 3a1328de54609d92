"""OpenGL's fixed lighting model: ambient, diffuse and Blinn's specular term, from spot and directional lights."""

import math

import numpy as np

from mj_control.rendering.raycast import mesh_surface
from mj_control.rendering.raycast.layout import LANES, MESH
from mj_control.rendering.raycast.maths import (
    ONE,
    TINY,
    ZERO,
    Real,
    Record,
    Vector,
    along,
    axes_of,
    clamp,
    dot,
    get,
    greater,
    inlined,
    inverse_root,
    lesser,
    minus,
    power,
    put,
    real,
    scaled,
    stage,
    times,
    unit,
    vector,
)

_GLOOM = real(0.3)  # the ambient light of a scene that has no lights


@stage
def illuminate(work: Record, item: Record, shadowed: bool) -> None:
    """Writes `work.rgb` for the fragments at `work.point`."""
    colour, eye, gridded = vector(item.colour), vector(work.views[item.mirrored].origin), item.cell[0] > ZERO
    glow = scaled(colour, item.emission + (ZERO if work.light_count else _GLOOM))
    for lane in range(LANES):
        put(work.rgb, lane, (ZERO, ZERO, ZERO))
        put(work.lit_point, lane, get(work.point, lane))
        work.lit_share[lane] = ONE

    for corner in range(3 if gridded or item.shape == MESH else 1):
        if gridded:
            _move_to_corner(work, item, corner)
        elif item.shape == MESH:
            mesh_surface.move_to_corner(work, item, corner)
        for lane in range(LANES):
            put(work.to_eye, lane, unit(minus(eye, get(work.lit_point, lane))))
            put(work.unshadowed, lane, glow)
        # OpenGL draws each light that casts shadows in a pass of its own, and each pass saturates by itself.
        for index in range(work.light_count):
            light = work.lights[index]
            _find_strength(work, light, item.shininess)
            ambient, diffuse = times(vector(light.ambient), colour), times(vector(light.diffuse), colour)
            specular = scaled(vector(light.specular), item.specular)
            if shadowed and light.casts_shadows:
                for lane in range(LANES):
                    reflected = _mixed(ambient, diffuse, specular, get(work.strength, lane))
                    share = work.lit_share[lane] * work.sunny[index, lane]
                    put(work.rgb, lane, along(get(work.rgb, lane), _saturated(reflected), share))
            else:
                for lane in range(LANES):
                    reflected = _mixed(ambient, diffuse, specular, get(work.strength, lane))
                    put(work.unshadowed, lane, along(get(work.unshadowed, lane), reflected, ONE))
        for lane in range(LANES):
            put(
                work.rgb, lane, along(get(work.rgb, lane), _saturated(get(work.unshadowed, lane)), work.lit_share[lane])
            )


@inlined
def _mixed(ambient: Vector, diffuse: Vector, specular: Vector, strength: Vector) -> Vector:
    return along(along(scaled(ambient, strength[0]), diffuse, strength[1]), specular, strength[2])


@inlined
def _saturated(rgb: Vector) -> Vector:
    return lesser(rgb[0], ONE), lesser(rgb[1], ONE), lesser(rgb[2], ONE)


@inlined
def _reflection(normal: Vector, to_light: Vector, to_eye: Vector, shininess: Real) -> Vector:
    facing, halfway = dot(normal, to_light), along(to_light, to_eye, ONE)
    highlight = power(greater(dot(normal, halfway), ZERO) * inverse_root(dot(halfway, halfway) + TINY), shininess)
    return ONE, greater(facing, ZERO), highlight if facing > ZERO else ZERO


@stage
def _find_strength(work: Record, light: Record, shininess: Real) -> None:
    backwards = scaled(vector(light.direction), -ONE)
    if not light.spot:
        for lane in range(LANES):
            put(work.strength, lane, _reflection(get(work.normal, lane), backwards, get(work.to_eye, lane), shininess))
        return
    position, fading = vector(light.position), vector(light.attenuation)
    cutoff, exponent = light.cutoff_cosine, light.exponent
    for lane in range(LANES):
        offset = minus(position, get(work.lit_point, lane))
        nearness = ONE / math.sqrt(dot(offset, offset) + TINY)
        to_light, distance = scaled(offset, nearness), dot(offset, offset) * nearness
        aim = dot(to_light, backwards)
        beam = power(greater(aim, ZERO), exponent) / (fading[0] + distance * (fading[1] + distance * fading[2]))
        reflection = _reflection(get(work.normal, lane), to_light, get(work.to_eye, lane), shininess)
        put(work.strength, lane, scaled(reflection, beam if aim >= cutoff else ZERO))


@inlined
def _span(position: Real, cell: Real, half_size: Real) -> Vector:
    """Returns the grid lines on either side of a position, and how far between them it lies."""
    inside = clamp(position, -half_size, half_size * real(0.99999))
    low = np.floor(inside * (ONE / cell)) * cell
    low, high = greater(low, -half_size), lesser(low + cell, half_size)
    return low, high, (inside - low) / (high - low)


@stage
def _move_to_corner(work: Record, item: Record, corner: int) -> None:
    """Points `work.lit_point` at one corner of the grid's triangle that each fragment lies in."""
    axes, centre = axes_of(item), vector(item.centre)
    cell_x, cell_y, half_x, half_y = item.cell[0], item.cell[1], item.size[0], item.size[1]
    for lane in range(LANES):
        low_x, high_x, u = _span(work.local[0, lane], cell_x, half_x)
        low_y, high_y, v = _span(work.local[1, lane], cell_y, half_y)
        if corner == 0:
            x, y, share = high_x, low_y, lesser(u, ONE - v)
        elif corner == 1:
            x, y, share = low_x, high_y, lesser(v, ONE - u)
        else:
            upper = u + v > ONE
            x, y, share = high_x if upper else low_x, high_y if upper else low_y, abs(u + v - ONE)
        put(work.lit_point, lane, along(along(centre, axes[0], x), axes[1], y))
        work.lit_share[lane] = share
