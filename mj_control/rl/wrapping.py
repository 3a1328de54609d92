"""Reaching through wrappers, ours and users', and keeping what users' wrappers remember in a snapshot."""

import dataclasses
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from mj_control.rl import attributes
from mj_control.rl.attributes import Attributes, UnsavableError
from mj_control.rl.interfaces import Env
from mj_control.rl.snapshot import Snapshot, require_same_task
from mj_control.utils import frozen, serialization
from mj_control.utils.frozen import Frozen, Links


def inner(env: Env) -> Any:
    """Returns what a wrapper keeps in `_env` or `env`, or None if this is no wrapper."""
    return vars(env).get("_env", vars(env).get("env"))


def layers(env: Env) -> Iterator[Any]:
    """Yields an environment, then each that it wraps."""
    while env is not None:
        yield env
        env = inner(env)


def unwrapped(env: Env) -> Any:
    """Returns the environment inside all wrappers, users' too if they keep it in `_env` or `env`."""
    return list(layers(env))[-1]


def simulator(env: Env) -> Any:
    """Returns the layer that takes the steps: the bare environment, or a wrapper that has them taken on a device."""
    return next((layer for layer in layers(env) if hasattr(type(layer), "steps_elsewhere")), unwrapped(env))


def config_of(env: Env, config: Any = None) -> Any:
    """Returns the `suite.EnvConfig` of an environment with our wrappers around it. Users' wrappers are not described.

    `config` takes the place of the bare environment's own.
    """
    *wrappers, bare = layers(env)
    if config is None and hasattr(bare, "present_config"):
        config = bare.present_config()
    of_factory = bare.state_tracker.initial.wrappers if hasattr(bare, "state_tracker") else 0
    for wrapper in wrappers[::-1][of_factory:]:
        if config is not None and hasattr(type(wrapper), "config_fields"):
            config = config.replace(**wrapper.config_fields(config))
    return config


def action_repeat_of(env: Env) -> int:
    """Returns how many steps of the bare environment one of `env` is."""
    return round(float(np.mean(env.control_timestep() / unwrapped(env).control_timestep())))


def require_fit(env: Env, snapshot: Snapshot, mask: Any = None) -> None:
    """Raises unless the snapshot is from the task of `env`, for a wrapper to ask before it changes anything."""
    bare = unwrapped(env)
    if hasattr(bare, "require_fit"):
        bare.require_fit(snapshot, mask)
    else:
        require_same_task(snapshot, bare.describe_task())


def memory_key(wrapper: Env) -> str:
    """Returns the key of a wrapper's memory, which also tells it from others of its name further in."""
    name = _full_name(wrapper)
    return f"{name} {sum(_full_name(layer) == name for layer in layers(wrapper))}"


def snapshot_of(env: Env, row: int | None = None) -> Snapshot:
    """Returns `env.snapshot()`, also where `env` is a wrapper that knows nothing of snapshots."""
    if hasattr(type(env), "snapshot") or inner(env) is None:
        return env.snapshot() if row is None else env.snapshot(row)
    return with_attributes(env, snapshot_of(inner(env), row))


def restore_into(env: Env, snapshot: Snapshot, mask: Any = None) -> None:
    """Does `env.restore(snapshot)`, likewise."""
    if hasattr(type(env), "restore") or inner(env) is None:
        env.restore(snapshot, *([] if mask is None else [mask]))
    else:
        restore_attributes = plan_restore(env, snapshot, mask)
        restore_into(inner(env), snapshot, mask)
        restore_attributes()


def with_attributes(wrapper: Env, snapshot: Snapshot) -> Snapshot:
    """Returns the snapshot with all that a wrapper has stored on itself."""
    stored = _attributes_of(wrapper)
    values = stored.freeze(_remembered(wrapper, stored))
    if not values.values:
        return snapshot
    attributes.require_savable(values)
    known = stored.known_code([values])
    reasons = {label: reason for label in values.values if (reason := known.unsupported_reason(values, label))}
    # They are the whole batch's, so one row carries them.
    first, *others = snapshot.rows
    first = dataclasses.replace(first, not_portable={**first.not_portable, **reasons})
    return dataclasses.replace(snapshot, rows=(first.remembering(memory_key(wrapper), values), *others))


def plan_restore(wrapper: Env, snapshot: Any, mask: Any) -> Callable[[], None]:
    """Returns a function that restores what `with_attributes` kept, or raises before anything has changed."""
    saved = snapshot.rows[0].memory.get(memory_key(wrapper)) if isinstance(snapshot, Snapshot) else None
    if not isinstance(saved, Frozen):
        return lambda: None
    stored = _attributes_of(wrapper)
    present, changed = _remembered(wrapper, stored), stored.changed_since(saved)
    num_envs = getattr(unwrapped(wrapper), "num_envs", 1)
    if len(snapshot.rows) < num_envs or not (mask is None or np.all(mask)):
        by_row = [label for label, value in present.items() if _is_by_row(value, num_envs)]
        if labels := [*changed, *(by_row if len(snapshot.rows) < num_envs else ())]:
            raise UnsavableError(labels[0], "there is no telling which part of it is whose", "restored for single rows")

    def restore() -> None:
        generators = {k: v for k, v in present.items() if isinstance(v, np.random.RandomState | np.random.Generator)}
        stored.thaw(saved, changed, into=generators)
        stored.write(
            {}, remove=[k for k, v in present.items() if k not in saved.values and serialization.is_serializable(v)]
        )

    return restore


def _attributes_of(wrapper: Env) -> Attributes:
    *between, bare = layers(inner(wrapper))
    links = bare.stored().links if hasattr(bare, "stored") else frozen.NO_LINKS
    objects = {f"layer {depth}": layer for depth, layer in enumerate([bare, *reversed(between)])}
    if generator := getattr(getattr(bare, "task", None), "random", None):
        objects["generator"] = generator
    return Attributes({type(wrapper).__name__: wrapper}, Links({**links.objects, **objects}, links.arrays))


def _remembered(wrapper: Env, stored: Attributes) -> dict[str, Any]:
    return {label: value for label, value in stored.read().items() if value is not inner(wrapper)}


def _is_by_row(value: Any, num_envs: int) -> bool:
    has_length = isinstance(value, list) or (isinstance(value, np.ndarray) and value.ndim > 0)
    return has_length and len(value) == num_envs


def _full_name(wrapper: Env) -> str:
    """All of our wrappers are called Wrapper. A user's may be in "__main__" in one process and not in the next."""
    cls = type(wrapper)
    return cls.__module__.rpartition(".")[2] if cls.__module__.startswith("mj_control.") else cls.__qualname__
