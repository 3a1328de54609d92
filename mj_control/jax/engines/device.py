"""What MJX and Warp have in common: the task is traced, and its model is put on the device."""

import abc
import contextlib
import copy
import io
from collections.abc import Iterator, Mapping
from typing import Any, ClassVar

import jax
import jax.numpy as jnp
import mujoco
import numpy as np
from mujoco import mjtSameFrame

from mj_control.jax.engines.interface import EngineError, Options, Outcome
from mj_control.jax.starts import Starts
from mj_control.jax.state import Episode, Fields
from mj_control.jax.tracing import TracedTask, verify_tracing
from mj_control.mujoco import fields
from mj_control.mujoco.edits.fingerprint import is_physical
from mj_control.utils.batching import steps_with_our_code

with contextlib.redirect_stdout(io.StringIO()):  # it says so there if Warp is not installed
    from mujoco import mjx

_ENERGY = int(mujoco.mjtEnableBit.mjENBL_ENERGY)
_NO_CONTACTS = int(mujoco.mjtDisableBit.mjDSBL_CONTACT) | int(mujoco.mjtDisableBit.mjDSBL_CONSTRAINT)
_UNREAD = "dof_M0"  # MuJoCo's shortcut for simple bodies. These engines work it out from the masses.

Arrays = dict[str, Any]


_OF_BODY = {
    "pos": (mjtSameFrame.mjSAMEFRAME_BODY,),
    "quat": (mjtSameFrame.mjSAMEFRAME_BODY, mjtSameFrame.mjSAMEFRAME_BODYROT),
}
_OF_INERTIA = {
    "pos": (mjtSameFrame.mjSAMEFRAME_INERTIA,),
    "quat": (mjtSameFrame.mjSAMEFRAME_INERTIA, mjtSameFrame.mjSAMEFRAME_INERTIAROT),
}
_IDENTITY = {"pos": (0.0, 0.0, 0.0), "quat": (1.0, 0.0, 0.0, 0.0)}


class DeviceEngine(abc.ABC):
    """A step is `before_step`, the substeps, new poses and sensors for the state that those leave, and the reward.

    The poses always come from MJX's plain JAX, of which the compiler keeps only what the task reads. Warp has only a
    whole forward pass for that, which would double the cost of a step that has one substep.
    """

    name: ClassVar[str]
    is_exact: ClassVar[bool] = False

    def __init__(self, starts: Starts, options: Options) -> None:
        env, self._layout = starts.example, starts.layout
        self._example, self._legacy_step = env.physics.data, env.physics.legacy_step
        self._substeps = env.loop_settings().n_sub_steps
        self._host_model = for_device(env.physics.model.ptr)
        self._put(starts, options)
        with refusing():
            self._poser = mjx.put_model(for_device(self._host_model, contacts=False), impl="jax")
            self._unposed = mjx.make_data(self._poser, impl="jax")

        self._task = TracedTask(env)
        self._state = [name for name in self._layout.slots["data"] if name not in fields.DERIVED]
        derived = (self._fields_read(starts) | self._layout.slots["data"].keys()) & set(fields.DERIVED)
        self._lagging = sorted(name for name in derived if fields.lags(name, self._legacy_step))
        for name in sorted(derived):
            if not path_to(self._unposed, name) or (name in self._lagging and not self._computes(name)):
                raise EngineError(f"it does not compute data.{name}.")
        self._varied = [name for name in self._layout.slots["model"] if is_physical(name) and name != _UNREAD]
        for name in self._varied:
            if not self._may_vary(name):
                raise EngineError(
                    f"its initialize_episode changes model.{name}, which all environments share on that engine."
                )
        if not (steps_with_our_code(env.task) and steps_with_our_code(env.physics)):
            verify_tracing(starts.config, self._layout)

    def advance(self, episode: Episode, action: Any) -> Outcome:
        data = episode.data.arrays
        inputs, episode = self._task.before_step(episode, lambda name: self._held(data, name), action)
        state = {name: inputs.get(name, data[name]) for name in self._state}
        model = as_mujoco_places(self._host_model, {name: episode.model[name] for name in self._varied})
        with jax.default_matmul_precision("highest"):  # a GPU would otherwise multiply with 10 bits
            stepped, diverged, overflow = self._simulate(state, model)
            posed = self._posed(stepped, model) if self._legacy_step else None

            def read(name: str) -> Any:
                if name in fields.DERIVED and posed is not None:
                    return self._read(posed, name)
                return self._held(stepped, name)

            assessment, stored = self._task.assess(episode, read)
        for name in ("qpos", "qvel", "qacc_warmstart"):
            diverged |= ~(abs(stepped[name]) < mujoco.mjMAXVAL).all()
        data = {name: read(name).astype(data[name].dtype) for name in data}
        return Outcome(Fields(data), stored, episode.exact, *assessment, diverged, overflow)

    @abc.abstractmethod
    def _put(self, starts: Starts, options: Options) -> None:
        """Puts `_host_model` on the device, or raises an EngineError."""

    @abc.abstractmethod
    def _simulate(self, state: Arrays, model: Arrays) -> tuple[Arrays, Any, Any]:
        """Returns the state and the lagging fields after the substeps, and whether those diverged or overflowed."""

    @abc.abstractmethod
    def _may_vary(self, name: str) -> bool:
        """Returns whether each row may have its own value of this field of the model."""

    @abc.abstractmethod
    def _computes(self, name: str) -> bool:
        """Returns whether a step gives this field of the data."""

    def _read(self, data: Any, name: str) -> Any:
        """Returns a field of MJX's data in MuJoCo's shape."""
        value = fields.read_field(data, path_to(data, name) or name).reshape(np.shape(getattr(self._example, name)))
        return value.astype(float) if value.dtype.kind == "f" else value

    def _held(self, arrays: Arrays, name: str) -> Any:
        """The parts of the state that have no entries are not carried."""
        if name not in arrays and np.size(getattr(self._example, name)):
            raise EngineError(f'its before_step reads data.{name}. Load it with data_fields=("{name}",).')
        return arrays[name] if name in arrays else jnp.zeros(getattr(self._example, name).shape)

    def _posed(self, stepped: Arrays, model: Arrays) -> Any:
        """Does what `mj_step1` does, which leaves the forces and their sensors as the last substep had them."""
        poser, data = with_fields(self._poser, model), with_fields(self._unposed, stepped)
        for stage in (mjx.fwd_position, mjx.sensor_pos, mjx.fwd_velocity, mjx.sensor_vel):
            data = stage(poser, data)
        return data

    def _fields_read(self, starts: Starts) -> set[str]:
        """Traces the hooks once, which also shows at once whether they can be."""
        names = set()

        def read(name: str) -> Any:
            names.add(name)
            return jnp.asarray(getattr(self._example, name))

        def run_hooks(numbers: Any) -> None:
            episode = self._layout.episode(numbers, None)
            action = jnp.zeros(starts.example.action_spec().shape)
            self._task.before_step(episode, lambda name: self._held(episode.data.arrays, name), action)
            self._task.assess(episode, lambda name: read(name) * jnp.ones((), bool))

        jax.eval_shape(run_hooks, jnp.zeros(self._layout.size))
        return names


