"""Indexing MuJoCo's arrays by name, as in `physics.named.data.xpos["torso", "z"]`."""

import functools
import math
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np

from mj_control.mujoco import axes, fields
from mj_control.utils import spelling
from mj_control.utils.vectors import Array


class FieldIndexer:
    """One array, whose rows and columns take names wherever NumPy takes integers.

    Each key is resolved once. In a batch the array has one more axis in front, which keys pass over.
    """

    def __init__(self, name: str, array: Array, field_axes: axes.Axes, batched: bool = False) -> None:
        self.axes = field_axes
        self._name = name
        self._array = array
        self._front = (slice(None),) if batched else ()
        self._resolved: dict[Any, tuple[Array, Any]] = {}

    def __getitem__(self, key: Any) -> Any:
        try:
            array, index = self._resolved[key]
        except (KeyError, TypeError):
            array, index = self._resolve(key)
        return array[index]

    def __setitem__(self, key: Any, value: Any) -> None:
        array, index = self._resolve(key)
        array[index] = value

    def _resolve(self, key: Any) -> tuple[Array, Any]:
        shape = self._array.shape[len(self._front) :]
        # A tuple has a part for each axis. Where there is only one axis, several names are so many rows.
        items = key if isinstance(key, tuple) and (len(shape) > 1 or len(key) == 1) else (key,)
        handle = _cache_key(key, items)
        if handle in self._resolved:
            return self._resolved[handle]

        if len(items) > len(shape):
            raise IndexError(f"{self._name} has {len(shape)} axes, but the key {key!r} has {len(items)} parts.")
        index = tuple(axis.convert_key_item(item) for axis, item in zip(self.axes, items, strict=False)) + items[2:]
        array = self._array
        if handle is not None and any(isinstance(item, np.ndarray) for item in index):
            # One index into the flattened array is several times faster than one for each axis.
            index = (np.arange(math.prod(shape)).reshape(shape)[index],)
            array = array.reshape(*array.shape[: len(self._front)], -1)
        index = self._front + index
        resolved = array, index[0] if len(index) == 1 else index
        if handle is not None:
            self._resolved[handle] = resolved
        return resolved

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
    """Returns a hashable stand-in for a key of names, integers and slices, or None for any other key."""
    parts: list[Any] = []
    for item in items:
        if isinstance(item, list | tuple) and item and isinstance(item[0], str):
            parts.append(tuple(item))
        elif isinstance(item, slice):
            parts.append((slice, item.start, item.stop, item.step))
        elif isinstance(item, str | int):
            parts.append(item)
        else:
            return None
    return key if parts == list(items) and not isinstance(key, list) else tuple(parts)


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
            raise AttributeError(spelling.unknown("array field", name, self._extents))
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
