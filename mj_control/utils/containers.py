"""The mapping in which a domain lists its tasks."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any, TypeVar

Factory = Callable[..., Any]
_F = TypeVar("_F", bound=Factory)

LISTENERS: list[Callable[[], None]] = []  # called whenever a task or a domain has been added


def announce_change() -> None:
    for listener in LISTENERS:
        listener()


class TaggedTasks(Mapping[str, Factory]):
    """Maps task names to the functions that build them, in the order they were added."""

    def __init__(self, allow_overriding_keys: bool = False) -> None:
        self.allow_overriding_keys = allow_overriding_keys
        self._factories: dict[str, Factory] = {}
        self._names_by_tag: dict[str, list[str]] = {}

    def add(self, *tags: str) -> Callable[[_F], _F]:
        """Returns a decorator that registers a function under its own name, with these tags."""
        if not all(isinstance(tag, str) for tag in tags):
            raise TypeError("Tags must be text. For a task with no tags, write @SUITE.add() with the brackets.")

        def register(factory: _F) -> _F:
            name = factory.__name__
            if name in self and not self.allow_overriding_keys:
                raise ValueError(f"A task named {name!r} exists already. Rename it, or set allow_overriding_keys.")
            self._factories[name] = factory
            for tag in tags:
                self._names_by_tag.setdefault(tag, []).append(name)
            announce_change()
            return factory

        return register

    def tagged(self, *tags: str) -> dict[str, Factory]:
        """Returns the tasks that have every one of `tags`."""
        if not tags:
            return {}
        first, *others = (self._names_by_tag.get(tag, []) for tag in tags)
        return {name: self[name] for name in first if all(name in names for names in others)}

    def tags(self) -> list[str]:
        """Returns the tags, in order of first use."""
        return list(self._names_by_tag)

    def __getitem__(self, name: str) -> Factory:
        return self._factories[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._factories)

    def __len__(self) -> int:
        return len(self._factories)

    def __repr__(self) -> str:
        return f"TaggedTasks({list(self)})"
