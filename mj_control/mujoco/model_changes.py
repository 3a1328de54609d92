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
    setattr(
        read_field(model, owner) if owner else model,
        member,
        value.item() if np.ndim(value) == 0 and hasattr(value, "item") else value,
    )


Reading = tuple[bytes, tuple[float, ...]]


class ModelWatcher:
    """Compares an MjModel with how it was, in microseconds: this runs at the start of every row's every episode."""

    def __init__(self, model: Any) -> None:
        self._model, self._options, self._statistics = model, model.opt, model.stat
        values = {name: read_field(model, name) for name in _ARRAYS + _OPTION_ARRAYS}
        self._arrays = {name: array for name, array in values.items() if array.size}
        self._array_names = list(self._arrays)
        self._memory = [array.data for array in self._arrays.values()]
        self._edges = np.cumsum([0, *(array.nbytes for array in self._arrays.values())])
        self._layout = " ".join([*(f"{name}:{array.nbytes}" for name, array in self._arrays.items()), *_NUMBERS])

    def read(self) -> Reading:
        return b"".join(self._memory), (*_read_option_numbers(self._options), self._statistics.meaninertia)

    def changes_since(self, reading: Reading) -> dict[str, Array]:
        """Returns a copy of each field that is not as it was."""
        return {name: np.array(read_field(self._model, name)) for name in self._as_they_were(reading)}

    def undo_since(self, reading: Reading) -> dict[str, tuple[Array, Array]]:
        """Returns {field: (the entries that are not as they were, what they were)}."""
        undo = {}
        for name, old in self._as_they_were(reading).items():
            now = self._arrays[name].ravel() if name in self._arrays else read_field(self._model, name)
            entries = (old != now).nonzero()[0]
            undo[name] = entries, old[entries]
        return undo

    def differences_from(self, other: "ModelWatcher") -> dict[str, Array] | None:
        """Returns the fields that differ from those of `other`'s model, or None if even the sizes do."""
        return self.changes_since(other.read()) if self._layout == other._layout else None

    def record(self) -> dict[str, Any]:
        """Returns all of the watched fields, as plain data."""
        return {"layout": self._layout, "mujoco": mujoco.__version__, "reading": self.read()}

    def load(self, record: dict[str, Any]) -> None:
        if record["layout"] != self._layout:
            raise ValueError(
                f"The snapshot's model, from MuJoCo {record['mujoco']}, has other fields or sizes than this one, from "
                f"MuJoCo {mujoco.__version__}. Restore it into the same task, under the same version."
            )
        for name, old in self._as_they_were(record["reading"]).items():
            write_field(self._model, name, old.reshape(np.shape(read_field(self._model, name))))

    def _as_they_were(self, reading: Reading) -> dict[str, Array]:
        """Returns the old values, flattened, of the fields that have changed."""
        (memory, numbers), (old_memory, old_numbers) = self.read(), reading
        old = {}
        if memory != old_memory:
            differs = np.frombuffer(memory, np.uint8) != np.frombuffer(old_memory, np.uint8)
            changed_before = differs.nonzero()[0].searchsorted(self._edges)
            for index in (changed_before[1:] != changed_before[:-1]).nonzero()[0].tolist():
                name = self._array_names[index]
                array = self._arrays[name]
                old[name] = np.frombuffer(old_memory, array.dtype, array.size, self._edges[index])
        if numbers != old_numbers:
            pairs = zip(_NUMBERS, numbers, old_numbers, strict=True)
            old.update({name: np.array([before]) for name, now, before in pairs if now != before})
        return old
