"""Snapshots of formats 1 and 2."""

import dataclasses
import itertools
from collections.abc import Iterable, Mapping
from typing import Any

from mj_control.mujoco.edits.layers import ModelEdits
from mj_control.mujoco.edits.watcher import Reading
from mj_control.mujoco.state import SimulationState
from mj_control.rl.attributes import GENERATOR, Attributes
from mj_control.rl.interfaces import Record
from mj_control.rl.snapshot import EpisodeState
from mj_control.rl.tracking import InitialState
from mj_control.utils import frozen, serialization
from mj_control.utils.frozen import ATOMS, Frozen

_RENAMED_EDITS = {"changes": "edits", "undo_changes": "tuned", "changed": "pinned", "requested": "pinned"}
_RENAMED_EDITS |= {"undo_episodes": "written", "task_values": "constants"}


def rows_of_format_1(records: Iterable[Record]) -> tuple[EpisodeState, ...]:
    """That format had only the serializable attributes of the task, and wrappers' entries beside its own."""
    rows = []
    for record in map(dict, records):
        saved, task, *progress = (record.pop(key) for key in ("physics", "task", "step_count", "ended", "diverged"))
        edits = _model_edits(saved["ledger"])
        simulation = SimulationState(saved["state"], saved["lagging"], None, saved["fields"], edits)
        attributes = frozen.freeze({f"task.{name}": value for name, value in dict(task).items()})
        rows.append(EpisodeState(simulation, attributes, None, *progress, memory=record))  # type: ignore[misc]
    return tuple(rows)


def physics_of_format_1(state: Record) -> Record:
    state["model_edits"] = _model_edits(state.pop("_ledger"))
    return state


def completed_reading(record: Record, present: Record) -> Reading:
    """Returns the reading of a model's record that has fewer fields, as in format 1, with the present for the rest."""
    theirs, ours = record["layout"].split(), present["layout"].split()
    if not {name for name in ours if ":" not in name and not name.startswith("flg_")} <= {*theirs} <= {*ours}:
        raise ValueError(
            f"The snapshot's model, from MuJoCo {record['mujoco']}, has other fields or sizes than this one, from "
            f"MuJoCo {present['mujoco']}. Restore it into the same task, under the same version."
        )
    numbers = record["reading"][1]
    arrays = _arrays_in(present) | _arrays_in(record)
    return b"".join(arrays.values()), (*numbers, *present["reading"][1][len(numbers) :])


def with_assignments(state: EpisodeState, stored: Attributes, initial: InitialState) -> EpisodeState:
    """Returns the state as format 3 would have it for this environment."""
    saved, written = state.attributes, state.written
    if written is None:
        built = initial.values.values
        written = frozenset(k for k, v in saved.values.items() if not frozen.same(v, built.get(k, built)))
        # What format 1 left out stays as it is.
        present = stored.read().items()
        left_out = {k: v for k, v in present if not (k.startswith("task.") and serialization.is_serializable(v))}
        saved = Frozen({**stored.freeze(left_out).values, **saved.values})
    assigned = assigned_by_user(saved, written, initial.values) - initial.seeded
    return dataclasses.replace(state, attributes=saved, written=written, assigned=assigned)


def assigned_by_user(values: Frozen, written: Iterable[str], built: Frozen) -> frozenset[str]:
    """No earlier format said. They are those that no hook wrote: the new ones, and the numbers that have changed."""
    return frozenset(
        label
        for label, value in values.values.items()
        if label not in (GENERATOR, *written)
        if label not in built.values or (type(value) in ATOMS and not frozen.same(value, built.values[label]))
    )


def _model_edits(ledger: Mapping[str, Any]) -> ModelEdits:
    kept = {name: ledger[name] for name in ("ranges", "drawn", "stream", "draws")}
    edits = ModelEdits.from_record(kept | {name: ledger[old] for name, old in _RENAMED_EDITS.items()})
    return edits.replace(undo_episodes=edits.undo_episodes.without(edits.requested))


def _arrays_in(record: Record) -> dict[str, bytes]:
    sizes = {name: int(size) for name, _, size in (entry.partition(":") for entry in record["layout"].split()) if size}
    ends = itertools.accumulate(sizes.values())
    return {name: record["reading"][0][end - size : end] for (name, size), end in zip(sizes.items(), ends, strict=True)}
