"""A task's rewards and observations at stored states, a chunk at a time: on a vectorized backend, or one by one.

First, `dependence` decides whether the states are enough.
"""

import contextlib
import math
from collections.abc import Callable, Hashable, Iterator, Mapping
from typing import Any, NamedTuple

import mujoco
import numpy as np
import numpy.typing as npt

from mj_control.batch.backend import ArrayBackend, NotVectorizableError, require
from mj_control.batch.building import MAX_THREADS
from mj_control.batch.relabelling import dependence
from mj_control.batch.relabelling.dependence import (
    OBSERVATION,
    REWARD,
    DependencyChecker,
    Findings,
    NotRelabellableError,
    Reader,
)
from mj_control.batch.threaded import requirements
from mj_control.batch.threaded.backend import for_posing
from mj_control.mujoco.physics import Physics
from mj_control.mujoco.source import shared_textures
from mj_control.rl import control, observations
from mj_control.rl.control import Environment
from mj_control.rl.observations import entries_of
from mj_control.utils import frozen, memory, warning, workers
from mj_control.utils.arrays import Array
from mj_control.utils.batching import steps_with_our_code
from mj_control.utils.validation import check_int

_CHUNK = 1024  # states. Enough to hide the cost of NumPy's calls, and few enough to stay in the cache.
_BYPASSED = ("get_state", "state", "set_state", "set_control", "reset")

_known: dict[Hashable, Findings] = {}  # data sets come as a file for each episode, and so as many calls


class Relabelled(NamedTuple):
    """Each array has the states' leading axes. Without `observe`, the observations are None."""

    rewards: Array
    observations: Any


class _Chunk(NamedTuple):
    rows: slice  # among all states, counted as if they had one leading axis
    places: tuple[Array, ...]  # their indices along each of the leading axes that they do have
    states: Array
    actions: Array | None

    def at(self, row: int) -> tuple[Array, Array | None]:
        return self.states[row], None if self.actions is None else self.actions[row]

    def place_of(self, row: int) -> str:
        return f"[{', '.join(str(axis[row]) for axis in self.places)}]" if self.places else ""


def relabel(
    make_env: Callable[[], Environment],
    name: str,
    states: npt.ArrayLike,
    actions: npt.ArrayLike | None,
    observe: bool,
    num_threads: int | None,
    key: Hashable | None,
) -> Relabelled:
    """Does `suite.relabel`. Calls with the same `key` promise the same task, which is then examined only once."""
    threads = workers.usable_cores() if num_threads is None else num_threads
    threads = check_int("num_threads", threads, 1, MAX_THREADS)
    hooks = (REWARD, OBSERVATION) if observe else (REWARD,)
    with shared_textures():
        env = _started(make_env(), name)
        states, actions = _checked(env.physics, name, states, actions)
        key = (key, hooks, actions is None) if key and steps_with_our_code(env.task) else None
        checker = None
        if (findings := _known.get(key)) is None:
            checker = DependencyChecker(make_env, name, hooks, actions is not None)
            checker.check()
            findings = checker.findings
            if key:
                _known[key] = findings
    if findings.forces:
        warning.warn(
            f"The reward of {name} reads forces ({min(findings.forces)}), which relabelling computes with the "
            "actuators off, as the usual loop does. So it may differ from the reward that a step gave at that state."
        )

    results = _Results(env, hooks, states.shape[:-1])
    try:
        _fill_on_threads(results, env, _chunks(states, actions), findings, threads)
    except NotVectorizableError as reason:
        warning.warn(f"Relabelling takes the states one by one, which is slower, because {reason}")
        checker = checker or DependencyChecker(make_env, name, hooks, actions is not None)
        _fill_one_by_one(results, env, _chunks(states, actions), checker)
    return results.finished()


