"""From values to nodes."""

import collections
import contextlib
import copyreg
import enum
import logging
import types
import zlib
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from mj_control.utils import memory, serialization
from mj_control.utils.frozen.nodes import ATOMS, NO_LINKS, Frozen, Kind, Links, Node

_COLLECTIONS: dict[type, Kind] = {tuple: Kind.TUPLE, list: Kind.LIST, set: Kind.SET, frozenset: Kind.FROZENSET}
_NEVER_COPIED = (type, types.ModuleType, np.ufunc, np.dtype, enum.Enum, logging.Logger)


def freeze(values: Mapping[str, Any], links: Links = NO_LINKS, borrow: bool = False) -> Frozen:
    """Returns a frozen copy. A value that cannot be copied becomes an OPAQUE node.

    With `borrow`, arrays are not copied. That is for a result that is only looked at, before they change.
    """
    freezer = _Freezer(links, borrow)
    frozen = {name: value if type(value) in ATOMS else freezer.freeze_whole(value) for name, value in values.items()}
    freezer.join_views()
    return Frozen(frozen)


def name_of(code: Any) -> str:
    """Returns what a class, a function or the like is called in every process."""
    if isinstance(code, types.ModuleType | logging.Logger):
        return f"{type(code).__name__} {code.name if isinstance(code, logging.Logger) else code.__name__}"
    if isinstance(code, enum.Enum):
        return f"{name_of(type(code))}.{code.name}"
    if isinstance(code, np.dtype):
        return f"numpy:{code!r}"
    name = getattr(code, "__qualname__", None) or getattr(code, "__name__", type(code).__qualname__)
    if "<" in name and isinstance(code, types.FunctionType):  # a lambda or a local function, whose name says too little
        body, defaults = code.__code__, (*(code.__defaults__ or ()), *(code.__kwdefaults__ or {}).values())
        constants = [each for each in (*body.co_consts, *defaults) if type(each) in ATOMS]
        name += f"{zlib.crc32(body.co_code + repr((body.co_names, constants)).encode()):08x}"
    return f"{getattr(code, '__module__', None)}:{name}"


