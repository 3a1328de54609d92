"""Taking an environment back: to a snapshot, or to how a seed would have built it."""

import collections
import hashlib
import json
import zlib
from typing import Any

import numpy as np

from mj_control.rl.snapshot import Record, Snapshot, require_snapshot
from mj_control.utils import plain, spelling

_NOT_STATE = ("_visualize_reward",)  # a way of looking at the episode


def frozen_attributes(stored: dict[str, Any]) -> Record:
    """Returns a frozen copy of the plain data among a task's attributes."""
    return {
        name: plain.freeze(value) for name, value in stored.items() if name not in _NOT_STATE and plain.is_plain(value)
    }


def describe_task(env: Any) -> Record:
    """Returns what tells this task from every other: its class, its arguments, its model's names and its timing."""
    arguments = {k: v for k, v in env._built_with.items() if not isinstance(v, plain.GeneratorState)}
    return {
        "class": f"{type(env.task).__module__.rpartition('.')[2]}.{type(env.task).__qualname__}",
        "arguments": {name: value for name, value in arguments.items() if name not in env._seeded_attributes()},
        "model": env.physics.identity(),
        "n_sub_steps": int(env._n_sub_steps),
        "legacy_step": bool(env.physics.legacy_step),
    }


def require_same_task(snapshot: Snapshot, description: Record) -> None:
    require_snapshot(snapshot)
    for key, ours in description.items():
        theirs = snapshot.task.get(key, "")
        # A script's classes are in "__main__" in one process, and under the script's name in another.
        renamed = key == "class" and "__main__" in ours + theirs and ours.split(".")[1:] == theirs.split(".")[1:]
        if not (renamed or plain.same(theirs, ours)):
            raise ValueError(
                f"This snapshot is from another task: its {key} is {theirs}, and the environment's is {ours}. "
                "Load the task with the arguments that the snapshot was taken with."
            )


def record_row(env: Any, physics_record: Record) -> Record:
    return {
        "physics": physics_record,
        "task": frozen_attributes(vars(env.task)),
        "step_count": int(env._step_count),
        "ended": bool(env._reset_next_step),
        "diverged": bool(env.diverged),
    }


def restore_row(env: Any, shared: Record, record: Record) -> None:
    env.physics.restore(shared, record["physics"])  # which refuses, if it does, before it changes anything
    stored = vars(env.task)
    for name in [name for name in stored if name not in record["task"] and name not in _NOT_STATE]:
        if plain.is_plain(stored[name]):
            del stored[name]
    for name, value in record["task"].items():
        stored[name] = plain.thaw(value, reuse=stored.get(name))
    env._step_count, env._reset_next_step, env.diverged = record["step_count"], record["ended"], record["diverged"]


def reseed(env: Any, seed: int) -> None:
    """Undoes what earlier episodes have left in the model and on the task, and takes up the seed."""
    spelling.require_count("A seed", seed, 0, 2**32 - 1)
    stored, built_with = vars(env.task), env._built_with
    if "_random" not in stored:
        raise TypeError(f"{type(env.task).__name__} has no generator to seed. Derive it from suite.base.Task.")
    fresh = env._rebuild and env._rebuild(int(seed))
    env.physics.forget_starts(fresh and [fresh.physics, *(other.physics for other in env._other_seeds())])

    containers = [k for k, v in built_with.items() if isinstance(v, np.ndarray | list | dict | collections.deque)]
    for name in env._stored_by_starts.union(containers):
        if name in built_with:
            stored[name] = plain.thaw(built_with[name])
        elif plain.is_plain(stored.get(name)):
            stored.pop(name, None)
    if fresh:
        stored.update({name: vars(fresh.task)[name] for name in ("_random", *env._seeded_attributes())})
    else:
        stored["_random"] = np.random.RandomState(seed)  # a new one, since the old may be the caller's
    env.physics.seed_randomization(stream_of(stored["_random"]))


def stream_of(generator: Any) -> int:
    """Returns a seed for a second generator, which follows from the first's state but draws nothing from it."""
    if not isinstance(generator, np.random.RandomState):
        return 0
    return zlib.crc32(np.asarray(generator.get_state(legacy=False)["state"].get("key", 0)).tobytes())


def fingerprint(env: Any) -> str:
    description = describe_task(env)
    description["arguments"] = {
        name: value if name in env._stored_by_starts else plain.freeze(getattr(env.task, name, value))
        for name, value in description["arguments"].items()
        if isinstance(value, bool | int | float | str | tuple | np.generic)
    } | {k: v for k, v in description["arguments"].items() if isinstance(v, np.ndarray | list | dict)}
    description["step_limit"] = env.step_limit
    description["physics"] = env.physics.fingerprint([other.physics for other in env._other_seeds()])
    return hashlib.sha256(json.dumps(plain.to_json(description)).encode()).hexdigest()[:12]
