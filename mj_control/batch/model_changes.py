"""Finding out which fields of a model some code has written."""

import functools
import operator
from typing import Any

import numpy as np
from mujoco import batch

from mj_control.mujoco import fields
from mj_control.utils.vectors import Array

# Meshes and textures are too large to compare at every start, and all rows share them.
_ARRAYS = sorted(
    name for name in fields.MODEL_EXTENTS if name in batch.MODEL_FIELDS or name in ("hfield_data", "hfield_size")
)
_SETTINGS = sorted({name for name in batch.MODEL_FIELDS if name.startswith("opt.")} | {"stat.meaninertia"})


def read_field(model: Any, name: str) -> Any:
    """Returns a field of an MjModel, named as in "body_mass" or "opt.gravity"."""
    return functools.reduce(getattr, name.split("."), model)


def write_field(model: Any, name: str, value: Any) -> None:
    owner, _, member = name.rpartition(".")
    setattr(read_field(model, owner) if owner else model, member, value)


class ModelWatcher:
    """Compares an MjModel with how it was, in microseconds: this runs at the start of every row's every episode."""

    def __init__(self, model: Any) -> None:
        self._model = model
        values = {name: read_field(model, name) for name in _ARRAYS + _SETTINGS}
        arrays = {name: value for name, value in values.items() if isinstance(value, np.ndarray) and value.size}
        self._array_names = list(arrays)
        self._memory = [memoryview(array) for array in arrays.values()]
        self._ends = np.cumsum([array.nbytes for array in arrays.values()])
        self._number_names = [name for name, value in values.items() if not isinstance(value, np.ndarray)]
        self._read_numbers = operator.attrgetter(*self._number_names)
        self._bytes, self._numbers = self._read()

    def changes(self) -> dict[str, Array]:
        """Returns a copy of each field that is not as it was."""
        return {name: np.array(read_field(self._model, name)) for name in self._changed_from(self)}

    def differences_from(self, other: "ModelWatcher") -> dict[str, Array] | None:
        """Returns the fields that differ from how `other`'s model was, or None if even the sizes do."""
        if self._array_names != other._array_names or not np.array_equal(self._ends, other._ends):
            return None
        return {name: np.array(read_field(self._model, name)) for name in self._changed_from(other)}

    def _changed_from(self, original: "ModelWatcher") -> list[str]:
        names = []
        memory, numbers = self._read()
        if memory != original._bytes:
            differs = np.frombuffer(memory, np.uint8) != np.frombuffer(original._bytes, np.uint8)
            changed_before_end = differs.nonzero()[0].searchsorted(self._ends)
            changed = changed_before_end != np.concatenate(([0], changed_before_end[:-1]))
            names += [self._array_names[index] for index in changed.nonzero()[0]]
        if numbers != original._numbers:
            pairs = zip(self._number_names, numbers, original._numbers, strict=True)
            names += [name for name, now, before in pairs if now != before]
        return names

    def _read(self) -> tuple[bytes, tuple[float, ...]]:
        return b"".join(self._memory), self._read_numbers(self._model)