class _Freezer:
    def __init__(self, links: Links, borrow: bool) -> None:
        self._links, self._borrows = links, borrow
        self._link_names = {id(linked): name for name, linked in links.objects.items()}
        self._seen: dict[int, tuple[Node, Any]] = {}  # with the value, lest its id go to another

    def freeze_whole(self, value: Any) -> Any:
        known = len(self._seen)
        try:
            return self._freeze(value)
        except Exception as error:  # each library has its own way to say that an object cannot be copied
            while len(self._seen) > known:
                self._seen.popitem()
            return Node(Kind.OPAQUE, [str(error) or type(error).__name__], value)

    def join_views(self) -> None:
        """Makes arrays that share their memory into views of one."""
        by_base = collections.defaultdict(list)
        for node, value in self._seen.values():
            if node.kind is Kind.ARRAY:
                by_base[id(_base_of(value))].append((node, value))
        for views in by_base.values():
            base = _base_of(views[0][1])
            if len(views) > 1 and base.flags.forc and base.flags.writeable:
                whole = Node(Kind.ARRAY, [base.ravel("K").copy(), True])
                for node, view in views:
                    node.kind, node.parts = Kind.VIEW, [whole, *_placement(view, base)]

    def _freeze(self, value: Any) -> Any:
        if id(value) in self._seen:
            return self._seen[id(value)][0]
        if id(value) in self._link_names:
            return Node(Kind.LINK, [self._link_names[id(value)]])
        if is_code(value):
            return _code(value)
        node = Node(Kind.OPAQUE, [])
        self._seen[id(value)] = node, value
        self._fill(node, value)
        return node

    def _fill(self, node: Node, value: Any) -> None:
        kind = type(value)
        if kind in _COLLECTIONS:
            items = sorted(value, key=repr) if isinstance(value, set | frozenset) else value
            node.kind, node.parts = _COLLECTIONS[kind], self._each(items)
        elif kind is dict:
            node.kind, node.parts = Kind.DICT, self._each(part for item in value.items() for part in item)
        elif kind is np.ndarray and value.dtype.kind in "biufcSU":
            node.kind, node.parts = self._array(value)
        elif kind in (np.random.RandomState, np.random.Generator, serialization.GeneratorState):
            node.kind, node.parts = Kind.GENERATOR, [serialization.freeze(value), _seed_sequence_of(value)]
        elif kind is types.MethodType:
            function = value.__func__
            node.kind, node.parts = Kind.METHOD, [_code(function), *self._each([value.__self__])]
        elif kind is types.FunctionType:
            node.kind, node.parts = (
                Kind.CLOSURE,
                [_code(value), *self._each([value.__defaults__, value.__kwdefaults__, *(value.__closure__ or ())])],
            )
        elif kind is types.CellType:
            contents = []
            with contextlib.suppress(ValueError):  # a variable that has no value yet
                contents = [value.cell_contents]
            node.kind, node.parts = Kind.CELL, self._each(contents)
        else:
            self._reduce(node, value)

    def _reduce(self, node: Node, value: Any) -> None:
        reducer: Any = copyreg.dispatch_table.get(type(value))
        reduced = reducer(value) if reducer else value.__reduce_ex__(4)
        if isinstance(reduced, str):  # there is only one of it
            node.kind, node.parts, node.original = Kind.CODE, [name_of(value)], value
            return
        function, arguments, *rest = reduced
        state, items, keyed_items = (*rest, None, None, None)[:3]
        parts = function, list(arguments), state, list(items or ()), list(keyed_items or ())
        node.kind, node.parts = Kind.OBJECT, self._each(parts)

    def _each(self, values: Iterable[Any]) -> list[Any]:
        return [part if type(part) in ATOMS else self._freeze(part) for part in list(values)]

    def _array(self, array: np.ndarray) -> tuple[Kind, list[Any]]:
        base = _base_of(array)
        if base.base is not None and array.size:
            for name, linked in self._links.arrays().items():
                if 0 <= array.ctypes.data - linked.ctypes.data < linked.nbytes:
                    return Kind.VIEW, [Node(Kind.MEMORY, [name]), *_placement(array, linked)]
        if not base.flags.writeable and not array.flags.writeable:
            return Kind.ARRAY, [array, False]
        memory.require_room("bytes of an array", 0 if self._borrows else array.nbytes, 1)
        return Kind.ARRAY, [array if self._borrows else array.copy("K"), True]


def is_code(value: Any) -> bool:
    """Returns whether this is a class, a function or the like that holds no state, and so is never copied."""
    if isinstance(value, types.FunctionType):
        defaults = (*(value.__defaults__ or ()), *(value.__kwdefaults__ or {}).values())
        return not value.__closure__ and all(type(each) in ATOMS for each in defaults)
    if isinstance(value, types.BuiltinFunctionType):
        return isinstance(value.__self__, types.ModuleType | type | None)
    return isinstance(value, _NEVER_COPIED) or type(value) is object


def _seed_sequence_of(generator: Any) -> dict[str, Any] | None:
    """That is what `Generator.spawn` draws from."""
    sequence = getattr(getattr(generator, "bit_generator", None), "seed_seq", None)
    return dict(sequence.state) if isinstance(sequence, np.random.SeedSequence) else None


def _code(value: Any) -> Node:
    return Node(Kind.CODE, [name_of(value)], value)


def _base_of(array: np.ndarray) -> np.ndarray:
    return _base_of(array.base) if isinstance(array.base, np.ndarray) else array


def _placement(view: np.ndarray, base: np.ndarray) -> tuple[Any, ...]:
    return view.dtype.str, view.shape, view.strides, view.ctypes.data - base.ctypes.data
