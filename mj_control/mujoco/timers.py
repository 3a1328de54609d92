"""MuJoCo's built-in profiler, which reads the clock dozens of times a step: 5 to 20% of a small task's time.

There is one clock for the whole process, and `data.timer` gets durations only while it is set. The Python bindings
set it once, when they are imported. We clear it once, when our first simulation is made, and from then on durations
are 0 in every MjData, those of plain `mujoco` too. To clear it only during our steps would cost up to 4% of each.

`switch_on`, at any time, keeps the clock set for good; so does `mujoco.set_mjcb_time(None)` once we have cleared it. A
user's own clock is never cleared, and on Windows neither is the bindings'.
"""

import ctypes
import sys

import mujoco

_may_switch_off = sys.platform != "win32"  # where a module does not pass on its libraries' symbols


def switch_off_unless_wanted() -> None:
    """Clears the bindings' clock, the first time. If it is set after that, somebody wants it."""
    global _may_switch_off
    if _may_switch_off and mujoco.get_mjcb_time() is None:
        _may_switch_off = False
        # The bindings have no way to say "no clock", so clear the C library's variable, reached through one of them.
        bindings = ctypes.CDLL(sys.modules[mujoco.mj_step.__module__].__file__)
        ctypes.c_void_p.in_dll(bindings, "mjcb_time").value = None


def switch_on() -> None:
    """Makes MuJoCo time every simulation in the process from now on."""
    global _may_switch_off
    _may_switch_off = False
    if mujoco.get_mjcb_time() is None:
        mujoco.set_mjcb_time(None)  # which stands for the bindings' own clock
