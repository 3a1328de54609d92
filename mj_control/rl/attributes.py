"""What a task, a simulation or a wrapper has stored on itself. Each value has a label such as "task.goal"."""

import collections
import contextlib
import random
import types
from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import Any

import numpy as np

from mj_control.utils import frozen, plain
from mj_control.utils.caching import by_class
from mj_control.utils.frozen import ATOMS, Frozen, Kind, Links, files

GENERATOR = "task._random"

_SETTINGS = ("_visualize_reward", "legacy_step", "not_saved")  # of any task or simulation, whatever it derives from
_GLANCED_PARTS, _GLANCED_BYTES = 64, 4096


class UnsavableError(TypeError):
    """A stored value cannot go into a snapshot, or cannot come out of one."""

    def __init__(self, label: str, reason: str, action: str = "saved") -> None:
        super().__init__(label, reason, action)

    def __str__(self) -> str:
        label, reason, action = self.args
        return (
            f"{label} cannot be {action}: {reason}. Store plain data instead. Or, if it is no part of an episode, say "
            f'so in its class: not_saved = ("{label.partition(".")[2]}",).'
        )


class Attributes:
    """The stored values of a few objects, less those that their classes list in `not_saved`."""

    def __init__(self, owners: Mapping[str, Any], links: Links = frozen.NO_LINKS) -> None:
        self.owners = owners
        self.links = Links({**links.objects, **owners}, links.arrays)

    def read(self, written: Collection[str] = ()) -> dict[str, Any]:
        """A function that is patched over a method is code, not state, unless episodes have `written` it."""
        return {
            label: value
            for role, owner in self.owners.items()
            for name, value in _stored(owner).items()
            if name not in _not_saved(type(owner))
            and ((label := f"{role}.{name}") in written or not (callable(value) and _is_method(type(owner), name)))
        }

    def write(self, values: Mapping[str, Any], remove: Iterable[str] = ()) -> None:
        """Goes past any `__setattr__` or property, as unpickling does."""
        for label in (*values, *remove):
            role, _, name = label.partition(".")
            owner = self.owners[role]
            slot = _slots(type(owner)).get(name)
            if label in values:
                slot.__set__(owner, values[label]) if slot else vars(owner).update({name: values[label]})
            elif name in _stored(owner):
                slot.__delete__(owner) if slot else vars(owner).pop(name)

    def freeze(self, values: Mapping[str, Any], **limit: float) -> Frozen:
        return frozen.freeze(values, self.links, **limit)

    def thaw(self, saved: Frozen, labels: Iterable[str], as_built: Iterable[Frozen] = (), **reuse: Any) -> None:
        """Gives the owners new copies of these values. `reuse` is `into` and `given`, as for `frozen.thaw`."""

        def held() -> Iterator[Frozen]:  # asked for only if the values have come from another process
            yield from (*as_built, self.freeze(self.read()))

        self.write(frozen.thaw(saved, labels, self.links, find_code=self.known_code(held()).find, **reuse))

    def changed_since(self, saved: Frozen, as_built: Iterable[Frozen] = ()) -> list[str]:
        """Returns the labels whose values are not those of `saved`, or raises if one of those cannot be had again."""
        stored = self.read(saved.values)
        # Comparing two generators takes longer than setting one.
        present = self.freeze({k: v for k, v in stored.items() if k in saved.values and k != GENERATOR})
        shared = saved.entangled | present.entangled
        differing = {k for k, v in saved.values.items() if not frozen.same(v, present.values.get(k, saved))}
        changed = [label for label in saved.values if label in differing or (label in shared and differing & shared)]
        known = self.known_code([present, *as_built])
        for label in changed:
            if label.partition(".")[0] not in self.owners:
                raise UnsavableError(label, "this environment is of another class", "restored")
            from_elsewhere = any(node.kind is Kind.CODE and node.original is None for node in saved.nodes[label])
            if (saved.from_file or from_elsewhere) and (reason := known.complaint(saved, label)):
                raise UnsavableError(label, f"it has another value here, and {reason}", "restored")
        return changed

    def known_code(self, held: Iterable[Frozen]) -> files.KnownCode:
        return files.KnownCode([type(owner) for owner in self.owners.values()], held)

    def glance(self, known: frozenset[str]) -> list[dict[str, Any]]:
        """Returns something that changes if a value that is not `known` does. Of a large one it sees only a part."""
        glances = []
        for role, owner in self.owners.items():
            stored, glance = _stored(owner), {}
            for name in stored.keys() - _skipped(type(owner), role, known):
                glance[name] = value if type(value := stored[name]) in ATOMS else self._parts(value)
            glances.append(glance)
        return glances

    def differences(self, before: list[dict[str, Any]], after: list[dict[str, Any]]) -> Iterator[str]:
        """Yields the labels in which two glances differ."""
        for role, old, new in zip(self.owners, before, after, strict=True):
            for name in old.keys() | new.keys():
                if not _same_glance(old.get(name, before), new.get(name, after)):
                    yield f"{role}.{name}"

    def _parts(self, value: Any) -> "_Glance":
        parts, waiting = _Glance(), [value]
        for part in waiting:  # which grows meanwhile
            if type(part) in ATOMS:
                parts.append(part)
            elif any(part is linked for linked in self.links.objects.values()):
                parts.append(id(part))
            else:
                summary, inner = _look_into(part)
                parts.append((id(part), summary))
                waiting += [each for _, each in zip(range(_GLANCED_PARTS - len(waiting)), inner, strict=False)]
        parts.kept = waiting
        return parts


