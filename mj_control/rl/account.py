"""Keeping an environment's account of state: what it was built with, and what episodes have written since."""

import copy
import dataclasses
import functools
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from mj_control.rl import attributes
from mj_control.rl.attributes import GENERATOR, Attributes, UnsavableError
from mj_control.rl.interfaces import Record
from mj_control.rl.state import EpisodeState
from mj_control.rl.watching import CONTAINERS, GENERATORS, Contents
from mj_control.utils import frozen, migrating, serialization, warning
from mj_control.utils.frozen import Frozen, Kind

__getattr__ = migrating.for_pickles(__name__, "Origin")

_SAMPLED_SEEDS = range(4)
_MOST_BYTES_AS_BUILT = 64e6  # of one value. A task may well refer to the agent, and that to its replay buffer.


@dataclasses.dataclass(eq=False)
class AsBuilt:
    """An environment before its first episode, which is what a seeded reset goes back to. A batch's rows share one.

    Attributes:
        values: The attributes of its task and its physics.
        arguments: The plain data among the task's, by name. They tell it from other tasks of its class.
        objects: The ordinary objects among them, themselves: whoever built the task may hold them too.
        config: The `suite.EnvConfig` that it was loaded from, if any.
        seed: What it was loaded with, if that was a number.
        step_limit: The one that the task's factory gave it.
        wrappers: How many that factory put around it. They are part of the task.
        rebuild: Builds the environment anew from a seed, where the seed may shape more than the task's generator.
    """

    values: Frozen
    arguments: Record
    objects: Mapping[str, Any]
    config: Any = None
    seed: int | None = None
    step_limit: int | None = None
    wrappers: int = 0
    rebuild: Callable[[int], Any] | None = None

    @classmethod
    def of(cls, stored: Attributes, present: Mapping[str, Any]) -> "AsBuilt":
        values = stored.freeze(present, most_bytes=_MOST_BYTES_AS_BUILT)
        arguments = {
            label.removeprefix("task."): serialization.freeze(value)
            for label, value in present.items()
            if label.startswith("task.")
            and label != GENERATOR
            and serialization.is_serializable(value)
            and not _is_generator(value)
        }
        objects = {k: v for k, v in present.items() if getattr(values.values[k], "kind", None) is Kind.OBJECT}
        return cls(values, arguments, objects)

    @functools.cached_property
    def at_sampled_seeds(self) -> list[Any]:
        """The environment as some fixed seeds build it, which shows what it is that seeds change."""
        return [self.rebuild(seed) for seed in _SAMPLED_SEEDS] if self.rebuild else []

    @functools.cached_property
    def at_own_seed(self) -> list[Any]:
        known = self.rebuild and self.seed is not None and self.seed not in _SAMPLED_SEEDS
        return [self.rebuild(self.seed)] if known else []  # type: ignore[misc, arg-type]

    @functools.cached_property
    def seeded(self) -> frozenset[str]:
        """The labels of the attributes that depend on the seed."""
        return differing_labels([env.account.as_built for env in self.at_sampled_seeds])

    def __getstate__(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in dataclasses.fields(self)} | {"objects": {}}

    def __setstate__(self, state: dict[str, Any]) -> None:
        origin = state.pop("origin", None)
        vars(self).update(state, **migrating.migration("origin_fields")(*origin) if origin else {})


