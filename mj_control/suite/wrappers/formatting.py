"""Gives observations and actions the form that an agent expects."""

import collections
import functools
import math
from collections.abc import Callable, Mapping
from typing import Any

import dm_env
import numpy as np
from dm_env import specs

from mj_control.batch.multi_task import action_bounds
from mj_control.mujoco import actions
from mj_control.rl import meaning, observations
from mj_control.rl.interfaces import Env, is_batch
from mj_control.suite.wrappers import base
from mj_control.utils.arrays import Array

OPTIONS = ("scale_actions", "flat_observation", "float32", "as_gymnasium")


class Wrapper(base.Wrapper):
    """The keywords are the fields of `EnvConfig` with those names."""

    not_saved = ("_options", "_rows", "_flat_keys", "_convert", "_observation_spec", "_action_spec", "_scaling")

    def __init__(
        self,
        env: Env,
        scale_actions: bool = False,
        flat_observation: bool = False,
        float32: bool = False,
        as_gymnasium: bool = False,
    ) -> None:
        super().__init__(env)
        self._options = dict(zip(OPTIONS, (scale_actions, flat_observation, float32, as_gymnasium), strict=True))
        self._rows = (env.num_envs,) if is_batch(env) else ()

        inner = env.observation_spec()
        spec = self._formatted_spec(inner)
        self._flat_keys = observations.flattening_order(inner) if flat_observation and isinstance(spec, Mapping) else []
        self._convert = _converter(inner, spec)
        if self._flat_keys:
            name = "pixels" if self._flat_keys == ["pixels"] else observations.FLAT_OBSERVATION_KEY
            joined = spec[name] if name == "pixels" else _joined([spec[key] for key in self._flat_keys], name)
            spec = joined if as_gymnasium else collections.OrderedDict({name: joined})
            self._convert = functools.partial(
                _flat, self._flat_keys, self._rows, joined.dtype, None if as_gymnasium else name
            )
        self._observation_spec = spec

        self._action_spec, self._scaling = self._with_dtype(env.action_spec()), None
        if scale_actions:
            low, high = actions.within_reach(*action_bounds(env))
            self._action_spec = self._action_spec.replace(minimum=-1, maximum=1)
            if np.any(low != -1) or np.any(high != 1):
                self._scaling = (low + high) / 2, (high - low) / 2

    def reset(self, *args: Any, **kwargs: Any) -> dm_env.TimeStep:
        return self._formatted(self._env.reset(*args, **kwargs))

    def step(self, action: Any, **rows: Any) -> dm_env.TimeStep:
        # The environment reports a wrong shape, which arithmetic would hide.
        if self._scaling and np.shape(action) in ((), (*self._rows, *self._action_spec.shape)):
            centre, reach = self._scaling
            action = np.broadcast_to(centre + reach * action, (*self._rows, *self._action_spec.shape))
        return self._step_then(self._formatted, action, rows)

    def observation_spec(self) -> Any:
        return self._observation_spec

    def action_spec(self) -> Any:
        return self._action_spec

    def observation_meanings(self) -> dict[str, meaning.Meaning]:
        meanings = self._env.observation_meanings()
        return meaning.flattened(meanings, self._flat_keys) if len(self._flat_keys) > 1 else meanings

    def config_fields(self, config: Any) -> dict[str, Any]:
        return {name: True for name, is_on in self._options.items() if is_on}

    def _formatted(self, time_step: dm_env.TimeStep) -> dm_env.TimeStep:
        step_type, reward, discount, observation = time_step
        return dm_env.TimeStep(step_type, reward, discount, self._convert(observation))

    def _formatted_spec(self, spec: Any) -> Any:
        as_gymnasium = self._options["as_gymnasium"]
        if isinstance(spec, Mapping):
            entries = [(key, self._formatted_spec(spec[key])) for key in (sorted(spec) if as_gymnasium else spec)]
            return (
                dict(entries) if as_gymnasium or not isinstance(spec, collections.OrderedDict) else type(spec)(entries)
            )
        needs_axis = as_gymnasium and not spec.shape and not isinstance(spec, specs.DiscreteArray)
        return self._with_dtype(spec.replace(shape=(1,)) if needs_axis else spec)

    def _with_dtype(self, spec: Any) -> Any:
        is_real = isinstance(spec, specs.Array) and spec.dtype.kind == "f"
        return spec.replace(dtype=np.float32) if self._options["float32"] and is_real else spec


def _converter(inner: Any, spec: Any) -> Callable[[Any], Any]:
    """Returns a function from a value of the `inner` spec to one of `spec`. Specs are too slow to ask at each step."""
    if isinstance(spec, Mapping):
        return functools.partial(_each, type(spec), [(key, _converter(inner[key], spec[key])) for key in spec])
    return functools.partial(np.asarray if inner.shape == spec.shape else _with_axis, dtype=spec.dtype)


def _each(mapping: type, converters: list[tuple[Any, Callable[[Any], Any]]], values: Any) -> Any:
    converted = mapping()
    for key, convert in converters:
        converted[key] = convert(values[key])
    return converted


def _with_axis(value: Any, dtype: Any) -> Array:
    return np.asarray(value, dtype)[..., None]


def _flat(keys: list[str], rows: tuple[int, ...], dtype: Any, name: str | None, observation: Any) -> Any:
    if keys == ["pixels"]:
        flat = observation["pixels"]
    elif rows:
        flat = np.concatenate([observation[key].reshape(*rows, -1) for key in keys], axis=1, dtype=dtype)
    else:
        flat = np.concatenate([observation[key] for key in keys], axis=None, dtype=dtype)
    return flat if name is None else collections.OrderedDict({name: flat})


def _joined(entries: list[Any], name: str) -> specs.Array:
    size = sum(math.prod(entry.shape) for entry in entries)
    dtype = functools.reduce(
        np.promote_types, [e.dtype for e in entries if e.dtype.kind == "f"] or [e.dtype for e in entries]
    )
    if not any(isinstance(entry, specs.BoundedArray) for entry in entries) or dtype.kind != "f":
        return specs.Array((size,), dtype, name)
    low, high = (
        np.concatenate([np.broadcast_to(getattr(entry, bound, unbounded), entry.shape) for entry in entries], axis=None)
        for bound, unbounded in (("minimum", -np.inf), ("maximum", np.inf))
    )
    return specs.BoundedArray((size,), dtype, low, high, name)
