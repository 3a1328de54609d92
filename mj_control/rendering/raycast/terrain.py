"""Height fields: a grid of cells, each of two triangles, on a solid base."""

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
    unmasked,
    vector,
)
from mj_control.rendering.raycast.memory import FLOAT, pointer

_SAME_SURFACE = real(0.05)  # the share by which the depths of two neighbouring pixels may differ
_NUDGE = real(1e-3)  # cells
_HEADROOM = real(2e-3)  # of the field's height: more than it can rise within that


@stage
def intersect(work: Record, field: Record) -> None:
    """Packs of rays fly over whole tiles, and then walk from cell to cell.

    That is slow, so a pixel's later samples do it only near a silhouette.
    """
    flight, count, smooth = work.flight, 0, 0
    for first in range(0, LANES, BLOCK_PIXELS):
        for pixel in range(BLOCK_PIXELS):
            lane = np.uint64(first + pixel)
            if not work.limit[lane] > ZERO:
                work.hit[lane] = MISS
            elif smooth >> pixel & 1:
                work.hit[lane] = work.hit[pixel]
            else:
                flight.lane[np.uint64(count)], count = lane, count + 1
                if count == BLOCK_PIXELS:
                    count = _trace(work, field, count)
        if work.samples_of_pixels and not first:
            count = _trace(work, field, count)
            for pixel in range(BLOCK_PIXELS):
                here, beside, across = work.hit[pixel], work.hit[pixel ^ 1], work.hit[pixel ^ 4]
                smooth |= (greater(abs(here - beside), abs(here - across)) <= _SAME_SURFACE * here) << pixel
    _trace(work, field, count)


@stage
def _trace(work: Record, field: Record, count: int) -> int:
    """Finds the hits of the pack's rays. Returns 0, which is how many the pack has then."""
    if count:
        flight = work.flight
        for ray in range(BLOCK_PIXELS):
            flight.end[ray], flight.hit[ray] = ZERO, MISS
        for ray in range(count):
            lane = flight.lane[ray]
            put(flight.origin, ray, get(work.origin, lane))
            put(flight.direction, ray, get(work.direction, lane))
            flight.end[ray] = work.limit[lane]
        for ray in range(count, BLOCK_PIXELS):  # spare ones, which end at once
            put(flight.origin, ray, get(flight.origin, 0))
            put(flight.direction, ray, get(flight.direction, 0))
        _take_off(flight, field)
        while flight.field == field.start and _pass_a_tile(flight):
            pass
        _walk(work, field)
        for ray in range(count):
            work.hit[flight.lane[ray]] = flight.hit[ray]
    return 0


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
def _take_off(flight: Record, field: Record) -> None:
    """Finds the part of each ray that lies in the field's box."""
    per_x, per_y = _cells_per_metre(field)
    half_x, half_y, per_z = field.size[0], field.size[1], ONE / field.size[2]
    last_x, last_y, base, peak = real(field.columns - 1), real(field.rows - 1), -field.size[3] * per_z, field.peak
    for ray in range(BLOCK_PIXELS):
        origin, direction = get(flight.origin, ray), get(flight.direction, ray)
        x, dx = (origin[0] + half_x) * per_x, direction[0] * per_x + TINY
        y, dy = (origin[1] + half_y) * per_y, direction[1] * per_y + TINY
        z, dz = origin[2] * per_z, direction[2] * per_z + TINY
        slow_x, slow_y = ONE / dx, ONE / dy
        enter_x, leave_x = _between(x, slow_x, ZERO, last_x)
        enter_y, leave_y = _between(y, slow_y, ZERO, last_y)
        enter_z, leave_z = _between(z, ONE / dz, base, peak)
        put(flight.origin, ray, (x, y, z))
        put(flight.direction, ray, (dx, dy, dz))
        flight.slowness[0, ray], flight.slowness[1, ray] = slow_x, slow_y
        flight.now[ray] = greater(greater(enter_x, enter_y), greater(enter_z, ZERO))
        flight.end[ray] = lesser(lesser(leave_x, leave_y), lesser(leave_z, flight.end[ray]))


