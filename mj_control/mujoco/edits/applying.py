"""Making a model what its MJCF would give with the user's changes in it."""

from collections.abc import Iterable, Sequence
from typing import Any

import mujoco
import numpy as np

from mj_control import versions
from mj_control.mujoco.edits import recompiling
from mj_control.mujoco.edits.layers import ModelEdits
from mj_control.mujoco.edits.parameters import Edit, positions
from mj_control.mujoco.edits.patch import NO_PATCH, Entries, Patch
from mj_control.mujoco.edits.resizing import Inertials
from mj_control.mujoco.edits.watcher import ModelWatcher
from mj_control.mujoco.fields import read_field
from mj_control.mujoco.wrapper import MjModel
from mj_control.utils import vectors

_READ_BY_COMPILER = ("mass", "armature", "gear")
# What a compilation may change, and `mj_setConst` does not work out anew afterwards.
_COMPILED = ("body_mass", "body_inertia", "body_ipos", "geom_pos", "jnt_stiffness", "dof_damping", "actuator_biasprm")


class Editor:
    """Makes a model's layer of changes anew, beneath what episodes have written and what was edited by hand."""

    def __init__(self, model: MjModel, watcher: ModelWatcher, inertials: Inertials, spare_data: Any) -> None:
        self._model, self._watcher, self._inertials, self._spare_data = model, watcher, inertials, spare_data
        self._requested = NO_PATCH

    def apply(self, edits: ModelEdits, newest: Sequence[Edit] = (), base: Patch = NO_PATCH) -> ModelEdits:
        """Returns the edits with their patches brought up to date. If it raises, the model is as it was.

        Args:
            edits: With the changes and draws that are wanted, and the patches that the model has now.
            newest: Changes that were asked for just now, and so win over what was edited by hand.
            base: Goes beneath the changes.
        """
        raw, untouched = self._model.ptr, self._watcher.record()
        from_episodes = edits.undo_episodes.apply(raw)
        by_hand = edits.changed.unlike(raw).present(raw)
        edits.undo_changes.apply(raw)
        base.apply(raw)
        before = self._watcher.read()
        try:
            self._write(edits)
        except BaseException:
            self._watcher.load(untouched)
            raise
        undo = self._watcher.undo_since(before).over(self._requested.present(raw))
        changed = undo.present(raw)
        if by_hand:
            outdated = edits.changed.within(changed).unlike(raw).over(self._entries_of([*newest, *edits.drawn]))
            by_hand.without(outdated).apply(raw)
        undo_episodes = from_episodes.without(self._requested).apply(raw)
        return edits.replace(
            undo_changes=undo,
            changed=changed,
            requested=self._requested,
            undo_episodes=undo_episodes,
            written=undo_episodes.present(raw),
        )

    def _write(self, edits: ModelEdits) -> None:
        every, model = (*edits.changes, *edits.drawn), self._model
        if not every:
            return
        traits = recompiling.traits(model.source)
        sizes = self._resize([edit for edit in edits.changes if edit.parameter == "size"], edits.task_values)
        self._set(edits, _READ_BY_COMPILER)
        if model.source and traits.has_dependents and any(edit.parameter in _READ_BY_COMPILER for edit in every):
            self._take_over(recompiling.dependents(model.source, self._inertials, sizes, model.ptr))
        self._set(edits, {edit.parameter for edit in every} - {"size", *_READ_BY_COMPILER})
        mujoco.mj_setConst(model.ptr, self._spare_data)
        if model.nv and not traits.fixes_mean_inertia:  # the solver's scale, which only the compiler sets
            model.stat.meaninertia = self._mean_inertia()

    def _mean_inertia(self) -> float:
        model, data = self._model.ptr, self._spare_data
        if not versions.has_armature_beyond_joints(model):
            return float(vectors.mean(model.dof_M0))
        mujoco.mj_resetData(model, data)
        mujoco.mj_fwdPosition(model, data)
        return float(vectors.mean(versions.inertia_diagonal(model, data)))

    def _set(self, edits: ModelEdits, parameters: Iterable[str]) -> None:
        for layer in (edits.changes, edits.drawn):
            for parameter in {edit.parameter for edit in layer}.intersection(parameters):
                patch = self._request([edit for edit in layer if edit.parameter == parameter], edits.task_values)
                if parameter == "mass":  # as if the body were made of something denser
                    bodies, masses = patch.fields["body_mass"]
                    self._model.ptr.body_inertia[bodies] *= (masses / self._model.ptr.body_mass[bodies])[:, None]
                patch.apply(self._model.ptr)

    def _resize(self, edits: Sequence[Edit], task_values: Patch) -> recompiling.Sizes:
        model = self._model
        if not edits:
            return ()
        if model.source is None:
            raise ValueError("Changing a size compiles the MJCF again, so the model must have been loaded from MJCF.")
        wanted = self._request(edits, task_values).over(task_values).onto("geom_size", model.geom_size)
        sizes = tuple({e.element: tuple(wanted[model.name2id(e.element, "geom")].tolist()) for e in edits}.items())
        self._take_over(recompiling.resized(model.source, self._inertials, sizes))
        return sizes

    def _take_over(self, recompiled: recompiling.Recompiled) -> None:
        if edited := recompiled.before.unlike(self._model.ptr).fields.keys() & _COMPILED:
            name = min(edited)
            raise ValueError(
                f"This change makes MuJoCo compute {name} again from the MJCF, which would lose your edit of it. Make "
                "the change before editing the model by hand, or edit the MJCF."
            )
        self._requested.over(recompiled.after).apply(self._model.ptr)

    def _request(self, edits: Sequence[Edit], task_values: Patch) -> Patch:
        """Returns what these edits of one parameter ask for. Factors go on the task's values, or a lower layer's."""
        field = edits[0].field
        own = self._requested.over(task_values).onto(field, read_field(self._model.ptr, field)).ravel()
        wanted, is_named = own.copy(), np.zeros(len(own), bool)
        for edit in edits:
            at = positions(self._model, edit)
            wanted[at], is_named[at] = own[at] * edit.numbers if edit.scale else edit.numbers, True
        patch = Patch({field: Entries(is_named.nonzero()[0], wanted[is_named])})
        self._requested = patch.over(self._requested)
        return patch

    def _entries_of(self, edits: Iterable[Edit]) -> Patch:
        patch = NO_PATCH
        for edit in edits:
            patch = patch.over(Patch.read(self._model.ptr, {edit.field: positions(self._model, edit)}))
        return patch
