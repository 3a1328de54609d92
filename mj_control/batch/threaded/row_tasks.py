"""Each row's own task, and the one task that stands for them all."""

import contextlib
import copy
import numbers
import operator
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from mj_control.rl.attributes import GENERATOR, Attributes, stored_on
from mj_control.rl.interfaces import Task
from mj_control.rl.tracking import Assignments
from mj_control.utils import frozen, warning
from mj_control.utils.arrays import Array
from mj_control.utils.frozen import ATOMS, Frozen, Kind

_MISSING = object()
_NUMERIC = np.ndarray, np.bool_, numbers.Number
_MOST_COMPARED_BYTES = 1 << 16  # of an array that all rows have alike. A larger one is made read-only instead.


class ChangeFinder:
    """Finds the attributes of the batch's task, or of its physics, that have changed since they were marked."""

    def __init__(self, role: str, owner: Any) -> None:
        self.stored, self._owner = Attributes({role: owner}), owner
        self._unreplaced: list[Any] | None = None  # all of the owner's values, while they are the marked ones
        self._objects: dict[str, Any] = {}
        self._contents: dict[str, Any] = {}  # a Frozen, or for a value by row a shallow copy

    def mark(self, labels: Iterable[str], by_row: bool = False) -> None:
        """Of a list that is `by_row`, only the items are compared, and not what is in them: the rows own those."""
        values, self._unreplaced = self.stored.read(), None
        for label in labels:
            self._objects.pop(label, None)
            self._contents.pop(label, None)
            if label in values:
                value = self._objects[label] = values[label]
                if type(value) not in ATOMS:
                    self._contents[label] = value.copy() if by_row else frozen.freeze({label: value})

    def skip_contents(self, labels: Iterable[str]) -> None:
        for label in labels:
            self._contents.pop(label, None)

    def as_marked(self, label: str) -> Any:
        """Returns the value that a shared attribute had, or None if there was none."""
        contents = self._contents.get(label)
        return frozen.thaw(contents)[label] if isinstance(contents, Frozen) else self._objects.get(label)

    def is_replaced(self, label: str) -> bool:
        return self.stored.read().get(label, _MISSING) is not self._objects.get(label, _MISSING)

    def changed(self) -> list[str]:
        """Returns the labels of those that have been set, removed or changed in place."""
        objects, known, own = self._objects, self._unreplaced, list(stored_on(self._owner).values())
        in_place = [label for label, before in self._contents.items() if _has_changed(label, objects[label], before)]
        if known is not None and len(own) == len(known) and all(map(operator.is_, own, known)):
            return in_place
        values = self.stored.read()
        replaced = [k for k in {**objects, **values} if values.get(k, _MISSING) is not objects.get(k, _MISSING)]
        self._unreplaced = None if replaced else own
        return list(dict.fromkeys(replaced + in_place))


