"""Deciding whether states are enough for a task's reward and observation.

Episodes are played, and at moments of them each hook is called twice: there, and in another environment that has been
given only the state, as relabelling does. Whatever the hook reads has to be the same in both. Its result would not
tell: a sparse reward is 0 at nearly every state, wherever its target is.
"""

import copy
import dataclasses
import numbers
import textwrap
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

import mujoco
import numpy as np

from mj_control.mujoco import fields, index
from mj_control.mujoco.actions import random_actions
from mj_control.mujoco.physics import Physics
from mj_control.rl import control
from mj_control.rl.attributes import GENERATOR
from mj_control.rl.control import Environment
from mj_control.utils import frozen
from mj_control.utils.arrays import Array
from mj_control.utils.batching import steps_with_our_code
from mj_control.utils.frozen import Frozen, Kind

REWARD, OBSERVATION = "get_reward", "get_observation"

_SEEDS, _EPISODES_A_SEED = range(1, 5), 8  # a start that writes something one time in five is missed once in 1,000
_SOME_STEPS, _WHOLE_EPISODE = 32, 1000  # in each seed's last episode. The others have one step.
_INPUTS = ("mocap_pos", "mocap_quat", "qfrc_applied", "xfrc_applied", "eq_active", "userdata", "plugin_state")
_ROUNDING = 1e-9
_MOST_LISTED = 4


_ONLY_NAMES = ("name2id", "id2name", "names_of", "name")  # members of a model that tell nothing else
_FORCES = set(fields.DERIVED) - fields.CURRENT_AFTER_STEP - {"sensordata", "subtree_linvel", "subtree_angmom"}
_SMOOTH_FIELDS = frozenset({*fields.DATA_EXTENTS, "time"} - _FORCES)
_PROXIMITY_SENSORS = ("RANGEFINDER", "INSIDESITE", "GEOM", "JOINTLIMIT", "TENDONLIMIT", "USER", "PLUGIN")
_PROXIMITY_TYPES = [
    int(kind)
    for name, kind in mujoco.mjtSensor.__members__.items()
    if name.removeprefix("mjSENS_").startswith(_PROXIMITY_SENSORS)
]


@dataclasses.dataclass
class Reads:
    """What one call of a hook read, each by a label such as "data.xpos['torso', 'z']" or "task.goal".

    Attributes:
        values: Copies of the entries of the model and the data, as they were first read.
        attributes: The stored values that it asked for, be they there or not.
        nonlocal_reads: Reads that any part of the model may change at some states only, as an obstacle does a contact
            force; and structures, such as `data.ptr`, in which there is no telling what was read.
        data_fields: The names of the data's arrays among them.
    """

    values: dict[str, Array] = dataclasses.field(default_factory=dict)
    attributes: set[str] = dataclasses.field(default_factory=set)
    nonlocal_reads: set[str] = dataclasses.field(default_factory=set)
    data_fields: set[str] = dataclasses.field(default_factory=set)

    def labels(self) -> set[str]:
        return {*self.values, *self.attributes, *self.nonlocal_reads}


class Reader:
    """Calls the hooks of an environment's task, and notes what they read.

    Attributes:
        reads: Those of the last call, even if it raised.
    """

    def __init__(self, env: Environment) -> None:
        self.env, self.reads = env, Reads()
        self._classes: dict[tuple[str, type], type] = {}

    def call(self, hook: str) -> Any:
        task, physics, self.reads = self.env.task, self.env.physics, Reads()
        owners = [("task", task, type(task)), ("physics", physics, type(physics))]
        try:
            for role, owner, cls in owners:
                object.__setattr__(owner, "__class__", self._noting_class(role, cls))
            return getattr(task, hook)(physics)
        finally:
            for _, owner, cls in owners:
                object.__setattr__(owner, "__class__", cls)

    def note(self, part: str, field: str, value: Any, key: str = "", sensors: Any = False) -> None:
        """`sensors` says whether any entry of `sensordata` that was read is nonlocal."""
        label, reads = f"{part}.{field}{key}", self.reads
        if label in reads.values or field in _ONLY_NAMES:
            return
        is_plain = isinstance(value, numbers.Number) or (isinstance(value, np.ndarray) and value.dtype.kind in "fiub")
        if is_plain:
            reads.values[label] = np.array(value)
        if part == "data" and field in fields.DATA_EXTENTS:
            reads.data_fields.add(field)
        if not is_plain or (part == "data" and (field not in _SMOOTH_FIELDS or (field == "sensordata" and sensors))):
            reads.nonlocal_reads.add(label)

    def nonlocal_sensors(self) -> Array:
        """Returns a mask over `sensordata`."""
        model = vars(self.env.physics)["model"].ptr
        forces = model.sensor_needstage == int(mujoco.mjtStage.mjSTAGE_ACC)
        return np.repeat(forces | np.isin(model.sensor_type, _PROXIMITY_TYPES), model.sensor_dim)

    def _noting_class(self, role: str, cls: Any) -> type:
        def get_attribute(owner: Any, name: str) -> Any:
            if role == "physics" and name in ("model", "data", "named"):
                real = cls.__getattribute__(owner, name)
                if name == "named":
                    return index.NamedIndexStructs(_Named(self, "model", real.model), _Named(self, "data", real.data))
                return _Struct(self, name, real)
            self.reads.attributes.add(f"{role}.{name}")
            return cls.__getattribute__(owner, name)

        if (role, cls) not in self._classes:
            members = {"__slots__": (), "__getattribute__": get_attribute, "__module__": cls.__module__}
            self._classes[role, cls] = type(cls.__name__, (cls,), members)
        return self._classes[role, cls]


