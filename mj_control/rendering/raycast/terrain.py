"""Height fields: a grid of cells, each of two triangles, on a solid base."""

from typing import Any

import numpy as np

from mj_control.rendering.raycast.layout import BLOCK_PIXELS, LANES, TILES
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
    integer,
    lesser,
    put,
    real,
    stage,
)
from mj_control.rendering.raycast.memory import FLOAT, pointer

_SAME_SURFACE = real(0.05)  # the share by which the depths of two neighbouring pixels may differ
_NUDGE = real(1e-3)  # cells
_HEADROOM = real(2e-3)  # of the field's height: more than it can rise within that


@stage
def intersect(work: Record, field: Record) -> None:
    """Rays fly together over whole tiles, and then each walks from cell to cell.

    That is slow, so a pixel's later samples do it only near a silhouette.
    """
    heights, flight = pointer(work.addresses.heights, FLOAT), work.flight
    for first in range(0, LANES, BLOCK_PIXELS):
        has_flown = False
        for pixel in range(BLOCK_PIXELS):
            lane = first + pixel
            if not work.limit[lane] > ZERO:
                work.hit[lane] = MISS
            elif work.samples_of_pixels and first and _is_smooth(work, pixel):
                work.hit[lane] = work.hit[pixel]
            else:
                if not has_flown:
                    _take_off(work, field, np.uint64(first))
                    while flight.field == field.start and _pass_a_tile(flight):
                        pass
                    has_flown = True
                work.hit[lane] = _walk(field, heights, flight, pixel) if flight.now[pixel] < flight.end[pixel] else MISS


@stage
def find_summits(work: Record, field: Record) -> None:
    """Finds the highest corner in each tile. Only a frame's first field gets tiles."""
    heights, flight = pointer(work.addresses.heights, FLOAT), work.flight
    side = (max(field.rows, field.columns) - 2) // TILES + 1
    flight.field, flight.side = field.start, side
    for tile in range(TILES * TILES):
        flight.summits[tile] = -HUGE
    for row in range(field.rows):
        start = field.start + row * field.columns
        own, before = min(row // side, TILES - 1) * TILES, max(row - 1, 0) // side * TILES  # two share a row of corners
        for across in range((field.columns - 2) // side + 1):
            summit = -HUGE
            for column in range(across * side, min((across + 1) * side + 1, field.columns)):
                summit = greater(heights[np.uint64(start + column)], summit)
            for place in (np.uint64(own + across), np.uint64(before + across)):
                flight.summits[place] = greater(summit, flight.summits[place])


@stage
def _take_off(work: Record, field: Record, first: Any) -> None:
    """Finds the part of each ray that lies in the field's box."""
    flight, (per_x, per_y) = work.flight, _cells_per_metre(field)
    half_x, half_y, per_z = field.size[0], field.size[1], ONE / field.size[2]
    last_x, last_y, base, peak = real(field.columns - 1), real(field.rows - 1), -field.size[3] * per_z, field.peak
    for pixel in range(BLOCK_PIXELS):
        lane = first + np.uint64(pixel)
        origin, direction = get(work.origin, lane), get(work.direction, lane)
        x, dx = (origin[0] + half_x) * per_x, direction[0] * per_x + TINY
        y, dy = (origin[1] + half_y) * per_y, direction[1] * per_y + TINY
        z, dz = origin[2] * per_z, direction[2] * per_z + TINY
        slow_x, slow_y = ONE / dx, ONE / dy
        enter_x, leave_x = _between(x, slow_x, ZERO, last_x)
        enter_y, leave_y = _between(y, slow_y, ZERO, last_y)
        enter_z, leave_z = _between(z, ONE / dz, base, peak)
        put(flight.origin, pixel, (x, y, z))
        put(flight.direction, pixel, (dx, dy, dz))
        flight.slowness[0, pixel], flight.slowness[1, pixel] = slow_x, slow_y
        flight.now[pixel] = greater(greater(enter_x, enter_y), greater(enter_z, ZERO))
        flight.end[pixel] = lesser(lesser(leave_x, leave_y), lesser(leave_z, work.limit[lane]))


@stage
def _pass_a_tile(flight: Record) -> bool:
    """Moves on each ray that stays above its present tile, and returns whether any did."""
    side, moved = real(flight.side), False
    per_cell = ONE / side
    for pixel in range(BLOCK_PIXELS):
        (x, y, _), (dx, dy, _), now = get(flight.origin, pixel), get(flight.direction, pixel), flight.now[pixel]
        column, leave_x = _tile_ahead(x, dx, flight.slowness[0, pixel], now, side, per_cell)
        row, leave_y = _tile_ahead(y, dy, flight.slowness[1, pixel], now, side, per_cell)
        flight.tile[pixel] = integer(row * real(TILES) + column)
        flight.leave[pixel] = lesser(lesser(leave_x, leave_y), flight.end[pixel])
    for pixel in range(BLOCK_PIXELS):
        flight.summit[pixel] = flight.summits[flight.tile[pixel]]
    for pixel in range(BLOCK_PIXELS):
        z, dz, now, leave = flight.origin[2, pixel], flight.direction[2, pixel], flight.now[pixel], flight.leave[pixel]
        passes = (leave > now) & (lesser(z + now * dz, z + leave * dz) > flight.summit[pixel] + _HEADROOM)
        flight.now[pixel] = leave if passes else now
        moved |= passes
    return moved


@inlined
def _tile_ahead(start: Real, step: Real, slowness: Real, now: Real, side: Real, per_cell: Real) -> tuple[Real, Real]:
    """Along one axis, returns the tile that a ray is in or about to enter, and when it leaves that."""
    onwards = step > ZERO
    tile = np.floor(clamp((start + now * step + (_NUDGE if onwards else -_NUDGE)) * per_cell, ZERO, real(TILES - 1)))
    return tile, ((tile + ONE if onwards else tile) * side - start) * slowness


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
def _between(start: Real, slowness: Real, low: Real, high: Real) -> tuple[Real, Real]:
    a, b = (low - start) * slowness, (high - start) * slowness
    return lesser(a, b), greater(a, b)


@stage
def _walk(field: Record, heights: Record, flight: Record, pixel: int) -> Real:
    (x, y, z), (dx, dy, dz) = get(flight.origin, pixel), get(flight.direction, pixel)
    now, end = flight.now[pixel], flight.end[pixel]
    column, u = _cell(x + now * dx, field.columns)
    row, v = _cell(y + now * dy, field.rows)
    if _clearance(_corners(field, heights, row, column), u, v, z + now * dz) <= ZERO:
        return now if now > ZERO else MISS  # it enters by a side, or starts underground
    across_x, across_y = abs(flight.slowness[0, pixel]), abs(flight.slowness[1, pixel])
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
