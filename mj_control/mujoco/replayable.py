"""The part of Physics that serves snapshots, seeded resets, changed parameters and fingerprints."""

import abc
import contextlib
import zlib
from collections.abc import Hashable, Iterator, Sequence
from typing import Any, ClassVar

import mujoco
import numpy as np

from mj_control.mujoco import fields, state
from mj_control.mujoco.edits import fingerprint, parameters, planning
from mj_control.mujoco.edits.applying import Editor
from mj_control.mujoco.edits.layers import NO_EDITS, ModelEdits
from mj_control.mujoco.edits.patch import NO_PATCH, Patch
from mj_control.mujoco.edits.resizing import Inertials
from mj_control.mujoco.edits.watcher import ModelWatcher
from mj_control.mujoco.state import SimulationState
from mj_control.mujoco.wrapper import MjData, MjModel
from mj_control.rendering.scenery import NO_SCENERY
from mj_control.rl import control
from mj_control.rl.interfaces import ChangeRequest, Record, SimulationRecord


class Replayable(control.Physics):
    """Environments call these methods; users call the environment's.

    Attributes:
        inertials: What the explicit inertials in a domain's MJCF stand for, so that they can follow a change of size.
        model_edits: How the model came to be as it is.
    """

    model: MjModel
    data: MjData
    inertials: ClassVar[Inertials] = Inertials()
    model_edits: ModelEdits = NO_EDITS
    _model_watcher: ModelWatcher | None = None
    _spare_data: MjData | None = None
    _before_reload: tuple[MjData, ModelEdits] | None = None  # if a start has loaded another model
    not_saved: ClassVar[tuple[str, ...]] = (
        *("model", "data", "model_edits", "_model_watcher", "_spare_data", "_before_reload"),
    )

    @property
    def model_watcher(self) -> ModelWatcher:
        if self._model_watcher is None:
            self._model_watcher = ModelWatcher(self.model.ptr)
        return self._model_watcher

    # Episodes.

    @contextlib.contextmanager
    def episode_start(self) -> Iterator[None]:
        if self.model_edits.ranges or self.model_edits.drawn:
            self._apply(self.model_edits.with_new_draws(), self.data)
        with self.reset_context():
            data, edits, watcher = self.data, self.model_edits, self.model_watcher
            before = watcher.read()
            try:
                yield
            finally:
                undo = watcher.undo_since(before)
                if self.data is not data:  # the task has loaded another model
                    self._before_reload = self._before_reload or (data, _with_writes(edits, undo))
                elif undo:
                    self._note_writes(edits, undo)

    def _note_writes(self, edits: ModelEdits, undo: Patch) -> None:
        if edits.requested:  # what `change_physics` has set wins over what the task writes
            undo.within(edits.requested).apply(self.model.ptr)
            undo = undo.without(edits.requested)
        written = undo.present(self.model.ptr).over(edits.written)
        self.model_edits = edits.replace(undo_episodes=edits.undo_episodes.over(undo), written=written)

    def forget_episodes(self, at_several_seeds: Sequence["Replayable"] = ()) -> None:
        # A field that depends on the seed, such as lqr's stiffness, is taken whole from the first simulation.
        seeded = sorted({*self.model_edits.seeded_fields, *_seeded_entries(at_several_seeds).fields})
        whole = {name: np.arange(np.size(fields.read_field(self.model.ptr, name))) for name in seeded}
        self.rewind_model(Patch.read(at_several_seeds[0].model.ptr, whole) if at_several_seeds else NO_PATCH)
        self.model_edits = self.model_edits.replace(seeded_fields=tuple(seeded))

    def rewind_model(self, base: Patch) -> None:
        """Undoes what episodes have written and drawn, and puts `base` beneath the user's changes."""
        edits = self.model_edits
        if self._before_reload:
            (data, old), self._before_reload = self._before_reload, None
            self._attach(data.copy())
            edits = edits.replace(undo_changes=old.undo_changes, changed=old.changed, undo_episodes=old.undo_episodes)
        edits.undo_episodes.apply(self.model.ptr)
        self.model_edits = edits.replace(undo_episodes=NO_PATCH, written=NO_PATCH, drawn=())
        if edits.changes or edits.drawn:
            self._apply(self.model_edits, self.data, base=base)
        else:
            base.apply(self.model.ptr)

    def seed_randomization(self, stream: int) -> None:
        self.model_edits = self.model_edits.replace(stream=stream, draws=0)

    # Snapshots.

    def model_identity(self) -> str:
        names = b"\0".join(sorted(self.model.ptr.names.split(b"\0")))
        return f"{self.model.name} {zlib.crc32(names):08x} ({self.model.nq} positions, {self.model.nu} controls)"

    def capture_state(self) -> tuple[Record, SimulationState]:
        return self.model_watcher.record(), state.capture(self.data, self._spare(), self.model_edits, self.legacy_step)

    def restore_state(self, shared: Record, own: SimulationRecord) -> None:
        saved = SimulationState.of(own)
        self.model_watcher.load(shared)
        for name, values in saved.fields.items():
            fields.write_field(self.model.ptr, name, values)
        self.model_edits = saved.edits
        state.restore(self.data, saved)

    def model_fingerprint(self, at_several_seeds: Sequence["Replayable"], version: int) -> str:
        twin: Any = self.copy()
        twin.show(NO_SCENERY)
        if version == 1:
            twin.forget_episodes(at_several_seeds)
        else:
            twin.rewind_model(_seeded_entries(at_several_seeds))
        return fingerprint.of_model(twin.model.ptr, twin.model_edits, version)

    def model_signature(self, with_fields: bool) -> Hashable:
        values = self.model_watcher.fields_where(fingerprint.is_physical) if with_fields else {}
        return fingerprint.signature(values, self.model_edits)

    def is_episode_overwritten(self) -> bool:
        """Returns whether something that the task wrote or drew, which no fingerprint covers, was since edited."""
        return fingerprint.is_overwritten(self.model_watcher.fields_where(fingerprint.is_physical), self.model_edits)

    # Parameters.

    def plan_change(self, request: ChangeRequest, task_name: str, samples: Iterator[Any]) -> planning.Plan:
        edits = parameters.parse(self.model, request)
        next(samples).forget_changes()
        entries = [edit.with_number(0) for edit in edits] if request.are_ranges else edits
        task_values = planning.task_values(self.model, task_name, entries, samples)
        planning.warn_of_overruled_compiler(self.model, edits)
        planning.warn_of_overruled_friction(self.model, edits, (*self.model_edits.changes, *self.model_edits.ranges))
        return planning.Plan(edits, request.are_ranges, task_values)

    def apply_change(self, plan: planning.Plan) -> None:
        """Changes hold at once, and ranges from the next start."""
        edits = plan.added_to(self.model_edits, self.model)
        if plan.are_ranges:
            self.model_edits = edits
            return
        self._apply(edits, self._spare(), newest=plan.edits)
        names = (name for name in fields.DERIVED if fields.lags(name, self.legacy_step))
        lagging = {name: getattr(self.data, name).copy() for name in names}
        mujoco.mj_forward(self.model.ptr, self.data.ptr)  # for the next step's poses and contacts
        for name, values in lagging.items():
            getattr(self.data, name)[...] = values

    def forget_changes(self) -> None:
        """Takes the model back to before any change and any episode."""
        self.model_edits.undo_changes.over(self.model_edits.undo_episodes).apply(self.model.ptr)
        self.model_edits = NO_EDITS

    def drawn_parameters(self) -> dict[str, Any]:
        return self.model_edits.drawn_parameters()

    @abc.abstractmethod
    def copy(self) -> "Replayable": ...

    @abc.abstractmethod
    def _attach(self, data: MjData) -> None: ...

    def _carry_edits_over(self) -> None:
        """Gives a newly loaded model the changes of the one before."""
        edits = self.model_edits = self.model_edits.replace(
            undo_changes=NO_PATCH, changed=NO_PATCH, undo_episodes=NO_PATCH, written=NO_PATCH
        )
        if edits.changes or edits.drawn:
            self._apply(edits, self.data)
            mujoco.mj_resetData(self.model.ptr, self.data.ptr)

    def _apply(self, edits: ModelEdits, spare: MjData, **layers: Any) -> None:
        """Leaves `spare` in the default pose."""
        self.model_edits = Editor(self.model, self.model_watcher, self.inertials, spare.ptr).apply(edits, **layers)

    def _spare(self) -> MjData:
        if self._spare_data is None:
            self._spare_data = MjData(self.model)
        return self._spare_data


def _with_writes(edits: ModelEdits, undo: Patch) -> ModelEdits:
    return edits.replace(undo_episodes=edits.undo_episodes.over(undo))


def _seeded_entries(simulations: Sequence[Replayable]) -> Patch:
    """Returns the entries in which models that were built from different seeds differ, with the first one's values."""
    patch = NO_PATCH
    for other in simulations[1:]:
        if other.model_watcher.layout != simulations[0].model_watcher.layout:
            raise ValueError("The size of this task's model depends on the seed, so load it anew for each seed.")
        patch = patch.over(other.model_watcher.undo_since(simulations[0].model_watcher.read()))
    return patch
