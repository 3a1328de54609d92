"""Frozen values in JSON, and what such a file is allowed to name.

A file holds no code, only names. Reading it looks none of them up. Thawing it imports nothing, and calls no function
of the file's choosing but the constructors below.
"""

import collections
import datetime
import decimal
import enum
import fractions
import functools
import itertools
import pathlib
import random
import sys
import types
from collections.abc import Iterable
from typing import Any

import numpy as np
from dm_env import specs

from mj_control.utils import serialization
from mj_control.utils.frozen.freezing import name_of
from mj_control.utils.frozen.nodes import Frozen, Kind, Node
from mj_control.utils.frozen.thawing import NEW_OBJECT

_CONSTRUCTORS = (
    *(complex, range, slice, fractions.Fraction, decimal.Decimal, random.Random, functools.partial, itertools.count),
    *(collections.Counter, collections.OrderedDict, collections.defaultdict, collections.deque, types.SimpleNamespace),
    *(datetime.date, datetime.datetime, datetime.timedelta, type(pathlib.Path())),
    *(specs.Array, specs.BoundedArray, specs.DiscreteArray),
)
_NUMPY_TYPES = [np.dtype(code) for code in "?" + np.typecodes["AllInteger"] + np.typecodes["AllFloat"]]
_HARMLESS = (NEW_OBJECT, bool, int, float, str, list, tuple, dict, set, *_NUMPY_TYPES, *(t.type for t in _NUMPY_TYPES))
_ALWAYS_KNOWN = {name_of(code): code for code in (*_CONSTRUCTORS, *_HARMLESS)}


class KnownCode:
    """The classes and functions that values from another process may name.

    They are those of the modules that define `owners`, and those that `held` has already. Any class that has been
    imported may also have instances made of it, without its `__init__`.
    """

    def __init__(self, owners: Iterable[type], held: Iterable[Frozen]) -> None:
        self._owners, self._held = owners, held

    def find(self, name: str) -> Any:
        return _imported_class(name) if (code := self._as_value(name)) is None else code

    def unsupported_reason(self, frozen: Frozen, name: str) -> str | None:
        """Returns why one of the values could not be made again from a file, or None if it could."""
        nodes = frozen.nodes[name]
        instantiated = {node.parts[1].parts[0] for node in nodes if self._is_instance(node)}
        for node in nodes:
            if node.kind is Kind.OPAQUE:
                return str(node.parts[0])
            if node.kind is Kind.OBJECT and not self._is_instance(node) and not _is_constructed(node):
                return f"making it again would run {_label(node.parts[0])}"
            if node.kind is Kind.CODE and node not in instantiated and self._as_value(node.parts[0]) is None:
                return f"it refers to {node.parts[0]}, which is not at the top level of the task's own module"
        uses = collections.Counter(part for node in nodes for part in node.parts if isinstance(part, Node))
        return "it uses a class as a value" if any(uses[node] > 1 for node in instantiated) else None

    def _is_instance(self, node: Node) -> bool:
        if node.kind is not Kind.OBJECT or _label(node.parts[0]) != name_of(NEW_OBJECT):
            return False
        cls = self.find(_label(node.parts[1].parts[0]))
        if not isinstance(cls, type) or hasattr(cls, "__del__"):
            return False
        is_named_tuple = issubclass(cls, tuple) and hasattr(cls, "_fields")
        return is_named_tuple or cls.__new__ in (object.__new__, list.__new__, dict.__new__)

    def _as_value(self, name: str) -> Any:
        # A script's classes are in "__main__" in one process, and under the script's name in another.
        in_script = f"__main__:{name.partition(':')[2]}"
        return self._by_name.get(name, self._by_name.get(in_script))

    @functools.cached_property
    def _by_name(self) -> dict[str, Any]:
        modules = {cls.__module__ for owner in self._owners for cls in owner.__mro__}
        theirs = [name for name in modules if name.partition(".")[0] not in (*sys.stdlib_module_names, "mj_control")]
        defined = [code for name in theirs if name in sys.modules for code in _defined_in(sys.modules[name], name)]
        defined += [code for owner in self._owners for cls in owner.__mro__[:-1] for code in _defined_in(cls, None)]
        nodes = (node for frozen in self._held for nodes in frozen.nodes.values() for node in nodes)
        held = {node.parts[0]: node.original for node in nodes if node.kind is Kind.CODE and node.original is not None}
        as_script = {f"__main__:{name_of(code).partition(':')[2]}": code for code in defined}
        return as_script | {name_of(code): code for code in defined} | held | _ALWAYS_KNOWN


def to_json(frozen: Frozen, names: Iterable[str] | None = None) -> Any:
    """Returns {"values": ..., "nodes": [[kind, part, ...], ...]}, where ["node", n] stands for a node."""
    numbers: dict[Node, int] = {}
    names = list(frozen.values if names is None else names)
    for name in names:
        for node in frozen.nodes[name]:
            numbers.setdefault(node, len(numbers))

    def encode(part: Any) -> Any:
        return ["node", numbers[part]] if isinstance(part, Node) else serialization.to_json(part)

    nodes = [[node.kind.value, *map(encode, node.parts)] for node in numbers]
    return {"values": {name: encode(frozen.values[name]) for name in names}, "nodes": nodes}


def from_json(contents: Any) -> Frozen:
    nodes = [Node(Kind(kind), []) for kind, *_ in contents["nodes"]]

    def decode(part: Any) -> Any:
        return nodes[part[1]] if isinstance(part, list) and part[0] == "node" else serialization.from_json(part)

    for node, (_, *parts) in zip(nodes, contents["nodes"], strict=True):
        node.parts = list(map(decode, parts))
    return Frozen({name: decode(value) for name, value in dict(contents["values"]).items()}, from_file=True)


def _label(node: Any) -> str:
    return str(node.parts[0]) if isinstance(node, Node) and node.kind is Kind.CODE else "some code"


def _is_constructed(node: Node) -> bool:
    """No argument is an object, which might be an endless iterator."""
    function, arguments = node.parts[:2]
    simple = not any(isinstance(part, Node) and part.kind is Kind.OBJECT for part in arguments.parts)
    return simple and _ALWAYS_KNOWN.get(_label(function)) in _CONSTRUCTORS


def _defined_in(scope: Any, module: str | None) -> Iterable[Any]:
    """Yields the classes, functions and members of enums in a module or a class."""
    for value in list(vars(scope).values()):
        value = getattr(value, "__func__", value) if isinstance(value, staticmethod | classmethod) else value
        if isinstance(value, type | types.FunctionType) and module in (None, value.__module__):
            yield value
            yield from value if isinstance(value, enum.EnumMeta) else ()


def _imported_class(name: str) -> Any:
    module, _, path = name.partition(":")
    scope: Any = sys.modules.get(module)
    for step in path.split("."):
        scope = getattr(scope, "__dict__", {}).get(step)
    return scope if isinstance(scope, type) else None
