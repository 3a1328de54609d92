"""Indexing MuJoCo's arrays by name, as in `physics.named.data.xpos["torso", "z"]`."""

import dataclasses
import functools
import math
import operator
import sys
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np

from mj_control.mujoco import axes, fields
from mj_control.utils import validation
from mj_control.utils.arrays import Array


@dataclasses.dataclass(slots=True)
class _Access:
    read: Callable[[], Any]
    array: Array
    place: Any


def _access(array: Array, place: Any) -> _Access:
    return _Access(functools.partial(operator.getitem, array, place), array, place)


def rows_from(first: int) -> range:
    """Returns a key that means `first:`. Unlike a slice it can be hashed, so it is resolved only once."""
    return range(first, sys.maxsize)


class FieldIndexer:
    """One array, whose rows and columns take names wherever NumPy takes integers.

    Each key is resolved once. In a batch the array has one more axis in front, which keys pass over.
    """

    def __init__(self, name: str, array: Array, field_axes: axes.Axes, batched: bool = False) -> None:
        self.axes = field_axes
        self._name = name
        self._array = array
        self._front = (slice(None),) if batched else ()
        self._resolved: dict[Any, _Access] = {}

    def __getitem__(self, key: Any) -> Any:
        try:
            return self._resolved[key].read()
        except (KeyError, TypeError):
            pass
        return self._resolve(key).read()

    def __setitem__(self, key: Any, value: Any) -> None:
        try:
            access = self._resolved[key]
        except (KeyError, TypeError):
            access = self._resolve(key)
        access.array[access.place] = value

    def _resolve(self, key: Any) -> _Access:
        shape = self._array.shape[len(self._front) :]
        # A tuple has a part for each axis. Where there is only one axis, several names are so many rows.
        items = key if isinstance(key, tuple) and (len(shape) > 1 or len(key) == 1) else (key,)
        handle = _cache_key(key, items)
        if handle in self._resolved:
            return self._resolved[handle]

        if len(items) > len(shape):
            raise IndexError(f"{self._name} has {len(shape)} axes, but the key {key!r} has {len(items)} parts.")
        index = tuple(axis.convert_key_item(item) for axis, item in zip(self.axes, items, strict=False)) + items[2:]
        if handle is None:
            return _access(self._array, self._front + index)
        if any(isinstance(item, np.ndarray) for item in index):
            self._resolved[handle] = self._gathering(np.arange(math.prod(shape)).reshape(shape)[index].copy())
        else:
            self._resolved[handle] = _access(self._array, self._front + index)
        return self._resolved[handle]

    def _gathering(self, positions: Array) -> _Access:
        """One index into the flattened array is several times faster than one for each axis."""
        if not self._front:
            return _access(self._array.reshape(-1), positions)
        rows = self._array.reshape(len(self._array), -1)
        return _Access(functools.partial(rows.take, positions, 1), rows, (slice(None), positions))

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return getattr(self._array, name)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.array(self._array, dtype) if copy else np.asarray(self._array, dtype)

    def __len__(self) -> int:
        return len(self._array)

    def __iter__(self) -> Any:
        return iter(self._array)

    def __repr__(self) -> str:
        title = f"FieldIndexer({self._name}):"
        if self._front or not self._array.size:
            return f"{title} shape {self._array.shape}"
        table = self._array.reshape(len(self._array), -1)
        names = self.axes.row.labels(len(table))
        number_width, name_width = len(str(len(table) - 1)), max(map(len, names))
        lines = [title]
        if self.axes.col.names:
            header = "".join(f"{name:<10.9}" for name in self.axes.col.labels(table.shape[1]))
            lines.append(" " * (number_width + name_width + 4) + header)
        for number, (name, row) in enumerate(zip(names, table, strict=True)):
            cells = " ".join(f"{float(value):< 9.3g}" for value in row)
            lines.append(f"{number:>{number_width}} {name:>{name_width}} [{cells}]")
        return "\n".join(lines)


def _cache_key(key: Any, items: tuple[Any, ...]) -> Any:
    """Returns the key, or a hashable stand-in for one with lists of names or slices. Other keys give None."""
    parts: list[Any] = []
    for item in items:
        if isinstance(item, list) and item and isinstance(item[0], str):
            parts.append(tuple(item))
        elif isinstance(item, slice):
            parts.append((slice, item.start, item.stop, item.step))
        elif isinstance(item, str | int | np.integer | range) or _is_tuple_of_names(item):
            parts.append(item)
        else:
            return None
    return key if parts == list(items) else tuple(parts)


def _is_tuple_of_names(item: Any) -> bool:
    return isinstance(item, tuple) and bool(item) and (isinstance(item[0], str) or _is_tuple_of_names(item[0]))


class StructIndexer:
    """The arrays of a model or of its data, each as a FieldIndexer."""

    _struct: Any
    _extents: Mapping[str, tuple[str | int, ...]]
    _row_axis: Callable[[Any], axes.Axis]

    def __init__(
        self, struct: Any, extents: Mapping[str, tuple[str | int, ...]], row_axis: Callable[[Any], axes.Axis]
    ) -> None:
        vars(self).update(_struct=struct, _extents=extents, _row_axis=row_axis)

    def __getattr__(self, name: str) -> FieldIndexer:
        if name.startswith("_"):
            raise AttributeError(name)
        if name not in self._extents:
            raise AttributeError(validation.unknown("array field", name, self._extents))
        array = getattr(self._struct, name)
        rows, *others = self._extents[name]
        columns = self._row_axis(others[0]) if others and isinstance(others[0], str) else None
        field_axes = axes.Axes(self._row_axis(rows), columns or axes.column_axis(name, array.shape[-1]))
        indexer = vars(self)[name] = FieldIndexer(name, array, field_axes, batched=array.ndim > 1 + len(others))
        return indexer

    def __setattr__(self, name: str, value: Any) -> None:
        setattr(self._struct, name, value)

    def __dir__(self) -> list[str]:
        return sorted(self._extents)


class NamedIndexStructs(NamedTuple):
    model: Any
    data: Any


def index_by_name(model: Any, data: Any) -> NamedIndexStructs:
    row_axis = functools.cache(functools.partial(axes.row_axis, model))
    return NamedIndexStructs(
        StructIndexer(model, fields.MODEL_EXTENTS, row_axis), StructIndexer(data, fields.DATA_EXTENTS, row_axis)
    )