@stage
def _pass_a_tile(flight: Record) -> bool:
    """Moves on each ray that stays above its present tile, and returns whether any did."""
    side, moved = real(flight.side), False
    per_cell = ONE / side
    for ray in range(BLOCK_PIXELS):
        (x, y, _), (dx, dy, _), now = get(flight.origin, ray), get(flight.direction, ray), flight.now[ray]
        column, leave_x = _tile_ahead(x, dx, flight.slowness[0, ray], now, side, per_cell)
        row, leave_y = _tile_ahead(y, dy, flight.slowness[1, ray], now, side, per_cell)
        flight.place[ray] = integer(row * real(TILES) + column)
        flight.leave[ray] = lesser(lesser(leave_x, leave_y), flight.end[ray])
    for ray in range(BLOCK_PIXELS):
        flight.summit[ray] = flight.summits[flight.place[ray]]
    for ray in range(BLOCK_PIXELS):
        z, dz, now, leave = flight.origin[2, ray], flight.direction[2, ray], flight.now[ray], flight.leave[ray]
        passes = (leave > now) & (lesser(z + now * dz, z + leave * dz) > flight.summit[ray] + _HEADROOM)
        flight.now[ray] = unmasked(leave if passes else now)
        moved |= passes
    return moved


@inlined
def _tile_ahead(start: Real, step: Real, slowness: Real, now: Real, side: Real, per_cell: Real) -> tuple[Real, Real]:
    """Along one axis, returns the tile that a ray is in or about to enter, and when it leaves that."""
    onwards = step > ZERO
    tile = np.floor(clamp((start + now * step + (_NUDGE if onwards else -_NUDGE)) * per_cell, ZERO, real(TILES - 1)))
    return tile, ((tile + ONE if onwards else tile) * side - start) * slowness


@stage
def find_normals(work: Record, field: Record) -> None:
    """Also moves the points onto the surface, where they cannot fall into their own shadow."""
    flight, (per_x, per_y) = work.flight, _cells_per_metre(field)
    (half_x, half_y, tallest), base = vector(field.size), field.size[3]
    last_column, last_row = real(field.columns - 2), real(field.rows - 2)
    for first in range(0, LANES, BLOCK_PIXELS):
        _copy(work.local, first, flight.origin, 0)
        for ray in range(BLOCK_PIXELS):
            _enter_cell(flight, 0, ray, (flight.origin[0, ray] + half_x) * per_x, last_column)
            _enter_cell(flight, 1, ray, (flight.origin[1, ray] + half_y) * per_y, last_row)
        _fetch_corners(work, field)
        for ray in range(BLOCK_PIXELS):
            (x, y, z), u, v = get(flight.origin, ray), flight.within[0, ray], flight.within[1, ray]
            corner, slope_u, slope_v = _triangle(_fetched(flight, ray), u >= v)
            top = (corner + u * slope_u + v * slope_v) * tallest
            from_x, from_y = half_x - abs(x), half_y - abs(y)
            height, normal = top, (-slope_u * per_x * tallest, -slope_v * per_y * tallest, ONE)
            if z + base < lesser(top - z, lesser(from_x, from_y)):
                height, normal = z, (ZERO, ZERO, -ONE)
            elif top - z > lesser(from_x, from_y):  # nearer to a side than to the top
                height, normal = z, (x, ZERO, ZERO) if from_x < from_y else (ZERO, y, ZERO)
            put(flight.direction, ray, normal)
            flight.hit[ray] = height
        _copy(flight.direction, 0, work.local_normal, first)
        for ray in range(BLOCK_PIXELS):
            work.local[2, np.uint64(first + ray)] = flight.hit[ray]


@inlined
def _copy(source: Record, first: int, target: Record, first_in_target: int) -> None:
    """Copies a block's vectors. A loop over more than one array at a place that varies would not vectorise."""
    for axis in range(3):
        for ray in range(BLOCK_PIXELS):
            target[axis, np.uint64(first_in_target + ray)] = source[axis, np.uint64(first + ray)]


@inlined
def _cells_per_metre(field: Record) -> tuple[Real, Real]:
    return real(field.columns - 1) / (TWO * field.size[0]), real(field.rows - 1) / (TWO * field.size[1])


