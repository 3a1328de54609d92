"""Environments that change another's actions or observations. Each module has a class `Wrapper`."""

from mj_control.suite.wrappers import action_noise, action_scale, mujoco_profiling, pixels

__all__ = ["action_noise", "action_scale", "mujoco_profiling", "pixels"]
