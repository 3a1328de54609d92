"""MuJoCo's callbacks, which hold for the whole process."""

import contextlib
import ctypes
from collections.abc import Callable, Iterator
from typing import Any

import mujoco

from mj_control.utils import validation

_GETTERS = {name.removeprefix("get_"): getattr(mujoco, name) for name in dir(mujoco) if name.startswith("get_mjcb_")}
_C_FUNCTION = ctypes.CFUNCTYPE(None).__base__ or object


def installed() -> list[str]:
    """Returns the names of those that are set, such as "mjcb_control"."""
    return [name for name, getter in _GETTERS.items() if getter() is not None]


def set_callback(name: str, new_callback: Callable[..., Any] | None = None) -> None:
    """Sets the callback of this name, such as "mjcb_control", or with None takes it away."""
    getattr(mujoco, f"set_{_known(name)}")(new_callback)


@contextlib.contextmanager
def callback_context(name: str, new_callback: Callable[..., Any] | None = None) -> Iterator[None]:
    """Sets a callback for the block, and afterwards the one that was set."""
    before = _GETTERS[_known(name)]()
    set_callback(name, new_callback)
    try:
        yield
    finally:
        set_callback(name, before)


@contextlib.contextmanager
def without_python() -> Iterator[None]:
    """Takes those that are Python functions away for the block: the compiler takes a step, and fails in them."""
    present = {name: _GETTERS[name]() for name in installed()}
    in_python = {name: code for name, code in present.items() if not isinstance(code, _C_FUNCTION)}
    for name in in_python:
        set_callback(name, None)
    try:
        yield
    finally:
        for name, code in in_python.items():
            set_callback(name, code)


def _known(name: str) -> str:
    if name not in _GETTERS:
        raise AttributeError(validation.unknown("callback", name, _GETTERS))
    return name
