"""Remembering what has been worked out about a class."""

import functools
from collections.abc import Callable
from typing import Any, TypeVar, cast

_F = TypeVar("_F", bound=Callable[..., Any])


def by_class(function: _F) -> _F:
    """`functools.lru_cache`, for a function of a class, which mypy does not believe to be hashable."""
    return cast(_F, functools.lru_cache(maxsize=256)(function))
