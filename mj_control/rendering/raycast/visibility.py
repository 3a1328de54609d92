"""Finding what covers each pixel, a block of 64 samples at a time.

A block of a colour frame is 4 by 4 pixels with four samples each. For depth and segmentation it is 8 by 8 with one.
"""

import math

import numpy as np

from mj_control.rendering.raycast import shading, shapes, simd, views
from mj_control.rendering.raycast.layout import BLOCK_PIXELS, COLOUR, DEPTH, HAZE, LANES, MESH, PLANE, SEGMENTATION
from mj_control.rendering.raycast.maths import (
    HALF,
    ONE,
    TINY,
    ZERO,
    Real,
    Record,
    along,
    greater,
    inlined,
    integer,
    lesser,
    put,
    real,
    separately_compiled,
    stage,
    unmasked,
    vector,
)

# Where in a pixel OpenGL takes its four samples. The first two lie opposite, and depth is read at the first.
_SAMPLE_X = np.array([0.375, 0.625, 0.875, 0.125], np.float32)
_SAMPLE_Y = np.array([0.875, 0.125, 0.625, 0.375], np.float32)
_QUARTER = real(0.25)
_MAX_LAYERS = 16  # of one transparent mesh, behind each other
_PAST = real(1 + 1e-5)  # far enough along a ray not to meet the same layer again
_OUTSIDE, _PARTLY, _INSIDE = range(3)
_intersect = separately_compiled(shapes.intersect)
_shade = separately_compiled(shading.shade)


