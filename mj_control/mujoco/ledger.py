"""Keeping apart the layers of a model: the MJCF, then the user's edits and draws, then what episode starts write.

The ledger is plain data that is never changed in place, so that snapshots and the rows of a batch can share it:

    tuned, written: {field: (entries, what they held before)}, for the second layer and the third.
    pinned: {field: (entries, values)} for the edited parameters, which starts may not overwrite.
    edits, ranges: What the user asked for.
    constants: {field: (entries, values)} for the parameters that every start sets alike. Factors apply to those.
    stream, draws: The seed of the randomisation, and the number of episodes that it has drawn for.
    drawn: The edits that were drawn for this episode.
"""

from collections.abc import Iterable, Mapping
from typing import Any

import mujoco
import numpy as np

from mj_control.mujoco import parameters
from mj_control.mujoco.model_changes import ModelWatcher, read_field, write_field
from mj_control.mujoco.parameters import PARAMETERS, Edit
from mj_control.mujoco.wrapper import MjModel
from mj_control.utils import vectors
from mj_control.utils.vectors import Array

Ledger = Mapping[str, Any]
Patch = Mapping[str, tuple[Array, Array]]

EMPTY: Ledger = {
    **{name: {} for name in ("tuned", "written", "pinned", "constants")},
    **dict.fromkeys(("edits", "ranges", "drawn"), ()),
    "stream": 0,
    "draws": 0,
}


def apply(model: Any, patch: Patch) -> Patch:
    """Writes a patch into an MjModel, and returns the patch that undoes it."""
    undo = {}
    for name, (entries, values) in patch.items():
        field = np.array(read_field(model, name))
        undo[name] = entries, field.flat[entries]
        field.flat[entries] = values
        write_field(model, name, field)
    return undo


def merged(older: Patch, newer: Patch) -> Patch:
    """Returns both patches as one. Where both have an entry, the older wins."""
    result = dict(older)
    for name, (entries, values) in newer.items():
        if name not in older:
            result[name] = entries, values
        elif entries.tobytes() != older[name][0].tobytes():
            all_entries, first = np.unique(np.concatenate([older[name][0], entries]), return_index=True)
            result[name] = all_entries, np.concatenate([older[name][1], values])[first]
    return result


def with_edits(ledger: Ledger, key: str, edits: Iterable[Edit]) -> Ledger:
    """Adds to "edits" or "ranges". What is said of an element's parameter replaces what was said of it before."""
    return {**ledger, key: tuple({edit[:2]: edit for edit in (*ledger[key], *edits)}.values())}


def with_new_draws(ledger: Ledger) -> Ledger:
    generator = np.random.RandomState([ledger["stream"], ledger["draws"]])
    drawn = tuple((*edit[:3], (generator.uniform(*edit[3]),)) for edit in ledger["ranges"])
    return {**ledger, "drawn": drawn, "draws": ledger["draws"] + 1}


def retune(model: MjModel, watcher: ModelWatcher, ledger: Ledger, spare_data: Any) -> Ledger:
    """Makes the second layer anew from the ledger's edits and draws, beneath what the starts have written."""
    raw, edits = model.ptr, (*ledger["edits"], *ledger["drawn"])
    resized = _resized_fields(model, ledger)  # the one step that can fail, so it comes first
    starts_wrote = apply(raw, ledger["written"])
    apply(raw, ledger["tuned"])

    before = watcher.read()
    apply(raw, resized)
    pinned: Patch = {}
    for edit in edits:
        field, entries = PARAMETERS[edit[0]].field, parameters.positions(model, edit)
        if edit[0] != "size":
            _write_parameter(model, edit, entries, merged(pinned, ledger["constants"]))
        pinned = merged({field: (entries, np.asarray(read_field(raw, field)).flat[entries])}, pinned)
    if edits:
        _update_constants(raw, spare_data)
    tuned = watcher.undo_since(before)

    written = apply(raw, starts_wrote)
    apply(raw, pinned)
    return {**ledger, "tuned": tuned, "written": written, "pinned": pinned}


def _values(model: MjModel, edit: Edit, entries: Array, over: Patch, under: Patch | None = None) -> Array:
    """Returns what an edit makes of its entries, which have the values of `over` where that has any."""
    name = PARAMETERS[edit[0]].field
    field = np.array(read_field(model.ptr, name))
    for patch in (under or {}, over):
        if name in patch:
            field.flat[patch[name][0]] = patch[name][1]
    return field.flat[entries] * edit[3] if edit[2] else np.broadcast_to(edit[3], entries.shape)


def _write_parameter(model: MjModel, edit: Edit, entries: Array, over: Patch) -> None:
    values = _values(model, edit, entries, over)
    if edit[0] == "mass":  # as if the body were made of something denser
        model.ptr.body_inertia[entries] *= (values / model.ptr.body_mass[entries])[:, None]
    apply(model.ptr, {PARAMETERS[edit[0]].field: (entries, values)})


def _resized_fields(model: MjModel, ledger: Ledger) -> Patch:
    sizes = []
    for edit in (edit for edit in ledger["edits"] if edit[0] == "size"):
        if model.source is None:
            raise ValueError("Changing a size compiles the MJCF again, so the model must have been loaded from MJCF.")
        all_three = 3 * model.name2id(edit[1], "geom") + np.arange(3)
        unedited = merged(ledger["tuned"], ledger["written"])
        size = _values(model, ("size", edit[1], True, (1.0,)), all_three, ledger["constants"], unedited)
        entries = parameters.positions(model, edit)
        size[entries % 3] = _values(model, edit, entries, ledger["constants"], unedited)
        sizes.append((edit[1], tuple(size.tolist())))
    return parameters.resized_fields(model.source, tuple(sizes)) if sizes else {}


def _update_constants(model: Any, spare_data: Any) -> None:
    mujoco.mj_setConst(model, spare_data)
    if model.nv:  # the solver's scale, which only the compiler sets
        model.stat.meaninertia = vectors.mean(model.dof_M0)
