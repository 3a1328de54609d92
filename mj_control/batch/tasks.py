"""One task object for a whole batch, with the attributes in which its rows differ."""

import copy
import numbers
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np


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

    def single(self, row: int) -> Any:
        """Returns a task for this row alone."""
        task: Any = object.__new__(type(self.task))
        attributes = vars(task)
        for name, shared in vars(self.task).items():
            value = self._by_row[name][row] if name in self._by_row else shared
            # A start may fill a container in place, which must not reach the other rows.
            attributes[name] = copy.deepcopy(value) if isinstance(value, np.ndarray | list | dict) else value
        return task

    def differences(self, task: Any) -> dict[str, Any]:
        """Returns the attributes of one row's task that it does not share with all the others."""
        shared = vars(self.task)
        return {
            name: value
            for name, value in vars(task).items()
            if name in self._by_row or name not in shared or not _same(value, shared[name])
        }

    def store(self, differences_by_row: Iterable[tuple[int, Mapping[str, Any]]]) -> None:
        changed = set()
        for row, differences in differences_by_row:
            for name, value in differences.items():
                if name not in self._by_row:
                    self._by_row[name] = [getattr(self.task, name, value)] * self._count
                    changed.add(name)
                if self._by_row[name][row] is not value:
                    self._by_row[name][row] = value
                    changed.add(name)
        for name in changed:
            vars(self.task)[name] = _column(self._by_row[name])


def is_numeric(value: Any) -> bool:
    if isinstance(value, list | tuple):
        return all(map(is_numeric, value))
    return isinstance(value, numbers.Number | np.ndarray | np.bool_)


def _same(a: Any, b: Any) -> bool:
    if a is b:
        return True
    if isinstance(a, dict) and isinstance(b, dict):
        return a.keys() == b.keys() and all(_same(a[key], b[key]) for key in a)
    if isinstance(a, list | tuple) and isinstance(b, list | tuple):
        return len(a) == len(b) and all(map(_same, a, b))
    return np.array_equal(a, b)


def _column(values: list[Any]) -> Any:
    if all(map(is_numeric, values)) and len({np.shape(value) for value in values}) == 1:
        return np.array(values).view()  # as a view, it is copied if the task returns it as an observation
    return list(values)
