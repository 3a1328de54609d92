"""What frozen values are made of: atoms, which stand for themselves, and a graph of nodes."""

import collections
import dataclasses
import enum
import functools
import pickle
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from mj_control.utils import serialization

_NUMPY_SCALARS = {np.dtype(code).type for code in "?" + np.typecodes["AllInteger"] + np.typecodes["AllFloat"] + "SU"}
ATOMS = frozenset({bool, int, float, str, bytes, type(None), *_NUMPY_SCALARS})


class Kind(str, enum.Enum):
    """Each with what its node's parts are."""

    TUPLE = "tuple"  # the items, as for the next three
    LIST = "list"
    SET = "set"
    FROZENSET = "frozenset"
    DICT = "dict"  # keys and values in turn
    ARRAY = "array"  # a NumPy array that nobody writes to, and whether the original could be written to
    VIEW = "view"  # an ARRAY or a MEMORY; then the view's dtype, shape, strides and offset
    GENERATOR = "generator"  # a serialization.GeneratorState, and the state of its SeedSequence or None
    OBJECT = "object"  # what `__reduce_ex__` gives: a function, its arguments, a state, items, and keyed items
    METHOD = "method"  # a function, and the object that it is bound to
    CLOSURE = "closure"  # a function, its defaults, its keyword defaults, then its CELLs
    CELL = "cell"  # its contents, if it has any
    CODE = "code"  # the name of a class, a function or the like, which is never copied
    LINK = "link"  # the name of one of `Links.objects`
    MEMORY = "memory"  # the name of one of `Links.arrays()`
    OPAQUE = "opaque"  # why the value could not be frozen


@dataclasses.dataclass(eq=False, slots=True)
class Node:
    kind: Kind
    parts: list[Any]
    original: Any = None  # of CODE and OPAQUE, while this is in the process that froze it

    def __reduce__(self) -> tuple[Any, ...]:
        original = self.original if self.kind is Kind.CODE and _can_pickle(self.original) else None
        return Node, (self.kind, []), (None, {"parts": self.parts, "original": original})


class Links(NamedTuple):
    """What values may refer to without owning it. A thawed value refers to whatever has the same name then."""

    objects: Mapping[str, Any]
    arrays: Callable[[], Mapping[str, np.ndarray]] = dict  # asked for only when a view of foreign memory turns up


NO_LINKS = Links({})


@dataclasses.dataclass(frozen=True, eq=False)
class Frozen:
    """Named values, frozen together, so that what they shared they share again.

    Attributes:
        values: An atom or a Node for each name.
        from_file: If so, nothing in it is trusted.
    """

    values: Mapping[str, Any]
    from_file: bool = False

    def has(self, name: str, *kinds: Kind) -> bool:
        """Returns whether there is a node of one of these kinds anywhere in a value."""
        return any(node.kind in kinds for node in self.nodes[name])

    @functools.cached_property
    def nodes(self) -> dict[str, list[Node]]:
        return {name: list(_walk(value)) for name, value in self.values.items()}

    @functools.cached_property
    def entangled(self) -> frozenset[str]:
        """The names of the values that have a part in common with another."""
        counts = collections.Counter(node for nodes in self.nodes.values() for node in nodes)
        return frozenset(name for name, nodes in self.nodes.items() if any(counts[node] > 1 for node in nodes))

    def __deepcopy__(self, memo: dict[int, Any]) -> "Frozen":
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        return Frozen, (self.values, self.from_file)


def same(a: Any, b: Any, pairs: dict[Node, Node] | None = None) -> bool:
    """Returns whether two frozen values are equal, in their types and in which of their parts are one object too."""
    if a is b:
        return True
    if type(a) is not type(b):
        return False
    if isinstance(a, np.ndarray):
        return a.dtype == b.dtype and a.shape == b.shape and (np.array_equal(a, b) or a.tobytes() == b.tobytes())
    if isinstance(a, serialization.GeneratorState | dict):
        return serialization.same(a, b)
    if not isinstance(a, Node):
        return bool(a == b or (a != a and b != b))
    if a.kind is not b.kind or len(a.parts) != len(b.parts):
        return False
    if a.kind is Kind.OPAQUE or (a.kind is Kind.CODE and a.original is not None and b.original is not None):
        return a.original is b.original is not None or _same_code(a, b)
    pairs = {} if pairs is None else pairs
    if a in pairs and a.kind is not Kind.TUPLE:
        return pairs[a] is b
    pairs[a] = b
    if a.kind is Kind.ARRAY:  # whether it can be written to is no part of its value
        return same(a.parts[0], b.parts[0])
    types = list(map(type, a.parts))
    if ATOMS.issuperset(types) and types == list(map(type, b.parts)) and a.parts == b.parts:  # quick, for a long list
        return True
    return all(same(ours, theirs, pairs) for ours, theirs in zip(a.parts, b.parts, strict=True))


def _same_code(a: Node, b: Node) -> bool:
    """Each run of a `def` or a `lambda` makes a new function, of the same code."""
    code = getattr(a.original, "__code__", None)
    if a.kind is not Kind.CODE or code is None or code is not getattr(b.original, "__code__", None):
        return False
    return a.parts == b.parts


def _walk(value: Any) -> Iterator[Node]:
    waiting, seen = [value] if isinstance(value, Node) else [], {id(value)}
    while waiting:
        node = waiting.pop()
        yield node
        for part in node.parts:
            if isinstance(part, Node) and id(part) not in seen:
                seen.add(id(part))
                waiting.append(part)


def _can_pickle(code: Any) -> bool:
    try:
        pickle.dumps(code)
    except (pickle.PicklingError, AttributeError, TypeError):
        return False
    return True
