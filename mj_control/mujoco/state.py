"""A simulation's part of an episode's state, and getting its data back to the bit.

The integration state is not quite enough. Forces and their sensors lag it by a substep. And a step begins from the
poses and contacts that the last one left, so after a write with no `forward()` it depends on a state that is gone.
"""

import dataclasses
from collections.abc import Mapping
from typing import Any

import mujoco
import numpy as np

from mj_control import versions
from mj_control.mujoco import callbacks, fields
from mj_control.mujoco.edits.layers import ModelEdits
from mj_control.mujoco.fields import STATE
from mj_control.mujoco.wrapper import MjData, MjModel
from mj_control.rl.interfaces import Record, SimulationRecord
from mj_control.utils.arrays import Array

_CONSTRAINTS = ("contact.dist", "contact.pos", "contact.friction", "efc_R", "efc_aref", "efc_frictionloss")
_RK4 = int(mujoco.mjtIntegrator.mjINT_RK4)


@dataclasses.dataclass(frozen=True, eq=False)
class SimulationState:
    """Nothing in it is ever changed.

    Attributes:
        integration: MuJoCo's integration state.
        lagging: The derived fields of the data that a forward pass would not give.
        whole_data: All of the MjData, where even those would not give the same next step.
        fields: The fields of the model that differ from what the rows share.
        edits: How the model came to be so.
    """

    integration: Array
    lagging: Mapping[str, Array]
    whole_data: bytes | None
    fields: Mapping[str, Array]
    edits: ModelEdits

    def as_record(self) -> Record:
        return {**vars(self), "edits": self.edits.as_record()}

    @classmethod
    def of(cls, saved: SimulationRecord) -> "SimulationState":
        """Takes one as it is, or from a file's record."""
        if isinstance(saved, cls):
            return saved
        assert isinstance(saved, dict)
        try:
            return cls(**{**saved, "edits": ModelEdits.from_record(saved["edits"])})
        except (LookupError, TypeError):
            raise ValueError("This snapshot is damaged: it lacks part of its simulation. Save it again.") from None


def hidden_state(model: Any) -> str | None:
    """Returns a feature of the model, or of the process, that keeps state outside the integration state."""
    features = {"sleep": model.opt.enableflags & versions.SLEEP, "flexes": model.nflex, "plugins": model.nplugin}
    features |= {f"the callback {name}": True for name in callbacks.installed()}
    return next((name for name, present in features.items() if present), None)


def integration_state(model: Any, data: Any) -> Array:
    state = np.empty(mujoco.mj_stateSize(model, STATE))
    mujoco.mj_getState(model, data, state, STATE)
    return state


def capture(data: MjData, spare: MjData, edits: ModelEdits, legacy_step: bool) -> SimulationState:
    """Works out on `spare` what `restore` would give, and keeps whatever differs."""
    model = data.model.ptr
    state = integration_state(model, data.ptr)
    if hidden_state(model) is None and _recompute(model, spare.ptr, state):
        arrays = ((name, getattr(data, name)) for name in fields.DERIVED)
        lagging = {name: array.copy() for name, array in arrays if array.tobytes() != getattr(spare, name).tobytes()}
        begins_afresh = not legacy_step or model.opt.integrator == _RK4
        if begins_afresh or (fields.CURRENT_AFTER_STEP.isdisjoint(lagging) and _same_constraints(data.ptr, spare.ptr)):
            return SimulationState(state, lagging, None, {}, edits)
    return SimulationState(state, {}, _serialized(data), {}, edits)


def restore(data: MjData, saved: SimulationState) -> None:
    """The model must be the state's already."""
    model = data.model.ptr
    if saved.whole_data is None:
        _recompute(model, data.ptr, saved.integration)
    else:
        whole = mujoco.MjData.__new__(mujoco.MjData)
        whole.__setstate__(saved.whole_data)
        versions.copy_data(data.ptr, model, MjData(data.model, whole).ptr)
    mujoco.mj_setState(model, data.ptr, saved.integration, STATE)
    for name, values in saved.lagging.items():
        getattr(data, name)[...] = values


def _recompute(model: Any, data: Any, state: Array) -> bool:
    mujoco.mj_resetData(model, data)
    mujoco.mj_setState(model, data, state, STATE)
    try:
        mujoco.mj_forward(model, data)
    except mujoco.FatalError:  # the state is not valid, as the next step will say
        return False
    return True


def _same_constraints(a: Any, b: Any) -> bool:
    return all(fields.read_field(a, name).tobytes() == fields.read_field(b, name).tobytes() for name in _CONSTRAINTS)


def _serialized(data: MjData) -> bytes:
    """MuJoCo writes a data's model along with it, so it goes onto one without textures."""
    model = data.model
    light = MjData(MjModel(model.source.untextured) if model.source and not model.shares_textures else model)
    versions.copy_data(light.ptr, model.ptr, data.ptr)
    return bytes(light.ptr.__getstate__())
