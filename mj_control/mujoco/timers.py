"""Keeping MuJoCo's profiler out of our steps: it reads the clock dozens of times in each.

MuJoCo has one clock for the whole process, and fills `data.timer` with durations only while that is set. The Python
bindings set it once, when they are imported, and cannot clear it. So we clear it as a step of ours begins and put it
back as the step ends, and other code that uses MuJoCo keeps its timers. Its durations are wrong only if it runs in
another thread during a step of ours; `switch_on` prevents that.

A clock that the user has set with `mujoco.set_mjcb_time` is left alone. So is the bindings' own on
Windows, and in the releases that set it whenever an MjData is made, such as 3.11.
"""

import ctypes
import sys

import mujoco

from mj_control import versions


def _clock_variable() -> ctypes.c_void_p:
    """Returns the C library's `mjcb_time`, reached through one of the bindings' modules."""
    if sys.platform == "win32":  # where a module does not pass on its libraries' symbols
        return ctypes.c_void_p()
    return ctypes.c_void_p.in_dll(ctypes.CDLL(sys.modules[mujoco.mj_step.__module__].__file__), "mjcb_time")


def _bindings_clock() -> int:
    users_clock = mujoco.get_mjcb_time()
    mujoco.set_mjcb_time(None)  # which stands for the bindings' own
    address = clock[0]
    mujoco.set_mjcb_time(users_clock)
    return address


_variable = _clock_variable()
clock = memoryview(_variable).cast("B").cast("P")  # the same variable as clock[0], twice as quick to read and write
BINDINGS_CLOCK = _bindings_clock()
unwanted = BINDINGS_CLOCK  # the clock that our steps clear, if any


def switch_off_unless_wanted() -> None:
    """Clears the clock until `switch_back`, which belongs in a `finally`."""
    if clock[0] == unwanted:
        clock[0] = 0


def switch_back() -> None:
    if not clock[0]:
        clock[0] = BINDINGS_CLOCK


def switch_on() -> None:
    """Leaves the clock set from now on, so that our steps are timed too."""
    global unwanted
    unwanted = -1
    versions.start_clock(True)
    switch_back()


def enable_timer(enabled: bool = True) -> None:
    """Chooses, for the whole process, whether our steps keep their durations in `data.timer`."""
    global unwanted
    if enabled:
        switch_on()
    else:
        unwanted = BINDINGS_CLOCK
        versions.start_clock(False)
