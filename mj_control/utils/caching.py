"""Values that are worked out when they are asked for."""

import functools
from collections.abc import Callable
from typing import Any, TypeVar, cast

_F = TypeVar("_F", bound=Callable[..., Any])


def by_class(function: _F) -> _F:
    """`functools.lru_cache`, for a function of a class, which mypy does not believe to be hashable."""
    return cast(_F, functools.lru_cache(maxsize=256)(function))


class Computed:
    """A property that a subclass may still use as the name of an attribute of its own, as many do with `config`."""

    def __init__(self, compute: Callable[[Any], Any]) -> None:
        self._compute = compute

    def __get__(self, instance: Any, owner: type | None = None) -> Any:
        return self if instance is None else self._compute(instance)
