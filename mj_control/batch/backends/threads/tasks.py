"""Each row's own task, and the one task that stands for them all."""

import contextlib
import copy
import functools
import numbers
import operator
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from mj_control.rl.attributes import GENERATOR, Attributes
from mj_control.rl.watching import MOST_WATCHED_BYTES, Contents
from mj_control.utils import frozen
from mj_control.utils.frozen import ATOMS, Frozen, Kind
from mj_control.utils.vectors import Array

_MOST_WATCHED_REFERENCES = 20_000  # in one value. A batch's step is long enough to afford more than a single one's.


class Watched:
    """The attributes of an object that stands for all rows, with how they were when last marked."""

    def __init__(self, role: str, owner: Any) -> None:
        self.stored = Attributes({role: owner})
        self._own: dict[str, Any] = {}
        self._contents: dict[str, tuple[Callable[[Any], bool], Any]] = {}
        self._by_row: frozenset[str] = frozenset()

    def mark(self, labels: Iterable[str], by_row: Iterable[str] = ()) -> None:
        """Of the lists among `by_row`, only the items are watched, and not what is in them: the rows own those."""
        values, self._by_row = self.stored.read(), self._by_row.union(by_row)
        for label in labels:
            value = values.get(label)
            if type(value) in ATOMS:
                self._contents.pop(label, None)
            elif label in self._by_row:
                self._contents[label] = functools.partial(_has_changed, value), copy.copy(value)
            else:
                self._contents[label] = (
                    (contents := Contents(value, room=_MOST_WATCHED_REFERENCES)).has_changed,
                    contents.read(),
                )
        self._own = values

    def edited(self) -> list[str]:
        """Returns the labels of those that have been set, removed or changed in place since."""
        values, own = self.stored.read(), self._own
        labels = [label for label, (has_changed, before) in self._contents.items() if has_changed(before)]
        if len(values) == len(own) and all(map(operator.is_, values.values(), own.values())):
            return labels
        return [k for k in {**own, **values} if k in labels or values.get(k, values) is not own.get(k, own)]

    def __getstate__(self) -> dict[str, Any]:
        """What is watched goes by identity, which a copy does not keep."""
        return {**vars(self), "_own": list(self._own.keys() - self.edited()), "_contents": {}}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self.mark(state["_own"])
        self._own = {label: value for label, value in self._own.items() if label in state["_own"]}