@dataclasses.dataclass(eq=False)
class Account:
    """Follows what an environment's task and physics store, and takes it back.

    Attributes:
        as_built: What a seeded reset goes back to.
        written: The labels of the attributes that episodes have written. Other changes are the user's, and stay.
    """

    as_built: AsBuilt
    written: frozenset[str] = frozenset()

    @classmethod
    def of_first_release(cls, stored: Attributes, built_with: Record, written: set[str]) -> "Account":
        """That release kept only the task's plain data as it was built. The rest is taken as it is now."""
        labels = frozenset(f"task.{name}" for name in written)
        values = {label: value for label, value in stored.read().items() if label not in labels}
        values |= {f"task.{name}": serialization.thaw(value) for name, value in built_with.items()}
        return cls(AsBuilt.of(stored, values), labels)

    def note_writes(self, labels: Sequence[str]) -> None:
        if labels and not self.written.issuperset(labels):
            self.written = self.written.union(labels)

    def capture(self, stored: Attributes) -> tuple[Frozen, dict[str, str]]:
        """Returns the attributes, and why some could not come back from a file."""
        values = stored.freeze(stored.read(self.written))
        attributes.require_savable(values)
        return values, self.not_portable(stored, values, self.written)

    def not_portable(self, stored: Attributes, values: Frozen, written: Iterable[str]) -> dict[str, str]:
        """What episodes have left alone need not be made again: the same task has it in any process."""
        known = stored.known_code([self.as_built.values])
        built = self.as_built.values.values
        suspects = (k for k in values.values if k in written or (k in built and values.has(k, Kind.OBJECT, Kind.CODE)))
        changed = (k for k in suspects if k in written or not frozen.same(values.values[k], built[k]))
        reasons = {label: known.unsupported_reason(values, label) for label in changed}
        return {label: reason for label, reason in reasons.items() if reason}

    def plan_restore(self, stored: Attributes, state: EpisodeState) -> Callable[[], None]:
        """Returns a function that restores the attributes, or raises before anything has changed."""
        saved, built = state.attributes, self.as_built
        changed = stored.changed_since(saved, [built.values])
        present = stored.read(self.written)
        if state.written is None:
            gone = [k for k, v in present.items() if k.startswith("task.") and serialization.is_serializable(v)]
        else:
            gone = [k for k, v in present.items() if k in self.written or serialization.is_serializable(v)]

        def restore() -> None:
            into = {k: v for k, v in present.items() if v is built.objects.get(k) or _is_generator(v)}
            stored.thaw(saved, changed, [built.values], into=into)
            stored.write({}, remove=[label for label in gone if label not in saved.values])
            self.written = self.written_in(state)

        return restore

    def written_in(self, state: EpisodeState) -> frozenset[str]:
        if state.written is not None:
            return state.written
        built = self.as_built.values.values
        return frozenset(k for k, v in state.attributes.values.items() if not frozen.same(v, built.get(k, built)))

    def reseed(self, stored: Attributes, seed: int, fresh: Any) -> np.random.RandomState:
        """Takes the attributes back to how `seed` builds them, which is `fresh` if there is a `rebuild`."""
        built = self.as_built
        target = fresh.account.as_built if fresh else built
        present, originals = stored.read(self.written), fresh.stored().read() if fresh else {}
        seeded = built.seeded | differing_labels([built, target]) if fresh else frozenset()
        labels = self.written | seeded | self._changed_in_place(stored, present, target.values) | {GENERATOR}
        if labels & target.values.entangled:
            labels |= target.values.entangled

        # A new generator, since the old may be the caller's. What every load is given is the caller's too.
        given: Record = {
            label: value for label, value in originals.items() if label in labels and value is present.get(label)
        }
        given[GENERATOR] = originals[GENERATOR] if fresh else np.random.RandomState(seed)
        for label in labels & target.values.values.keys():
            if target.values.has(label, Kind.OPAQUE):
                if not fresh and label in self.written:
                    raise UnsavableError(label, target.values.nodes[label][0].parts[0], "reset to how it was built")
                given[label] = (originals if fresh else present)[label]
        into = {label: value for label, value in built.objects.items() if present.get(label) is value}
        stored.thaw(target.values, labels & target.values.values.keys(), into=into, given=given)
        stored.write(given, remove=labels - target.values.values.keys() - given.keys())
        self.written = seeded - built.seeded  # so that the next seeded reset knows of them too
        return given[GENERATOR]

    def _changed_in_place(self, stored: Attributes, present: Mapping[str, Any], built: Frozen) -> set[str]:
        """Returns the containers and generators that are not as they were built, whoever has changed them."""
        changed = set()
        for label in present.keys() & built.values.keys() - self.written - {GENERATOR}:
            value = present[label]
            goes_back = isinstance(value, CONTAINERS + GENERATORS)
            if goes_back or not Contents(value, stored.links.objects.values()).is_complete:
                if _alike(
                    stored.freeze({label: value}, most_bytes=_MOST_BYTES_AS_BUILT, borrow=True).values[label],
                    built.values[label],
                ):
                    continue
                if goes_back:
                    changed.add(label)
                else:
                    warning.warn(
                        f"{label} has changed since it was built, and is too large to tell whether an episode did "
                        "that, so a seeded reset leaves it. Set it up in initialize_episode, or list it in not_saved."
                    )
        return changed


def differing_labels(builds: list[AsBuilt]) -> frozenset[str]:
    """Returns the labels, the generator's aside, whose values are not the same in all of these."""
    values = [build.values.values for build in builds]
    labels = {label for each in values for label in each} - {GENERATOR}
    return frozenset(
        label for label in labels if not all(_alike(values[0].get(label, values), v.get(label, v)) for v in values)
    )


def copy_of(env: Any) -> Any:
    """Returns a deep copy of an environment that shares only what its task lists in `not_saved`."""
    stored = env.stored()
    attributes.require_savable(stored.freeze(stored.read(), borrow=True))
    kept = [env.account.as_built, *attributes.unsaved_values(env.task)]
    return copy.deepcopy(env, {id(value): value for value in kept})


def sample_starts(env: Any) -> Iterator[Any]:
    """Yields the physics of a copy: as it is, and then after each of a few starts."""
    trial = copy_of(env)
    yield trial.physics
    for seed in _SAMPLED_SEEDS:
        trial.stored().write({GENERATOR: np.random.RandomState(seed)})
        trial.run_start()
        yield trial.physics


def stream_of(generator: Any) -> int:
    """Returns a seed for a second generator, which follows from the first's state but draws nothing from it."""
    if not isinstance(generator, np.random.RandomState):
        return 0
    return zlib.crc32(np.asarray(generator.get_state(legacy=False)["state"].get("key", 0)).tobytes())


def _alike(a: Any, b: Any) -> bool:
    """What cannot be copied cannot be compared either, and is taken not to depend on the seed."""
    return getattr(a, "kind", None) is getattr(b, "kind", 0) is Kind.OPAQUE or frozen.same(a, b)


def _is_generator(value: Any) -> bool:
    return isinstance(value, GENERATORS)
