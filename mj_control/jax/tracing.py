"""A task's own hooks, run on JAX's arrays, and a user's held to the batch's verifier."""

import contextlib
import copy
import dataclasses
import functools
import operator
import traceback
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple, NoReturn

import jax
import jax.numpy as jnp
import numpy as np

import mj_control
from mj_control.batch import BatchEnvironment, FalseDeclarationError, verifier
from mj_control.batch.looped import LoopedBackend
from mj_control.jax.callbacks import host_device
from mj_control.jax.engines.interface import EngineError
from mj_control.jax.host import entries_in_order, single
from mj_control.jax.layout import Layout
from mj_control.jax.state import Episode, Fields
from mj_control.mujoco import axes, fields, index
from mj_control.mujoco.fields import read_field
from mj_control.mujoco.physics import Physics
from mj_control.rl import meaning, observations
from mj_control.rl.attributes import GENERATOR, Attributes
from mj_control.rl.control import Environment, Task
from mj_control.suite import EnvConfig

INPUTS = ("ctrl", "qfrc_applied", "xfrc_applied")  # what `before_step` may write
_LIBRARIES = tuple(str(Path(module.__path__[0])) + "/" for module in (jax, np, mj_control))

Read = Callable[[str], Any]  # a field of the data, by name


_STEPS = 5  # a difference in rounding grows with each
_TOLERANCE = 1e-9


class Assessment(NamedTuple):
    obs: Any  # flat
    reward: Any
    metrics: dict[str, Any]
    final_discount: Any  # NaN unless the task ends the episode


class TracedTask:
    """Runs a single environment's hooks for one row. Each raises an EngineError at a line that cannot be traced."""

    def __init__(self, env: Environment) -> None:
        self._task, self._physics = env.task, env.physics
        self._row_axis = functools.cache(functools.partial(axes.row_axis, env.physics.model))

    def before_step(self, episode: Episode, read: Read, action: Any) -> tuple[dict[str, Any], Episode]:
        """Returns the inputs of the simulation, and the episode with what the task has stored."""
        inputs = {name: _Writable([jnp.asarray(read(name))]) for name in INPUTS}
        with _naming_the_line("before_step"):
            task, physics = self._twins(episode, lambda name: inputs[name] if name in inputs else read(name))
            task.before_step(action, physics)
            stored = _stored_on(task, episode)
        return {name: each.value for name, each in inputs.items()}, dataclasses.replace(episode, task=stored)

    def assess(self, episode: Episode, read: Read) -> tuple[Assessment, Fields]:
        """Runs the hooks that follow the physics. Also returns what the task has stored."""
        task, physics = self._twins(episode, read)
        as_float = functools.partial(jnp.asarray, dtype=float)
        with _naming_the_line("after_step"):
            task.after_step(physics)
            stored = _stored_on(task, episode)
        with _naming_the_line("get_reward"):
            reward, terms = task.get_reward(physics), meaning.reward_terms(task, physics)
            reward, terms = jax.tree.map(lambda value: as_float(value).reshape(()), (reward, terms))
        with _naming_the_line("get_observation"):
            entries = observations.flat_entries(task.get_observation(physics))
            obs = jnp.concatenate([as_float(entry[:] if _is_named(entry) else entry).ravel() for entry in entries])
        with _naming_the_line("get_termination"):
            discount = task.get_termination(physics)
        return Assessment(obs, reward, terms, as_float(np.nan if discount is None else discount).reshape(())), stored

    def _twins(self, episode: Episode, read: Read) -> tuple[Any, Any]:
        task = copy.copy(self._task)
        stored = {f"task.{name}": value for name, value in episode.task.arrays.items()}
        Attributes({"task": task}).write({**stored, GENERATOR: _NoGenerator()})
        model, data = _Model(self._physics.model, episode.model.arrays), _Data(read)
        return task, self._physics.with_arrays(model, data, self._row_axis)


class _Data:
    def __init__(self, read: Read) -> None:
        vars(self)["_read"] = read

    def __getattr__(self, name: str) -> Any:
        if name != "time" and name not in fields.DATA_EXTENTS:
            raise AttributeError(f"A traced simulation has no data.{name}.")
        return self._read(name)

    def __setattr__(self, name: str, value: Any) -> None:
        getattr(self, name)[...] = value


class _Model:
    """The row's own fields, and else those that all rows share."""

    def __init__(self, shared: Any, own: Mapping[str, Any], prefix: str = "") -> None:
        vars(self).update(_shared=shared, _own=own, _prefix=prefix)

    def __getattr__(self, name: str) -> Any:
        if name == "ptr":
            raise AttributeError("A traced simulation has no model.ptr.")
        if name in ("opt", "stat"):
            return _Model(getattr(self._shared, name), self._own, f"{name}.")
        own = self._own.get(self._prefix + name)
        return getattr(self._shared, name) if own is None else own


