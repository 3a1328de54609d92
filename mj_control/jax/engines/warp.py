"""MuJoCo Warp, for NVIDIA's GPUs. It computes in float32, and its rows share a fixed room for contacts."""

import atexit
import copy
import math
import warnings
from typing import Any

import jax
import jax.numpy as jnp
import mujoco
import numpy as np
import warp

from mj_control.jax import interrupts
from mj_control.jax.engines.device import Arrays, DeviceEngine, mjx, path_to, refusing, with_fields
from mj_control.jax.engines.interface import Options
from mj_control.jax.starts import Starts
from mj_control.jax.vmapping import batched_call
from mj_control.mujoco.actions import random_actions
from mj_control.rl.control import Environment, PhysicsError

from mujoco.mjx.third_party.mujoco_warp import OverflowType  # isort: skip
from mujoco.mjx.warp import types as warp_types  # isort: skip

# Reaching the solver's last iteration is no fault: MuJoCo stops there too.
_NO_ROOM = int(OverflowType.ALL & ~(OverflowType.ITERATIONS | OverflowType.LS_ITERATIONS | OverflowType.BADQACC))
_PLACING = {"body_pos", "body_quat", "geom_pos", "geom_quat", "site_pos", "site_quat"}
_TOLERANCE_SCALE = "stat.meaninertia"  # which only scales the solver's tolerance, so the compiled value will do
_LEAST_TOLERANCE = 1e-6  # Warp's own, which MJX loses. Below it, a solver in float32 only wanders about the solution.
_TRIAL_EPISODES, _TRIAL_STEPS = 4, 150

atexit.register(interrupts.finish_running_steps)


class WarpEngine(DeviceEngine):
    name = "warp"

    def _put(self, starts: Starts, options: Options) -> None:
        self._model = put_model(self._host_model)
        contacts, constraints = usual_room(starts.example)
        self.max_contacts = options.max_contacts or contacts
        self.max_constraints = options.max_constraints or constraints
        self._simulate_batched = batched_call(self._simulate_rows)

    def _simulate(self, state: Arrays, model: Arrays) -> tuple[Arrays, Any, Any]:
        placed = self._placed(model) if _PLACING & model.keys() else {}
        return self._simulate_batched((state, placed, {k: v for k, v in model.items() if k != _TOLERANCE_SCALE}))

    def _placed(self, model: Arrays) -> Arrays:
        """Warp places what is fixed to the world only when it makes its data, so it would miss a start's changes."""
        poser = with_fields(self._poser, model)
        data, placed = mjx.kinematics(poser, self._unposed), {}
        for kind in ("geom", "site"):
            of_bodies = data.xquat[getattr(poser, f"{kind}_bodyid")]
            placed[f"{kind}_xpos"] = getattr(data, f"{kind}_xpos")
            placed[f"{kind}_xquat"] = _product(of_bodies, getattr(poser, f"{kind}_quat"))
        return placed

    def _simulate_rows(self, rows: tuple[Arrays, Arrays, Arrays]) -> tuple[Arrays, Any, Any]:
        blank = self._blank(len(rows[0]["time"]))

        def simulate(state: Arrays, placed: Arrays, model: Arrays) -> tuple[Arrays, Any]:
            own_model = with_fields(self._model, model)

            def substep(data: Any, _: None) -> tuple[Any, None]:
                return mjx.step(own_model, data), None

            data, _ = jax.lax.scan(substep, with_fields(blank, state | placed), length=self._substeps)
            flags = data._impl.overflow  # noqa: SLF001 (MJX's way to give them). They add up over the substeps.
            return {name: self._read(data, name) for name in (*state, *self._lagging)}, flags

        stepped, flags = jax.vmap(simulate)(*rows)
        return stepped, flags & int(OverflowType.BADQACC) > 0, flags & _NO_ROOM > 0

    def _blank(self, rows: int) -> Any:
        with jax.ensure_compile_time_eval(), jax.sharding.use_abstract_mesh(jax.sharding.AbstractMesh((), ())):
            room = {"naconmax": rows * self.max_contacts, "njmax": self.max_constraints}
            data = jax.device_get(mjx.make_data(self._host_model, impl="warp", **room))
        # As constants, the buffers would be written into the program, which for many rows is hundreds of megabytes.
        return jax.tree.map(lambda a: jnp.full_like(a, a.flat[0]) if _is_uniform(a) else jnp.asarray(a), data)

    def _may_vary(self, name: str) -> bool:
        by_row = warp_types._BATCH_DIM["Model"]  # noqa: SLF001 (MJX says so nowhere else)
        return (
            name == _TOLERANCE_SCALE or path_to(self._model, name) is None or bool(by_row.get(name.replace(".", "__")))
        )

    def _computes(self, name: str) -> bool:
        return name in warp_types._BATCH_DIM["Data"] or name.endswith("mat")  # noqa: SLF001


def build(starts: Starts, options: Options) -> WarpEngine:
    return WarpEngine(starts, options)


def put_model(model: Any) -> Any:
    """Returns Warp's model. It prints a line when it has no room, so the host need not ask at each step."""
    model = copy.copy(model)
    # In Warp, this only gives boxes the collider that MuJoCo has for them. Its general one misses shallow contacts.
    model.opt.disableflags |= int(mujoco.mjtDisableBit.mjDSBL_NATIVECCD)
    warp.config.log_level = max(warp.config.log_level, warp.LOG_WARNING)
    # By default, a GPU captures its graph again whenever JAX's buffers move, as they do at each step of a Python loop.
    graph_mode = None if jax.default_backend() == "cpu" else warp_types.GraphMode.WARP_STAGED
    with refusing(), warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*< MJ_MINMU")  # it raises such a friction to that, as MuJoCo does
        put = mjx.put_model(model, impl="warp", graph_mode=graph_mode)
    # Its masks of sensor types have more than 32 bits. JAX refuses such a Python int, and passes on NumPy's.
    masks = {k: np.int64(v) for k, v in vars(put._impl).items() if type(v) is int and v >> 31 > 0}  # noqa: SLF001
    put = put.tree_replace({"opt._impl.warn_overflow": _NO_ROOM, **{f"_impl.{k}": mask for k, mask in masks.items()}})
    return put.tree_replace({"opt.tolerance": jnp.maximum(put.opt.tolerance, _LEAST_TOLERANCE)})


def usual_room(example: Environment) -> tuple[int, int]:
    """Returns three times the contacts and constraints that MuJoCo has under random actions, and 32 more.

    A test keeps that at twice what the experts need. The room for contacts also bounds the pairs of the broad phase.
    """
    env, generator, most = copy.deepcopy(example), np.random.RandomState(0), np.zeros(2, int)
    for _ in range(_TRIAL_EPISODES):
        env.reset()
        for action in random_actions(env.action_spec(), _TRIAL_STEPS, generator):
            most = np.maximum(most, (env.physics.data.ncon, env.physics.data.nefc))
            try:
                env.step(action)
            except PhysicsError:
                break
    contacts, constraints = (3 * most + 32).tolist()
    return contacts, 16 * math.ceil(constraints / 16)


def _is_uniform(array: Any) -> bool:
    return bool(array.size) and bool((array == array.flat[0]).all())


def _product(a: Any, b: Any) -> Any:
    """Of rows of quaternions."""
    (a0, a), (b0, b) = jnp.split(a, [1], axis=-1), jnp.split(b, [1], axis=-1)
    return jnp.concatenate([a0 * b0 - (a * b).sum(-1, keepdims=True), a0 * b + b0 * a + jnp.cross(a, b)], axis=-1)
