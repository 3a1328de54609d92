"""MuJoCo's callbacks, which hold for the whole process."""

import mujoco

_GETTERS = {name.removeprefix("get_"): getattr(mujoco, name) for name in dir(mujoco) if name.startswith("get_mjcb_")}


def installed() -> list[str]:
    """Returns the names of those that are set, such as "mjcb_control"."""
    return [name for name, getter in _GETTERS.items() if getter() is not None]