class _Writable:
    """An array of JAX's that takes assignments, and passes them on to its reshaped views."""

    __array_ufunc__ = None

    def __init__(self, cell: list[Any], shape: tuple[int, ...] | None = None) -> None:
        self._cell, self.shape = cell, cell[0].shape if shape is None else shape

    @property
    def value(self) -> Any:
        return self._cell[0].reshape(self.shape)

    def reshape(self, *shape: Any) -> "_Writable":
        return _Writable(self._cell, self.value.reshape(*shape).shape)

    def __getitem__(self, key: Any) -> Any:
        return self.value[key]

    def __setitem__(self, key: Any, values: Any) -> None:
        self._cell[0] = self.value.at[key].set(jnp.asarray(values.value if type(values) is _Writable else values))

    def __getattr__(self, name: str) -> Any:
        return getattr(self.value, name)


for _name in ("add", "radd", "sub", "rsub", "mul", "rmul", "truediv", "neg", "abs", "len"):
    setattr(_Writable, f"__{_name}__", property(operator.attrgetter(f"value.__{_name}__")))


class _NoGenerator:
    def __getattr__(self, name: str) -> NoReturn:
        raise AttributeError("Only initialize_episode may draw from task.random.")


def _stored_on(task: Task, episode: Episode) -> Fields:
    """Each array keeps its type and shape, as a state has to from step to step."""
    return Fields(
        {
            name: jnp.broadcast_to(jnp.asarray(getattr(task, name), jnp.result_type(old)), jnp.shape(old))
            for name, old in episode.task.arrays.items()
        }
    )


def _is_named(entry: Any) -> bool:
    return isinstance(entry, index.FieldIndexer)


@contextlib.contextmanager
def _naming_the_line(hook: str) -> Iterator[None]:
    try:
        yield
    except EngineError:
        raise
    except Exception as error:
        frames = traceback.extract_tb(error.__traceback__)
        theirs = [frame for frame in frames if not frame.filename.startswith(_LIBRARIES) and frame.name != "__exit__"]
        frame, reason = (theirs or frames)[-1], str(error).strip().partition("\n")[0]
        raise EngineError(
            f"its {hook} cannot be traced at {frame.filename}, line {frame.lineno}: `{frame.line}` ({reason}). Call "
            "mj_control.utils.arrays in place of NumPy's functions, and `arrays.where` in place of `if`."
        ) from error


def verify_tracing(config: EnvConfig, layout: Layout) -> None:
    """Plays a few steps on MuJoCo itself with the hooks traced in float64, beside an ordinary environment."""
    traced, ordinary = single(config, 0), single(config, 0)
    traced.set_task(_TracedHooks(traced, layout), traced.state_tracker.assignments)
    envs = BatchEnvironment(LoopedBackend([traced], traced, 1, "its hooks are traced."), 0)
    try:
        with jax.enable_x64(True), jax.default_device(host_device()):
            verifier.verify(envs, [ordinary], _STEPS, _TOLERANCE)
    except FalseDeclarationError as error:
        raise EngineError(
            f"its {error.key} has other values when JAX traces the task. JAX's arrays have no views: look for a `+=` "
            "on a part of an array, and assign to `array[index]` instead."
        ) from None


class _TracedHooks(Task):
    """Stands for a single environment's task. Its start is the task's own, and its steps run on JAX's arrays."""

    def __init__(self, env: Environment, layout: Layout) -> None:
        self._task, self._traced, self._layout = env.task, TracedTask(env), layout
        self._assessment: Assessment | None = None

    def initialize_episode(self, physics: Physics) -> None:
        self._task.initialize_episode(physics)
        model = {name: jnp.array(read_field(physics.model, name)) for name in self._layout.slots["model"]}
        task = {
            name: jnp.array(getattr(self._task, name), slot.dtype) for name, slot in self._layout.slots["task"].items()
        }
        self._episode, self._assessment = Episode(Fields({}), Fields(model), Fields(task), None), None

    def before_step(self, action: Any, physics: Physics) -> None:
        inputs, self._episode = self._traced.before_step(self._episode, _reader(physics), jnp.asarray(action))
        for name, values in inputs.items():
            getattr(physics.data, name)[...] = values

    def after_step(self, physics: Physics) -> None:
        self._assessment, stored = self._traced.assess(self._episode, _reader(physics))
        self._episode = Episode(self._episode.data, self._episode.model, stored, None)

    def action_spec(self, physics: Physics) -> Any:
        return self._task.action_spec(physics)

    def get_reward(self, physics: Physics) -> Any:
        return self._assessment and float(self._assessment.reward)

    def get_termination(self, physics: Physics) -> Any:
        return self._assessment and float(self._assessment.final_discount)

    def get_observation(self, physics: Physics) -> Any:
        """The traced one is flat, so it is cut up as the task's own is."""
        observation = self._task.get_observation(physics)
        if self._assessment is None:
            return observation
        entries, flat = entries_in_order(observation), np.array(self._assessment.obs)
        pieces = np.split(flat, np.cumsum([np.size(value) for value in entries.values()]))
        traced = {key: piece.reshape(np.shape(entries[key])) for key, piece in zip(entries, pieces, strict=False)}
        return type(observation)(traced) if isinstance(observation, dict) else flat.reshape(np.shape(observation))


def _reader(physics: Physics) -> Read:
    return lambda name: jnp.array(getattr(physics.data, name))
