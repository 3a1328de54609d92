"""Finding out what an environment is really playing, for the lines of its episodes."""

import contextlib
import functools
import json
from collections.abc import Hashable, Mapping, Sequence
from typing import Any

from dm_env import specs

from mj_control import suite
from mj_control.batch import MixedEnvironment
from mj_control.evaluation import configs
from mj_control.evaluation.runs.conditions import Description
from mj_control.evaluation.runs.run_folder import Fingerprint, Record
from mj_control.rl import wrapping
from mj_control.rl.interfaces import Env, is_batch
from mj_control.suite import EnvConfig, wrappers
from mj_control.suite.config import CONDITIONS
from mj_control.suite.wrappers import pixels

STEPS_BETWEEN_LOOKS = 100  # a look costs about as much as ten of the lightest steps

_MOST_KNOWN = 4096
_LONGEST_ARGUMENT = 10_000  # characters of JSON, since every line has it


class Witness:
    """Follows an environment, or each row of a batch, through an episode.

    A quick signature tells whether anything has changed. Only then are the config and the fingerprint worked out.
    """

    def __init__(self, env: Env, task: str | None = None) -> None:
        """`env` has all its wrappers. `task` is what it stands for, should it not come from a config."""
        self._env, self._bare, self._task = env, wrapping.unwrapped(env), task
        self._known: dict[Hashable, Record] = {}
        self._first: dict[int, Record] = {}  # by row
        self._changed: set[int] = set()
        self._fingerprint_of = functools.lru_cache(64)(_fingerprint_of)
        self._at_first: str | None = None  # the fingerprint

    def before_first_step(self) -> None:
        """A user's hooks may write into the model as they step, which must not be taken for an edit by hand."""
        if not self._known:
            self._now(range(getattr(self._bare, "num_envs", 1)))

    def begin(self, rows: Sequence[int]) -> None:
        self._first.update(zip(rows, self._now(rows), strict=True))
        self._changed.difference_update(rows)

    def look(self, rows: Sequence[int]) -> list[Record]:
        """Returns, for each row, the entries that its episode's line would have if it ended now."""
        found = dict(zip(rows, self._now(rows), strict=True))
        self._changed.update(row for row, now in found.items() if now != self._first.get(row, now))
        return [now | {"edited": "in mid-episode"} if row in self._changed else now for row, now in found.items()]

    def _now(self, rows: Sequence[int]) -> list[Record]:
        of_rows = is_batch(self._bare)
        if len(self._known) > _MOST_KNOWN + len(rows):
            self._known.clear()
        tasks = getattr(self._bare, "tasks", [None])  # of a mixed batch, two of which may have one signature
        signatures = self._bare.signatures(rows) if of_rows else [self._bare.signature()]
        keys = [
            (row * len(tasks) // getattr(self._bare, "num_envs", 1), each)
            for row, each in zip(rows, signatures, strict=True)
        ]
        for row, key in zip(rows, keys, strict=True):
            if key not in self._known:
                self._known[key] = self._bare.ask_row(row, self._record) if of_rows else self._record(self._bare)
        return [self._known[key] for key in keys]

    def _record(self, single: Env) -> Record:
        config, fingerprint = config_of(single, self._task), single.fingerprint()
        self._at_first = self._at_first or fingerprint
        usual = self._at_first if config is None else self._fingerprint_of(config)
        record = recorded(config and wrapping.config_of(self._env, config), described(self._env))
        for layer in wrapping.layers(self._env):
            if isinstance(layer, wrappers.action_noise.Wrapper):  # the one perturbation that is no field of a config
                record["action_noise"] = layer.scale
        can_tell = hasattr(single.physics, "is_episode_overwritten") and not getattr(single, "runs_users_code", True)
        is_overwritten = can_tell and single.physics.is_episode_overwritten()
        edited = {"edited": "by hand"} if is_overwritten or fingerprint != usual else {}
        return record | {"fingerprint": fingerprint} | edited


def config_of(single: Env, task: str | None) -> EnvConfig | None:
    """One that was built by hand has that of the task which it stands for, if that is known here."""
    if config := wrapping.config_of(single):
        return config
    with contextlib.suppress(suite.UnknownTaskError):
        if task is not None and _fingerprint_of(plain := EnvConfig(task)):
            return plain.updated_from(wrapping.unwrapped(single))
    return None


def recorded(config: EnvConfig | None, distractions: Description) -> Record:
    """Returns the entries that describe a config. They have no paths, since the distractions' sources have hashes."""
    record: Record = {"config": config and config.to_dict()} | ({"distractions": distractions} if distractions else {})
    fields = record["config"] or {}
    for path in ("videos", "colors"):
        fields.get("distractions", {}).pop(path, None)
    for arguments in (fields.get(name, {}) for name in ("task_kwargs", "environment_kwargs")):
        for name in [name for name, value in arguments.items() if not _can_be_stored(value)]:
            del arguments[name]
            record["edited"] = f"through {name}"
    return record


def fingerprint_before_changes(config: EnvConfig) -> Fingerprint:
    """Returns the one that `run.json` has. Each episode's line has the one that was in force."""
    return Fingerprint.of(configs.example_of(config.without(*CONDITIONS)))


def described(env: Env) -> Description:
    """Returns what to record of the distractions of an environment or a batch, through whatever wrappers."""
    layers = (layer for layer in wrapping.layers(env) if hasattr(type(layer), "describe_distractions"))
    found = next((layer.describe_distractions() for layer in layers), None)
    if found is None or found["level"] == "train":  # which changes nothing
        return None
    return found


def shapes_of(env: Env) -> dict[str, str]:
    """Returns the type and shape of each observation, the bounds of actions, and what else `--like` must match."""
    observed, action = env.observation_spec(), env.action_spec()
    entries = (
        {f"observation[{k!r}]": v for k, v in observed.items()}
        if isinstance(observed, Mapping)
        else {"observation": observed}
    )
    shapes = {
        name: f"{spec.dtype}{list(spec.shape)}" for name, spec in entries.items() if isinstance(spec, specs.Array)
    }
    if isinstance(action, specs.BoundedArray):
        shapes["action"] = f"{list(action.shape)} from {action.minimum.min():g} to {action.maximum.max():g}"
    for layer in wrapping.layers(env):
        if isinstance(layer, wrappers.frame_stack.Wrapper):
            shapes["the number of steps between frames"] = str(wrapping.action_repeat_of(layer))
        if isinstance(layer, MixedEnvironment):
            shapes = {"the batch": "a mixed one, with padded observations"} | shapes
    return shapes


def _fingerprint_of(config: EnvConfig) -> str | None:
    try:
        return configs.example_of(config).fingerprint()
    except (TypeError, ValueError):  # as when the factory needs arguments that are not known
        return None


def _can_be_stored(value: Any) -> bool:
    try:
        return len(json.dumps(value)) <= _LONGEST_ARGUMENT
    except (TypeError, ValueError):
        return False


def render_arguments_of(env: Env) -> Mapping[str, Any] | None:
    """Returns what the pixel wrapper of an environment or a batch passes to `render`, if it has one."""
    found = (layer.render_arguments() for layer in wrapping.layers(env) if isinstance(layer, pixels.Wrapper))
    return next(found, None)


def renderer_of(env: Env) -> str:
    """Returns "raycast" or "opengl". A user's own pixel wrapper is taken to name no renderer."""
    bare = wrapping.unwrapped(env)
    return (bare if is_batch(bare) else bare.physics).which_renderer(**render_arguments_of(env) or {})
