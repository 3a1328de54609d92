"""MuJoCo in plain JAX, for any device. It keeps room for every pair of geoms, so it never runs out."""

import os
from typing import Any

import jax
import jax.numpy as jnp
import mujoco

from mj_control.jax.engines.device import Arrays, DeviceEngine, mjx, path_to, refusing, with_fields
from mj_control.jax.engines.interface import EngineError, Options
from mj_control.jax.starts import Starts
from mj_control.mujoco.fields import read_field
from mj_control.utils import warning, workers

_SAFE_THREADS = 4
_precisions: set[Any] = set()  # that of the last engine, if there was one


class MjxEngine(DeviceEngine):
    name = "mjx"

    def _put(self, starts: Starts, options: Options) -> None:
        model = self._host_model
        with refusing():
            self._model = mjx.put_model(model, impl="jax")
            self._blank = mjx.make_data(self._model, impl="jax")
        # MJX would take these without a word.
        if model.opt.noslip_iterations:
            raise EngineError("it has no solver for noslip_iterations.")
        if model.nhistory:
            raise EngineError("it has no delays.")
        for name in ("max_contact_points", "max_geom_pairs"):
            if mujoco.mj_name2id(model, mujoco.mjtObj.mjOBJ_NUMERIC, name) >= 0:
                raise EngineError(
                    f"the model's {name} would make it drop contacts silently. Take that out of the MJCF."
                )

    def _simulate(self, state: Arrays, model: Arrays) -> tuple[Arrays, Any, Any]:
        own_model = with_fields(self._model, model)

        def substep(arrays: Arrays, _: None) -> tuple[Arrays, None]:
            data = mjx.step(own_model, with_fields(self._blank, {name: arrays[name] for name in state}))
            return {name: self._read(data, name).astype(array.dtype) for name, array in arrays.items()}, None

        lagging = {name: self._read(self._blank, name) for name in self._lagging}
        return jax.lax.scan(substep, state | lagging, length=self._substeps)[0], jnp.array(False), jnp.array(False)

    def _may_vary(self, name: str) -> bool:
        path = path_to(self._model, name)
        return path is None or isinstance(read_field(self._model, path), jax.Array)

    def _computes(self, name: str) -> bool:
        return path_to(self._blank, name) is not None


def build(starts: Starts, options: Options) -> MjxEngine:
    if _precisions - {jnp.result_type(float)}:  # JAX has cached MJX's constants for RK4 in the other one
        jax.clear_caches()
        _precisions.clear()
    _precisions.add(jnp.result_type(float))
    engine = MjxEngine(starts, options)
    if jax.default_backend() == "cpu" and workers.usable_cores() < _SAFE_THREADS and "PJRT_NPROC" not in os.environ:
        warning.warn(
            f"On so few cores, JAX can hang in MJX's factorisations. Start Python with PJRT_NPROC={_SAFE_THREADS}."
        )
    return engine