class _Struct:
    """Stands for a model, its options or its data. An array that is taken from it counts as read whole."""

    def __init__(self, reader: Reader, part: str, real: Any) -> None:
        vars(self).update(_reader=reader, _part=part, _real=real)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        value = getattr(self._real, name)
        if name == "opt":
            return _Struct(self._reader, "model.opt", value)
        self._reader.note(
            self._part, name, value, sensors=name == "sensordata" and self._reader.nonlocal_sensors().any()
        )
        return value

    def __setattr__(self, name: str, value: Any) -> None:
        setattr(self._real, name, value)


class _Named(_Struct):
    """Stands for `named.model` or `named.data`."""

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return _Field(self._reader, self._part, name, getattr(self._real, name))


class _Field:
    """Stands for a FieldIndexer. Only the entries that a key selects count as read."""

    def __init__(self, reader: Reader, part: str, name: str, real: index.FieldIndexer) -> None:
        self.axes, self._reader, self._part, self._name, self._real = real.axes, reader, part, name, real

    def __getitem__(self, key: Any) -> Any:
        value, sensors = self._real[key], False
        if self._name == "sensordata":
            sensors = bool(index.FieldIndexer(self._name, self._reader.nonlocal_sensors(), self.axes)[key].any())
        shown = ", ".join(map(repr, key)) if isinstance(key, tuple) else repr(key)
        self._reader.note(self._part, self._name, np.asarray(value), f"[{shown}]", sensors)
        return value

    def __setitem__(self, key: Any, value: Any) -> None:
        self._real[key] = value

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return getattr(self[:], name)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.array(self[:], dtype)

    def __len__(self) -> int:
        return len(self._real)

    def __iter__(self) -> Any:
        return iter(self[:])


class NotRelabellableError(ValueError):
    """A task's reward or observation depends on something that stored states do not hold."""


@dataclasses.dataclass
class Findings:
    """What a task's hooks were seen to do.

    Attributes:
        labels: All that they read.
        data_fields: The arrays of the data among that.
        forces: What the reward reads that would be otherwise with the actuators on.
    """

    labels: set[str] = dataclasses.field(default_factory=set)
    data_fields: set[str] = dataclasses.field(default_factory=set)
    forces: set[str] = dataclasses.field(default_factory=set)


class _Call(NamedTuple):
    result: Any  # or the error
    reads: Reads
    stored: Frozen  # as it was before the call


