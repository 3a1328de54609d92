"""Checking a request for a change against what the task's starts do."""

import dataclasses
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from mj_control.mujoco.edits import recompiling
from mj_control.mujoco.edits.layers import ModelEdits
from mj_control.mujoco.edits.parameters import PARAMETERS, Edit, positions
from mj_control.mujoco.edits.patch import Patch
from mj_control.mujoco.fields import read_field
from mj_control.mujoco.wrapper import MjModel
from mj_control.utils import warning

_FIELDS = [parameter.field for parameter in PARAMETERS.values()]


@dataclasses.dataclass(frozen=True)
class Plan:
    """A request that has been checked. One serves all rows of a batch."""

    edits: tuple[Edit, ...]
    are_ranges: bool
    task_values: Patch

    def added_to(self, present: ModelEdits, model: MjModel) -> ModelEdits:
        """A range replaces the one for its element, and no ranges at all clear them. A change replaces its entries."""
        if self.are_ranges:
            ranges = {(edit.parameter, edit.element): edit for edit in (*present.ranges, *self.edits)}
            return present.replace(ranges=tuple(ranges.values()) if self.edits else (), task_values=self.task_values)
        covered: set[tuple[str, int]] = set()
        kept = []
        for edit in reversed((*present.changes, *self.edits)):
            entries = {(edit.field, position) for position in positions(model, edit).tolist()}
            kept += [edit] if not entries <= covered else []
            covered |= entries
        return present.replace(changes=tuple(reversed(kept)), task_values=self.task_values)


def task_values(model: MjModel, task_name: str, edits: Sequence[Edit], started: Iterable[Any]) -> Patch:
    """Returns the parameters that all of these started simulations have set alike. The edits must be of no others."""
    outcomes = []
    for physics in started:
        outcomes.append({name: np.array(read_field(physics.model.ptr, name)) for name in _FIELDS})
        written = physics.model_edits.undo_episodes.present(physics.model.ptr)
    for edit in edits:
        at = positions(model, edit)
        if np.ptp([outcome[edit.field].flat[at] for outcome in outcomes], axis=0).any():
            raise ValueError(
                f"{task_name} samples the {edit} in each episode, so it cannot be changed from outside. Change the "
                "task's initialize_episode instead."
            )
    return Patch({name: entries for name, entries in written.fields.items() if name in _FIELDS})


def warn_of_overruled_compiler(model: MjModel, edits: Sequence[Edit]) -> None:
    """The value that was asked for is set, though the compiler would have set another."""
    traits = recompiling.traits(model.source)
    for edit in edits:
        rules = traits.mass_rules if edit.parameter == "mass" else ()
        if edit.parameter in ("damping", "stiffness") and edit.element in traits.sprung_joints:
            rules = ("springdamper",)
        if rules:
            warning.warn(f"The {edit} is set as asked, as if the MJCF's {' and '.join(rules)} did not apply to it.")
            return


def warn_of_overruled_friction(model: MjModel, newest: Sequence[Edit], earlier: Sequence[Edit]) -> None:
    """A contact takes its friction from its pair, if it has one, and else from the geom of higher priority."""

    def geoms(edits: Iterable[Edit]) -> list[int]:
        return [model.name2id(edit.element, "geom") for edit in edits if edit.parameter == "friction"]

    unchanged = np.ones(model.ngeom, bool)
    unchanged[geoms([*newest, *earlier])] = False
    for geom in geoms(newest):
        meets = (model.geom_contype & model.geom_conaffinity[geom]) | (
            model.geom_conaffinity & model.geom_contype[geom]
        )
        apart = model.body_weldid[model.geom_bodyid] != model.body_weldid[model.geom_bodyid[geom]]
        above = np.flatnonzero((meets != 0) & apart & unchanged & (model.geom_priority > model.geom_priority[geom]))
        paired = [*model.pair_geom2[model.pair_geom1 == geom], *model.pair_geom1[model.pair_geom2 == geom]]
        if len(above) or paired:
            others = ", ".join(
                repr(model.id2name(i, "geom") or f"geom {i}") for i in (above if len(above) else paired)[:4]
            )
            cause = (
                "which have a higher priority. Change theirs too" if len(above) else "which are <pair>s of their own"
            )
            warning.warn(
                f"The friction of {model.id2name(geom, 'geom')!r} is not used in contacts with {others}, {cause}."
            )
            return
