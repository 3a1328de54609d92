"""Finding out which fields of a model some code has written."""

import itertools
import operator
from collections.abc import Callable
from typing import Any

import mujoco
import numpy as np

from mj_control import versions
from mj_control.mujoco import fields
from mj_control.mujoco.edits.patch import Entries, Patch
from mj_control.mujoco.fields import read_field, write_field
from mj_control.utils import migrating
from mj_control.utils.arrays import Array

# Textures and skins are only looks, and too large to compare at every start. The rest is text.
_LEFT_OUT = ("tex_", "skin_", "text_data", "paths", "hfield_pathadr", "mesh_pathadr")
_ARRAYS = sorted(name for name in fields.MODEL_EXTENTS if not name.startswith(_LEFT_OUT) and name != "names")

_DEFAULT_OPTIONS = {name: np.asarray(getattr(mujoco.MjOption(), name)) for name in fields.OPTIONS}
_OPTION_NUMBERS = sorted(name for name, value in _DEFAULT_OPTIONS.items() if not value.ndim)
_OPTION_ARRAYS = sorted(f"opt.{name}" for name, value in _DEFAULT_OPTIONS.items() if value.ndim)
_NUMBERS = [*(f"opt.{name}" for name in _OPTION_NUMBERS), "stat.meaninertia", *versions.MODEL_FLAGS]
_read_option_numbers = operator.attrgetter(*_OPTION_NUMBERS)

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
        self.layout = " ".join([*(f"{name}:{array.nbytes}" for name, array in self._arrays.items()), *_NUMBERS])

    def read(self) -> Reading:
        flags = [getattr(self._model, name) for name in versions.MODEL_FLAGS]  # which `mj_setConst` sets
        numbers = *_read_option_numbers(self._options), self._statistics.meaninertia, *flags
        return b"".join(self._memory), numbers

    def fields_where(self, is_wanted: Callable[[str], bool]) -> dict[str, Any]:
        """Returns those of the watched arrays and numbers, as they are now."""
        values = self._arrays | dict(zip(_NUMBERS, self.read()[1], strict=True))
        return {name: value for name, value in values.items() if is_wanted(name)}

    def changes_since(self, reading: Reading) -> dict[str, Array]:
        """Returns a copy of each field that is not as it was."""
        return {name: np.array(read_field(self._model, name)) for name in self._as_they_were(reading)}

    def undo_since(self, reading: Reading) -> Patch:
        """Returns the entries that are not as they were, with what they were."""
        undo = {}
        for name, old in self._as_they_were(reading).items():
            now = self._arrays[name].ravel() if name in self._arrays else read_field(self._model, name)
            positions = (old != now).nonzero()[0]
            undo[name] = Entries(positions, old[positions])
        return Patch(undo)

    def differences_from(self, other: "ModelWatcher") -> dict[str, Array] | None:
        """Returns the fields that differ from those of `other`'s model, or None if even the sizes do."""
        return self.changes_since(other.read()) if self.layout == other.layout else None

    def record(self) -> dict[str, Any]:
        """Returns all of the watched fields, as plain data."""
        return {"layout": self.layout, "mujoco": mujoco.__version__, "reading": self.read()}

    def load(self, record: dict[str, Any]) -> None:
        reading = record["reading"]
        if record["layout"] != self.layout:
            reading = migrating.migration("snapshots.completed_reading")(record, self.record())
        for name, old in self._as_they_were(reading).items():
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


def visuals_reader(model: Any) -> Callable[[], Reading]:
    """Returns a function that reads all of `vis` and `stat`. MuJoCo's own `==` takes as long as three frames."""
    vis = model.vis
    sections = vis.global_, vis.quality, vis.headlight, vis.map, vis.scale, vis.rgba, model.stat
    places = [(section, name) for section in sections for name in dir(section) if not name.startswith("_")]
    memory = [getattr(*place).data for place in places if np.ndim(getattr(*place))]
    numbers = [place for place in places if not np.ndim(getattr(*place))]
    return lambda: (b"".join(memory), tuple(itertools.starmap(getattr, numbers)))
