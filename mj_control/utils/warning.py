"""Saying that something is not done the usual way."""

import inspect
import warnings


def warn(message: str) -> None:
    """Gives a UserWarning at the line of the user's code that led here. Python shows each once for each line."""
    frame, level = inspect.currentframe(), 1
    while frame and frame.f_globals.get("__name__", "").startswith("mj_control."):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, stacklevel=level)
