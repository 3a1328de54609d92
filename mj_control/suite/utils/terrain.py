"""Height fields."""

import functools

import numpy as np

from mj_control.utils.arrays import Array


def bumpy_bowl(bumps: Array, resolution: int) -> Array:
    """Returns a square of heights: a bowl with a flat centre, times a smooth surface through the grid `bumps`."""
    from scipy import ndimage  # slow to import, and only one task needs it

    return _bowl(resolution) * ndimage.zoom(bumps, resolution / len(bumps))


@functools.cache
def _bowl(resolution: int) -> Array:
    grid = np.arange(resolution) * (2 / (resolution - 1)) - 1
    radius = np.clip(np.sqrt(grid**2 + grid[:, None] ** 2), 0.04, 1)
    return 0.5 - np.cos(2 * np.pi * radius) / 2
