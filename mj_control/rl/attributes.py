"""What a task, a simulation or a wrapper has stored on itself. Each value has a label such as "task.goal"."""

import types
from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import Any

from mj_control.utils import frozen
from mj_control.utils.caching import by_class
from mj_control.utils.frozen import Frozen, Kind, Links, files

GENERATOR = "task._random"

_SETTINGS = ("_visualize_reward", "legacy_step", "not_saved")  # of any task or simulation, whatever it derives from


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
            for name, value in stored_on(owner).items()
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
                if slot:
                    slot.__set__(owner, values[label])
                else:
                    vars(owner)[name] = values[label]
            elif name in stored_on(owner):
                if slot:
                    slot.__delete__(owner)
                else:
                    del vars(owner)[name]

    def freeze(self, values: Mapping[str, Any], borrow: bool = False) -> Frozen:
        return frozen.freeze(values, self.links, borrow)

    def thaw(self, saved: Frozen, labels: Iterable[str], as_built: Iterable[Frozen] = (), **reuse: Any) -> None:
        """Gives the owners new copies of these values. `reuse` is `into` and `given`, as for `frozen.thaw`."""

        def held() -> Iterator[Frozen]:  # asked for only if the values have come from another process
            yield from (*as_built, self.freeze(self.read()))

        self.write(frozen.thaw(saved, labels, self.links, find_code=self.known_code(held()).find, **reuse))

    def changed_since(self, saved: Frozen, as_built: Iterable[Frozen] = ()) -> list[str]:
        """Returns the labels whose values are not those of `saved`, or raises if one of those cannot be had again."""
        stored = self.read(saved.values)
        # Comparing two generators takes longer than setting one.
        present = self.freeze({k: v for k, v in stored.items() if k in saved.values and k != GENERATOR}, borrow=True)
        shared = saved.entangled | present.entangled
        differing = {k for k, v in saved.values.items() if not frozen.same(v, present.values.get(k, saved))}
        changed = [label for label in saved.values if label in differing or (label in shared and differing & shared)]
        known = self.known_code([present, *as_built])
        for label in changed:
            if label.partition(".")[0] not in self.owners:
                raise UnsavableError(label, "this environment is of another class", "restored")
            from_elsewhere = any(node.kind is Kind.CODE and node.original is None for node in saved.nodes[label])
            if (saved.from_file or from_elsewhere) and (reason := known.unsupported_reason(saved, label)):
                raise UnsavableError(label, f"it has another value here, and {reason}", "restored")
        return changed

    def known_code(self, held: Iterable[Frozen]) -> files.KnownCode:
        return files.KnownCode([type(owner) for owner in self.owners.values()], held)


def require_savable(values: Frozen) -> None:
    for label, nodes in values.nodes.items():
        if nodes and nodes[0].kind is Kind.OPAQUE:
            raise UnsavableError(label, nodes[0].parts[0])


def is_saved(owner: Any, name: str) -> bool:
    return name not in _not_saved(type(owner))


def unsaved_values(owner: Any) -> list[Any]:
    return [value for name, value in stored_on(owner).items() if name in _not_saved(type(owner))]


def stored_on(owner: Any) -> dict[str, Any]:
    """Returns all of an object's own attributes, those in slots too."""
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


def _is_method(cls: type, name: str) -> bool:
    return isinstance(getattr(cls, name, None), types.FunctionType)
