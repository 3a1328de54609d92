"""Height fields: a grid of cells, each of two triangles, on a solid base."""

import numpy as np

from mj_control.rendering.raycast.layout import BLOCK_PIXELS, LANES
from mj_control.rendering.raycast.maths import (
    HUGE,
    MISS,
    ONE,
    TINY,
    TWO,
    ZERO,
    Real,
    Record,
    Vector,
    clamp,
    get,
    greater,
    inlined,
    lesser,
    put,
    real,
    stage,
)
from mj_control.rendering.raycast.memory import FLOAT, pointer

_SAME_SURFACE = real(0.05)  # the share by which the depths of two neighbouring pixels may differ


@stage
def intersect(work: Record, field: Record) -> None:
    """Rays walk from cell to cell, one ray at a time. So a pixel's later samples walk only near a silhouette."""
    heights = pointer(work.addresses.heights, FLOAT)
    for lane in range(LANES):
        pixel = lane % BLOCK_PIXELS
        if not work.limit[lane] > ZERO:
            work.hit[lane] = MISS
        elif work.samples_of_pixels and lane >= BLOCK_PIXELS and _is_smooth(work, pixel):
            work.hit[lane] = work.hit[pixel]
        else:
            work.hit[lane] = _walk(field, heights, get(work.origin, lane), get(work.direction, lane), work.limit[lane])


@inlined
def _is_smooth(work: Record, pixel: int) -> bool:
    here, beside, across = work.hit[pixel], work.hit[pixel ^ 1], work.hit[pixel ^ 4]
    return greater(abs(here - beside), abs(here - across)) <= _SAME_SURFACE * here


@stage
def find_normals(work: Record, field: Record) -> None:
    """Also moves the points onto the surface, where they cannot fall into their own shadow."""
    heights = pointer(work.addresses.heights, FLOAT)
    per_x, per_y = _cells_per_metre(field)
    for lane in range(LANES):
        x, y, z = get(work.local, lane)
        column, u = _cell((x + field.size[0]) * per_x, field.columns)
        row, v = _cell((y + field.size[1]) * per_y, field.rows)
        corner, slope_u, slope_v = _triangle(_corners(field, heights, row, column), u >= v)
        top = (corner + u * slope_u + v * slope_v) * field.size[2]
        from_x, from_y = field.size[0] - abs(x), field.size[1] - abs(y)
        if z + field.size[3] < lesser(top - z, lesser(from_x, from_y)):
            put(work.local_normal, lane, (ZERO, ZERO, -ONE))
        elif top - z > lesser(from_x, from_y):  # nearer to a side than to the top
            put(work.local_normal, lane, (x, ZERO, ZERO) if from_x < from_y else (ZERO, y, ZERO))
        else:
            work.local[2, lane] = top
            put(work.local_normal, lane, (-slope_u * per_x * field.size[2], -slope_v * per_y * field.size[2], ONE))


@inlined
def _cells_per_metre(field: Record) -> tuple[Real, Real]:
    return real(field.columns - 1) / (TWO * field.size[0]), real(field.rows - 1) / (TWO * field.size[1])


@inlined
def _cell(position: Real, count: int) -> tuple[int, Real]:
    """Returns the cell at a position along one axis of the grid, and the position within it."""
    index = np.floor(clamp(position, ZERO, real(count - 2)))
    return int(index), position - index


@inlined
def _corners(field: Record, heights: Record, row: int, column: int) -> tuple[Real, Real, Real, Real]:
    here = np.uint64(field.start + row * field.columns + column)
    above, one = here + np.uint64(field.columns), np.uint64(1)
    return heights[here], heights[here + one], heights[above], heights[above + one]


@inlined
def _triangle(corners: tuple[Real, Real, Real, Real], lower: bool) -> Vector:
    """Returns the plane of one half of a cell: its height at the first corner, and its two slopes."""
    first, right, above, opposite = corners
    return (first, right - first, opposite - right) if lower else (first, opposite - above, above - first)


@inlined
def _clearance(corners: tuple[Real, Real, Real, Real], u: Real, v: Real, height: Real) -> Real:
    corner, slope_u, slope_v = _triangle(corners, u >= v)
    return height - (corner + u * slope_u + v * slope_v)


@inlined
def _between(start: Real, step: Real, low: Real, high: Real) -> tuple[Real, Real]:
    a, b = (low - start) / step, (high - start) / step
    return lesser(a, b), greater(a, b)


@stage
def _walk(field: Record, heights: Record, origin: Vector, direction: Vector, limit: Real) -> Real:
    # In units of cells across, and of the field's full height.
    per_x, per_y = _cells_per_metre(field)
    x, dx = (origin[0] + field.size[0]) * per_x, direction[0] * per_x + TINY
    y, dy = (origin[1] + field.size[1]) * per_y, direction[1] * per_y + TINY
    z, dz = origin[2] / field.size[2], direction[2] / field.size[2] + TINY
    enter_x, leave_x = _between(x, dx, ZERO, real(field.columns - 1))
    enter_y, leave_y = _between(y, dy, ZERO, real(field.rows - 1))
    enter_z, leave_z = _between(z, dz, -field.size[3] / field.size[2], field.peak)
    now = greater(greater(enter_x, enter_y), greater(enter_z, ZERO))
    end = lesser(lesser(leave_x, leave_y), lesser(leave_z, limit))
    if not now < end:
        return MISS

    column, u = _cell(x + now * dx, field.columns)
    row, v = _cell(y + now * dy, field.rows)
    if _clearance(_corners(field, heights, row, column), u, v, z + now * dz) <= ZERO:
        return now if now > ZERO else MISS  # it enters by a side, or starts underground
    across_x, across_y = abs(ONE / dx), abs(ONE / dy)
    next_x, next_y = now + (ONE - u if dx > 0 else u) * across_x, now + (ONE - v if dy > 0 else v) * across_y
    step_x, step_y = (1 if dx > 0 else -1), (1 if dy > 0 else -1)

    while now < end and 0 <= column < field.columns - 1 and 0 <= row < field.rows - 1:
        leave = lesser(lesser(next_x, next_y), end)
        corners = _corners(field, heights, row, column)
        if z + (leave if dz < 0 else now) * dz <= greater(
            greater(corners[0], corners[1]), greater(corners[2], corners[3])
        ):
            # The clearance is linear on either side of the cell's diagonal.
            u, v = x - real(column), y - real(row)
            diagonal = clamp((v - u) / (dx - dy), now, leave)
            before, clear_before = now, HUGE
            for moment in (now, diagonal, leave):
                clear = _clearance(corners, u + moment * dx, v + moment * dy, z + moment * dz)
                if clear <= ZERO:
                    return moment + (moment - before) * clear / (clear_before - clear)
                before, clear_before = moment, clear
        now = leave
        if next_x < next_y:
            column, next_x = column + step_x, next_x + across_x
        else:
            row, next_y = row + step_y, next_y + across_y
    return MISS
