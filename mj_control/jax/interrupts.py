"""Ctrl-C while a compiled function is calling Python. JAX would make a ValueError of it, and Warp would lose it."""

import signal
import sys
import threading
import traceback
from types import FrameType
from typing import Any, NoReturn

import jax
import numpy as np

# The functions through which JAX and Warp enter Python.
_CALLBACKS = {"wrapped_callback", "_wrapped_callback", "_xla_gc_callback", "platform_callback"}


def defer_in_callbacks() -> None:
    """Has the interrupt wait until the compiled function returns. A handler of the user's own is left alone."""
    is_main = threading.current_thread() is threading.main_thread()
    if is_main and signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, _on_signal)


def _on_signal(number: int, frame: FrameType | None) -> None:
    callers = [each.f_back for each, _ in traceback.walk_stack(frame) if each.f_code.co_name in _CALLBACKS]
    if not callers or callers[-1] is None:
        raise KeyboardInterrupt
    # A breakpoint at the caller's next instruction, as a debugger sets one. Python stops tracing when it raises.
    callers[-1].f_trace, callers[-1].f_trace_opcodes = _interrupt, True
    sys.settrace(lambda *event: None)


def _interrupt(*event: Any) -> NoReturn:
    raise KeyboardInterrupt


def finish_running_steps() -> None:
    """For exit. A running step of Warp's needs the interpreter lock, and JAX would hold that while it waits."""
    for device in jax.local_devices():  # each runs its work in order, unless that is small enough to run at once
        matrix = jax.device_put(np.ones((64, 64), np.float32), device)
        jax.block_until_ready(matrix @ matrix)
