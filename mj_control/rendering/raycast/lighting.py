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
    integer,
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
_VECTOR = 16  # lanes, on the widest processors


@stage
def illuminate(work: Record, item: Record, shadowed: bool) -> None:
    """Writes `work.rgb` for the fragments at `work.point`."""
    for lane in range(LANES):
        put(work.rgb, lane, (ZERO, ZERO, ZERO))
        put(work.lit_point, lane, get(work.point, lane))
        work.lit_share[lane] = ONE

    is_gridded = item.cell[0] > ZERO
    columns = _light_cells(work, item, shadowed) if is_gridded else 0
    for corner in range(3 if is_gridded or item.shape == MESH else 1):
        if is_gridded:
            _move_to_corner(work, item, corner, columns)
        elif item.shape == MESH:
            mesh_surface.move_to_corner(work, item, corner)
        if not columns:
            _light(work, item, shadowed, LANES)
        for index in range(work.light_count + 1):  # the last pass is of the lights that cast no shadows
            if index == work.light_count or (shadowed and work.lights[index].casts_shadows):
                if columns:
                    for lane in range(LANES):
                        put(work.fetched, lane, get(work.passes[index], work.lit_lane[lane]))
                    _add_pass(work, work.fetched, index)
                else:
                    _add_pass(work, work.passes[index], index)


@stage
def _light(work: Record, item: Record, shadowed: bool, count: int) -> None:
    """Writes `work.passes` for the first of `work.lit_point`. In OpenGL, a light that casts shadows has its own."""
    colour, eye = vector(item.colour), vector(work.views[item.mirrored].origin)
    glow = scaled(colour, item.emission + (ZERO if work.light_count else _GLOOM))
    unshadowed = work.passes[work.light_count]
    for lane in range(count):
        put(work.to_eye, lane, unit(minus(eye, get(work.lit_point, lane))))
        put(unshadowed, lane, glow)
    for index in range(work.light_count):
        light, own = work.lights[index], work.passes[index]
        _find_strength(work, light, item.shininess, count)
        ambient, diffuse = times(vector(light.ambient), colour), times(vector(light.diffuse), colour)
        specular = scaled(vector(light.specular), item.specular)
        if shadowed and light.casts_shadows:
            for lane in range(count):
                put(own, lane, _mixed(ambient, diffuse, specular, get(work.strength, lane)))
        else:
            for lane in range(count):
                reflected = _mixed(ambient, diffuse, specular, get(work.strength, lane))
                put(unshadowed, lane, along(get(unshadowed, lane), reflected, ONE))


@stage
def _add_pass(work: Record, colours: Record, index: int) -> None:
    """Each pass saturates by itself."""
    if index == work.light_count:
        for lane in range(LANES):
            put(work.rgb, lane, along(get(work.rgb, lane), _saturated(get(colours, lane)), work.lit_share[lane]))
    else:
        for lane in range(LANES):
            share = work.lit_share[lane] * work.sunny[index, lane]
            put(work.rgb, lane, along(get(work.rgb, lane), _saturated(get(colours, lane)), share))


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
def _find_strength(work: Record, light: Record, shininess: Real, count: int) -> None:
    backwards = scaled(vector(light.direction), -ONE)
    if not light.spot:
        for lane in range(count):
            put(work.strength, lane, _reflection(get(work.normal, lane), backwards, get(work.to_eye, lane), shininess))
        return
    position, fading = vector(light.position), vector(light.attenuation)
    cutoff, exponent = light.cutoff_cosine, light.exponent
    for lane in range(count):
        offset = minus(position, get(work.lit_point, lane))
        nearness = ONE / math.sqrt(dot(offset, offset) + TINY)
        to_light, distance = scaled(offset, nearness), dot(offset, offset) * nearness
        aim = dot(to_light, backwards)
        beam = power(greater(aim, ZERO), exponent) / (fading[0] + distance * (fading[1] + distance * fading[2]))
        reflection = _reflection(get(work.normal, lane), to_light, get(work.to_eye, lane), shininess)
        put(work.strength, lane, scaled(reflection, beam if aim >= cutoff else ZERO))


