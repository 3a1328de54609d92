"""The layers of a model: its MJCF, then the changes that the user asked for, then what episodes have written."""

import dataclasses
from collections.abc import Mapping
from typing import Any

import numpy as np

from mj_control.mujoco.edits.parameters import Edit
from mj_control.mujoco.edits.patch import NO_PATCH, Patch

_EDITS = ("changes", "ranges", "drawn")
_PATCHES = ("undo_changes", "changed", "requested", "undo_episodes", "task_values")


@dataclasses.dataclass(frozen=True, eq=False)
class ModelEdits:
    """How a model came to be as it is. It is never changed, so snapshots and the rows of a batch can share one.

    Attributes:
        changes: What `change_physics` was asked for, oldest first.
        ranges: What `randomize_physics` was asked for.
        drawn: What was drawn from those for this episode.
        stream: The seed of the draws.
        draws: For how many episodes they have drawn.
        undo_changes: What the model had before the changes and the draws.
        changed: What they made of it. An entry that has another value since was edited by hand.
        requested: The part of `changed` that they name, and that a start may not overwrite. The rest follows from it.
        undo_episodes: What the model had before episodes wrote into it.
        written: What they wrote. An entry that has another value since was edited by hand. Files do not keep it.
        task_values: The parameters that every start sets alike. Factors apply to those.
        seeded_fields: Fields that some seed was seen to build otherwise than the rest.
    """

    changes: tuple[Edit, ...] = ()
    ranges: tuple[Edit, ...] = ()
    drawn: tuple[Edit, ...] = ()
    stream: int = 0
    draws: int = 0
    undo_changes: Patch = NO_PATCH
    changed: Patch = NO_PATCH
    requested: Patch = NO_PATCH
    undo_episodes: Patch = NO_PATCH
    written: Patch = NO_PATCH
    task_values: Patch = NO_PATCH
    seeded_fields: tuple[str, ...] = ()

    def replace(self, **fields: Any) -> "ModelEdits":
        twin = object.__new__(ModelEdits)  # a frozen class's constructor would take a twentieth of a start
        vars(twin).update(vars(self), **fields)
        return twin

    def with_new_draws(self) -> "ModelEdits":
        generator = np.random.RandomState([self.stream, self.draws])
        drawn = tuple(edit.with_number(generator.uniform(edit.numbers[0], edit.numbers[1])) for edit in self.ranges)
        return self.replace(drawn=drawn, draws=self.draws + 1)

    def drawn_parameters(self) -> dict[str, Any]:
        """Returns the numbers that were drawn, arranged as their ranges were."""
        drawn: dict[str, Any] = {}
        for edit in self.drawn:
            if edit.element:
                drawn.setdefault(edit.parameter, {})[edit.element] = edit.numbers[0]
            else:
                drawn[edit.parameter] = edit.numbers[0]
        return drawn

    def as_record(self) -> dict[str, Any]:
        edits = {name: tuple(map(dataclasses.astuple, getattr(self, name))) for name in _EDITS}
        own = {name: value for name, value in vars(self).items() if name != "written"}
        return own | edits | {name: getattr(self, name).as_record() for name in _PATCHES}

    @classmethod
    def from_record(cls, record: Mapping[str, Any]) -> "ModelEdits":
        edits = {name: tuple(Edit(*edit) for edit in record[name]) for name in _EDITS}
        return cls(**{**record, **edits, **{name: Patch.from_record(record[name]) for name in _PATCHES}})


NO_EDITS = ModelEdits()
