"""Quick operations on images, in the ray caster's machine code. An image is uint8 of shape (height, width, 3)."""

import functools

import numpy as np

from mj_control.rendering.raycast import loader
from mj_control.utils.arrays import Array

PACK, HALVE, KEY, STRETCH = range(4)

# Addresses and bytes from one row to the next; the size is the target's. The last three are for stretching.
_JOB_FIELDS = "source", "source_pitch", "target", "target_pitch", "height", "width", "rows", "columns", "spare"
JOB = np.dtype([(name, "u8") for name in _JOB_FIELDS], align=True)
# A place between two rows or columns of the source.
TAP = np.dtype([("before", "u4"), ("after", "u4"), ("share", "f4")], align=True)


def pack(image: Array, texels: Array) -> None:
    """Writes each pixel into a uint32."""
    _run(PACK, np.ascontiguousarray(image), texels)


def halve(texels: Array, smaller: Array) -> None:
    """Writes a texture's next level of detail."""
    if texels.shape == (2 * smaller.shape[0], 2 * smaller.shape[1]):
        _run(HALVE, texels, smaller)
        return
    from PIL import Image

    image = Image.frombytes("RGBX", texels.shape[::-1], texels.tobytes())
    resized = image.resize(smaller.shape[::-1], Image.Resampling.BOX)
    smaller[:] = np.frombuffer(resized.tobytes(), "<u4").reshape(smaller.shape)


def replace_green(frame: Array, backdrop: Array) -> None:
    """Overwrites the green pixels of a frame with those of a backdrop of its size."""
    _run(KEY, backdrop, frame)


def stretched(image: Array, height: int, width: int) -> Array:
    """Returns TensorFlow 2's bilinear resize: with no antialiasing, in float32, rows first, and truncated once."""
    result, spare = np.empty((height, width, 3), np.uint8), np.empty((2, width, 3), np.float32)
    rows, columns = _taps(image.shape[0], height), _taps(image.shape[1], width)
    _run(STRETCH, np.ascontiguousarray(image), result, rows, columns, spare)
    return result


@functools.lru_cache(maxsize=64)
def _taps(source_length: int, length: int) -> Array:
    scale = np.float32(source_length) / np.float32(length)
    places = (np.arange(length, dtype=np.float32) + 0.5) * scale - 0.5
    taps = np.empty(length, TAP)
    taps["before"], taps["after"] = np.clip([np.floor(places), np.ceil(places)], 0, source_length - 1)
    taps["share"] = places - np.floor(places)
    return taps


def _run(operation: int, source: Array, target: Array, *others: Array) -> None:
    fields = source.ctypes.data, source.strides[0], target.ctypes.data, target.strides[0], *target.shape[:2]
    job = np.array([*fields, *([array.ctypes.data for array in others] or [0, 0, 0])], np.uint64)
    loader.kernel("convert")(job.ctypes.data, operation)