class DependencyChecker:
    """Raises a NotRelabellableError that gives the reason, unless states are enough for these hooks."""

    def __init__(
        self, make_env: Callable[[], Environment], name: str, hooks: tuple[str, ...], has_actions: bool
    ) -> None:
        self.findings = Findings()
        self._name, self._hooks, self._has_actions = name, hooks, has_actions
        self._played, self._given = Reader(make_env()), Reader(make_env())
        self._given.env.reset()
        for hook in hooks:  # what a hook looks up once, and keeps, is then in both
            _call(self._given, hook)

    def check(self, state: Array | None = None, action: Array | None = None) -> None:
        """Tries the episodes' own states, or this one in the midst of each."""
        physics = self._played.env.physics
        reasons: dict[str, str] = {}
        for own_action in self._moments(plays_to_the_end=state is None):
            if state is not None:
                physics.set_state(state)
            if action is not None:
                physics.set_control(action)
            reasons |= self._compare(own_action if action is None else action)
            if REWARD in reasons:
                break
        for hook in self._hooks:
            if hook in reasons:
                raise self.refusal(hook, reasons[hook])

    def refusal(self, hook: str, reason: str) -> NotRelabellableError:
        what = "reward" if hook == REWARD else "observation"
        advice = "" if hook == REWARD else " Pass observe=False for the rewards alone."
        return NotRelabellableError(f"{self._name} cannot be relabelled from states: its {what} {reason}{advice}")

    def _moments(self, plays_to_the_end: bool) -> Iterator[Array]:
        """Yields the action that has led to each."""
        env, generator = self._played.env, np.random.RandomState(0)
        plays_to_the_end &= not steps_with_our_code(env.task)  # a user's steps may write something late
        for seed in _SEEDS:
            longest = _WHOLE_EPISODE if plays_to_the_end and seed == _SEEDS[-1] else _SOME_STEPS
            for episode in range(_EPISODES_A_SEED):
                env.reset(seed=seed if not episode and GENERATOR in env.stored().read() else None)
                steps = longest if episode == _EPISODES_A_SEED - 1 else 1
                try:
                    for action in random_actions(env.action_spec(), steps, generator):
                        if env.step(action.copy()).last():
                            break
                except control.PhysicsError:  # random actions were too much for it, but its start can still be seen
                    env.reset()
                    action = env.physics.control()
                yield action

    def _compare(self, action: Array) -> dict[str, str]:
        """Returns the reason to each hook that has one."""
        played, given = self._played.env.physics, self._given.env.physics
        with played.suppress_physics_errors(), given.suppress_physics_errors():
            load_state(given, played.get_state(), action if self._has_actions else None)
            played.data.qacc_warmstart[:] = given.data.qacc_warmstart
            played.forward()
            with_actuators = _call(self._played, REWARD).reads.values
            played.after_reset()
        lost, reasons = _lost(played, given), {}
        for hook in self._hooks:
            there, here = _call(self._played, hook), _call(self._given, hook)
            if reason := self._unsupported_reason(there, here, lost):
                reasons[hook] = reason
                continue
            for call in (there, here):
                if isinstance(call.result, Exception):
                    raise call.result
            self.findings.labels |= here.reads.labels()
            self.findings.data_fields |= here.reads.data_fields
            if hook == REWARD:
                self.findings.forces.update(_differing(with_actuators, there.reads.values))
        return reasons

    def _unsupported_reason(self, there: _Call, here: _Call, lost: list[str]) -> str | None:
        asked = sorted(there.reads.attributes | here.reads.attributes)
        stored = [k for k in asked if not frozen.same(there.stored.values.get(k), here.stored.values.get(k))]
        read = _differing(there.reads.values, here.reads.values)
        controls = [label for label in read if label.startswith("data.ctrl")]
        if stored:
            return f"reads {_listed(stored)}, which each episode has its own value of, and the states do not hold."
        if others := [label for label in read if label not in controls]:
            cause = f" Episodes write {_listed(lost)}." if lost else ""
            return f"reads {_listed(others)}, which the states do not determine.{cause}"
        ties = [k for k in asked if k in here.stored.values and here.stored.has(k, Kind.LINK, Kind.MEMORY)]
        if lost and (far := [*sorted(there.reads.nonlocal_reads | here.reads.nonlocal_reads), *ties]):
            return (
                f"reads {_listed(far)}, which may depend on {_listed(lost)}. Episodes write that, and the states do "
                "not hold it."
            )
        if controls and self._has_actions:
            return "reads the controls, which are not the actions: the task's before_step changes them."
        if controls:
            return "reads the controls, which the states do not hold. Pass the actions that led to the states."
        if not isinstance(there.result, Exception) and not agree(there.result, here.result):
            fix = "" if self._has_actions else " If that is for the controls, pass the actions."
            return f"differs between an episode and the same state alone.{fix}"
        return None


def load_state(physics: Physics, state: Array, action: Array | None) -> None:
    """Does what the usual loop does for each state."""
    with physics.reset_context():
        physics.set_state(state)
    if action is not None:
        physics.set_control(action)


def frozen_values(env: Environment) -> Frozen:
    stored = env.stored()
    return stored.freeze(stored.read(env.state_tracker.assignments.by_hooks))


def agree(a: Any, b: Any) -> bool:
    """Returns whether two rewards, observations or arrays are equal but for rounding."""
    if isinstance(a, Mapping) and isinstance(b, Mapping):
        return list(a) == list(b) and all(agree(a[key], b[key]) for key in a)
    a, b = np.asarray(a), np.asarray(b)
    if a.shape != b.shape or "O" in (a.dtype.kind, b.dtype.kind):
        return False
    return a.tobytes() == b.tobytes() or (a.dtype.kind == "f" and np.allclose(a, b, _ROUNDING, _ROUNDING, True))


def _call(reader: Reader, hook: str) -> _Call:
    stored = frozen_values(reader.env)
    try:
        result = copy.deepcopy(reader.call(hook))
    except Exception as error:  # as when it asks for what only a step stores
        result = error
    return _Call(result, reader.reads, stored)


def _differing(a: Mapping[str, Array], b: Mapping[str, Array]) -> list[str]:
    """A label that is in only one of them comes after a branch, which an earlier read has decided."""
    return [label for label in a if label in b and not agree(a[label], b[label])]


def _lost(played: Physics, given: Physics) -> list[str]:
    """Returns the physical parts of an episode's simulation that its state has not carried over."""
    changed = played.model_watcher.differences_from(given.model_watcher)
    if changed is None:
        return ["the whole model"]
    model = [f"model.{name}" for name in changed if not name.endswith("_rgba") and not name.startswith("light_")]
    return model + [f"data.{k}" for k in _INPUTS if not agree(getattr(played.data, k), getattr(given.data, k))]


def _listed(labels: list[str]) -> str:
    short = (textwrap.shorten(label, 70, placeholder=" ...]") for label in labels[:_MOST_LISTED])
    return ", ".join(short) + (" and more" if len(labels) > _MOST_LISTED else "")
