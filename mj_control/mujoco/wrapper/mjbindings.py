"""Three older names for the `mujoco` module."""

import mujoco

constants = enums = mjlib = mujoco
