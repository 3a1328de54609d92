"""Videos that need no download: a camera pans over a cluttered landscape, through which shapes drift."""

import functools
from collections.abc import Iterator
from typing import Any

import numpy as np

from mj_control.rendering.footage import Video
from mj_control.utils.arrays import Array

_LENGTH, _HEIGHT, _WIDTH = 80, 240, 424
_MARGIN = 2 * _LENGTH  # pixels of landscape on each side, for the fastest pan


class GeneratedVideo(Video):
    """Its number decides all of it."""

    def __init__(self, number: int) -> None:
        super().__init__(f"generated {number}", _LENGTH, f"generated {number}")
        self._number = number

    def frames(self, indices: range) -> Iterator[Array]:
        from PIL import ImageDraw

        landscape, pan, drifters = _scene(self._number)
        for time in indices:
            left, top = _MARGIN + time * pan
            image = landscape.crop((left, top, left + _WIDTH, top + _HEIGHT))
            for x, y, across, down, size, *colour in drifters:
                x, y = (x + time * across) % (_WIDTH + size), (y + time * down) % (_HEIGHT + size)
                ImageDraw.Draw(image).ellipse((x - size, y - size, x, y), tuple(colour))
            yield np.asarray(image)


@functools.lru_cache(maxsize=128)
def _scene(number: int) -> tuple[Any, Array, list[list[int]]]:
    from PIL import Image, ImageDraw

    random, size = np.random.RandomState([2021, number]), (_WIDTH + 2 * _MARGIN, _HEIGHT + 2 * _MARGIN)

    def patches(count: int) -> Any:
        colours = random.randint(256, size=(count, count, 1)) + random.randint(256, size=(count, count, 3))
        return Image.fromarray((colours // 2).astype(np.uint8)).resize(size, Image.Resampling.BICUBIC)

    landscape = patches(6)
    for x, y, width, height, *colour in random.randint([*size, 90, 90, 256, 256, 256], size=(90, 7)).tolist():
        ImageDraw.Draw(landscape).rectangle((x, y, x + width, y + height), tuple(colour))
    landscape = Image.blend(Image.blend(landscape, patches(30), 0.25), patches(150), 0.25)
    least, most = [0, 0, -5, -3, 15, 0, 0, 0], [_WIDTH, _HEIGHT, 6, 4, 70, 256, 256, 256]
    return landscape, random.choice([-2, -1, 1, 2], 2), random.randint(least, most, (8, 8)).tolist()
