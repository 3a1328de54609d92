"""MuJoCo's built-in profiler, which reads the clock dozens of times a step: a third of a small model's time.

Its switch is one for the whole process, and the Python bindings turn it on whenever an MjData is made.
"""

import ctypes
import sys

import mujoco

_wanted = False


def switch_off_unless_wanted() -> None:
    if _wanted or mujoco.get_mjcb_time() is not None or sys.platform == "win32":
        return
    # The bindings have no way to say "no clock", so clear the C library's own variable, reached through one of them.
    ctypes.c_void_p.in_dll(ctypes.CDLL(mujoco._functions.__file__), "mjcb_time").value = None


def switch_on() -> None:
    global _wanted
    _wanted = True
    if mujoco.get_mjcb_time() is None:
        mujoco.set_mjcb_time(None)  # which stands for the bindings' own clock
