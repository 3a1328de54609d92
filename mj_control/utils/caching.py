"""Values that are worked out when they are asked for."""

import contextlib
import functools
from collections.abc import Callable
from typing import Any, Generic, TypeVar, cast

_F = TypeVar("_F", bound=Callable[..., Any])
_T = TypeVar("_T")


def by_class(function: _F) -> _F:
    """`functools.lru_cache`, for a function of a class, which mypy does not believe to be hashable."""
    return cast(_F, functools.lru_cache(maxsize=256)(function))


class Computed:
    """A property that a subclass may still use as the name of an attribute of its own, as many do with `config`."""

    def __init__(self, compute: Callable[[Any], Any]) -> None:
        self._compute = compute

    def __get__(self, instance: Any, owner: type | None = None) -> Any:
        return self if instance is None else self._compute(instance)


class LazilyCompiled(Generic[_T]):
    """Code that is compiled only once enough uncompiled steps have shown that it is worth the time.

    Attributes:
        code: The result of the last compilation, or None.
        patience: How many uncompiled steps come before the next. It doubles, so code that keeps changing costs little.
    """

    def __init__(self, patience: float) -> None:
        self.code: _T | None = None
        self.patience, self._steps = patience, 0

    def count_uncompiled_step(self, compile_code: Callable[[], _T | None]) -> None:
        self._steps += 1
        if self._steps >= self.patience:
            self.code, self._steps, self.patience = None, 0, 2 * self.patience
            with contextlib.suppress(Exception):  # as with a user's patch. The uncompiled code will say what is wrong.
                self.code = compile_code()
