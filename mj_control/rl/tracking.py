"""What a task and its physics were built with, and how a seeded reset takes them back to that.

The rule: every stored value goes back to how it was built, except what the user has assigned from outside. To tell
such an assignment from a hook's, `StateTracker` compares the attributes by identity. It never looks inside a value.
"""

import copy
import dataclasses
import functools
import io
import operator
import threading
import zlib
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np

from mj_control.rl import attributes
from mj_control.rl.attributes import GENERATOR, Attributes, UnsavableError
from mj_control.rl.interfaces import Record, SimulationRecord
from mj_control.rl.snapshot import EpisodeState
from mj_control.utils import frozen, migrating, serialization
from mj_control.utils.frozen import Frozen, Kind

SAMPLED_SEEDS = range(4)

_MISSING = object()
_GENERATORS = (np.random.RandomState, np.random.Generator)
_HANDLES = (io.IOBase, type(threading.Lock()), type(threading.RLock()))  # cannot be copied, and hold no episode's state


@dataclasses.dataclass(eq=False)
class InitialState:
    """An environment before its first episode. Its copies, and the rows of a batch, share one.

    Attributes:
        values: A copy of the attributes of its task and its physics.
        arguments: The serializable ones among the task's, by name. They tell it from other tasks of its class.
        objects: The ordinary objects among them, themselves: whoever built the task may hold them too.
        config: The `suite.EnvConfig` that it was loaded from, if any.
        seed: What it was loaded with, if that was a number.
        step_limit: The one that the task's factory gave it.
        wrappers: How many that factory put around it. They are part of the task.
        rebuild: Builds the environment anew from a seed, where the seed may shape more than the task's generator.
    """

    values: Frozen
    arguments: Record
    objects: Mapping[str, Any] = dataclasses.field(default_factory=dict)
    config: Any = None
    seed: int | None = None
    step_limit: int | None = None
    wrappers: int = 0
    rebuild: Callable[[int], Any] | None = None

    @classmethod
    def of(cls, stored: Attributes, present: Mapping[str, Any]) -> "InitialState":
        values = stored.freeze(present)
        arguments = {
            label.removeprefix("task."): serialization.freeze(value)
            for label, value in present.items()
            if label.startswith("task.") and serialization.is_serializable(value) and not isinstance(value, _GENERATORS)
        }
        objects = {k: v for k, v in present.items() if getattr(values.values[k], "kind", None) is Kind.OBJECT}
        return cls(values, arguments, objects)

    def as_record(self) -> Record:
        return {field.name: getattr(self, field.name) for field in dataclasses.fields(self) if field.name != "objects"}

    @functools.cached_property
    def at_sampled_seeds(self) -> list[Any]:
        """The environment as some fixed seeds build it, which shows what it is that seeds change."""
        return [self.rebuild(seed) for seed in SAMPLED_SEEDS] if self.rebuild else []

    @functools.cached_property
    def at_own_seed(self) -> list[Any]:
        if self.rebuild is None or self.seed is None or self.seed in SAMPLED_SEEDS:
            return []
        return [self.rebuild(self.seed)]

    @functools.cached_property
    def seeded(self) -> frozenset[str]:
        """The labels of the attributes that depend on the seed, the generator's aside."""
        builds = [env.state_tracker.initial.values for env in self.at_sampled_seeds]
        return frozenset(label for other in builds[1:] for label in _differing(builds[0], other))


class Assignments(NamedTuple):
    """Who has assigned which attributes since the environment was built."""

    by_hooks: frozenset[str] = frozenset()  # labels
    by_user: Mapping[str, Any] = {}  # the last value under each label, to which a seeded reset goes back

    def with_users(self, values: Mapping[str, Any]) -> "Assignments":
        """An attribute that hooks assign is the episode's, even if the user's direct call of a hook has assigned it."""
        copies = {label: _copy_if_data(value) for label, value in values.items() if label not in self.by_hooks}
        return Assignments(self.by_hooks, {**self.by_user, **copies})


