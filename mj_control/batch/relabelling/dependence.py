"""Deciding whether states are enough for a task's reward and observation.

Episodes are played, and at moments of them each hook is called twice: there, and in another environment that has been
given only the state, as relabelling does. Whatever the hook reads has to be the same in both.
"""

import copy
import dataclasses
import textwrap
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from mj_control.batch.relabelling.reading import Reader, Reads
from mj_control.mujoco.actions import random_actions
from mj_control.rl import control
from mj_control.rl.attributes import GENERATOR
from mj_control.utils import frozen
from mj_control.utils.batching import steps_with_our_code
from mj_control.utils.frozen import Frozen, Kind
from mj_control.utils.vectors import Array

REWARD, OBSERVATION = "get_reward", "get_observation"

_SEEDS, _EPISODES_A_SEED = range(1, 5), 8  # a start that writes something one time in five is missed once in 1,000
_SOME_STEPS, _WHOLE_EPISODE = 32, 1000  # in each seed's last episode. The others have one step.
_INPUTS = ("mocap_pos", "mocap_quat", "qfrc_applied", "xfrc_applied", "eq_active", "userdata", "plugin_state")
_ROUNDING = 1e-9
_MOST_LISTED = 4


class NotRelabellableError(ValueError):
    """A task's reward or observation depends on something that stored states do not hold."""


@dataclasses.dataclass
class Findings:
    """What a task's hooks were seen to do.

    Attributes:
        labels: All that they read.
        data_fields: The arrays of the data among that.
        forces: What the reward reads that would be otherwise with the actuators on.
    """

    labels: set[str] = dataclasses.field(default_factory=set)
    data_fields: set[str] = dataclasses.field(default_factory=set)
    forces: set[str] = dataclasses.field(default_factory=set)


class _Call(NamedTuple):
    result: Any  # or the error
    reads: Reads
    stored: Frozen  # as it was before the call


class DependencyChecker:
    """Raises a NotRelabellableError that gives the reason, unless states are enough for these hooks."""

    def __init__(self, make_env: Callable[[], Any], name: str, hooks: tuple[str, ...], has_actions: bool) -> None:
        self.findings = Findings()
        self._name, self._hooks, self._has_actions = name, hooks, has_actions
        self._played, self._given = Reader(make_env()), Reader(make_env())
        self._given.env.reset()
        for hook in hooks:  # what a hook looks up once, and keeps, is then in both
            _call(self._given, hook)

    def check(self, state: Array | None = None, action: Array | None = None) -> None:
        """Tries the episodes' own states, or this one in the midst of each."""
        physics = self._played.env.physics
        reasons: dict[str, str] = {}
        for own_action in self._moments(plays_to_the_end=state is None):
            if state is not None:
                physics.set_state(state)
            if action is not None:
                physics.set_control(action)
            reasons |= self._compare(own_action if action is None else action)
            if REWARD in reasons:
                break
        for hook in self._hooks:
            if hook in reasons:
                raise self.refusal(hook, reasons[hook])

    def refusal(self, hook: str, reason: str) -> NotRelabellableError:
        what = "reward" if hook == REWARD else "observation"
        advice = "" if hook == REWARD else " Pass observe=False for the rewards alone."
        return NotRelabellableError(f"{self._name} cannot be relabelled from states: its {what} {reason}{advice}")

    def _moments(self, plays_to_the_end: bool) -> Iterator[Array]:
        """Yields the action that has led to each."""
        env, generator = self._played.env, np.random.RandomState(0)
        plays_to_the_end &= not steps_with_our_code(env.task)  # a user's steps may write something late
        for seed in _SEEDS:
            longest = _WHOLE_EPISODE if plays_to_the_end and seed == _SEEDS[-1] else _SOME_STEPS
            for episode in range(_EPISODES_A_SEED):
                env.reset(seed=seed if not episode and GENERATOR in env.stored().read() else None)
                steps = longest if episode == _EPISODES_A_SEED - 1 else 1
                try:
                    for action in random_actions(env.action_spec(), steps, generator):
                        if env.step(action.copy()).last():
                            break
                except control.PhysicsError:  # random actions were too much for it, but its start can still be seen
                    env.reset()
                    action = env.physics.control()
                yield action

    def _compare(self, action: Array) -> dict[str, str]:
        """Returns the reason to each hook that has one."""
        played, given = self._played.env.physics, self._given.env.physics
        with played.suppress_physics_errors(), given.suppress_physics_errors():
            load_state(given, played.get_state(), action if self._has_actions else None)
            played.data.qacc_warmstart[:] = given.data.qacc_warmstart
            played.forward()
            with_actuators = _call(self._played, REWARD).reads.values
            played.after_reset()
        lost, reasons = _lost(played, given), {}
        for hook in self._hooks:
            there, here = _call(self._played, hook), _call(self._given, hook)
            if reason := self._unsupported_reason(there, here, lost):
                reasons[hook] = reason
                continue
            for call in (there, here):
                if isinstance(call.result, Exception):
                    raise call.result
            self.findings.labels |= here.reads.labels()
            self.findings.data_fields |= here.reads.data_fields
            if hook == REWARD:
                self.findings.forces.update(_differing(with_actuators, there.reads.values))
        return reasons

    def _unsupported_reason(self, there: _Call, here: _Call, lost: list[str]) -> str | None:
        asked = sorted(there.reads.attributes | here.reads.attributes)
        stored = [k for k in asked if not frozen.same(there.stored.values.get(k), here.stored.values.get(k))]
        read = _differing(there.reads.values, here.reads.values)
        controls = [label for label in read if label.startswith("data.ctrl")]
        if stored:
            return f"reads {_listed(stored)}, which each episode has its own value of, and the states do not hold."
        if others := [label for label in read if label not in controls]:
            cause = f" Episodes write {_listed(lost)}." if lost else ""
            return f"reads {_listed(others)}, which the states do not determine.{cause}"
        ties = [k for k in asked if k in here.stored.values and here.stored.has(k, Kind.LINK, Kind.MEMORY)]
        if lost and (far := [*sorted(there.reads.nonlocal_reads | here.reads.nonlocal_reads), *ties]):
            return (
                f"reads {_listed(far)}, which may depend on {_listed(lost)}. Episodes write that, and the states do "
                "not hold it."
            )
        if controls and self._has_actions:
            return "reads the controls, which are not the actions: the task's before_step changes them."
        if controls:
            return "reads the controls, which the states do not hold. Pass the actions that led to the states."
        if not isinstance(there.result, Exception) and not agree(there.result, here.result):
            fix = "" if self._has_actions else " If that is for the controls, pass the actions."
            return f"differs between an episode and the same state alone.{fix}"
        return None


