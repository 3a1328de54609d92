"""One frame, from start to end."""

import numpy as np

from mj_control.rendering.raycast import arrange, shading, visibility
from mj_control.rendering.raycast.layout import (
    BAND_PIXELS,
    COLOUR,
    DEPTH,
    FRACTION_BITS,
    ITEM,
    LANES,
    SCENE_GEOM,
)
from mj_control.rendering.raycast.maths import Record, inlined, real, separately_compiled, stage
from mj_control.rendering.raycast.memory import BYTE, FLOAT, INT, SUM, pointer

_CHANNEL = np.uint64(0xFFFF)
_arrange, _shade = separately_compiled(arrange.arrange), separately_compiled(shading.shade)


@stage
def draw(work: Record, _: int) -> None:
    """Draws a band of the frame's rows at a time, which bounds the memory for their sums."""
    settings, at = work.settings, work.addresses
    geoms, items, sums = pointer(at.geoms, SCENE_GEOM), pointer(at.items, ITEM), pointer(at.sums, SUM)
    _arrange(work, 0)
    in_row, in_block = pointer(at.lists, INT), pointer(at.lists + np.uint64(4 * work.item_count), INT)
    side = visibility.place_samples(work)
    work.band_pitch = (settings.width + side - 1) // side * side
    band_rows = BAND_PIXELS // work.band_pitch // side * side

    work.band_top = 0
    while work.band_top < settings.height:
        band_end = min(work.band_top + band_rows, settings.height)
        block_rows = (band_end - work.band_top + side - 1) // side
        for place in range(block_rows * side * work.band_pitch):
            sums[place] = 0
        for block_row in range(block_rows):
            top = work.band_top + block_row * side
            count = visibility.items_in_row(work, items, real(top), real(side), in_row)
            for block in range(work.band_pitch // side):
                x, y = real(block * side), real(top)
                direct, total = visibility.items_in_block(work, items, in_row, count, x, y, real(side), in_block)
                if settings.mode != COLOUR:
                    _measure_block(work, items, geoms, in_block, direct, block * side, top)
                    continue
                visibility.cover_block(work, items, in_block, direct, total, x, y)
                for place in range(total):
                    if items[in_block[place]].queued >= LANES:
                        _shade(work, in_block[place])
        if settings.mode == COLOUR:
            for index in range(work.item_count):
                if items[index].queued:
                    _shade(work, index)
            _write_band(work, sums, band_end)
        work.band_top = band_end


@inlined
def _byte(total: np.uint64) -> np.uint8:
    rounded = (total & _CHANNEL) + np.uint64(1 << FRACTION_BITS - 1) >> np.uint64(FRACTION_BITS)
    return np.uint8(min(rounded, np.uint64(255)))


@stage
def _write_band(work: Record, sums: Record, band_end: int) -> None:
    width, frame = np.uint64(work.settings.width), pointer(work.addresses.frame, BYTE)
    for row in range(work.band_top, band_end):
        source, target = np.uint64((row - work.band_top) * work.band_pitch), np.uint64(3 * row) * width
        for column in range(width):
            total, place = sums[source + column], target + np.uint64(3) * column
            frame[place] = _byte(total)
            frame[place + np.uint64(1)] = _byte(total >> np.uint64(16))
            frame[place + np.uint64(2)] = _byte(total >> np.uint64(32))


@stage
def _measure_block(work: Record, items: Record, geoms: Record, found: Record, count: int, left: int, top: int) -> None:
    """Writes the depths, or the ids and types, of a block of 8 by 8 pixels."""
    settings, x, y = work.settings, real(left), real(top)
    for lane in range(LANES):
        work.start[lane] = work.near
        work.nearest[lane] = visibility.sky_depth(work, x + work.sample_x[lane], y + work.sample_y[lane])
    visibility.find_nearest(work, items, found, 1, count, x, y)
    depths, objects = pointer(work.addresses.frame, FLOAT), pointer(work.addresses.frame, INT)
    for row in range(min(8, settings.height - top)):
        for column in range(min(8, settings.width - left)):
            lane, pixel = 8 * row + column, (top + row) * settings.width + left + column
            if settings.mode == DEPTH:
                depths[pixel] = work.nearest[lane]
            elif work.owner[lane] == 0:
                objects[2 * pixel] = objects[2 * pixel + 1] = -1
            else:
                geom = geoms[items[work.owner[lane]].geom]
                objects[2 * pixel], objects[2 * pixel + 1] = geom.objid, geom.objtype