class _Glance(list[Any]):
    kept: Any  # what was looked at, lest its id go to another

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Glance) and list.__eq__(self, other)

    __array_ufunc__ = None  # so that a NumPy number leaves the comparison to this


def require_savable(values: Frozen) -> None:
    for label, nodes in values.nodes.items():
        if nodes and nodes[0].kind is Kind.OPAQUE:
            raise UnsavableError(label, nodes[0].parts[0])


def unsaved_values(owner: Any) -> list[Any]:
    return [value for name, value in _stored(owner).items() if name in _not_saved(type(owner))]


def _same_glance(a: Any, b: Any) -> bool:
    return a is b or (type(a) is type(b) and bool(a == b))


def _look_into(value: Any) -> tuple[Any, Iterable[Any]]:
    """Returns what can be told of a value at once, and the values within it."""
    if isinstance(value, np.ndarray):
        is_own = value.base is None or (isinstance(value.base, np.ndarray) and value.base.base is None)
        return value.tobytes() if is_own and value.nbytes <= _GLANCED_BYTES else None, ()
    if isinstance(value, dict):
        return len(value), value.values()
    if isinstance(value, list | tuple | set | collections.deque):
        return len(value), value
    if isinstance(value, np.random.RandomState | np.random.Generator):
        return plain.to_json(plain.freeze(value)), ()
    if isinstance(value, random.Random):
        return value.getstate(), ()
    if isinstance(value, types.FunctionType):
        return None, value.__closure__ or ()
    if isinstance(value, types.CellType):
        with contextlib.suppress(ValueError):  # a variable that has no value yet
            return None, [value.cell_contents]
    if isinstance(value, types.MethodType):
        return None, [value.__self__]
    if isinstance(value, Iterator):
        return object(), ()  # there is no telling how far it has come
    return None, () if isinstance(value, type | types.ModuleType) else _stored(value).values()


def _stored(owner: Any) -> dict[str, Any]:
    stored: dict[str, Any] = getattr(owner, "__dict__", {})
    if slots := _slots(type(owner)):
        return stored | {name: getattr(owner, name) for name in slots if hasattr(owner, name)}
    return stored


@by_class
def _slots(cls: type) -> dict[str, Any]:
    members = (item for owner in cls.__mro__ if "__slots__" in vars(owner) for item in vars(owner).items())
    return {name: member for name, member in members if isinstance(member, types.MemberDescriptorType)}


@by_class
def _not_saved(cls: type) -> frozenset[str]:
    lists = [vars(owner).get("not_saved", ()) for owner in cls.__mro__]
    if any(isinstance(names, str) for names in lists):
        raise TypeError(f'{cls.__name__}.not_saved must be a tuple of names. For one name, write ("name",).')
    return frozenset(_SETTINGS).union(*lists)


@by_class
def _skipped(cls: type, role: str, known: frozenset[str]) -> frozenset[str]:
    return _not_saved(cls) | {label.removeprefix(f"{role}.") for label in (*known, GENERATOR)}


def _is_method(cls: type, name: str) -> bool:
    return isinstance(getattr(cls, name, None), types.FunctionType)
