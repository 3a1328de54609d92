"""One task object for a whole batch, with the attributes in which its rows differ."""

import copy
import numbers
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from mj_control.utils import plain
from mj_control.utils.vectors import Array


class RowTasks:
    """Keeps each row's generator, and whatever else its starts have stored.

    Attributes:
        task: The task whose hooks see the whole batch. An attribute that differs by row has a leading axis there, or
            is a list if it is not made of numbers.
    """

    def __init__(self, task: Any, count: int) -> None:
        self.task = copy.copy(task)
        self._count = count
        self._by_row: dict[str, list[Any]] = {}
        self._shown: dict[str, Any] = {}  # what `task` was last given for each of those

    def single(self, row: int) -> Any:
        """Returns a task for this row alone."""
        task: Any = object.__new__(type(self.task))
        for name, value in self.attributes(row).items():
            # A start may fill a container in place, which must not reach the other rows.
            private = isinstance(value, np.ndarray | list | dict | plain.GeneratorState)
            vars(task)[name] = plain.thaw(value) if private else value
        return task

    def attributes(self, row: int) -> dict[str, Any]:
        """Returns a row's attributes themselves. After a restore, generators are still frozen."""
        return {**vars(self.task), **{name: values[row] for name, values in self._by_row.items()}}

    def generators(self) -> list[np.random.RandomState]:
        self.take_up_assignments()
        frozen = ((r, g) for r, g in enumerate(self._by_row["_random"]) if isinstance(g, plain.GeneratorState))
        self.store([(row, {"_random": plain.thaw(state)}) for row, state in frozen])
        return list(self._by_row["_random"])

    def differences(self, task: Any) -> dict[str, Any]:
        """Returns the attributes of one row's task that it does not share with all the others."""
        return {name: value for name, value in vars(task).items() if not self._shares(name, value)}

    def store(self, differences_by_row: Iterable[tuple[int, Mapping[str, Any]]]) -> None:
        changed = set()
        for row, differences in differences_by_row:
            for name, value in differences.items():
                if name not in self._by_row or self._by_row[name][row] is not value:
                    self._rows_of(name, value)[row] = value
                    changed.add(name)
        for name in changed:
            self._show(name)

    def assign(self, rows: Array, attributes: Mapping[str, Any]) -> None:
        """Gives these rows the same frozen attributes."""
        self.take_up_assignments()
        for name, value in attributes.items():
            if not self._shares(name, value):
                values = self._rows_of(name, value)
                for row in rows.tolist():
                    values[row] = value
                self._show(name)

    def take_up_assignments(self) -> None:
        """Notices where the user has replaced one of `task`'s lists or arrays of values by row."""
        for name, shown in self._shown.items():
            value = vars(self.task)[name]
            if value is not shown:
                if np.shape(value)[:1] != (self._count,):
                    vars(self.task)[name] = shown
                    raise ValueError(f"In a batch, task.{name} needs a value for each of the {self._count} rows.")
                self._by_row[name], self._shown[name] = list(value), value

    def _shares(self, name: str, value: Any) -> bool:
        shared = vars(self.task)
        return name not in self._by_row and name in shared and plain.same(value, shared[name])

    def _rows_of(self, name: str, default: Any) -> list[Any]:
        if name not in self._by_row:
            self._by_row[name] = [getattr(self.task, name, default)] * self._count
        return self._by_row[name]

    def _show(self, name: str) -> None:
        values: Any = list(self._by_row[name])
        if all(map(_is_numeric, values)) and len({np.shape(value) for value in values}) == 1:
            values = np.array(values).view()  # as a view, it is copied if the task returns it as an observation
        vars(self.task)[name] = self._shown[name] = values


def _is_numeric(value: Any) -> bool:
    if isinstance(value, list | tuple):
        return all(map(_is_numeric, value))
    return isinstance(value, numbers.Number | np.ndarray | np.bool_)