@inlined
def _enter_cell(flight: Record, axis: int, ray: int, position: Real, last: Real) -> None:
    """Notes the cell at a position along one axis of the grid, and the position within it."""
    cell = flight.cell[axis, ray] = np.floor(clamp(position, ZERO, last))
    flight.within[axis, ray] = position - cell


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
def _walk(work: Record, field: Record) -> None:
    flight, last_column, last_row = work.flight, real(field.columns - 2), real(field.rows - 2)
    for axis, last in ((0, last_column), (1, last_row)):
        for ray in range(BLOCK_PIXELS):
            now, step = flight.now[ray], flight.direction[axis, ray]
            _enter_cell(flight, axis, ray, flight.origin[axis, ray] + now * step, last)
            ahead = ONE - flight.within[axis, ray] if step > ZERO else flight.within[axis, ray]
            flight.crossing[axis, ray] = now + ahead * abs(flight.slowness[axis, ray])
    _fetch_corners(work, field)

    any_walks = False
    for ray in range(BLOCK_PIXELS):
        now, end, u, v = flight.now[ray], flight.end[ray], flight.within[0, ray], flight.within[1, ray]
        height = flight.origin[2, ray] + now * flight.direction[2, ray]
        is_under = (now < end) & (_clearance(_fetched(flight, ray), u, v, height) <= ZERO)
        # It enters by a side, or else starts underground.
        flight.hit[ray] = now if is_under & (now > ZERO) else flight.hit[ray]
        flight.end[ray] = now if is_under else end
        any_walks |= now < flight.end[ray]
    while any_walks and _cross_a_cell(flight, last_column, last_row):
        _fetch_corners(work, field)


@stage
def _fetch_corners(work: Record, field: Record) -> None:
    heights, flight = pointer(work.addresses.heights, FLOAT), work.flight
    start, columns, one = integer(field.start), integer(field.columns), np.uint64(1)
    for ray in range(BLOCK_PIXELS):
        flight.place[ray] = start + integer(flight.cell[1, ray]) * columns + integer(flight.cell[0, ray])
    for ray in range(BLOCK_PIXELS):
        here = np.uint64(flight.place[ray])
        above = here + np.uint64(columns)
        flight.corners[0, ray], flight.corners[1, ray] = heights[here], heights[here + one]
        flight.corners[2, ray], flight.corners[3, ray] = heights[above], heights[above + one]


@inlined
def _fetched(flight: Record, ray: int) -> tuple[Real, Real, Real, Real]:
    return flight.corners[0, ray], flight.corners[1, ray], flight.corners[2, ray], flight.corners[3, ray]


@stage
def _cross_a_cell(flight: Record, last_column: Real, last_row: Real) -> bool:
    """Ends each ray that meets the ground in its cell, and moves the others on. Returns whether there are any."""
    any_walks = False
    for ray in range(BLOCK_PIXELS):
        (x, y, z), (dx, dy, dz) = get(flight.origin, ray), get(flight.direction, ray)
        column, row, now, end = flight.cell[0, ray], flight.cell[1, ray], flight.now[ray], flight.end[ray]
        next_x, next_y, corners = flight.crossing[0, ray], flight.crossing[1, ray], _fetched(flight, ray)
        leave, u, v = lesser(lesser(next_x, next_y), end), x - column, y - row

        # The clearance is linear on either side of the cell's diagonal.
        diagonal = clamp((v - u) / (dx - dy), now, leave)
        first = _clearance(corners, u + now * dx, v + now * dy, z + now * dz)
        middle = _clearance(corners, u + diagonal * dx, v + diagonal * dy, z + diagonal * dz)
        last = _clearance(corners, u + leave * dx, v + leave * dy, z + leave * dz)
        before, above = (now, first) if middle <= ZERO else (diagonal, middle)
        after, below = (diagonal, middle) if middle <= ZERO else (leave, last)
        hit = now if first <= ZERO else after + (after - before) * below / (above - below)
        meets = (now < end) & ((first <= ZERO) | (below <= ZERO))
        flight.hit[ray] = hit if meets else flight.hit[ray]

        along_x = next_x < next_y
        column += (ONE if dx > ZERO else -ONE) if along_x else ZERO
        row += ZERO if along_x else (ONE if dy > ZERO else -ONE)
        flight.crossing[0, ray] = next_x + (abs(flight.slowness[0, ray]) if along_x else ZERO)
        flight.crossing[1, ray] = next_y + (ZERO if along_x else abs(flight.slowness[1, ray]))
        flight.cell[0, ray], flight.cell[1, ray] = clamp(column, ZERO, last_column), clamp(row, ZERO, last_row)
        is_inside = (column == flight.cell[0, ray]) & (row == flight.cell[1, ray])
        walks = (now < end) & (not meets) & (leave < end) & is_inside
        flight.now[ray] = leave if walks else end
        any_walks |= walks
    return any_walks
