"""Finding out which fields of a model some code has written."""

import functools
import operator
from typing import Any

import mujoco
import numpy as np
from mujoco import batch

from mj_control.mujoco import fields
from mj_control.utils.vectors import Array

# Meshes and textures are too large to compare at every start, and all rows share them.
_ARRAYS = sorted(
    name for name in fields.MODEL_EXTENTS if name in batch.MODEL_FIELDS or name in ("hfield_data", "hfield_size")
)
_OPTIONS = sorted(name.removeprefix("opt.") for name in batch.MODEL_FIELDS if name.startswith("opt."))
_OPTION_NUMBERS = [name for name in _OPTIONS if np.ndim(getattr(mujoco.MjOption(), name)) == 0]
_OPTION_ARRAYS = [f"opt.{name}" for name in _OPTIONS if name not in _OPTION_NUMBERS]
_NUMBERS = [*(f"opt.{name}" for name in _OPTION_NUMBERS), "stat.meaninertia"]
_read_option_numbers = operator.attrgetter(*_OPTION_NUMBERS)


def read_field(model: Any, name: str) -> Any:
    """Returns a field of an MjModel, named as in "body_mass" or "opt.gravity"."""
    return functools.reduce(getattr, name.split("."), model)


def write_field(model: Any, name: str, value: Any) -> None:
    owner, _, member = name.rpartition(".")
    setattr(read_field(model, owner) if owner else model, member, value)


class ModelWatcher:
    """Compares an MjModel with how it was, in microseconds: this runs at the start of every row's every episode."""

    def __init__(self, model: Any) -> None:
        self._model, self._options, self._statistics = model, model.opt, model.stat
        values = {name: read_field(model, name) for name in _ARRAYS + _OPTION_ARRAYS}
        arrays = {name: array for name, array in values.items() if array.size}
        self._array_names = list(arrays)
        self._memory = [array.data for array in arrays.values()]
        self._edges = np.cumsum([0, *(array.nbytes for array in arrays.values())])
        self._bytes, self._numbers = self._read()

    def changes(self) -> dict[str, Array]:
        """Returns a copy of each field that is not as it was."""
        return self._changes_since(self)

    def differences_from(self, other: "ModelWatcher") -> dict[str, Array] | None:
        """Returns the fields that differ from how `other`'s model was, or None if even the sizes do."""
        if self._array_names != other._array_names or not np.array_equal(self._edges, other._edges):
            return None
        return self._changes_since(other)

    def _changes_since(self, original: "ModelWatcher") -> dict[str, Array]:
        names = []
        memory, numbers = self._read()
        if memory != original._bytes:
            differs = np.frombuffer(memory, np.uint8) != np.frombuffer(original._bytes, np.uint8)
            changed_before = differs.nonzero()[0].searchsorted(self._edges)
            names += [self._array_names[index] for index in (changed_before[1:] != changed_before[:-1]).nonzero()[0]]
        if numbers != original._numbers:
            pairs = zip(_NUMBERS, numbers, original._numbers, strict=True)
            names += [name for name, now, before in pairs if now != before]
        return {name: np.array(read_field(self._model, name)) for name in names}

    def _read(self) -> tuple[bytes, tuple[float, ...]]:
        return b"".join(self._memory), (*_read_option_numbers(self._options), self._statistics.meaninertia)