@inlined
def _lines(index: Real, cell: Real, half_size: Real) -> tuple[Real, Real]:
    """Returns the grid lines on either side of a cell."""
    return greater(index * cell, -half_size), lesser(index * cell + cell, half_size)


@inlined
def _on_plane(centre: Vector, axes: tuple[Vector, Vector, Vector], x: Real, y: Real) -> Vector:
    return along(along(centre, axes[0], x), axes[1], y)


@stage
def _light_cells(work: Record, item: Record, shadowed: bool) -> int:
    """Finds each fragment's cell in a plane's grid, of which OpenGL lights only the corners.

    If the cells are few, it lights their corners once for all fragments, and returns how many columns they span.
    """
    for axis in range(2):
        cell, half_size, first, last = item.cell[axis], item.size[axis], integer(1 << 30), integer(-1 << 30)
        for lane in range(LANES):
            inside = clamp(work.local[axis, lane], -half_size, half_size * real(0.99999))
            index = np.floor(inside * (ONE / cell))
            low, high = _lines(index, cell, half_size)
            work.grid_cell[axis, lane], work.within_cell[axis, lane] = integer(index), (inside - low) / (high - low)
            first, last = min(first, integer(index)), max(last, integer(index))
        work.first_cell[axis], work.cell_count[axis] = first, last - first + 1
    columns, rows = work.cell_count[0], work.cell_count[1]
    if min(columns, rows) < 1 or 4 * columns * rows > LANES:
        return 0
    axes, centre = axes_of(item), vector(item.centre)
    for row in range(rows):
        low_y, high_y = _lines(real(work.first_cell[1] + row), item.cell[1], item.size[1])
        for column in range(columns):
            low_x, high_x = _lines(real(work.first_cell[0] + column), item.cell[0], item.size[0])
            for corner in range(4):
                point = _on_plane(centre, axes, high_x if corner & 1 else low_x, high_y if corner & 2 else low_y)
                put(work.lit_point, 4 * (row * columns + column) + corner, point)
    _light(work, item, shadowed, (4 * columns * rows + _VECTOR - 1) // _VECTOR * _VECTOR)
    return columns


@stage
def _move_to_corner(work: Record, item: Record, corner: int, columns: int) -> None:
    """Takes each fragment to one corner of its triangle: to the lane that has lit it, or else to its place."""
    first_column, first_row, pitch = work.first_cell[0], work.first_cell[1], integer(columns)
    for lane in range(LANES):
        u, v = work.within_cell[0, lane], work.within_cell[1, lane]
        if corner == 0:
            of_cell, work.lit_share[lane] = integer(1), lesser(u, ONE - v)
        elif corner == 1:
            of_cell, work.lit_share[lane] = integer(2), lesser(v, ONE - u)
        else:
            of_cell, work.lit_share[lane] = integer(3 if u + v > ONE else 0), abs(u + v - ONE)
        cell = integer((work.grid_cell[1, lane] - first_row) * pitch + work.grid_cell[0, lane] - first_column)
        work.lit_lane[lane] = (4 * cell + of_cell) & (LANES - 1)
    if columns:
        return
    axes, centre = axes_of(item), vector(item.centre)
    cell_x, cell_y, half_x, half_y = item.cell[0], item.cell[1], item.size[0], item.size[1]
    for lane in range(LANES):
        low_x, high_x = _lines(real(work.grid_cell[0, lane]), cell_x, half_x)
        low_y, high_y = _lines(real(work.grid_cell[1, lane]), cell_y, half_y)
        x, y = high_x if work.lit_lane[lane] & 1 else low_x, high_y if work.lit_lane[lane] & 2 else low_y
        put(work.lit_point, lane, _on_plane(centre, axes, x, y))
