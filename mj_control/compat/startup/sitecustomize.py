"""Reaches a Python that lacks `mj_control_stand_in.pth`, through PYTHONPATH, then runs the file that it hides."""

import os
import sys

if os.environ.get("MJ_CONTROL_STAND_IN") == "1":
    __import__("mj_control_stand_in").start()

_here, _this_module = os.path.dirname(__file__), sys.modules.pop(__name__)
sys.path[:] = [folder for folder in sys.path if folder != _here]
try:
    __import__(__name__)
except ModuleNotFoundError as error:
    if error.name != __name__:
        raise
finally:
    sys.modules.setdefault(__name__, _this_module)