class _Results:
    """The arrays that are returned, which are allocated once. Their shapes and types are those at a start."""

    def __init__(self, env: Environment, hooks: tuple[str, ...], leading: tuple[int, ...]) -> None:
        self.hooks, self.count, self._leading = hooks, math.prod(leading), leading
        reward = env.task.get_reward(env.physics)
        self._observation = env.task.get_observation(env.physics) if OBSERVATION in hooks else None
        entries = {} if self._observation is None else entries_of(self._observation)
        examples = {key: np.asarray(value) for key, value in entries.items()}
        if odd := [key for key, value in examples.items() if value.dtype.kind not in "fiub"]:
            raise NotRelabellableError(f"The observation {odd[0]!r} is not an array of numbers. Pass observe=False.")
        row_bytes = 8 * np.size(reward) + sum(value.nbytes for value in examples.values())
        memory.require_room("results", self.count, row_bytes, "Relabel the states in parts, or pass observe=False")
        self._arrays: dict[str, dict[Any, Array]] = {OBSERVATION: {}}
        self._arrays[REWARD] = {None: np.empty((self.count, *np.shape(reward)))}
        self._flat: Array | None = None
        if examples and env.loop_settings().flat_observation:  # each entry is then a view of its columns
            example = observations.flatten_observation(self._observation)[observations.FLAT_OBSERVATION_KEY]
            self._flat, end = np.empty((self.count, len(example)), example.dtype), 0
            for key in observations.flattening_order(self._observation):
                columns = self._flat[:, end : (end := end + examples[key].size)]
                self._arrays[OBSERVATION][key] = columns.reshape(self.count, *examples[key].shape)
        else:
            self._arrays[OBSERVATION] = {k: np.empty((self.count, *v.shape), v.dtype) for k, v in examples.items()}

    def store_one(self, hook: str, row: int, result: Any) -> None:
        entries = entries_of(result)
        if {k: np.shape(v) for k, v in entries.items()} != {k: v.shape[1:] for k, v in self._arrays[hook].items()}:
            raise NotRelabellableError(f"{hook} gives other keys or shapes at some states, so no array can hold them.")
        for key, array in self._arrays[hook].items():
            np.copyto(array[row, ...], entries[key])

    def store_many(self, hook: str, rows: slice, result: Any) -> None:
        """`result` is of a batch, whose first rows hold these."""
        for key, array in self._arrays[hook].items():
            array[rows] = entries_of(result)[key][: rows.stop - rows.start]

    def finished(self) -> Relabelled:
        def shaped(array: Array) -> Array:
            return array.reshape(*self._leading, *array.shape[1:]) if self._leading else array[0]

        entries, observed = self._arrays[OBSERVATION], self._observation
        if self._flat is not None:
            entries = {observations.FLAT_OBSERVATION_KEY: self._flat}
        if isinstance(observed, Mapping):
            mapping: Any = type(observed)
            observed = mapping((key, shaped(array)) for key, array in entries.items())
        elif observed is not None:
            observed = shaped(entries[None])
        return Relabelled(shaped(self._arrays[REWARD][None]), observed)


def _fill_on_threads(
    results: _Results, env: Environment, chunks: Iterator[_Chunk], findings: Findings, threads: int
) -> None:
    """Raises a NotVectorizableError if that would not give what the loop does."""
    single, size = env.physics, min(results.count, _CHUNK)
    if not size:
        return
    require(requirements.unsupported_code(env) or requirements.unsupported_model(single.model.ptr))
    if overridden := [name for name in _BYPASSED if getattr(type(single), name) is not getattr(Physics, name)]:
        require(f"{type(single).__name__}.{overridden[0]} is overridden, and MuJoCo's threads cannot call it.")
    backend: ArrayBackend = for_posing(env, size, min(threads, size))
    with contextlib.closing(backend):
        backend.keep(findings.data_fields)
        for chunk in chunks:
            if failed := backend.pose(chunk.states, chunk.actions):
                _load(single, chunk, failed[0])  # which raises, naming the state
                require(f"MuJoCo's threads failed at states{chunk.place_of(failed[0])}.")
            results.store_many(REWARD, chunk.rows, backend.rewards())
            if OBSERVATION in results.hooks:
                results.store_many(OBSERVATION, chunk.rows, backend.observe())


