"""A domain's Physics class, backed by many simulations."""

import functools
from typing import Any

import mujoco
import numpy as np

from mj_control.batch.threaded.simulations import NO_STAGE, Simulations
from mj_control.mujoco import divergence, index
from mj_control.mujoco.fields import read_field
from mj_control.mujoco.physics import Physics
from mj_control.mujoco.wrapper import MjModel
from mj_control.utils import validation
from mj_control.utils.arrays import Array
from mj_control.versions import batch

_POSES_AND_VELOCITIES = int(mujoco.mjtStage.mjSTAGE_VEL)


class _Data:
    """MjData's fields, each with a leading axis. Those of the state are writable."""

    __slots__ = ("__dict__", "_simulations")
    _simulations: Simulations

    def __init__(self, simulations: Simulations) -> None:
        object.__setattr__(self, "_simulations", simulations)
        object.__setattr__(self, "__dict__", simulations.handed_out)  # so that only a field's first use is a call

    def __getattr__(self, name: str) -> Array:
        if name not in batch.DATA_FIELDS:
            raise AttributeError(validation.unknown("field of a batch's data", name, batch.DATA_FIELDS))
        return self._simulations.data_field(name)

    def __setattr__(self, name: str, value: Any) -> None:
        getattr(self, name)[...] = value


class _Model:
    """MjModel's fields, with a leading axis where rows differ. To change one, assign the whole field."""

    def __init__(self, simulations: Simulations, prefix: str = "") -> None:
        vars(self).update(_simulations=simulations, _prefix=prefix)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        if name == "opt":
            return _Model(self._simulations, "opt.")
        value = self._simulations.varying.get(self._prefix + name)
        if value is None:
            value = read_field(self._simulations.model, self._prefix + name)
        if isinstance(value, np.ndarray) and not name.startswith("tex_"):
            value = value.view()
            value.flags.writeable = False  # the engine has its own copy, and would not notice
        return value

    disable = MjModel.disable

    def __setattr__(self, name: str, value: Any) -> None:
        self._simulations.set_model_field(self._prefix + name, np.arange(self._simulations.count), value)


class BatchPhysics(Physics):
    """Stands in front of a domain's Physics class, whose quantities then have a value for each row."""

    simulations: Simulations
    _named_at_layout: tuple[int, index.NamedIndexStructs] | None = None
    not_saved = ("simulations", "_named_at_layout")

    def attach_rows(self, single: Physics, simulations: Simulations) -> None:
        """Fills in one that `blank_like` has made."""
        vars(self).update(single.__getstate__(), simulations=simulations)
        vars(self).update(model=_Model(simulations), data=_Data(simulations))

    @property
    def named(self) -> index.NamedIndexStructs:  # type: ignore[override]
        if self._named_at_layout is None or self._named_at_layout[0] != self.simulations.layout:
            self._named_at_layout = self.simulations.layout, index.index_by_name(self.model, self.data)
        return self._named_at_layout[1]

    def keep(self, *names: str) -> None:
        """Makes the batch keep these fields of the data, such as "qacc", from the next reset or step on.

        Forces and accelerations need this, since they belong to the last substep and cannot be worked out afterwards.
        """
        for name in names:
            if name not in batch.DATA_FIELDS:
                raise ValueError(validation.unknown("field of a batch's data", name, batch.DATA_FIELDS))
            self.simulations.keep(name)

    def step(self, nstep: int = 1) -> None:
        self.step_rows(None, nstep)

    def step_rows(self, rows: Array | None, nstep: int) -> None:
        error = self.simulations.step(rows, nstep, _POSES_AND_VELOCITIES if self.legacy_step else NO_STAGE)
        if error:
            divergence.report(error, self._raises_errors)

    def with_arrays(self, model: Any, data: Any, row_axis: Any) -> Any:
        """The twin is one row."""
        single: Physics = object.__new__(type(self).__bases__[1])
        vars(single).update(vars(self))
        return single.with_arrays(model, data, row_axis)

    def close(self) -> None:
        self.simulations.close()
        self._named_at_layout = None

    def get_state(self, sig: int | None = None) -> Array:
        return super().get_state() if sig is None else self._only_for_one()

    def set_state(self, physics_state: Any, sig: int | None = None) -> None:
        if sig is not None:
            self._only_for_one()
        super().set_state(physics_state)

    def __reduce__(self) -> tuple[Any, ...]:
        """The backend fills in its copy, so that others in the same pickle who hold this one get that."""
        return blank_like, (type(self).__bases__[1],)

    def forward(self) -> None:
        self.simulations.forward()

    def _only_for_one(self, *args: Any, **kwargs: Any) -> Any:
        raise TypeError("This method is for a single simulation. On a batch, call the environment's methods instead.")

    reset = after_reset = render = copy = check_invalid_state = _reload_from_data = _only_for_one


def blank_like(single_class: type) -> BatchPhysics:
    return object.__new__(_batch_class(single_class))


@functools.cache
def _batch_class(single_class: type) -> type:
    return type(f"Batch{single_class.__name__}", (BatchPhysics, single_class), {})