class RowTasks:
    """Every row owns a task, on which `initialize_episode` runs. The other hooks run on one more, `task`.

    Values go from the rows to `task` after a start or a restore, and back when the user edits `task`. What `task` holds
    is said to be *shown*. It shows one copy of a value that all rows have alike. For a value that differs by row, or
    has done so, we keep a *column* of each row's value, and `task` shows that column stacked.

    Attributes:
        task: The one whose hooks see the whole batch. An attribute that differs by row has a leading axis there, or is
            a list if it is not made of numbers.
        assignments: For each row, who has assigned its task's attributes.
        common: The labels of the values that every load is given, such as a caller's settings. They are never copied.
        memory: The labels of the values that `task`'s hooks assign. A row's task takes them when it is next needed.
    """

    def __init__(
        self, task: Task, own_tasks: Sequence[Task], assignments: Sequence[Assignments], common: Iterable[str] = ()
    ) -> None:
        """`task` is given the attributes of the first of `own_tasks`."""
        self.task, self.assignments, self.common = task, list(assignments), set(common)
        self.memory: set[str] = set()
        self.changes = ChangeFinder("task", task)
        self._tasks = list(own_tasks)
        self._restored = np.full(len(own_tasks), None)  # frozen attributes, which a row's task has yet to take
        self._columns: dict[str, Any] = {GENERATOR: [vars(each)["_random"] for each in own_tasks]}  # each row's value
        self._unsaved: dict[str, Any] = {}
        first = _stored(own_tasks[0]).read()
        self.changes.stored.write(first, remove=self.changes.stored.read().keys() - first.keys())
        self._show_one_copy({label: value for label, value in first.items() if label not in self.common})
        self.changes.mark(self.common)
        self.changes.skip_contents(self.common)
        self._show([GENERATOR])

    def synced_task(self, row: int) -> Task:
        """Returns a row's own task, once it has taken what was restored and what hooks have assigned."""
        task, restored = self._tasks[row], self._restored[row]
        if restored is not None:
            stored, self._restored[row] = _stored(task), None
            present = stored.read(self.assignments[row].by_hooks)
            common = {label: present[label] for label in self.common}
            stored.thaw(restored, restored.values, into={GENERATOR: present[GENERATOR]}, given=common)
            stored.write({}, remove=present.keys() - restored.values.keys())
            self._columns[GENERATOR][row] = stored.read()[GENERATOR]
        if self.memory:
            _stored(task).write({label: copy.copy(self._columns[label][row]) for label in self.memory})
        return task

    def frozen(self, row: int) -> Frozen:
        if self._restored[row] is not None and not self.memory:
            return self._restored[row]
        stored = _stored(self.synced_task(row))
        return stored.freeze(stored.read(self.assignments[row].by_hooks))

    def generators(self) -> list[np.random.RandomState]:
        self.sync_to_rows()
        for row in np.flatnonzero(self._restored).tolist():
            self.synced_task(row)
        return list(self._columns[GENERATOR])

    def labels_by_row(self) -> frozenset[str]:
        return frozenset(self._columns)

    # From the rows to `task`.

    def stack_rows(self, rows: Iterable[int]) -> None:
        """Brings `task` up to date with what these rows' own tasks have stored."""
        shown, changed = self.changes.stored.read(), set()
        has_only_atoms = all(type(value) in ATOMS for label, value in shown.items() if label != GENERATOR)
        is_uniform = has_only_atoms and len(self._columns) == 1
        for row in rows:
            task, by_hooks = self._tasks[row], self.assignments[row].by_hooks
            if is_uniform and not by_hooks and vars(task)["_random"] is self._columns[GENERATOR][row]:
                continue  # as in nearly every start of our own tasks
            for label, value in _stored(task).read(by_hooks).items():
                if label == GENERATOR and value is self._columns[label][row]:
                    continue
                if label in self._columns or not _same(value, shown.get(label, _MISSING)):
                    self._column(label, shown.get(label, value))[row] = value
                    changed.add(label)
        self._show(changed)
        for label in changed & self.memory:
            if {np.float32, np.float64} <= {np.asarray(value).dtype.type for value in self._columns[label]}:
                warn_of_precision(label)

    def restore(self, rows: Array, values: Frozen, assignments: Assignments) -> None:
        """Gives these rows the same attributes."""
        shown, changed = self.changes.stored.read(), []
        for label, value in frozen.thaw(values, values.values.keys() - {GENERATOR}).items():
            if label not in self._columns and _same(value, shown.get(label, _MISSING)):
                continue
            self.common.discard(label)
            if label not in self._columns and label not in assignments.by_hooks and len(rows) == len(self._tasks):
                self._show_one_copy({label: value})
                continue
            column = self._column(label, shown.get(label, value))
            for row in rows.tolist():
                column[row] = value
            changed.append(label)
        self._restored[rows] = [values]
        for row in rows.tolist():
            self.assignments[row] = assignments
        self._show(changed)

    def trial_task(self, started: Task, assigned: frozenset[str]) -> Task:
        """Returns what `task` would be if every row were this one. What its start stored is by row from now on."""
        shown, values = self.changes.stored.read(), {}
        [task] = copies_of(self.task, [shown[GENERATOR]], self.common)  # whose hooks may change its values in place
        for label, value in _stored(started).read().items():
            may_be_memory = label in assigned and isinstance(value, np.ndarray)
            if label not in (GENERATOR, *self.common) and (
                may_be_memory or not _same(value, shown.get(label, _MISSING))
            ):
                values[label] = value
        _stored(task).write({label: _with_leading_axis([value] * len(self._tasks)) for label, value in values.items()})
        for label in values.keys() & shown.keys():
            self._column(label, shown[label])
        self._show(values.keys() & shown.keys())
        return task

    # From `task` to the rows.

    def remember(self, label: str, rows: Array | None) -> bool:
        """Takes what a hook has left in an attribute as the new value of the rows in this mask, or of all.

        Returns False unless the attribute was a number or an array, and has kept its shape in each row.
        """
        count = len(self._tasks)
        new: Any = self.changes.stored.read().get(label)
        old: Any = self._columns[label][0] if label in self._columns else self.changes.as_marked(label)
        if label in self.common or not (_is_array(old) and _is_array(new)):
            return False
        if np.shape(new) == (shape := np.shape(old)):
            new = np.broadcast_to(new, (count, *shape))
        elif np.shape(new) != (count, *shape):
            return False
        if rows is not None:
            new = np.where(rows.reshape(count, *[1] * len(shape)), new, np.array(self._columns.get(label, old)))
        self.set_memory({label: new})
        return True

    def set_memory(self, values: Mapping[str, Array]) -> None:
        self.memory.update(values)
        self._columns.update({label: np.array(by_row) for label, by_row in values.items()})
        self._show(values)

    def sync_to_rows(self) -> None:
        """Passes on to the rows what the user has done to `task`."""
        saved = self.changes.stored.read()
        unsaved = {name: value for name, value in vars(self.task).items() if f"task.{name}" not in saved}
        if edited := {name: value for name, value in unsaved.items() if value is not self._unsaved.get(name, _MISSING)}:
            for task in self._tasks:
                vars(task).update(edited)
        self._unsaved = unsaved
        for label in self.changes.changed():
            self._pass_on(label)

    def _pass_on(self, label: str) -> None:
        shown, count, is_by_row = self.changes.stored.read(), len(self._tasks), label in self._columns
        if is_by_row and not (hasattr(shown.get(label), "__len__") and len(shown[label]) == count):
            self._show([label])
            raise ValueError(f"In a batch, {label} needs a value for each of the {count} environments.")
        is_assignment = self.changes.is_replaced(label) and label != GENERATOR and label not in self.memory
        self.common.discard(label)
        for row in range(count):
            stored = _stored(self.synced_task(row))
            if label not in shown:
                stored.write({}, remove=[label])
                continue
            value = shown[label][row] if is_by_row else shown[label]
            if label != GENERATOR:
                is_same = is_by_row and np.array_equal(value, self._columns[label][row])
                value = stored.read().get(label, value) if is_same else _copy(value)
            stored.write({label: value})
            if is_by_row:
                self._column(label, None)[row] = value
            if is_assignment:
                self.assignments[row] = self.assignments[row].with_users({label: value})
        self.changes.mark([label], is_by_row)

    def _column(self, label: str, default: Any) -> list[Any]:
        """Returns the list of each row's value, to write into."""
        self.common.discard(label)
        if not isinstance(self._columns.get(label), list):
            self._columns[label] = list(self._columns.get(label, [default] * len(self._tasks)))
        return self._columns[label]

    def _show(self, labels: Iterable[str]) -> None:
        if values := {label: _with_leading_axis(self._columns[label]) for label in labels}:
            self.changes.stored.write(values)
            self.changes.mark(values, by_row=True)

    def _show_one_copy(self, values: dict[str, Any]) -> None:
        copies = frozen.freeze({label: value for label, value in values.items() if label != GENERATOR})
        for node in (node for nodes in copies.nodes.values() for node in nodes):
            if node.kind is Kind.ARRAY and node.parts[0].nbytes > _MOST_COMPARED_BYTES:
                node.parts[1] = False  # whether it can be written to
        self.changes.stored.thaw(copies, copies.values)
        self.changes.mark(copies.values)