def for_device(model: Any, contacts: bool = True) -> Any:
    """Returns a copy without what MJX refuses although it has no effect: the energy, and contacts that are off."""
    model = copy.copy(model)
    model.opt.enableflags &= ~_ENERGY
    if not contacts or model.opt.disableflags & _NO_CONTACTS:
        model.opt.disableflags |= int(mujoco.mjtDisableBit.mjDSBL_CONTACT)
        model.geom_contype, model.geom_conaffinity = 0, 0
    return model


@contextlib.contextmanager
def refusing() -> Iterator[None]:
    """Passes on MJX's own word for a feature that it lacks."""
    try:
        yield
    except NotImplementedError as error:
        raise EngineError(f"it lacks a feature of the model: {str(error).rstrip('.')}.") from None


def path_to(struct: Any, name: str) -> str | None:
    """Returns where MJX's model or data keeps a field of MuJoCo's, such as "opt.gravity", if it has it."""
    owner, dot, member = name.rpartition(".")
    for path in (name, f"{owner}{dot}_impl.{member}"):
        with contextlib.suppress(AttributeError):
            holder = fields.read_field(struct, path.rpartition(".")[0]) if "." in path else struct
            if member in holder.__dataclass_fields__:
                return path
    return None


def with_fields(struct: Any, arrays: Mapping[str, Any]) -> Any:
    """Returns MJX's model or data with those of these arrays that it can take, in its own shapes and types."""
    replacements = {}
    for name, array in arrays.items():
        if (path := path_to(struct, name)) and isinstance(own := fields.read_field(struct, path), jax.Array):
            replacements[path] = array.reshape(own.shape).astype(own.dtype)
    return struct.tree_replace(replacements)


# MuJoCo ignores the pose of what was compiled in its body's frame, even once a start has changed it.
def as_mujoco_places(model: Any, varied: dict[str, Any]) -> dict[str, Any]:
    """Returns a row's own fields of the model with the values that MuJoCo goes by, for engines that read them all."""
    varied = dict(varied)
    for part, identity in _IDENTITY.items():
        inertial = f"body_i{part}"
        if inertial in varied:
            varied[inertial] = _where(model.body_sameframe, _OF_BODY[part], identity, varied[inertial])
        for kind in ("geom", "site"):
            name, frames = f"{kind}_{part}", getattr(model, f"{kind}_sameframe")
            if name in varied or inertial in varied:
                of_inertia = varied.get(inertial, getattr(model, inertial))[getattr(model, f"{kind}_bodyid")]
                own = _where(frames, _OF_INERTIA[part], of_inertia, varied.get(name, getattr(model, name)))
                varied[name] = _where(frames, _OF_BODY[part], identity, own)
    return varied


def _where(frames: Any, kinds: tuple[Any, ...], if_so: Any, otherwise: Any) -> Any:
    return jnp.where(np.isin(frames, list(map(int, kinds)))[:, None], jnp.asarray(if_so), otherwise)