class StateTracker:
    """Takes what an environment's task and physics store back to how it was built, or to a snapshot."""

    def __init__(self, initial: InitialState, assignments: Assignments) -> None:
        self.initial, self.assignments = initial, assignments
        self._seen: dict[str, dict[str, Any]] = {}  # each owner's attributes, at the last look
        self._is_usual = False  # whether those are a task and a physics, with no slots
        self._seen_values: list[Any] | None = None  # the same in one list, if `is_as_marked` can go by it

    # Telling the user's assignments from the hooks'. `owners` are the task and the physics, by their roles.

    def mark(self, owners: Mapping[str, Any]) -> None:
        """Takes the attributes as they are now to be nobody's new assignment."""
        self._seen, self._is_usual = {}, len(owners) == 2 and "physics" in owners
        for role, owner in owners.items():
            stored = attributes.stored_on(owner)
            self._seen[role] = stored.copy()
            self._is_usual &= stored is getattr(owner, "__dict__", None)
        self._list_values()

    def _list_values(self) -> None:
        self._seen_values = [*self._seen["task"].values(), *self._seen["physics"].values()] if self._is_usual else None

    def is_as_marked(self, task: Any, physics: Any) -> bool:
        """A quick test for each step. If it holds, there is no assignment to note."""
        if (seen := self._seen_values) is None:
            return False
        values = [*task.__dict__.values(), *physics.__dict__.values()]
        return len(values) == len(seen) and all(map(operator.is_, values, seen))

    def note_users_assignments(self, owners: Mapping[str, Any]) -> None:
        """Comes before the task's hooks, and before anything that asks about the attributes."""
        if labels := self._assigned_since_mark(owners):
            values = Attributes(owners).read()
            assigned = {label: values[label] for label in labels if label in values and label != GENERATOR}
            by_hooks, by_user = self.assignments.with_users(assigned)
            self.assignments = Assignments(by_hooks, {k: v for k, v in by_user.items() if k in values})

    def note_hooks_assignments(self, owners: Mapping[str, Any]) -> None:
        """Comes after the task's hooks."""
        by_hooks, by_user = self.assignments
        if not by_hooks.issuperset(labels := self._assigned_since_mark(owners)):
            self.assignments = Assignments(by_hooks.union(labels), by_user)

    def _assigned_since_mark(self, owners: Mapping[str, Any]) -> list[str]:
        labels = []
        for role, owner in owners.items():
            old, new = self._seen[role], attributes.stored_on(owner)
            if len(new) != len(old) or not all(map(operator.is_, new.values(), old.values())):
                names = [name for name, value in new.items() if old.get(name, _MISSING) is not value]
                names += old.keys() - new.keys()
                labels += [f"{role}.{name}" for name in names if attributes.is_saved(owner, name)]
                self._seen[role] = new.copy()
                self._list_values()
        return labels

    # Seeded resets.

    def reset(self, stored: Attributes, seed: int, fresh: Any) -> np.random.RandomState:
        """Takes the attributes back to how they were built, and returns the task's new generator.

        `fresh` is the environment as `seed` builds it, if there is a `rebuild`. Its attributes are then the target.
        """
        target = (fresh.state_tracker if fresh else self).initial.values
        present = stored.read(self.assignments.by_hooks)
        of_fresh = fresh.stored().read() if fresh else {}
        kept = self._kept(present, of_fresh)
        # A new generator, since the old one may be the caller's.
        generator = kept[GENERATOR] = of_fresh[GENERATOR] if fresh else np.random.RandomState(seed)
        for label, nodes in target.nodes.items():
            if not fresh and label not in kept and target.has(label, Kind.OPAQUE):
                raise UnsavableError(label, nodes[0].parts[0], "reset to how it was built")

        changed = [label for label in stored.changed_since(target) if label not in kept]
        to_fill = self._objects_to_fill(present)
        if fresh:  # whose containers can serve as they are, with any of the caller's objects in them
            tied = {k for k in changed if target.has(k, Kind.LINK, Kind.MEMORY)} | target.entangled
            kept |= {label: of_fresh[label] for label in changed if label not in tied and label not in to_fill}
        stored.thaw(target, changed, [target], into=to_fill, given=kept)
        stored.write(kept, remove=present.keys() - target.values.keys() - kept.keys())
        self.mark(stored.owners)
        return generator

    def _kept(self, present: Mapping[str, Any], of_fresh: Mapping[str, Any]) -> dict[str, Any]:
        """Returns the values for those attributes that do not go back to how they were built."""
        by_hooks, by_user = self.assignments
        # A new load has the very same object only if the caller gives it to every load, as through `task_kwargs`.
        kept = {label: value for label, value in present.items() if value is of_fresh.get(label, _MISSING)}
        kept |= {label: value for label, value in present.items() if isinstance(value, _HANDLES)}
        for label, assigned in by_user.items():
            # An attribute that the user has added, such as a log, is left alone. One of the task's gets their value.
            is_the_tasks = label in self.initial.values.values or label in by_hooks
            kept[label] = _copy_if_data(assigned) if is_the_tasks else present.get(label, assigned)
        return kept

    # Snapshots.

    def capture(
        self, stored: Attributes, values: Frozen, assignments: Assignments, simulation: SimulationRecord
    ) -> EpisodeState:
        """Returns the state of an episode whose attributes have these values. Its progress is left to the caller."""
        attributes.require_savable(values)
        by_hooks, built = assignments.by_hooks, self.initial.values
        # A value that is as it was built need not come back from a file: the same task has it in any process.
        with_code = (k for k in values.values if k in built.values and values.has(k, Kind.OBJECT, Kind.CODE))
        changed = by_hooks.union(k for k in with_code if not frozen.same(values.values[k], built.values[k]))
        known = stored.known_code([built])
        reasons = {label: known.unsupported_reason(values, label) for label in values.values if label in changed}
        return EpisodeState(
            simulation,
            values,
            written=by_hooks,
            assigned=frozenset(assignments.by_user) - by_hooks,
            not_portable={label: reason for label, reason in reasons.items() if reason},
        )

    def plan_restore(self, stored: Attributes, state: EpisodeState) -> Callable[[], None]:
        """Returns a function that restores the attributes, or raises before anything has changed."""
        by_hooks, by_user = self.assignments
        if state.assigned is None:
            state = migrating.migration("snapshots.with_assignments")(state, stored, self.initial)
        saved, written, assigned = state.attributes, state.written or frozenset(), state.assigned or frozenset()
        changed = stored.changed_since(saved, [self.initial.values])
        present = stored.read(by_hooks)
        gone = [k for k, v in present.items() if k in by_hooks or serialization.is_serializable(v)]

        def restore() -> None:
            generators = {label: value for label, value in present.items() if isinstance(value, _GENERATORS)}
            stored.thaw(saved, changed, [self.initial.values], into=self._objects_to_fill(present) | generators)
            stored.write({}, remove=[label for label in gone if label not in saved.values])
            # What the user assigned stays theirs if the snapshot lacks it, or if hooks have replaced it since.
            now = stored.read()
            earlier = {k: v for k, v in by_user.items() if k in written or (k in now and k not in saved.values)}
            self.assignments = Assignments(written, earlier).with_users({k: now[k] for k in assigned & now.keys()})
            self.mark(stored.owners)

        return restore

    def _objects_to_fill(self, present: Mapping[str, Any]) -> dict[str, Any]:
        return {label: value for label, value in self.initial.objects.items() if present.get(label) is value}


def stream_of(generator: Any) -> int:
    """Returns a seed for a second generator, which follows from the first's state but draws nothing from it."""
    if not isinstance(generator, np.random.RandomState):
        return 0
    return zlib.crc32(np.asarray(generator.get_state(legacy=False)["state"].get("key", 0)).tobytes())


def _copy_if_data(value: Any) -> Any:
    """Any other object is the user's own, such as their agent."""
    return copy.deepcopy(value) if serialization.is_serializable(value) else value


def _differing(a: Frozen, b: Frozen) -> set[str]:
    """The generator is left out. So is what cannot be copied, since that cannot be compared either."""
    labels = (a.values.keys() | b.values.keys()) - {GENERATOR}
    return {
        label
        for label in labels
        if not frozen.same(a.values.get(label, _MISSING), b.values.get(label, _MISSING))
        and not all(label in each.values and each.has(label, Kind.OPAQUE) for each in (a, b))
    }
