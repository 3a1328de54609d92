"""Noting what a task's hook reads: entries of the model and the data, and stored attributes.

A hook's result does not show what it depends on. A sparse reward is 0 at nearly every state, wherever its target is.
"""

import dataclasses
import numbers
from typing import Any

import mujoco
import numpy as np

from mj_control.mujoco import fields, index
from mj_control.utils.vectors import Array

_ONLY_NAMES = ("name2id", "id2name", "names_of", "name")  # members of a model that tell nothing else
_FORCES = set(fields.DERIVED) - fields.CURRENT_AFTER_STEP - {"sensordata", "subtree_linvel", "subtree_angmom"}
_SMOOTH_FIELDS = frozenset({*fields.DATA_EXTENTS, "time"} - _FORCES)
_PROXIMITY_SENSORS = ("RANGEFINDER", "INSIDESITE", "GEOM", "JOINTLIMIT", "TENDONLIMIT", "USER", "PLUGIN")
_PROXIMITY_TYPES = [
    int(kind)
    for name, kind in mujoco.mjtSensor.__members__.items()
    if name.removeprefix("mjSENS_").startswith(_PROXIMITY_SENSORS)
]


@dataclasses.dataclass
class Reads:
    """What one call of a hook read, each by a label such as "data.xpos['torso', 'z']" or "task.goal".

    Attributes:
        values: Copies of the entries of the model and the data, as they were first read.
        attributes: The stored values that it asked for, be they there or not.
        nonlocal_reads: Reads that any part of the model may change at some states only, as an obstacle does a contact
            force; and structures, such as `data.ptr`, in which there is no telling what was read.
        data_fields: The names of the data's arrays among them.
    """

    values: dict[str, Array] = dataclasses.field(default_factory=dict)
    attributes: set[str] = dataclasses.field(default_factory=set)
    nonlocal_reads: set[str] = dataclasses.field(default_factory=set)
    data_fields: set[str] = dataclasses.field(default_factory=set)

    def labels(self) -> set[str]:
        return {*self.values, *self.attributes, *self.nonlocal_reads}


class Reader:
    """Calls the hooks of an environment's task, and notes what they read.

    Attributes:
        reads: Those of the last call, even if it raised.
    """

    def __init__(self, env: Any) -> None:
        self.env, self.reads = env, Reads()
        self._classes: dict[tuple[str, type], type] = {}

    def call(self, hook: str) -> Any:
        task, physics, self.reads = self.env.task, self.env.physics, Reads()
        owners = [("task", task, type(task)), ("physics", physics, type(physics))]
        try:
            for role, owner, cls in owners:
                object.__setattr__(owner, "__class__", self._noting_class(role, cls))
            return getattr(task, hook)(physics)
        finally:
            for _, owner, cls in owners:
                object.__setattr__(owner, "__class__", cls)

    def note(self, part: str, field: str, value: Any, key: str = "", sensors: Any = False) -> None:
        """`sensors` says whether any entry of `sensordata` that was read is nonlocal."""
        label, reads = f"{part}.{field}{key}", self.reads
        if label in reads.values or field in _ONLY_NAMES:
            return
        is_plain = isinstance(value, numbers.Number) or (isinstance(value, np.ndarray) and value.dtype.kind in "fiub")
        if is_plain:
            reads.values[label] = np.array(value)
        if part == "data" and field in fields.DATA_EXTENTS:
            reads.data_fields.add(field)
        if not is_plain or (part == "data" and (field not in _SMOOTH_FIELDS or (field == "sensordata" and sensors))):
            reads.nonlocal_reads.add(label)

    def nonlocal_sensors(self) -> Array:
        """Returns a mask over `sensordata`."""
        model = vars(self.env.physics)["model"].ptr
        forces = model.sensor_needstage == int(mujoco.mjtStage.mjSTAGE_ACC)
        return np.repeat(forces | np.isin(model.sensor_type, _PROXIMITY_TYPES), model.sensor_dim)

    def _noting_class(self, role: str, cls: Any) -> type:
        def get_attribute(owner: Any, name: str) -> Any:
            if role == "physics" and name in ("model", "data", "named"):
                real = cls.__getattribute__(owner, name)
                if name == "named":
                    return index.NamedIndexStructs(_Named(self, "model", real.model), _Named(self, "data", real.data))
                return _Struct(self, name, real)
            self.reads.attributes.add(f"{role}.{name}")
            return cls.__getattribute__(owner, name)

        if (role, cls) not in self._classes:
            members = {"__slots__": (), "__getattribute__": get_attribute, "__module__": cls.__module__}
            self._classes[role, cls] = type(cls.__name__, (cls,), members)
        return self._classes[role, cls]


class _Struct:
    """Stands for a model, its options or its data. An array that is taken from it counts as read whole."""

    def __init__(self, reader: Reader, part: str, real: Any) -> None:
        vars(self).update(_reader=reader, _part=part, _real=real)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        value = getattr(self._real, name)
        if name == "opt":
            return _Struct(self._reader, "model.opt", value)
        self._reader.note(
            self._part, name, value, sensors=name == "sensordata" and self._reader.nonlocal_sensors().any()
        )
        return value

    def __setattr__(self, name: str, value: Any) -> None:
        setattr(self._real, name, value)


class _Named(_Struct):
    """Stands for `named.model` or `named.data`."""

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return _Field(self._reader, self._part, name, getattr(self._real, name))


class _Field:
    """Stands for a FieldIndexer. Only the entries that a key selects count as read."""

    def __init__(self, reader: Reader, part: str, name: str, real: index.FieldIndexer) -> None:
        self.axes, self._reader, self._part, self._name, self._real = real.axes, reader, part, name, real

    def __getitem__(self, key: Any) -> Any:
        value, sensors = self._real[key], False
        if self._name == "sensordata":
            sensors = bool(index.FieldIndexer(self._name, self._reader.nonlocal_sensors(), self.axes)[key].any())
        shown = ", ".join(map(repr, key)) if isinstance(key, tuple) else repr(key)
        self._reader.note(self._part, self._name, np.asarray(value), f"[{shown}]", sensors)
        return value

    def __setitem__(self, key: Any, value: Any) -> None:
        self._real[key] = value

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return getattr(self[:], name)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.array(self[:], dtype)

    def __len__(self) -> int:
        return len(self._real)

    def __iter__(self) -> Any:
        return iter(self[:])
