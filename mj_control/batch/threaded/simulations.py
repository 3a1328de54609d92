"""The rows of a batch, in `mujoco.batch`: their states, what derives from them, and their models."""

import copy
import os
from collections.abc import Callable
from typing import Any

import mujoco
import numpy as np

from mj_control import versions
from mj_control.batch.backend import DivergenceError, NotVectorizableError
from mj_control.mujoco import callbacks, timers
from mj_control.mujoco.divergence import describe_warnings
from mj_control.mujoco.fields import STATE, lags, read_field, write_field
from mj_control.mujoco.physics import Physics
from mj_control.mujoco.state import SimulationState
from mj_control.mujoco.wrapper import MjModel
from mj_control.utils import memory, workers
from mj_control.utils.arrays import Array
from mj_control.versions import batch

STRUCTURE_BYTES = 200_000  # of an MjData, or an MjModel with its Python views, beyond MuJoCo's own buffers

_ENABLED = "opt.enableflags"
NO_STAGE = int(mujoco.mjtStage.mjSTAGE_NONE)


def needs_own_models(field_names: Any) -> bool:
    """Returns whether MuJoCo can vary these fields by row only by giving each row a whole model."""
    return any(name not in batch.MODEL_FIELDS or name == "bvh_aabb" for name in field_names)


