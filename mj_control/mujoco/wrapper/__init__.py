"""MuJoCo's structures, with the conveniences that dm_control gives them."""

from mj_control.mujoco.wrapper import core, mjbindings
from mj_control.mujoco.wrapper.core import (
    Error,
    MjData,
    MjModel,
    MjvCamera,
    MjvFigure,
    MjvOption,
    MjvPerturb,
    MjvScene,
    callback_context,
    enable_timer,
    get_schema,
    save_last_parsed_model_to_xml,
    set_callback,
)

__all__ = [
    "Error",
    "MjData",
    "MjModel",
    "MjvCamera",
    "MjvFigure",
    "MjvOption",
    "MjvPerturb",
    "MjvScene",
    "callback_context",
    "core",
    "enable_timer",
    "get_schema",
    "mjbindings",
    "save_last_parsed_model_to_xml",
    "set_callback",
]
