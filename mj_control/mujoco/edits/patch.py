"""Values for some entries of a model's fields."""

import dataclasses
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from mj_control.mujoco.fields import read_field, write_field
from mj_control.utils.arrays import Array


class Entries(NamedTuple):
    positions: Array  # in the flattened field
    values: Array


@dataclasses.dataclass(frozen=True, eq=False)
class Patch:
    """It is never changed, so snapshots and the rows of a batch can share one."""

    fields: Mapping[str, Entries] = dataclasses.field(default_factory=dict)

    @classmethod
    def read(cls, model: Any, positions: Mapping[str, Array]) -> "Patch":
        """Returns what an MjModel has in these entries."""
        return cls({k: Entries(at, np.asarray(read_field(model, k)).flat[at]) for k, at in positions.items()})

    @classmethod
    def from_record(cls, record: Mapping[str, Any]) -> "Patch":
        return cls({name: Entries(*entries) for name, entries in record.items()})

    def as_record(self) -> dict[str, Any]:
        return {name: tuple(entries) for name, entries in self.fields.items()}

    def __bool__(self) -> bool:
        return bool(self.fields)

    def present(self, model: Any) -> "Patch":
        """Returns what an MjModel has in this patch's entries."""
        return Patch.read(model, {name: entries.positions for name, entries in self.fields.items()})

    def apply(self, model: Any) -> "Patch":
        """Writes into an MjModel, and returns the patch that undoes that."""
        undo = {}
        for name, (positions, values) in self.fields.items():
            field = read_field(model, name)
            array = np.asarray(field)
            undo[name] = Entries(positions, array.flat[positions])
            array.flat[positions] = values
            if array is not field:
                write_field(model, name, array)
        return Patch(undo)

    def onto(self, name: str, field: Any) -> Array:
        """Returns a copy of one field, with this patch's values where it has any."""
        array = np.array(field)
        if name in self.fields:
            array.flat[self.fields[name].positions] = self.fields[name].values
        return array

    def over(self, other: "Patch") -> "Patch":
        """Returns both patches as one. Where both have an entry, this one wins."""
        fields = dict(self.fields)
        for name, theirs in other.fields.items():
            ours = fields.setdefault(name, theirs)
            if ours is not theirs and ours.positions.tobytes() != theirs.positions.tobytes():
                positions, first = np.unique(np.concatenate([ours.positions, theirs.positions]), return_index=True)
                fields[name] = Entries(positions, np.concatenate([ours.values, theirs.values])[first])
        return Patch(fields)

    def within(self, other: "Patch") -> "Patch":
        """Returns the entries that `other` has too."""
        return self._where({k: np.isin(v.positions, other.fields[k].positions) for k, v in self._common(other)})

    def without(self, other: "Patch") -> "Patch":
        """Returns the entries that `other` lacks."""
        kept = self._where({k: ~np.isin(v.positions, other.fields[k].positions) for k, v in self._common(other)})
        return Patch({k: v for k, v in self.fields.items() if k not in other.fields} | dict(kept.fields))

    def unlike(self, model: Any) -> "Patch":
        """Returns the entries in which an MjModel has other values."""
        pairs = zip(self.fields.items(), self.present(model).fields.values(), strict=True)
        return self._where({k: a.values != b.values for (k, a), b in pairs if a.values.tobytes() != b.values.tobytes()})

    def _common(self, other: "Patch") -> list[tuple[str, Entries]]:
        return [(name, entries) for name, entries in self.fields.items() if name in other.fields]

    def _where(self, masks: Mapping[str, Array]) -> "Patch":
        chosen = ((name, self.fields[name], mask) for name, mask in masks.items() if mask.any())
        return Patch({name: Entries(entries.positions[mask], entries.values[mask]) for name, entries, mask in chosen})


NO_PATCH = Patch()
