"""What the hooks went by, other than the arrays, as conditions that are quick to test at each step."""

import dis
import functools
import sys
from types import BuiltinFunctionType, CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np

from mj_control.mujoco.compiling.source import Source

_OURS = "mj_control."
_CACHED = type(functools.cache(id))
_SIMULATION = ("model", "data", "named")
_CONSTANTS = (bool, int, float, str, range, np.generic, np.dtype, np.ufunc, type, BuiltinFunctionType, type(None))


class Guards:
    def __init__(self, source: Source) -> None:
        self._source = source
        self._conditions: dict[str, None] = {}
        self._followed: set[FunctionType] = set()

    def conditions(self) -> list[str]:
        return list(self._conditions)

    def require(self, condition: str) -> None:
        self._conditions[condition] = None

    def watching(self, label: str, original: Any, twin: Any) -> Any:
        """Returns a copy of `twin` that guards each attribute as it is read. A user's method raises before it runs."""
        kind, own, seen = type(original), vars(original), set()
        of_class: set[str] = set()  # the names that an instance's own attribute would hide

        def read(instance: Any, name: str) -> Any:
            if name not in seen and name not in _SIMULATION and not name.startswith("__"):
                seen.add(name)
                of_class.update({name} - own.keys())
                self._guard_attribute(label, original, name)
            return object.__getattribute__(instance, name)

        def refuse(instance: Any, name: str, value: Any) -> None:
            raise TypeError(f"A write to {label}.{name} cannot be traced.")

        self.require(f"type({label}) is {self._source.name(kind)}")
        self.require(f"{self._source.name(of_class.isdisjoint)}({label}.__dict__)")
        for name in own.keys() & _SIMULATION:
            self.require(f"{label}.{name} is {self._source.name(own[name])}")
        methods = {"__getattribute__": read, "__setattr__": refuse}
        watched: Any = object.__new__(type(kind.__name__, (type(twin),), methods))
        vars(watched).update(vars(twin))
        return watched

    def _guard_attribute(self, label: str, original: Any, name: str) -> None:
        kind = type(original)
        if name not in vars(original):
            for owner in (kind, *[each for each in kind.__mro__ if name in vars(each)][1:]):
                self._guard(f"{self._source.name(owner)}.{name}", value := getattr(owner, name))
                if not (isinstance(value, FunctionType) and "super" in value.__code__.co_names):
                    break
        else:
            self._guard(f"{label}.{name}", vars(original)[name])

    def _guard(self, place: str, value: Any) -> None:
        known = self._source.name
        function = value.fget if isinstance(value, property) else value
        if isinstance(value, np.ndarray) and value.dtype.kind in "if":
            self.require(f"{place}.tobytes() == {known(value.tobytes())} and {place}.shape == {value.shape}")
        elif isinstance(value, list) and _is_constant(tuple(value)):
            self.require(f"{place} == {known(list(value))}")
        elif isinstance(value, dict) and _is_constant(tuple(value.items())):
            self.require(f"list({place}.items()) == {known(list(value.items()))}")
        elif isinstance(value, float):  # a start may store an equal one anew
            self.require(f"({place} is {known(value)} or {place}.hex() == {value.hex()!r})")
        elif isinstance(function, FunctionType):
            self.require(f"{place} is {known(value)}")
            self._follow(function)
        elif _is_constant(value) or isinstance(value, ModuleType) or value is Any or _is_our_cache(value):
            self.require(f"{place} is {known(value)}")
        else:
            raise TypeError(f"Changes to a {type(value).__name__} could not be noticed.")

    def _follow(self, function: FunctionType) -> None:
        """Guards a function's code and defaults, and the names that it takes from its module, such as `_SPEED`."""
        home, known = function.__globals__.get("__name__", ""), self._source.name
        if not home.startswith(_OURS) or function.__code__.co_filename != function.__globals__["__file__"]:
            raise TypeError(f"{function.__qualname__} is not our code.")
        if function in self._followed:
            return
        self._followed.add(function)
        self.require(f"{known(function)}.__code__ is {known(function.__code__)}")  # which IPython's autoreload replaces
        for defaults in ("__defaults__", "__kwdefaults__"):
            if getattr(function, defaults):
                self._guard(f"{known(function)}.{defaults}", getattr(function, defaults))
        for path in _global_paths(function.__code__):
            scope: Any = sys.modules[home]
            for name in path if path[0] in vars(scope) else ():  # and is not built in
                place, scope = f"{known(scope)}.{name}", getattr(scope, name)
                if isinstance(scope, ModuleType) and not scope.__name__.startswith(_OURS):
                    break
                self._guard(place, scope)
                if not isinstance(scope, ModuleType | type) or not _home_of(scope).startswith(_OURS):
                    break


def _is_our_cache(value: Any) -> bool:
    """The uncompiled hooks get the cached results too, whatever becomes of the function behind them."""
    return type(value) is _CACHED and value.__wrapped__.__globals__["__name__"].startswith(_OURS)


def _home_of(scope: Any) -> str:
    return scope.__name__ if isinstance(scope, ModuleType) else scope.__module__


@functools.cache
def _global_paths(code: CodeType) -> list[list[str]]:
    """Returns each global name with the attributes that are taken from it, such as ["rewards", "tolerance"]."""
    paths: list[list[str]] = []
    is_open = False
    for instruction in dis.get_instructions(code):
        if instruction.opname == "LOAD_GLOBAL":
            paths.append([instruction.argval])
        elif is_open and instruction.opname in ("LOAD_ATTR", "LOAD_METHOD"):
            paths[-1].append(instruction.argval)
        elif instruction.opname != "EXTENDED_ARG":
            is_open = False
        is_open |= instruction.opname == "LOAD_GLOBAL"
    return paths + [path for inner in code.co_consts if isinstance(inner, CodeType) for path in _global_paths(inner)]


def _is_constant(value: Any) -> bool:
    return all(map(_is_constant, value)) if isinstance(value, tuple | frozenset) else isinstance(value, _CONSTANTS)