def load_state(physics: Any, state: Array, action: Array | None) -> None:
    """Does what the usual loop does for each state."""
    with physics.reset_context():
        physics.set_state(state)
    if action is not None:
        physics.set_control(action)


def frozen_values(env: Any) -> Frozen:
    stored = env.stored()
    return stored.freeze(stored.read(env.state_tracker.assignments.by_hooks))


def agree(a: Any, b: Any) -> bool:
    """Returns whether two rewards, observations or arrays are equal but for rounding."""
    if isinstance(a, Mapping) and isinstance(b, Mapping):
        return list(a) == list(b) and all(agree(a[key], b[key]) for key in a)
    a, b = np.asarray(a), np.asarray(b)
    if a.shape != b.shape or "O" in (a.dtype.kind, b.dtype.kind):
        return False
    return a.tobytes() == b.tobytes() or (a.dtype.kind == "f" and np.allclose(a, b, _ROUNDING, _ROUNDING, True))


def _call(reader: Reader, hook: str) -> _Call:
    stored = frozen_values(reader.env)
    try:
        result = copy.deepcopy(reader.call(hook))
    except Exception as error:  # as when it asks for what only a step stores
        result = error
    return _Call(result, reader.reads, stored)


def _differing(a: Mapping[str, Array], b: Mapping[str, Array]) -> list[str]:
    """A label that is in only one of them comes after a branch, which an earlier read has decided."""
    return [label for label in a if label in b and not agree(a[label], b[label])]


def _lost(played: Any, given: Any) -> list[str]:
    """Returns the physical parts of an episode's simulation that its state has not carried over."""
    changed = played.model_watcher.differences_from(given.model_watcher)
    if changed is None:
        return ["the whole model"]
    model = [f"model.{name}" for name in changed if not name.endswith("_rgba") and not name.startswith("light_")]
    return model + [f"data.{k}" for k in _INPUTS if not agree(getattr(played.data, k), getattr(given.data, k))]


def _listed(labels: list[str]) -> str:
    short = (textwrap.shorten(label, 70, placeholder=" ...]") for label in labels[:_MOST_LISTED])
    return ", ".join(short) + (" and more" if len(labels) > _MOST_LISTED else "")
