"""What MuJoCo says of the arrays in its structures."""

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