def warn_of_precision(label: str) -> None:
    warning.warn(
        f"{label} is float32 in some environments or steps and float64 in others, so the batch rounds differently "
        "from single environments. Convert the action first: action = np.asarray(action, float)."
    )


def copies_of(task: Task, generators: Iterable[np.random.RandomState], common: Iterable[str] = ()) -> list[Task]:
    """Returns a task like this one for each generator. They share the values whose labels are in `common`."""
    present, copies = _stored(task).read(), []
    values, shared = _stored(task).freeze(present), {label: present[label] for label in common}
    for generator in generators:
        copies.append(copy.copy(task))
        _stored(copies[-1]).thaw(values, values.values, given={**shared, GENERATOR: generator})
    return copies


def _has_changed(label: str, value: Any, before: Any) -> bool:
    if isinstance(before, Frozen):
        return not frozen.same(frozen.freeze({label: value}, borrow=True).values[label], before.values[label])
    if isinstance(value, np.ndarray):
        return bool(value.tobytes() != before.tobytes())
    return len(value) != len(before) or not all(map(operator.is_, value, before))


def _stored(task: Task) -> Attributes:
    return Attributes({"task": task})


def _copy(value: Any) -> Any:
    return frozen.thaw(frozen.freeze({"": value}))[""]


def _same(a: Any, b: Any) -> bool:
    if a is b or type(a) is not type(b):
        return a is b
    return frozen.same(*(frozen.freeze({"": each}, borrow=True).values[""] for each in (a, b)))


def _with_leading_axis(values: Any) -> Any:
    if isinstance(values, np.ndarray) or all(map(_is_numeric, values)):
        with contextlib.suppress(ValueError):  # their shapes differ
            return np.array(values).view()  # as a view, it is copied if the task returns it as an observation
    return list(values)


def _is_numeric(value: Any, depth: int = 32) -> bool:
    if type(value) in (list, tuple):
        return depth > 0 and all(_is_numeric(item, depth - 1) for item in value)
    return isinstance(value, _NUMERIC)


def _is_array(value: Any) -> bool:
    return isinstance(value, _NUMERIC) and np.asarray(value).dtype.kind in "biufc"
