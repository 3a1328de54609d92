"""From nodes back to values."""

import copyreg
import types
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np

from mj_control.utils import serialization
from mj_control.utils.frozen.nodes import NO_LINKS, Frozen, Kind, Links, Node

NEW_OBJECT = copyreg.__newobj__  # type: ignore[attr-defined]  # how an ordinary class's instances are reduced


def thaw(
    frozen: Frozen,
    names: Iterable[str] | None = None,
    links: Links = NO_LINKS,
    into: Mapping[str, Any] | None = None,
    given: Mapping[str, Any] | None = None,
    find_code: Callable[[str], Any] | None = None,
) -> dict[str, Any]:
    """Returns new values, of these names or of all.

    Args:
        frozen: What `freeze` returned.
        names: Those to thaw.
        links: What the values' links lead to now.
        into: Generators and ordinary objects to fill, if they are of the right class, since others may hold them too.
        given: Values that are to stand, as they are, wherever the frozen ones of these names did.
        find_code: Returns a class or a function by its name, for nodes that have come from another process.
    """

    def by_node(values: Mapping[str, Any] | None) -> dict[Node, Any]:
        return {node: v for name, v in (values or {}).items() if isinstance(node := frozen.values.get(name), Node)}

    thawer = _Thawer(links, by_node(into), by_node(given), find_code)
    return {name: thawer.thaw(frozen.values[name]) for name in (frozen.values if names is None else names)}


class _Thawer:
    def __init__(self, links: Links, into: dict[Node, Any], made: dict[Node, Any], find_code: Any) -> None:
        self._links, self._into, self._made, self._find_code = links, into, made, find_code

    def thaw(self, node: Any) -> Any:
        if not isinstance(node, Node):
            return node
        # A node that can contain itself enters its value before it turns to its parts.
        return self._made[node] if node in self._made else self._made.setdefault(node, self._make(node))

    def _make(self, node: Node) -> Any:
        parts, thawed = node.parts, map(self.thaw, node.parts)
        match node.kind:
            case Kind.TUPLE:
                return tuple(thawed)
            case Kind.FROZENSET:
                return frozenset(thawed)
            case Kind.LIST:
                self._made.setdefault(node, []).extend(thawed)
            case Kind.SET:
                self._made.setdefault(node, set()).update(thawed)
            case Kind.DICT:
                self._made.setdefault(node, {}).update(zip(thawed, thawed, strict=True))
            case Kind.CELL:
                cell = self._made[node] = types.CellType()
                for contents in thawed:
                    cell.cell_contents = contents
            case Kind.ARRAY:
                return _array(*parts)
            case Kind.VIEW:
                return _view(*thawed)
            case Kind.GENERATOR:
                return _generator(parts[0], parts[1], self._into.get(node))
            case Kind.OBJECT:
                self._make_object(node)
            case Kind.METHOD:
                return types.MethodType(*thawed)
            case Kind.CLOSURE:
                self._make_closure(node)
            case Kind.CODE:
                code = self._find_code(parts[0]) if node.original is None else node.original
                if code is None:
                    raise LookupError(f"A stored value refers to {parts[0]}, which this process does not have.")
                return code
            case Kind.LINK:
                return self._links.objects[parts[0]]
            case Kind.MEMORY:
                return self._links.arrays()[parts[0]]
            case Kind.OPAQUE:
                return node.original
        return self._made[node]

    def _make_object(self, node: Node) -> None:
        function, arguments = map(self.thaw, node.parts[:2])
        value: Any = self._into.get(node)
        if function is NEW_OBJECT and arguments == [type(value)] and _is_ordinary(value):
            vars(value).clear()
        else:
            value = function(*arguments)
        self._made[node] = value
        state, items, keyed_items = map(self.thaw, node.parts[2:])
        if state is not None:
            _set_state(value, state)
        for item in items:
            value.append(item)
        for key, item in keyed_items:
            value[key] = item

    def _make_closure(self, node: Node) -> None:
        original = self.thaw(node.parts[0])
        empty = [cell for cell in node.parts[3:] if cell not in self._made]
        cells = tuple(self._made.setdefault(cell, types.CellType()) for cell in node.parts[3:])
        function = types.FunctionType(original.__code__, original.__globals__, None, None, cells)
        function.__qualname__ = original.__qualname__
        function.__name__, function.__module__ = original.__name__, original.__module__
        vars(function).update(vars(original))
        self._made[node] = function
        function.__defaults__, function.__kwdefaults__ = map(self.thaw, node.parts[1:3])
        for cell in empty:
            for contents in cell.parts:
                self._made[cell].cell_contents = self.thaw(contents)


def _generator(state: serialization.GeneratorState, seed_sequence: dict[str, Any] | None, reuse: Any) -> Any:
    generator = serialization.thaw(state, reuse=reuse)
    if seed_sequence is None or serialization.same(
        getattr(generator.bit_generator.seed_seq, "state", None), seed_sequence
    ):
        return generator
    return serialization.thaw(
        state, np.random.Generator(type(generator.bit_generator)(np.random.SeedSequence(**seed_sequence)))
    )


def _array(array: np.ndarray, writeable: bool) -> np.ndarray:
    if writeable:
        return array.copy("K")
    array.flags.writeable = False  # which a file or a pickle forgets
    return array


def _view(base: np.ndarray, dtype: str, shape: tuple[int, ...], strides: tuple[int, ...], offset: int) -> np.ndarray:
    if np.dtype(dtype).hasobject:
        raise ValueError("A view cannot be of objects.")
    return np.ndarray(shape, dtype, base, offset, strides)


def _is_ordinary(value: Any) -> bool:
    return hasattr(value, "__dict__") and not isinstance(value, list | dict) and not hasattr(value, "__setstate__")


def _set_state(value: Any, state: Any) -> None:
    if hasattr(type(value), "__setstate__"):
        value.__setstate__(state)
        return
    attributes, slots = state if isinstance(state, tuple) else (state, None)
    if attributes:
        vars(value).update(attributes)
    for name, entry in (slots or {}).items():
        object.__setattr__(value, name, entry)
