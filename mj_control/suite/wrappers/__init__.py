"""Environments that change another's actions or observations. Each module has a class `Wrapper`."""

from mj_control.suite.wrappers import (
    action_delay,
    action_noise,
    action_repeat,
    action_scale,
    distracting,
    formatting,
    frame_stack,
    generalization,
    mujoco_profiling,
    observation_noise,
    pixels,
    pushes,
)
from mj_control.suite.wrappers.distractions import Distractions
from mj_control.suite.wrappers.presets import from_pixels

__all__ = [
    "Distractions",
    "action_delay",
    "action_noise",
    "action_repeat",
    "action_scale",
    "distracting",
    "formatting",
    "frame_stack",
    "from_pixels",
    "generalization",
    "mujoco_profiling",
    "observation_noise",
    "pixels",
    "pushes",
]
