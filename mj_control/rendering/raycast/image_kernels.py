"""Loops over whole images, which take NumPy or Pillow several times as long. `images` calls them."""

import numpy as np

from mj_control.rendering.raycast.images import HALVE, JOB, KEY, PACK, TAP
from mj_control.rendering.raycast.maths import Record, inlined, integer, real, stage
from mj_control.rendering.raycast.memory import BYTE, FLOAT, TEXEL, pointer

RECORD = JOB
_0, _1, _2, _3 = map(np.uint64, range(4))  # an index must stay unsigned for its loop to vectorise


@stage
def convert(job: Record, operation: int) -> None:
    if operation == PACK:
        _pack(job)
    elif operation == HALVE:
        _halve(job)
    elif operation == KEY:
        _key(job)
    else:
        _stretch(job)


@stage
def _pack(job: Record) -> None:
    width = job.width
    for row in range(job.height):
        source = pointer(job.source + row * job.source_pitch, BYTE)
        target = pointer(job.target + row * job.target_pitch, TEXEL)
        for column in range(width):
            red, green, blue = source[_3 * column], source[_3 * column + _1], source[_3 * column + _2]
            target[column] = np.uint32(red | green << 8 | blue << 16)


@inlined
def _mean(a: int, b: int) -> int:
    """Of each of the bytes of two texels, rounded up."""
    return np.uint32((a | b) - ((a ^ b) >> np.uint32(1) & np.uint32(0x7F7F7F7F)))  # type: ignore[return-value]


@stage
def _halve(job: Record) -> None:
    width = job.width
    for row in range(job.height):
        upper = pointer(job.source + _2 * row * job.source_pitch, TEXEL)
        lower = pointer(job.source + (_2 * row + _1) * job.source_pitch, TEXEL)
        target = pointer(job.target + row * job.target_pitch, TEXEL)
        for column in range(width):
            left, right = _2 * column, _2 * column + _1
            target[column] = _mean(_mean(upper[left], upper[right]), _mean(lower[left], lower[right]))


@stage
def _key(job: Record) -> None:
    backdrop, frame = pointer(job.source, BYTE), pointer(job.target, BYTE)
    for pixel in range(job.height * job.width):
        place = _3 * pixel
        if _is_green(integer(frame[place]), integer(frame[place + _1]), integer(frame[place + _2])):
            for channel in range(place, place + _3):
                frame[channel] = backdrop[channel]


@inlined
def _is_green(red: int, green: int, blue: int) -> bool:
    """A hue from 100 to 185 degrees, a saturation of at least 80 of 255, and a value of at least 70."""
    value = max(green, blue)
    spread = value - min(red, green, blue)
    has_hue = 3 * (red - blue) <= spread if green >= blue else 12 * (green - red) >= 11 * spread
    return red < value and has_hue and value >= 70 and 255 * spread >= 80 * value


@stage
def _stretch(job: Record) -> None:
    """Neighbouring rows of the source are stretched into two spare rows, where they serve the next row too."""
    rows, length = pointer(job.rows, TAP), _3 * job.width
    even = odd = np.uint32(0xFFFFFFFF)  # the rows that those hold
    for row in range(job.height):
        tap = rows[row]
        for needed in (tap.before, tap.after):
            if needed != even and needed != odd:
                _stretch_row(job, np.uint64(needed))
                even, odd = (even, needed) if needed & 1 else (needed, odd)
        upper, lower = pointer(_spare_row(job, tap.before), FLOAT), pointer(_spare_row(job, tap.after), FLOAT)
        target, share = pointer(job.target + row * job.target_pitch, BYTE), tap.share
        for place in range(length):
            target[place] = np.uint8(integer(upper[place] + (lower[place] - upper[place]) * share))


@inlined
def _spare_row(job: Record, row: int) -> int:
    return job.spare + np.uint64(row & 1) * job.width * np.uint64(12)


@stage
def _stretch_row(job: Record, row: Record) -> None:
    source, target = pointer(job.source + row * job.source_pitch, BYTE), pointer(_spare_row(job, row), FLOAT)
    columns = pointer(job.columns, TAP)
    for column in range(job.width):
        before, after, share = _3 * columns[column].before, _3 * columns[column].after, columns[column].share
        for channel in (_0, _1, _2):
            left, right = real(source[before + channel]), real(source[after + channel])
            target[_3 * column + channel] = left + (right - left) * share