class RowTasks:
    """Every row owns a task, on which its starts run. The other hooks run on one more, which shows what they store.

    Attributes:
        task: The one whose hooks see the whole batch. An attribute that differs by row has a leading axis there, or is
            a list if it is not made of numbers.
        written: For each row, the labels of the attributes that its episodes have written.
    """

    def __init__(self, tasks: Sequence[Any], written: Sequence[frozenset[str]], common: Iterable[str] = ()) -> None:
        """`common` labels the values that every load is given, such as a caller's settings. They are never copied."""
        self.task = copy.copy(tasks[0])
        self.written = np.array(written, object)
        self.watched = Watched("task", self.task)
        self._tasks = list(tasks)
        self._restored = np.full(len(tasks), None)  # frozen attributes, for a row's task to take when it is next needed
        self._columns: dict[str, list[Any]] = {GENERATOR: [_stored(task).read()[GENERATOR] for task in tasks]}
        self._unsaved = self._unsaved_attributes()
        self._common = set(common)
        self._share({label: value for label, value in _stored(tasks[0]).read().items() if label not in self._common})
        self.watched.mark(self._common)
        self._show([GENERATOR])

    def single(self, row: int) -> Any:
        """Returns a row's own task."""
        task, restored = self._tasks[row], self._restored[row]
        if restored is not None:
            stored, self._restored[row] = _stored(task), None
            present = stored.read(self.written[row])
            common = {label: present[label] for label in self._common}
            stored.thaw(restored, restored.values, into={GENERATOR: present[GENERATOR]}, given=common)
            stored.write({}, remove=present.keys() - restored.values.keys())
            self._columns[GENERATOR][row] = stored.read()[GENERATOR]
        return task

    def frozen(self, row: int) -> Frozen:
        if self._restored[row] is not None:
            return self._restored[row]
        stored = _stored(self._tasks[row])
        return stored.freeze(stored.read(self.written[row]))

    def generators(self) -> list[np.random.RandomState]:
        self.take_up_edits()
        for row in np.flatnonzero(self._restored).tolist():
            self.single(row)
        return list(self._columns[GENERATOR])

    def show_rows(self, rows: Iterable[int]) -> None:
        """Brings `task` up to date with what these rows' own tasks have stored."""
        shown, changed = self.watched.stored.read(), set()
        is_constant = len(self._columns) == 1 and all(type(v) in ATOMS for k, v in shown.items() if k != GENERATOR)
        for row in rows:
            if (
                is_constant
                and not self.written[row]
                and vars(self._tasks[row]).get("_random") is self._columns[GENERATOR][row]
            ):
                continue  # as in nearly every start of our own tasks
            for label, value in _stored(self._tasks[row]).read(self.written[row]).items():
                if label == GENERATOR and value is self._columns[label][row]:
                    continue
                if label in self._columns or not _same(value, shown.get(label, self)):
                    self._column(label, shown.get(label, value))[row] = value
                    changed.add(label)
        self._show(changed)
        self.watched.mark(self._common)

    def restore(self, rows: Array, values: Frozen, written: frozenset[str]) -> None:
        """Gives these rows the same attributes."""
        shown, changed = self.watched.stored.read(), []
        for label, value in frozen.thaw(values, values.values.keys() - {GENERATOR}).items():
            if label not in self._columns and _same(value, shown.get(label, self)):
                continue
            self._common.discard(label)
            if label not in self._columns and label not in written and len(rows) == len(self._tasks):
                self._share({label: value})
                continue
            column = self._column(label, shown.get(label, value))
            for row in rows.tolist():
                column[row] = value
            changed.append(label)
        self._restored[rows], self.written[rows] = [values], [written]
        self._show(changed)

    def like(self, started: Any) -> Any:
        """Returns what `task` would be if every row were this one. What it has stored is by row from now on."""
        task, shown = copy.copy(self.task), self.watched.stored.read()
        values = {
            k: v
            for k, v in _stored(started).read().items()
            if k not in (GENERATOR, *self._common) and not _same(v, shown.get(k, self))
        }
        _stored(task).write({label: _with_leading_axis([value] * len(self._tasks)) for label, value in values.items()})
        for label in values.keys() & shown.keys():
            self._column(label, shown[label])
        self._show(values.keys() & shown.keys())
        return task

    def labels_by_row(self) -> frozenset[str]:
        return frozenset(self._columns)

    def take_up_edits(self) -> None:
        """Passes on to the rows what the user has done to `task`."""
        unsaved = self._unsaved_attributes()
        for name in (name for name, value in unsaved.items() if value is not self._unsaved.get(name, unsaved)):
            for task in self._tasks:
                vars(task)[name] = unsaved[name]
        self._unsaved = unsaved
        for label in self.watched.edited():
            self._pass_on(label)

    def __getstate__(self) -> dict[str, Any]:
        """A copy of a row's task would lose its views and share its closures, so it is given them anew."""
        values = map(self.frozen, range(len(self._tasks)))
        tied = (each if any(each.has(k, Kind.VIEW, Kind.CLOSURE) for k in each.values) else None for each in values)
        return {
            **vars(self),
            "_restored": np.array([a or b for a, b in zip(self._restored, tied, strict=True)], object),
        }

    def _pass_on(self, label: str) -> None:
        shown, count = self.watched.stored.read(), len(self._tasks)
        if label in self._common and shown.get(label) is _stored(self._tasks[0]).read().get(label):
            self.watched.mark([label])  # the rows have it already
            return
        self._common.discard(label)
        if label in self._columns and not (hasattr(shown.get(label), "__len__") and len(shown[label]) == count):
            self._show([label])
            raise ValueError(f"In a batch, {label} needs a value for each of the {count} rows.")
        for row in range(count):
            stored = _stored(self.single(row))
            if label not in shown:
                stored.write({}, remove=[label])
            elif label not in self._columns:
                stored.write({label: _copy(shown[label])})
            elif not np.array_equal(value := shown[label][row], self._columns[label][row]) or label == GENERATOR:
                self._columns[label][row] = value if label == GENERATOR else _copy(value)
                stored.write({label: self._columns[label][row]})
        self.watched.mark([label], self._columns)

    def _column(self, label: str, default: Any) -> list[Any]:
        self._common.discard(label)
        if label not in self._columns:
            self._columns[label] = [default] * len(self._tasks)
        return self._columns[label]

    def _show(self, labels: Iterable[str]) -> None:
        if values := {label: _with_leading_axis(self._columns[label]) for label in labels}:
            self.watched.stored.write(values)
            self.watched.mark(values, self._columns)

    def _share(self, values: dict[str, Any]) -> None:
        copies = frozen.freeze({label: value for label, value in values.items() if label != GENERATOR})
        for node in (node for nodes in copies.nodes.values() for node in nodes):
            if (
                node.kind is Kind.ARRAY and node.parts[0].nbytes > MOST_WATCHED_BYTES
            ):  # too large to compare at every step
                node.parts[1] = False
        self.watched.stored.thaw(copies, copies.values)
        self.watched.mark(copies.values)

    def _unsaved_attributes(self) -> dict[str, Any]:
        saved = self.watched.stored.read()
        return {name: value for name, value in vars(self.task).items() if f"task.{name}" not in saved}


def copies_of(task: Any, generators: Iterable[np.random.RandomState]) -> list[Any]:
    """Returns a task like this one for each generator."""
    values, copies = _stored(task).freeze(_stored(task).read()), []
    for generator in generators:
        copies.append(copy.copy(task))
        _stored(copies[-1]).thaw(values, values.values, given={GENERATOR: generator})
    return copies


def _has_changed(by_row: Any, before: Any) -> bool:
    if isinstance(by_row, np.ndarray):
        return bool(by_row.tobytes() != before.tobytes())
    return len(by_row) != len(before) or not all(map(operator.is_, by_row, before))


def _stored(task: Any) -> Attributes:
    return Attributes({"task": task})


def _copy(value: Any) -> Any:
    return frozen.thaw(frozen.freeze({"": value}))[""]


def _same(a: Any, b: Any) -> bool:
    if a is b or type(a) is not type(b):
        return a is b
    return frozen.same(*(frozen.freeze({"": each}, borrow=True).values[""] for each in (a, b)))


def _with_leading_axis(values: list[Any]) -> Any:
    if all(map(_is_numeric, values)):
        with contextlib.suppress(ValueError):  # their shapes differ
            return np.array(values).view()  # as a view, it is copied if the task returns it as an observation
    return list(values)


def _is_numeric(value: Any, depth: int = 32) -> bool:
    if type(value) in (list, tuple):
        return depth > 0 and all(_is_numeric(item, depth - 1) for item in value)
    return isinstance(value, numbers.Number | np.ndarray | np.bool_)
