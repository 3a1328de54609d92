"""What MuJoCo says of the fields in its structures, and reading them by name."""

import operator
from typing import Any

import mujoco
from mujoco.introspect import structs

# Values of `jnt_type`, as plain numbers, which are much quicker to compare and to hash.
FREE, BALL, HINGE = (int(getattr(mujoco.mjtJoint, f"mjJNT_{name}")) for name in ("FREE", "BALL", "HINGE"))


def _extents(struct: str) -> dict[str, tuple[str | int, ...]]:
    return {field.name: field.array_extent for field in structs.STRUCTS[struct].fields if field.array_extent}


# Each array's shape, with a size's name where it depends on the model: "xpos" is ("nbody", 3).
MODEL_EXTENTS = _extents("mjModel")
_ALL_DATA_EXTENTS = _extents("mjData")

# From `contact` on, arrays are in the arena, where they move and change size at every step.
_ARENA_START = list(_ALL_DATA_EXTENTS).index("contact")
DATA_EXTENTS = dict(list(_ALL_DATA_EXTENTS.items())[:_ARENA_START])

# What MuJoCo derives from positions and velocities alone. A step leaves these current, and the next begins from them.
# All other derived fields lag: they describe the moment before the last substep.
_DATA_ARRAYS = list(DATA_EXTENTS)
CURRENT_AFTER_STEP = frozenset(_DATA_ARRAYS[_DATA_ARRAYS.index("xpos") : _DATA_ARRAYS.index("subtree_linvel")])
DERIVED = ("qacc", "act_dot", "sensordata", *_DATA_ARRAYS[_DATA_ARRAYS.index("xpos") :], "energy")

OPTIONS = [field.name for field in structs.STRUCTS["mjOption"].fields]
STATE = mujoco.mjtState.mjSTATE_INTEGRATION  # all that a step from scratch depends on


def lags(name: str, legacy_step: bool) -> bool:
    """Returns whether a derived field of the data, as a step leaves it, cannot be worked out from the state."""
    return not (legacy_step and name in CURRENT_AFTER_STEP)


def read_array(physics: Any, name: str) -> Any:
    """Returns the array of this name in a simulation's data, or else in its model."""
    return getattr(physics.data if name in DATA_EXTENTS else physics.model, name)


def read_field(model: Any, name: str) -> Any:
    """Returns a field of an MjModel, named as in "body_mass" or "opt.gravity"."""
    return operator.attrgetter(name)(model) if "." in name else getattr(model, name)


def write_field(model: Any, name: str, value: Any) -> None:
    owner, _, member = name.rpartition(".")
    is_numpy_scalar = getattr(value, "ndim", None) == 0
    setattr(getattr(model, owner) if owner else model, member, value.item() if is_numpy_scalar else value)