def _fill_one_by_one(results: _Results, env: Environment, chunks: Iterator[_Chunk], checker: DependencyChecker) -> None:
    """Such code may branch, so a state at which it reads something new is examined too."""
    reader, known = Reader(env), checker.findings.labels
    asked: dict[str, set[str]] = {hook: set() for hook in results.hooks}
    before = dependence.frozen_values(env).values
    for chunk in chunks:
        for row in range(len(chunk.states)):
            _load(env.physics, chunk, row)
            for hook in results.hooks:
                results.store_one(hook, chunk.rows.start + row, reader.call(hook))
                asked[hook] |= reader.reads.attributes
                if not known.issuperset(labels := reader.reads.labels()):
                    checker.check(*chunk.at(row))
                    known |= labels
        now = dependence.frozen_values(env).values
        for hook, labels in asked.items():
            if changed := [k for k in labels if not frozen.same(before.get(k), now.get(k))]:
                raise checker.refusal(hook, f"reads {min(changed)}, which earlier states have changed.")


def _load(physics: Physics, chunk: _Chunk, row: int) -> None:
    try:
        dependence.load_state(physics, *chunk.at(row))
    except (control.PhysicsError, mujoco.FatalError) as error:
        raise control.PhysicsError(f"MuJoCo cannot compute states{chunk.place_of(row)}. {error}") from None


def _started(env: Environment, name: str) -> Any:
    if not isinstance(env, control.Environment) or not isinstance(env.physics, Physics):
        raise NotRelabellableError(
            f"{name} cannot be relabelled: its factory must return an Environment over MuJoCo, with no wrapper, since "
            f"a wrapper could change the rewards. It returns a {type(env).__name__}."
        )
    env.reset()
    return env


def _checked(physics: Physics, name: str, states: Any, actions: Any) -> tuple[Array, Array | None]:
    """Copies no array, since it may be a file that is mapped into memory."""
    width, states = physics.get_state().size, _numbers("states", states)
    states = states.reshape(0, width) if states.shape == (0,) else states
    if states.shape[-1:] != (width,):
        raise ValueError(
            f"The states have shape {states.shape}, but a state of {name} has {width} numbers. Pass what "
            "physics.get_state() returned in a task with this model, not observations."
        )
    if actions is None:
        return states, None
    shape, actions = (*states.shape[:-1], physics.model.nu), _numbers("actions", actions)
    if actions.shape != shape and (actions.shape != (0,) or states.size):
        raise ValueError(
            f"The actions have shape {actions.shape}, but these states take {shape}: for each, the action that led to "
            "it, or zeros at an episode's start."
        )
    return states, actions.reshape(shape)


def _numbers(what: str, values: Any) -> Array:
    try:
        array = np.asarray(values)
    except ValueError:
        raise ValueError(f"The {what} differ in length. Join episodes of unequal length with np.concatenate.") from None
    if array.dtype.kind not in "fiub":
        raise ValueError(f"The {what} must be an array of numbers, but their type is {array.dtype}.")
    return array


def _chunks(states: Array, actions: Array | None) -> Iterator[_Chunk]:
    leading = states.shape[:-1]
    for begin in range(0, count := math.prod(leading), _CHUNK):
        rows = slice(begin, min(begin + _CHUNK, count))
        # Merging the leading axes would copy all of an array that has been sliced.
        places = np.unravel_index(np.arange(rows.start, rows.stop), leading) if leading else ()
        some = [None if each is None else np.array(each[places], float, ndmin=2) for each in (states, actions)]
        chunk = _Chunk(rows, places, *some)  # type: ignore[arg-type]
        for what, values in (("states", chunk.states), ("actions", chunk.actions)):
            if values is not None and not np.isfinite(values).all():
                row, column = np.argwhere(~np.isfinite(values))[0]
                raise ValueError(
                    f"{what}{chunk.place_of(row)} has {values[row, column]} in column {column}. Leave out the steps "
                    "that are not finite."
                )
        yield chunk
