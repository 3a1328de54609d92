"""How a class says that its code also works on a batch."""

import inspect
from typing import Any, TypeVar

_C = TypeVar("_C", bound=type)


def batched(cls: _C) -> _C:
    """Declares that the methods of this Task or Physics class take arrays with a leading batch axis as well.

    `initialize_episode` is exempt: it always sees one simulation. The other hooks must not store anything. The
    promise covers the methods as they are written here, so a subclass that overrides one has to make it again.
    """
    cls._batched_methods = _methods(cls)  # type: ignore[attr-defined]
    return cls


def works_on_batches(instance: object) -> bool:
    """Returns whether no method of a `@batched` class has been replaced by one that makes no such promise."""
    promised: dict[str, Any] = {}
    for cls in reversed(type(instance).__mro__):
        promised.update(vars(cls).get("_batched_methods", {}))
    return bool(promised) and all(inspect.getattr_static(instance, name) is code for name, code in promised.items())


def _methods(cls: type) -> dict[str, Any]:
    """Returns the class's methods and properties, with those that it inherits from classes that promise nothing."""
    methods: dict[str, Any] = {}
    for owner in reversed(cls.__mro__[:-1]):
        if owner is cls or "_batched_methods" not in vars(owner):
            methods.update(vars(owner))
    return {
        name: code
        for name, code in methods.items()
        if (inspect.isfunction(code) or isinstance(code, property))
        and not name.startswith("__")
        and inspect.getattr_static(cls, name) is code
    }
