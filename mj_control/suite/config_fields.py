"""Checking the values of an `EnvConfig`, and bringing each into the one form in which it is kept and stored."""

import dataclasses
import functools
import numbers
import os
from collections.abc import Callable, Mapping
from typing import Any, NoReturn

import numpy as np

from mj_control.mujoco.edits.parameters import PARAMETERS, checked_numbers
from mj_control.rendering.frame_spec import MAX_SIDE
from mj_control.suite import registry
from mj_control.suite.wrappers import action_delay, pushes
from mj_control.suite.wrappers.distractions import Distractions
from mj_control.utils import validation

NO_LIMIT = -1  # as a step limit


class _ReadOnly(dict[str, Any]):
    """Unlike a `MappingProxyType`, it can be copied, as `dataclasses.asdict` does for experiment trackers."""

    def _refuse(self, *_: Any, **__: Any) -> NoReturn:
        raise TypeError("A config is frozen. Make another with config.replace.")

    __setitem__ = __delitem__ = __ior__ = clear = pop = popitem = setdefault = update = _refuse

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (dict(self),)


def calls_in(physics: Any) -> tuple[Mapping[str, Any], ...]:
    """Returns the keywords of each call that the field `physics` or `random_physics` stands for."""
    return () if physics is None else (physics,) if isinstance(physics, Mapping) else physics


def as_json(value: Any) -> Any:
    """Returns a value with JSON's containers and numbers. What is no such value stays as it is."""
    if isinstance(value, Distractions):
        value = {name: each for name, each in vars(value).items() if each != getattr(Distractions, name)}
    if isinstance(value, Mapping):
        return {key: as_json(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return list(map(as_json, value))
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    return os.fspath(value) if isinstance(value, os.PathLike) else value


def _task(name: str, value: Any) -> str:
    if isinstance(value, tuple | list) and all(isinstance(part, str) for part in value):
        value = "-".join(value)
    if not isinstance(value, str):
        raise ValueError(f"task must be a name such as 'walker-walk', but it is {value!r}.")
    return registry.canonical_task(value)


def _keywords(name: str, value: Any) -> Mapping[str, Any] | None:
    if not isinstance(value, Mapping):
        raise ValueError(f"{name} must be a mapping of keywords, but it is {value!r}.")
    if "random" in value:
        raise ValueError(f"A config holds no seed. Take 'random' out of {name}, and pass the seed when you load it.")
    return _ReadOnly(dict(value)) if value else None


def _flag(name: str, value: Any) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise ValueError(f"{name} must be True or False, but it is {value!r}.")
    return bool(value)


def _count(name: str, value: Any, least: int = 1, most: int | None = None) -> int:
    is_whole = isinstance(value, float) and value.is_integer()  # such as 1e3 in a file
    return validation.check_int(name, int(value) if is_whole else value, least, most)


def _step_limit(name: str, value: Any) -> int:
    return NO_LIMIT if isinstance(value, numbers.Real) and value == NO_LIMIT else _count(name, value)


def _camera(name: str, value: Any) -> Any:
    if isinstance(value, list | tuple | np.ndarray):  # one for each task of a mixed batch
        return tuple(_camera(name, each) for each in value)
    return value if isinstance(value, str) else _count(name, value, least=-1)


def _physics(name: str, value: Any) -> Any:
    listed = value if isinstance(value, list | tuple) else [value]
    calls = tuple(call for call in (_call(name, each) for each in listed) if call.keys() - {"scale"})
    return calls if len(calls) > 1 else calls[0] if calls else None


def _call(name: str, keywords: Any) -> Mapping[str, Any]:
    """Whether the model has the elements that are named shows only when it is loaded."""
    if not isinstance(keywords, Mapping):
        raise ValueError(f'{name} must be such as {{"mass": {{"torso": 12}}}}, but it is {keywords!r}.')
    call: dict[str, Any] = {"scale": True} if _flag(f"{name}.scale", keywords.get("scale", False)) else {}
    for parameter, request in ((key, value) for key, value in keywords.items() if key != "scale"):
        if parameter not in PARAMETERS:
            raise ValueError(validation.unknown(f"parameter in {name}:", parameter, [*PARAMETERS, "scale"]))
        place, kind, least = f"{name}.{parameter}", PARAMETERS[parameter].kind, PARAMETERS[parameter].least
        if not kind:
            call[parameter] = _numbers(place, request, least)
        elif isinstance(request, Mapping) and request:
            values = {str(key): _numbers(f"{place}.{key}", value, least) for key, value in request.items()}
            call[parameter] = _ReadOnly(values)
        else:
            raise ValueError(f"{place} takes {{{kind} name: value}}, with '*' for every {kind}, but it is {request!r}.")
    return _ReadOnly(call)


def _numbers(place: str, value: Any, least: float) -> float | tuple[float, ...]:
    found = checked_numbers(place, value, least)
    return found if len(found) > 1 else found[0]


def _pushes(name: str, value: Any) -> Mapping[str, Any]:
    known = [field.name for field in dataclasses.fields(pushes.Pushes)]
    if not isinstance(value, Mapping):
        raise ValueError(f'{name} must be such as {{"body": "torso", "rate": 1, "force": 50}}, but it is {value!r}.')
    if unknown := [key for key in value if key not in known]:
        raise ValueError(validation.unknown(f"key in {name}:", unknown[0], known))
    if missing := [key for key in ("body", "rate", "force") if key not in value]:
        raise ValueError(f"{name} needs a body, a rate (a second) and a force (in newtons), and lacks {missing[0]}.")
    return _ReadOnly(dataclasses.asdict(pushes.Pushes(**value)))


# Each takes a field's name and a value. Of the fields whose default is None, that is never checked.
CHECKS: dict[str, Callable[[str, Any], Any]] = {
    "task": _task,
    "task_kwargs": _keywords,
    "environment_kwargs": _keywords,
    "step_limit": _step_limit,
    "action_repeat": _count,
    "height": functools.partial(_count, most=MAX_SIDE),
    "width": functools.partial(_count, most=MAX_SIDE),
    "frame_stack": _count,
    "camera_id": _camera,
    "distractions": lambda _, value: Distractions.of(value) or None,
    "physics": _physics,
    "random_physics": _physics,
    "action_delay": functools.partial(_count, least=0, most=action_delay.MAX_DELAY),
    "observation_noise": validation.check_number,
    "pushes": _pushes,
    **dict.fromkeys(("visualize_reward", "scale_actions", "flat_observation", "float32", "as_gymnasium"), _flag),
    **dict.fromkeys(("pixels", "pixels_only", "channels_first"), _flag),
}