@stage
def place_samples(work: Record) -> int:
    """Returns the side of a block, in pixels."""
    mode = work.settings.mode
    side = 4 if mode == COLOUR else 8
    for lane in range(LANES):
        sample, pixel = divmod(lane, side * side)
        centred = mode == SEGMENTATION or not work.settings.smooth_edges
        work.sample_x[lane] = real(pixel % side) + (HALF if centred else _SAMPLE_X[sample])
        work.sample_y[lane] = real(pixel // side) + (HALF if centred else _SAMPLE_Y[sample])
    return side


@stage
def items_in_row(work: Record, items: Record, top: Real, side: Real, found: Record) -> int:
    """Lists the items that may show in a row of blocks, and returns their number."""
    count = 0
    for index in range(1, work.item_count):
        bounds = items[index].bounds
        if (
            bounds.top < top + side
            and bounds.bottom > top
            and bounds.left < work.settings.width
            and bounds.right > ZERO
        ):
            found[count] = index
            count += 1
    return count


@stage
def items_in_block(
    work: Record, items: Record, candidates: Record, count: int, left: Real, top: Real, side: Real, found: Record
) -> tuple[int, int]:
    """Lists the sky and the items that may show in a block. Returns how many are direct, and how many in all."""
    found[0], direct, total, mirror_shows = 0, 1, 1, False
    for candidate in range(count):
        index = candidates[candidate]
        item = items[index]
        near_enough = item.bounds.left < left + side and item.bounds.right > left
        if near_enough and (mirror_shows or not item.mirrored) and _overlap(item, left, top, side) != _OUTSIDE:
            found[total] = index
            total += 1
            direct += not item.mirrored
            mirror_shows |= index == work.mirror
    return direct, total


@stage
def cover_block(work: Record, items: Record, found: Record, direct: int, total: int, left: Real, top: Real) -> None:
    """Queues the fragments of one block of a colour frame."""
    if total == 1:
        _queue_whole_block(items[0], left, top)
        return
    sky = sky_depth(work, left + real(2), top + real(2))
    if total == 2 and _fills_block(work, items[found[1]], left, top, sky):
        _queue_whole_block(items[found[1]], left, top)
        return

    for lane in range(LANES):
        work.start[lane], work.nearest[lane], work.clear[lane] = work.near, sky, _QUARTER
    for first, last in ((0, direct), (direct, total)):
        find_nearest(work, items, found, max(first, 1), last, left, top)
        for place in range(first, last):
            item = items[found[place]]
            if item.opacity < ONE and item.shape == MESH:
                _see_through_layers(work, items, found[place], left, top)
            elif item.opacity < ONE:
                _see_through(work, items, found[place], left, top)
        for place in range(first, last):
            index, any_cover = found[place], False
            if items[index].opacity == ONE:
                for lane in range(LANES):
                    owned = work.owner[lane] == index
                    work.cover[lane], work.hit[lane] = work.clear[lane] * real(owned), work.nearest[lane]
                    any_cover |= owned
            if any_cover:
                _queue(work, items[index], left, top)
        if last == total:
            return
        # The rays that ended on the mirror go on from there.
        mirror, far = work.mirror, work.far
        for lane in range(LANES):
            work.start[lane] = work.nearest[lane]
            work.nearest[lane] = far if work.owner[lane] == mirror else ZERO


@stage
def find_nearest(work: Record, items: Record, found: Record, first: int, last: int, left: Real, top: Real) -> None:
    """Finds each sample's nearest opaque item between `work.start` and `work.nearest`, or else the sky."""
    for lane in range(LANES):
        work.owner[lane] = 0
    for place in range(first, last):
        index = integer(found[place])
        if items[index].opacity == ONE:
            _cast(work, items, index, left, top)
            for lane in range(LANES):
                hit, nearest, owner = work.hit[lane], work.nearest[lane], work.owner[lane]
                nearer = (hit > work.start[lane]) & (hit < nearest)
                work.nearest[lane] = unmasked(hit if nearer else nearest)
                work.owner[lane] = max(owner, integer(index * nearer))  # since later items have higher indices


@inlined
def sky_depth(work: Record, x: Real, y: Real) -> Real:
    """The sky is an upright can around the eye, and hides what is beyond it."""
    dx, dy, dz = views.ray_at(work.views[0], x, y)
    can = views.HORIZON * work.far / greater(math.sqrt(dx * dx + dy * dy), abs(dz))
    return can if work.settings.sky_texture >= 0 and work.settings.mode <= DEPTH else work.far


@inlined
def _overlap(item: Record, left: Real, top: Real, side: Real) -> int:
    half, result = HALF * side, _INSIDE
    for edge in range(item.edge_count):
        a, b = item.edges[edge, 0], item.edges[edge, 1]
        middle, swing = a * (left + half) + b * (top + half) + item.edges[edge, 2], (abs(a) + abs(b)) * half
        if middle < -swing:
            return _OUTSIDE
        if middle < swing:
            result = _PARTLY
    return result


@inlined
def _fills_block(work: Record, item: Record, left: Real, top: Real, sky: Real) -> bool:
    if item.shape != PLANE or item.opacity < ONE or _overlap(item, left, top, real(4)) != _INSIDE:
        return False
    rays = item.rays
    descent = -views.ray_at(rays, left + real(2), top + real(2))[2]
    swing = real(2) * (abs(rays.right[2]) + abs(rays.down[2]))
    return work.near * (descent + swing) < rays.origin[2] < sky * (descent - swing)


@stage
def _cast(work: Record, items: Record, index: int, left: Real, top: Real) -> None:
    rays = items[index].rays
    origin, corner, right, down = (
        vector(rays.origin),
        views.ray_at(rays, left, top),
        vector(rays.right),
        vector(rays.down),
    )
    for lane in range(LANES):
        put(work.origin, lane, origin)
        put(work.direction, lane, along(along(corner, right, work.sample_x[lane]), down, work.sample_y[lane]))
        work.limit[lane] = work.nearest[lane]
    work.samples_of_pixels, work.from_light = work.settings.mode == COLOUR, False
    _intersect(work, index)


@stage
def _see_through(work: Record, items: Record, index: int, left: Real, top: Real) -> None:
    _cast(work, items, index, left, top)
    item = items[index]
    opacity, is_haze, eye_height = item.opacity, item.shape == HAZE, item.size[2]
    thickest = item.size[1] / (ONE + item.size[1])  # the height in the haze at which it is solid
    for lane in range(LANES):
        hit = work.hit[lane]
        height = ONE + hit * work.direction[2, lane] / eye_height
        share = lesser(height / thickest, (ONE - height) / (ONE - thickest)) if is_haze else opacity
        cover = work.clear[lane] * share if (hit > work.start[lane]) & (hit < work.nearest[lane]) else ZERO
        work.cover[lane] = cover
        work.clear[lane] -= cover
    _queue(work, item, left, top)


@stage
def _see_through_layers(work: Record, items: Record, index: int, left: Real, top: Real) -> None:
    """A ray may enter a mesh several times, and OpenGL blends them all."""
    for lane in range(LANES):
        work.first_start[lane] = work.start[lane]
    for _ in range(_MAX_LAYERS):
        _see_through(work, items, index, left, top)
        if not simd.load_rays(work.cover, 0) > ZERO:
            break
        for lane in range(LANES):
            work.start[lane] = work.hit[lane] * _PAST
        if items[index].queued >= LANES:
            _shade(work, index)
    for lane in range(LANES):
        work.start[lane] = work.first_start[lane]


@stage
def _queue_triangles(work: Record, item: Record, left: Real, top: Real) -> None:
    """Makes a fragment of each triangle in each pixel, at the pixel's centre. Shading finds its depth."""
    samples, end = simd.load_rays(work.cover, 0) > real(1e-4), np.uint64(item.queued)
    while samples:
        first = simd.first_lane(samples)
        pixel, weight = np.int64(first) % BLOCK_PIXELS, ZERO
        for sample in range(LANES // BLOCK_PIXELS):
            lane = np.uint64(sample * BLOCK_PIXELS + pixel)
            same = item.met[lane] == item.met[first]
            weight += work.cover[lane] * real(same)
            samples &= ~(np.uint64(same) << lane)
        item.x[end], item.y[end] = left + real(pixel & 3) + HALF, top + real(pixel >> 2) + HALF
        item.weight[end], item.triangle[end] = weight, item.met[first]
        end += np.uint64(1)
    item.queued = end


@stage
def _queue(work: Record, item: Record, left: Real, top: Real) -> None:
    """Makes a fragment of each pixel that has some `work.cover`, at the middle of the samples that do."""
    if item.shape == MESH:
        _queue_triangles(work, item, left, top)
        return
    fragment = work.fragment
    for pixel in range(BLOCK_PIXELS):
        weight = x = y = depth = ZERO
        for sample in range(LANES // BLOCK_PIXELS):
            lane = sample * BLOCK_PIXELS + pixel
            cover = work.cover[lane]
            weight, depth = weight + cover, depth + cover * lesser(work.hit[lane], real(1e20))
            x, y = x + cover * work.sample_x[lane], y + cover * work.sample_y[lane]
        inverse = ONE / (weight + TINY)
        fragment[0, pixel], fragment[1, pixel] = left + x * inverse, top + y * inverse
        fragment[2, pixel], fragment[3, pixel] = depth * inverse, weight
    end = np.uint64(item.queued)
    for pixel in range(BLOCK_PIXELS):
        item.x[end], item.y[end] = fragment[0, pixel], fragment[1, pixel]
        item.depth[end], item.weight[end] = fragment[2, pixel], fragment[3, pixel]
        end += np.uint64(fragment[3, pixel] > real(1e-4))
    item.queued = end


@stage
def _queue_whole_block(item: Record, left: Real, top: Real) -> None:
    """For the sky and for planes, which need no depth."""
    end = np.uint64(item.queued)
    for pixel in range(BLOCK_PIXELS):
        place = end + np.uint64(pixel)
        item.x[place], item.y[place] = left + real(pixel & 3) + HALF, top + real(pixel >> 2) + HALF
        item.weight[place] = ONE
    item.queued += BLOCK_PIXELS
