"""Which names label the rows and columns of MuJoCo's arrays."""

import re
import sys
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from mj_control import versions
from mj_control.mujoco.wrapper import MjModel
from mj_control.utils import validation

# The kind of element that each size counts.
_KIND_OF_SIZE = {
    "nbody": "body",
    "njnt": "joint",
    "ngeom": "geom",
    "nsite": "site",
    "ncam": "camera",
    "nlight": "light",
    "nflex": "flex",
    "nmesh": "mesh",
    "nskin": "skin",
    "nhfield": "hfield",
    "ntex": "texture",
    "nmat": "material",
    "npair": "pair",
    "nexclude": "exclude",
    "neq": "equality",
    "ntendon": "tendon",
    "nactuator": "actuator",
    "nsensor": "sensor",
    "nnumeric": "numeric",
    "ntext": "text",
    "ntuple": "tuple",
    "nkey": "key",
    "nplugin": "plugin",
}
# Sizes of which an element owns a run: its kind, and the model's field that says where each run starts.
_RUNS_OF_SIZE = {
    "nq": ("joint", "jnt_qposadr"),
    "nv": ("joint", "jnt_dofadr"),
    "nu": ("actuator", "actuator_ctrladr"),
    "nout": ("actuator", "actuator_outadr"),
    "na": ("actuator", "actuator_actadr"),
    "nmocap": ("body", "body_mocapid"),
    "nsensordata": ("sensor", "sensor_adr"),
    "nnumericdata": ("numeric", "numeric_adr"),
}
# Of those, the sizes where an element nearly always owns one entry, so that its name gives a scalar.
_SINGLE_AS_SCALAR = ("nu", "nout", "na", "nmocap")
_COLUMNS = (
    (r"(pos|poscom|dir|axis|anchor|size|inertia|com|linvel|angmom|normal|vert)0?$", ("x", "y", "z")),
    (r"quat$", ("qw", "qx", "qy", "qz")),
    (r"mat0?$", ("xx", "xy", "xz", "yx", "yy", "yz", "zx", "zy", "zz")),
    (r"rgba$", ("r", "g", "b", "a")),
)


class Axis:
    """Turns names into positions along one axis. Indices, slices and masks pass through."""

    def __init__(self, kind: str, places: Iterable[tuple[str, int | slice]] = ()) -> None:
        self._kind = kind
        self._places = list(places)
        self._place_of = {name: place for name, place in self._places if name}

    @property
    def names(self) -> list[str]:
        return [name for name, _ in self._places]

    def convert_key_item(self, item: Any) -> Any:
        if isinstance(item, str):
            if item not in self._place_of:
                raise KeyError(validation.unknown(self._kind, item, self._place_of))
            return self._place_of[item]
        if isinstance(item, range) and item.stop == sys.maxsize:
            return slice(item.start, None)
        if item is Ellipsis or item is None:
            raise IndexError(f"{item} cannot be used with named indexing. Use `:` for a whole axis.")
        if not isinstance(item, list | tuple | np.ndarray):
            return item
        items = np.asarray(item)
        if items.dtype.kind not in "UO":
            return items if items.size else items.astype(int)
        positions = np.array([i for name in items.ravel().tolist() for i in _positions(self.convert_key_item(name))])
        return positions.reshape(items.shape) if positions.size == items.size else positions

    def labels(self, length: int) -> list[str]:
        """Returns the name that owns each position."""
        name_at = {position: name for name, place in self._places for position in _positions(place)}
        return [name_at.get(position, "") for position in range(length)]


class Axes(NamedTuple):
    row: Axis
    col: Axis


def row_axis(model: MjModel, size: str | int) -> Axis:
    """Returns the axis for one of the model's sizes, such as "nbody"."""
    if size in _KIND_OF_SIZE:
        return _listed(_KIND_OF_SIZE[str(size)], model.names_of(_KIND_OF_SIZE[str(size)]))
    if size not in _RUNS_OF_SIZE:
        return Axis("name")
    kind, address_field = _RUNS_OF_SIZE[str(size)]
    starts = versions.run_starts(model.ptr, address_field).tolist()
    owners = [(name, start) for name, start in zip(model.names_of(kind), starts, strict=True) if start >= 0]
    stops = [start for _, start in owners[1:]] + [getattr(model.ptr, str(size))]
    return Axis(
        kind,
        (
            (name, start if size in _SINGLE_AS_SCALAR and stop == start + 1 else slice(start, stop))
            for (name, start), stop in zip(owners, stops, strict=False)
        ),
    )


def column_axis(field: str, width: int) -> Axis:
    for pattern, names in _COLUMNS:
        if len(names) == width and re.search(pattern, field):
            return _listed("column", names)
    return Axis("column")


def _listed(kind: str, names: Sequence[str]) -> Axis:
    return Axis(kind, ((name, position) for position, name in enumerate(names)))


def _positions(place: int | slice) -> range:
    return range(place.start, place.stop) if isinstance(place, slice) else range(place, place + 1)