class Simulations:
    """`count` simulations of one model, whose fields may have a value for each row.

    Attributes:
        model: The fields that all rows share.
        varying: The other fields, each with a leading axis. Write them through `set_model_field`.
        outputs: The derived fields of the data that have been asked for. Only those are kept for each row.
        handed_out: What `data_field` has returned, while that is still valid.
        example: While this is an MjData, a field that is new gets its first values from there.
        edits: How each row's model came to be as it is.
        whole_data: For a row that was restored to a state written with no `forward()`, what its next step begins from.
        writes: Counts the steps, forward passes and writes into the model that have been asked for, colours aside.
        layout: Counts the times that arrays which were handed out have been replaced.
    """

    def __init__(self, model: MjModel, count: int, num_threads: int, persistent: bool, legacy_step: bool) -> None:
        self.model = model
        self._legacy_step = legacy_step
        self.count = count
        self.varying: dict[str, Array] = {}
        self.outputs: dict[str, Array] = {}
        self.handed_out: dict[str, Array] = {}
        self.example: Any = None
        self.edits = np.full(count, None)
        self.whole_data: dict[int, bytes] = {}
        self.writes = 0
        self.layout = 0
        self.num_threads = num_threads
        self._persistent = persistent
        self._own_models: list[Any] | None = None
        self._data_fields: dict[str, Array] = {}
        self._awaited: frozenset[str] = frozenset()  # the outputs that some rows have yet to fill
        self._unfilled = np.ones(count, bool)
        self._make_engine()

    @property
    def states(self) -> Array:
        """Each row's integration state, writable in place."""
        return self._engine.state

    def step(self, rows: Array | None, nstep: int, stage: int) -> DivergenceError | None:
        """Steps these rows, or all, and returns the error for those that MuJoCo complained of."""
        self._prepare_to_run()
        warnings, errors = self._engine.warning, self._run(self._engine.step, rows, nstep, stage)
        self.note_filled(rows)
        if not errors and not np.count_nonzero(warnings):
            return None
        counts = warnings[..., 1].copy()
        warnings[:] = 0
        failed = sorted({*errors, *np.flatnonzero(counts.any(axis=1)).tolist()})
        return DivergenceError(failed, next(iter(errors.values()), "") or describe_warnings(counts.sum(axis=0)))

    def state_of(self, row: int) -> SimulationState:
        lagging = (name for name in self.outputs if lags(name, self._legacy_step) and name not in self._awaited)
        return SimulationState(
            self.states[row].copy(),
            {name: self.outputs[name][row].copy() for name in lagging if self.outputs[name].ndim > 1},
            self.whole_data.get(row),
            {name: np.array(values[row]) for name, values in self.varying.items()},
            self.edits[row],
        )

    def forward(self, rows: Array | None = None) -> list[int]:
        """Recomputes these rows, or all, and returns those whose state is invalid."""
        self._prepare_to_run()
        self.forget_whole_data(rows)
        invalid = self._forward(rows)
        self.note_filled(rows)
        return invalid

    def forget_whole_data(self, rows: Array | None) -> None:
        if self.whole_data:
            for row in list(self.whole_data) if rows is None else rows.tolist():
                self.whole_data.pop(row, None)

    def data_field(self, name: str) -> Array:
        """Returns a field of MjData for all rows. On first use it is computed."""
        self.keep(name, self.example)
        if name in self._awaited:
            raise RuntimeError(
                f"This batch has not kept data.{name}, and cannot work it out after the step. Call "
                f'envs.physics.keep("{name}") before the reset or the step whose value you want.'
            )
        return self.handed_out.setdefault(name, self._data_fields[name])

    def keep(self, name: str, example: Any = None) -> None:
        """From now on, every step and start fills this field. One that lags the state is unknown until then."""
        if name in self._data_fields:
            return
        self._survive_fork()
        self._bind(name)
        if name not in self.outputs:
            return
        if example is not None:
            self.outputs[name][:] = getattr(example, name)
        elif lags(name, self._legacy_step):
            self._awaited, self._unfilled = self._awaited | {name}, np.ones(self.count, bool)
        else:
            # MuJoCo fills it only at the next call. The fields that were there before must not feel that call.
            others = {other: values.copy() for other, values in self.outputs.items() if other != name}
            self._forward(None)
            for other, values in others.items():
                self.outputs[other][:] = values

    def note_filled(self, rows: Array | None) -> None:
        """Says that all fields that are kept have just been computed in these rows, or in all."""
        if self._awaited:
            self._unfilled[slice(None) if rows is None else rows] = False
            self._awaited = self._awaited if self._unfilled.any() else frozenset()

    def set_model_field(self, name: str, rows: Array, values: Any) -> None:
        """Gives these rows their own values of a field of the model."""
        self._survive_fork()
        shared = np.asarray(read_field(self.model.ptr, name))
        values = np.broadcast_to(np.asarray(values, shared.dtype), (len(rows), *shared.shape))
        if name == _ENABLED and (values & versions.SLEEP).any():
            raise NotVectorizableError(
                "MuJoCo's sleep flag cannot be switched on in a running batch. Enable sleep in the MJCF."
            )
        self.writes += name != "mat_rgba"
        if name not in self.varying:
            self.varying[name] = np.repeat(shared[None], self.count, axis=0)
            self.layout += 1
        self.varying[name][rows] = values
        if self._own_models is None and needs_own_models([name]):
            self.use_own_models()
        else:
            self._send(name, rows)

    def use_own_models(self) -> None:
        memory.require_room("rows with a model each", self.count, STRUCTURE_BYTES + self.model.nbuffer)
        self._own_models = [copy.copy(self.model.ptr) for _ in range(self.count)]
        self._replace_engine()

    def write_row_model(self, row: int, model: Any) -> None:
        """Makes a copy of the shared model into this row's."""
        for name, values in self.varying.items():
            write_field(model, name, values[row])

    def write_row(self, row: int, single: Physics) -> None:
        """Gives a single Physics the row's model and state, and the derived fields that the batch keeps."""
        self.write_row_model(row, single.model.ptr)
        mujoco.mj_setState(single.model.ptr, single.data.ptr, self.states[row], STATE)
        for name, values in self.outputs.items():
            if values.ndim > 1:
                getattr(single.data, name)[...] = values[row]
            else:
                setattr(single.data, name, values[row])

    def close(self) -> None:
        del self._engine
        self._data_fields.clear()
        self.handed_out.clear()
        self.outputs.clear()

    def _prepare_to_run(self) -> None:
        self._survive_fork()
        self.writes += 1
        if installed := callbacks.installed():
            raise NotVectorizableError(
                f"The callback {installed[0]} was set after this batch was built, and MuJoCo's threads would not run "
                "it as a single simulation does. Set it before you load the batch, which then steps its environments "
                "one by one."
            )

    def _forward(self, rows: Array | None) -> list[int]:
        """MuJoCo resets a row whose state is invalid. It gets that state back, so that its next step reports it."""
        states, warnings = self.states.copy(), self._engine.warning
        errors = self._run(self._engine.forward, rows)
        invalid = sorted({*errors, *np.flatnonzero(warnings[..., 1].any(axis=1)).tolist()})
        self.states[invalid], warnings[:] = states[invalid], 0
        return invalid

    def _run(self, function: Callable[..., None], *arguments: Any) -> dict[int, str]:
        """Returns MuJoCo's message for each row that it could not compute."""
        timers.switch_off_unless_wanted()
        try:
            function(*arguments)
        except batch.SimulationError as error:
            return {row: self._engine.error(row) for row in error.ids.tolist()}
        finally:
            timers.switch_back()
        return {}

    def _make_engine(self) -> None:
        if versions.WHY_NO_BATCH:  # as for a pickle from elsewhere
            raise versions.TooOldError(f"This batch is vectorized, but {versions.WHY_NO_BATCH}")
        self._engine = batch.Batch(self.model.ptr, self.count, self.num_threads, self._persistent)
        self._process = os.getpid()
        self._data_fields = {}
        self.handed_out.clear()
        workers.abandon_in_children(self._engine)

    def _survive_fork(self) -> None:
        if self._process != os.getpid():  # the engine's threads stayed with the parent
            self._replace_engine()

    def _replace_engine(self) -> None:
        states, outputs = self.states, dict(self.outputs)
        for stale in self._data_fields.values():
            stale.flags.writeable = False  # a write would no longer reach the simulations
        self._make_engine()
        self.states[:] = states
        for name, values in outputs.items():
            self._bind(name)
            self.outputs[name][:] = values
        for name in self.varying:
            self._send(name, np.arange(self.count))
        self.layout += 1

    def _bind(self, name: str) -> None:
        field: Array = self._engine.bind(name)
        if not field.flags.writeable:  # not part of the state. Starts fill it in; for everyone else it stays read-only
            self.outputs[name] = field.view()
            self.outputs[name].flags.writeable = True
        self._data_fields[name] = field

    def _send(self, name: str, rows: Array) -> None:
        values = self.varying[name]
        if self._own_models is None:
            self._engine.expand(name)[rows] = values[rows]
            return
        for row in rows:
            write_field(self._own_models[row], name, values[row])
        self._engine.set_models(self._own_models)
