"""Noticing, quickly enough for every step, that stored values have been changed."""

import collections
import gc
import io
import operator
import random
import types
from collections.abc import Collection, Iterable, Iterator
from typing import Any

import numpy as np

from mj_control.rl.attributes import Attributes, stored_on
from mj_control.utils.frozen import ATOMS
from mj_control.utils.frozen.freezing import is_code

GENERATORS = (np.random.RandomState, np.random.Generator, random.Random)
CONTAINERS = (np.ndarray, list, dict, set, collections.deque, bytearray)

MOST_WATCHED_BYTES = 1 << 16  # of one array
_MOST_REFERENCES = 2_000  # in one value

Reading = tuple[list[Any], list[Any]]


class Contents:
    """The parts of one value that can change in place.

    Attributes:
        is_complete: False if the value is too large to be watched whole.
    """

    def __init__(self, value: Any, outside: Collection[Any] = (), room: int = _MOST_REFERENCES) -> None:
        """What is `outside` is not looked into."""
        self.is_complete = True
        self._holders: list[Any] = []
        self._arrays: list[Any] = []
        self._generators: list[Any] = []
        self._has_iterator = False
        waiting, seen = [value], set(map(id, outside))
        for part in waiting:  # which grows meanwhile
            if type(part) in ATOMS or id(part) in seen or is_code(part):
                continue
            seen.add(id(part))
            if room < 0 or (isinstance(part, tuple | list | dict | set | collections.deque) and len(part) > room):
                self.is_complete = False
            else:
                inner = self._take_in(part)
                waiting += inner
                room -= len(inner)

    def read(self) -> Reading:
        states = [array.tobytes() for array in self._arrays] + list(map(_state_of, self._generators))
        return gc.get_referents(*self._holders), [object()] if self._has_iterator else states

    def has_changed(self, before: Reading) -> bool:
        """There is no telling how far an iterator has come, so one has always changed."""
        references, states = self.read()
        return states != before[1] or not _identical(references, before[0])

    def _take_in(self, part: Any) -> list[Any]:
        """Returns the values within it."""
        if isinstance(part, np.ndarray | bytearray):
            self._take_in_array(np.asarray(part))
        elif isinstance(part, GENERATORS):
            self._generators.append(part)
        elif isinstance(part, Iterator):
            self._has_iterator |= not isinstance(part, io.IOBase)
        elif isinstance(part, types.FunctionType):
            return [part.__defaults__, part.__kwdefaults__, *(part.__closure__ or ())]
        elif isinstance(part, types.MethodType):
            return [part.__self__]
        else:
            own = getattr(part, "__dict__", None)  # asking for it first settles what the object refers to
            self._holders += [part] * (type(part) is not tuple)
            return [*gc.get_referents(part), *([] if own is None else [own])]
        return []

    def _take_in_array(self, array: np.ndarray) -> None:
        base = array.base if isinstance(array.base, np.ndarray) else array
        is_foreign = base.base is not None and not isinstance(base.base, memoryview)  # as the simulation's are
        if array.flags.writeable and not is_foreign:
            self._arrays += [array] * (array.nbytes <= MOST_WATCHED_BYTES)
            self.is_complete &= array.nbytes <= MOST_WATCHED_BYTES


class WriteWatch:
    """Tells which attributes some code sets or removes, and which objects it changes in place.

    Containers and generators are not looked into, since a seeded reset takes those back whoever has changed them.
    Nor are values that are too large, of which it warns.
    """

    def __init__(self, stored: Attributes, known: Collection[str]) -> None:
        self._stored = stored
        values = ((k, v) for k, v in stored.read().items() if k not in known and type(v) not in ATOMS)
        outside = stored.links.objects.values()
        contents = {k: Contents(v, outside) for k, v in values if not isinstance(v, CONTAINERS + GENERATORS)}
        self._contents = {label: each for label, each in contents.items() if each.is_complete}
        self._before: tuple[list[dict[str, Any]], list[Reading]] = [], []

    def begin(self) -> None:
        attributes = [stored_on(owner).copy() for owner in self._stored.owners.values()]
        self._before = attributes, [contents.read() for contents in self._contents.values()]

    def end(self) -> list[str]:
        """Returns the labels of what has changed since `begin`."""
        (attributes, readings), labels = self._before, []
        for (role, owner), old in zip(self._stored.owners.items(), attributes, strict=True):
            new = stored_on(owner)
            if not _identical(new.values(), old.values()):
                names = (name for name in {**old, **new} if old.get(name, old) is not new.get(name, new))
                labels += [f"{role}.{name}" for name in names if self._stored.is_saved(role, name)]
        for (label, contents), reading in zip(list(self._contents.items()), readings, strict=True):
            if contents.has_changed(reading):
                labels.append(label)
                del self._contents[label]  # once is enough
        return labels


def _identical(a: Any, b: Any) -> bool:
    return len(a) == len(b) and all(map(operator.is_, a, b))


def _state_of(generator: Any) -> Any:
    if isinstance(generator, random.Random):
        return generator.getstate()
    state = generator.get_state(False) if hasattr(generator, "get_state") else generator.bit_generator.state
    return list(_flattened(state))


def _flattened(state: dict[str, Any]) -> Iterable[Any]:
    for value in state.values():
        if isinstance(value, dict):
            yield from _flattened(value)
        else:
            yield value.tobytes() if isinstance(value, np.ndarray) else value
