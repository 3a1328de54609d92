"""Telling tasks apart: for the snapshots that they accept, and for the results that may be compared."""

import hashlib
import json
from collections.abc import Hashable
from typing import Any, Protocol

import numpy as np

from mj_control.rl.attributes import GENERATOR, Attributes
from mj_control.rl.interfaces import Physics, Record, Task, with_defaults
from mj_control.rl.tracking import Assignments, StateTracker
from mj_control.utils import serialization, validation
from mj_control.utils.frozen import ATOMS, Frozen, Kind, files

VERSION = 2


class Described(Protocol):
    """What is asked of an `Environment` here."""

    state_tracker: StateTracker
    step_limit: int | None

    @property
    def task(self) -> Task: ...

    @property
    def physics(self) -> Physics: ...

    def loop_settings(self) -> Any: ...
    def stored(self) -> Attributes: ...


def describe_task(env: Described) -> Record:
    """Returns what tells this task from every other: its class, its arguments, its model's names and its timing."""
    built = env.state_tracker.initial
    return {
        "class": _short_name(type(env.task)),
        "arguments": {name: value for name, value in built.arguments.items() if f"task.{name}" not in built.seeded},
        "model": with_defaults(env.physics).model_identity(),
        "n_sub_steps": int(env.loop_settings().n_sub_steps),
        "legacy_step": bool(env.physics.legacy_step),
    }


def fingerprint(env: Described, version: int) -> str:
    """Version 1 is here for the results that were stored with it. It covers less."""
    validation.check_int("The version of a fingerprint", version, 1, VERSION)
    built, description = env.state_tracker.initial, describe_task(env)
    description["arguments"] = _present_arguments(env, description["arguments"])
    description["step_limit"] = env.step_limit
    samples = built.at_sampled_seeds + (built.at_own_seed if version > 1 else [])
    description["physics"] = with_defaults(env.physics).model_fingerprint([each.physics for each in samples], version)
    contents = serialization.to_json(description)
    if version > 1:
        contents += [_short_name(type(env.physics)), _attributes(env)]
    return hashlib.sha256(json.dumps(contents).encode()).hexdigest()[:12]


def signature(env: Described, assignments: Assignments) -> Hashable:
    """Returns a value that changes whenever the fingerprint or the config does, the model aside, and is quick."""
    values = assignments.by_user
    atoms = tuple((label, value) for label, value in values.items() if type(value) in ATOMS)
    if len(atoms) == len(values):
        return env.loop_settings(), atoms
    frozen = env.stored().freeze(values, borrow=True)
    comparable = [_comparable(frozen, label) for label in values if not frozen.has(label, Kind.OPAQUE)]
    return env.loop_settings(), json.dumps(comparable)


def _present_arguments(env: Described, as_built: Record) -> Record:
    """Returns the numbers as the user has left them, then the containers as they were built."""
    (by_hooks, by_user), present, numbers = env.state_tracker.assignments, env.stored().read(), {}
    for name, value in as_built.items():
        if isinstance(value, bool | int | float | str | tuple | np.generic):
            now = (by_user if f"task.{name}" in by_hooks else present).get(f"task.{name}", value)
            numbers[name] = serialization.freeze(now) if serialization.is_serializable(now) else value
    return numbers | {name: value for name, value in as_built.items() if isinstance(value, np.ndarray | list | dict)}


def _attributes(env: Described) -> list[Any]:
    """Returns what the task and the physics store after a seeded reset, less what the seed decides."""
    built, by_user = env.state_tracker.initial, env.state_tracker.assignments.by_user
    sources = dict.fromkeys(built.values.values, built.values) | dict.fromkeys(by_user, env.stored().freeze(by_user))
    samples = [each.state_tracker.initial.values for each in built.at_sampled_seeds]
    return [
        _comparable(source, label)
        for label, source in sorted(sources.items())
        if label != GENERATOR and not source.has(label, Kind.OPAQUE)
        if label not in built.seeded
        or all(_comparable(each, label) == _comparable(samples[0], label) for each in samples)
    ]


def _comparable(values: Frozen, label: str) -> Any:
    """Leaves out generators' states, and modules: a script's is "__main__" in one process and not in another."""
    contents = files.to_json(values, values.values.keys() & {label})
    nodes = [
        [kind]
        if kind == Kind.GENERATOR
        else [kind, parts[0].partition(":")[2]]
        if kind == Kind.CODE
        else [kind, *parts]
        for kind, *parts in contents["nodes"]
    ]
    return contents["values"], nodes


def _short_name(cls: type) -> str:
    return f"{cls.__module__.rpartition('.')[2]}.{cls.__qualname__}"
