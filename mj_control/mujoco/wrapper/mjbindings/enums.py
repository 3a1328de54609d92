"""MuJoCo's names, where dm_control's users look for its enums."""

from typing import TYPE_CHECKING, Any

from mujoco import *  # noqa: F403

if TYPE_CHECKING:  # a type checker cannot see what the star brings

    def __getattr__(name: str) -> Any: ...
