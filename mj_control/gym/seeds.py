"""From Gymnasium's seeds, which have any size, to the 32 bits that a task's generator takes."""

import numbers
from typing import Any

import numpy as np

from mj_control.batch.backend import SEEDS
from mj_control.utils import validation


def for_task(seed: Any) -> Any:
    """A seed that fits is kept. A larger one is hashed, not cut, so that its high bits count too."""
    if not isinstance(seed, numbers.Integral):
        return seed  # None, or what the environment will refuse
    if 0 <= int(seed) < SEEDS:
        return seed
    return int(np.random.SeedSequence(validation.check_int("A seed", seed, 0)).generate_state(1)[0])


def for_rows(seed: Any, num_envs: int) -> Any:
    """Gives row i what `for_task` gives for `seed + i`, or for entry i of a list. One number stays one, if it fits."""
    if isinstance(seed, numbers.Integral):
        if 0 <= int(seed) <= SEEDS - num_envs:
            return seed
        return [for_task(int(seed) + row) for row in range(num_envs)]
    return [for_task(each) for each in seed] if isinstance(seed, list | tuple | range) or np.ndim(seed) else seed
