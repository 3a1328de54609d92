"""MuJoCo's callbacks, which hold for the whole process."""

import contextlib
import ctypes
from collections.abc import Iterator

import mujoco

_GETTERS = {name.removeprefix("get_"): getattr(mujoco, name) for name in dir(mujoco) if name.startswith("get_mjcb_")}
_C_FUNCTION = ctypes.CFUNCTYPE(None).__base__ or object


def installed() -> list[str]:
    """Returns the names of those that are set, such as "mjcb_control"."""
    return [name for name, getter in _GETTERS.items() if getter() is not None]


@contextlib.contextmanager
def without_python() -> Iterator[None]:
    """Takes those that are Python functions away for the block: the compiler takes a step, and fails in them."""
    present = {name: _GETTERS[name]() for name in installed()}
    in_python = {name: code for name, code in present.items() if not isinstance(code, _C_FUNCTION)}
    for name in in_python:
        getattr(mujoco, f"set_{name}")(None)
    try:
        yield
    finally:
        for name, code in in_python.items():
            getattr(mujoco, f"set_{name}")(code)
