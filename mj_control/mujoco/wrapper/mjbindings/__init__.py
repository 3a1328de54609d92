"""Older names for the `mujoco` module. Those that dm_control has as modules are modules, so as to be imported."""

import mujoco

from mj_control.mujoco.wrapper.mjbindings import constants, enums, functions

mjlib = mujoco

__all__ = ["constants", "enums", "functions", "mjlib"]
