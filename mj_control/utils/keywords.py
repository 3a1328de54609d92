"""Parameters that have been renamed."""

import functools
from collections.abc import Callable
from typing import Any, TypeVar, cast

_F = TypeVar("_F", bound=Callable[..., Any])


def formerly(old: str, *, now: str) -> Callable[[_F], _F]:
    """Returns a decorator with which a function also takes one of its parameters by an earlier name."""

    def decorate(function: _F) -> _F:
        @functools.wraps(function)
        def accepting_both(*args: Any, **kwargs: Any) -> Any:
            renamed = {now: kwargs.pop(old)} if old in kwargs else {}
            return function(*args, **kwargs, **renamed)

        return cast(_F, accepting_both)

    return decorate
