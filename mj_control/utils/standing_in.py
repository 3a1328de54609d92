"""What the suite and its renderer know of the stand-in for dm_control, which itself is in `compat`."""

import os
from collections.abc import Callable
from typing import TypeAlias

VARIABLE = "MJ_CONTROL_STAND_IN"

ModelFiles: TypeAlias = tuple[bytes, dict[str, bytes]]  # MJCF, and the files that it names


def is_on() -> bool:
    return os.environ.get(VARIABLE) == "1"


# Gives dm_control's dog if that is to take the place of ours. Importing mj_control sets it.
original_dog: Callable[[], ModelFiles | None] = lambda: None  # noqa: E731
