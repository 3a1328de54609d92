"""Checking what users pass in, with errors that say what would be valid."""

import contextlib
import difflib
import inspect
import math
import numbers
import sys
from collections.abc import Callable, Iterable, Iterator
from typing import Any

MAX_DEPTH = 100  # of nested values, far below where Python's recursion would give out
TOO_DEEP = f"lists and objects are nested more than {MAX_DEPTH} deep, which is the limit"

_MOST_LISTED = 24


def unknown(kind: str, name: object, known: Iterable[str]) -> str:
    """Returns a message that says `name` is no valid `kind`, and names the nearest that is."""
    by_lower_case = {option.lower(): option for option in known if option}
    message = f"Unknown {kind} {name!r}."
    if not by_lower_case:
        return f"{message} There are none to choose from."
    [nearest] = difflib.get_close_matches(str(name).lower(), by_lower_case, n=1, cutoff=0)
    message += f" Did you mean {by_lower_case[nearest]!r}?"
    if 1 < len(by_lower_case) <= _MOST_LISTED:
        message += f" Choose from: {', '.join(by_lower_case.values())}."
    return message


def check_keywords(kind: str, keywords: Iterable[str], function: Callable[..., Any]) -> None:
    """Raises a TypeError for the first of `keywords` that `function` does not take."""
    parameters = inspect.signature(function).parameters
    if any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters.values()):
        return
    for keyword in keywords:
        if keyword not in parameters:
            raise TypeError(unknown(kind, keyword, parameters))


def check_int(name: str, value: Any, least: int, most: int | None = None) -> int:
    """Returns `value` if it is a whole number in this range."""
    whole = isinstance(value, numbers.Integral) and not isinstance(value, bool)
    if not whole or value < least or (most is not None and value > most):
        extent = f"of at least {least}" if most is None else f"from {least} to {most:,}"
        raise ValueError(f"{name} must be a whole number {extent}, but it is {value!r}.")
    return int(value)


def check_number(name: str, value: Any, most: float = math.inf) -> float:
    """Returns `value` if it is a finite number from 0 to `most`."""
    if (
        isinstance(value, bool)
        or not isinstance(value, numbers.Real)
        or value < 0
        or not value <= min(most, sys.float_info.max)
    ):
        extent = "that is not negative" if most == math.inf else f"from 0 to {most:g}"
        raise ValueError(f"{name} must be a number {extent}, but it is {value!r}.")
    return float(value)


@contextlib.contextmanager
def at(place: str) -> Iterator[None]:
    """Puts a place, such as a file or a key in it, in front of the message of a mistake that the block finds."""
    try:
        yield
    except (ValueError, TypeError, FileNotFoundError) as error:
        raise ValueError(f"{place}: {error}") from None


def is_too_deep(value: Any, most: int = MAX_DEPTH) -> bool:
    """Also says so of a value that contains itself."""
    level = [value]
    for _ in range(most + 1):
        containers = {id(each): each for each in level if isinstance(each, dict | list | tuple)}.values()
        if not containers:
            return False
        level = [item for each in containers for item in (each.values() if isinstance(each, dict) else each)]
    return True
