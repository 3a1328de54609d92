"""How a class says that its code also works on a batch."""

import inspect
from typing import Any, NamedTuple, TypeVar

from mj_control.utils import rewards
from mj_control.utils.caching import by_class

_C = TypeVar("_C", bound=type)

_DECLARED = "_batched_methods"
_FOR_ONE_SIMULATION = ("initialize_episode", "action_spec", "observation_spec", "step_spec", "describe_observations")
_SHAPING = {name: value for name, value in vars(rewards).items() if inspect.isfunction(value)}  # which users patch


class _Declaration(NamedTuple):
    methods: dict[str, Any]
    is_ours: bool


def batched(cls: _C) -> _C:
    """Declares that the methods of this Task or Physics class take arrays with a leading batch axis as well.

    `initialize_episode` and the specs are exempt: they always see one simulation. `before_step` and `after_step` may
    reassign the numbers and arrays that it has stored, and `before_step` may set the controls and applied forces. No
    hook writes anything else. The declaration covers the methods as they are written here, so a subclass that overrides
    one has to make it again. A batch tests it when it is built.
    """
    setattr(cls, _DECLARED, _methods(cls))
    _declaration.cache_clear()  # type: ignore[attr-defined]  # the class may have been asked about already
    return cls


def is_declared(class_or_instance: object) -> bool:
    return hasattr(class_or_instance, _DECLARED)


def works_on_batches(instance: object) -> bool:
    """Returns whether no method of a `@batched` class has been replaced by one that makes no such promise."""
    return bool(_declaration(type(instance)).methods) and not undeclared_methods(instance)


def undeclared_methods(instance: object) -> list[str]:
    """Returns the names of the `@batched` methods that a subclass, or a patch, has replaced."""
    cls, own = type(instance), getattr(instance, "__dict__", {})
    return [name for name, code in _declaration(cls).methods.items() if name in own or getattr(cls, name) is not code]


def steps_with_our_code(instance: object) -> bool:
    """Returns whether a step of this task or physics runs only this package's code, which its tests vouch for."""
    is_shaping_ours = all(getattr(rewards, name) is function for name, function in _SHAPING.items())
    return is_shaping_ours and _declaration(type(instance)).is_ours and not undeclared_methods(instance)


@by_class
def _declaration(cls: type) -> _Declaration:
    declaring = [owner for owner in reversed(cls.__mro__) if vars(owner).get(_DECLARED)]
    methods = {name: code for owner in declaring for name, code in vars(owner)[_DECLARED].items()}
    ours = bool(declaring) and all(owner.__module__.startswith("mj_control.") for owner in declaring)
    return _Declaration(methods, ours)


def _methods(cls: type) -> dict[str, Any]:
    """Returns the class's methods and properties, with those that it inherits from classes that promise nothing."""
    covered = {base for owner in cls.__mro__[1:] if _DECLARED in vars(owner) for base in owner.__mro__}
    declared = {name for owner in covered for name in vars(owner).get(_DECLARED, ())}
    methods: dict[str, Any] = {}
    for owner in reversed(cls.__mro__[:-1]):
        methods.update(
            {name: code for name, code in vars(owner).items() if owner not in covered or name not in declared}
        )
    return {
        name: code
        for name, code in methods.items()
        if (inspect.isfunction(code) or isinstance(code, property))
        and not name.startswith("__")
        and name not in _FOR_ONE_SIMULATION
        and inspect.getattr_static(cls, name) is code
    }
